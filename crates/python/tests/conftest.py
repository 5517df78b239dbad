"""Real servers, from the programs on the PATH."""

import os
import subprocess
import sys
import textwrap
import time

import pytest

import redistinto


class Cluster:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.monkeypatch = monkeypatch
        self.processes = []
        self.clients = []
        # A loopback address of its own, so that no one takes the port during a restart.
        pid = os.getpid()
        own = f"127.{pid >> 8 & 255}.{pid & 255}.1" if sys.platform == "linux" else "127.0.0.1"
        self.address = f"{own}:0"

    def spawn(self, *command):
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, cwd=self.folder, stdin=pipe, stdout=pipe, text=True)
        self.processes.append(process)
        return process

    def python(self, program, under=()):
        """Runs it in a new interpreter, which has made a `client`."""
        start = "import os, sys, redistinto\nclient = redistinto.Client()\n"
        return self.spawn(*under, sys.executable, "-uc", start + textwrap.dedent(program))

    def start_coordinator(self, *flags):
        self.coordinator = self.spawn("coordinator", "--listen", self.address, *flags)
        self.address = line_after(self.coordinator, "listening on ")
        self.monkeypatch.setenv("REDISTINTO_COORDINATOR", self.address)

    def start(self, *flags):
        """A coordinator and an instance. Returns a client."""
        self.start_coordinator(*flags)
        self.instance = self.spawn("instance")
        line_after(self.instance, "joined ")
        return self.client()

    def client(self, **settings):
        self.clients.append(redistinto.Client(**settings))
        return self.clients[-1]

    def stop(self):
        try:
            for client in self.clients:
                client.close()
        finally:
            for process in reversed(self.processes):
                with process:
                    process.kill()


def line_after(process, start):
    for line in process.stdout:
        if line.startswith(start):
            return line.removeprefix(start).strip()
    raise AssertionError(f"{process.args} ended without printing {start!r}")


def output(process):
    """What it prints until it ends, which must be with 0."""
    printed = process.communicate()[0]
    assert process.returncode == 0, printed
    return printed.split()


def until(condition):
    """The test's timeout bounds it."""
    while not condition():
        time.sleep(0.005)


def queued(client):
    return sum(len(token.queue) for token in client.locks())


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("REDISTINTO_")]:
        monkeypatch.delenv(name)
    cluster = Cluster(tmp_path, monkeypatch)
    yield cluster
    cluster.stop()


@pytest.fixture
def client(cluster):
    """Its lease outlasts any test, so a token moves only when it is released."""
    return cluster.start("--lease-s", "600")
