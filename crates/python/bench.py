"""Measures the package beside redis-py's `Lock`, with the programs on the PATH.

Each client is a process with one connection. A lock cycle takes and releases a lock. An update
cycle also reads a counter and durably writes it plus one, and the final count is checked.

Redis has no persistence for locks, and `appendfsync always` for updates. redis-py uses hiredis,
polls a busy lock every millisecond (its default is 100), and writes and releases in one script.
Its release is always awaited, so ours is measured both ways and the ratio takes the awaited one.
"""

import argparse
import json
import multiprocessing
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Barrier
from uuid import uuid4

import redis

import redistinto

Cycle = Callable[[], None]

WRITE_AND_RELEASE = """if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('set', KEYS[2], ARGV[2])
return redis.call('del', KEYS[1])"""


@dataclass(frozen=True)
class Ours:
    address: str
    awaited: bool = True
    through_update: bool = False

    def cycle(self, key: str, update: bool) -> Cycle:
        client = redistinto.Client(self.address)

        def cycle() -> None:
            with client.lock(key) as guard:
                if update:
                    guard.write(str(int(guard.get() or 0) + 1), release=True)
                elif self.awaited:
                    guard.release()

        def update_cycle() -> None:
            client.update(key, lambda old: str(int(old or 0) + 1))

        return update_cycle if self.through_update else cycle

    def count(self, key: str) -> int:
        with redistinto.Client(self.address) as client:
            return int(client.get(key) or 0)


@dataclass(frozen=True)
class RedisPy:
    port: int

    def cycle(self, key: str, update: bool) -> Cycle:
        client = redis.Redis("127.0.0.1", self.port, single_connection_client=True)
        lock = client.lock(f"lock:{key}", timeout=10, sleep=0.001, thread_local=False)
        write_and_release = client.register_script(WRITE_AND_RELEASE)

        def cycle() -> None:
            lock.acquire()
            if not update:
                lock.release()
                return
            count = int(client.get(key) or 0) + 1
            if not write_and_release([lock.name, key], [lock.local.token, count]):
                raise RuntimeError("the lock was lost")

        return cycle

    def count(self, key: str) -> int:
        with redis.Redis("127.0.0.1", self.port) as client:
            return int(client.get(key) or 0)


def work(
    contender: Ours | RedisPy, update: bool, seconds: float, start: Barrier, key: str
) -> tuple[int, float, float]:
    """One client's cycles after the first, and when they began and ended."""
    cycle = contender.cycle(key, update)
    cycle()
    start.wait(60)
    cycles, began = 0, time.monotonic()
    while (now := time.monotonic()) < began + seconds:
        cycle()
        cycles += 1
    return cycles, began, now


def measure(contender: Ours | RedisPy, update: bool, keys: list[str], seconds: float) -> float:
    """Cycles a second, with one client for each of `keys`."""
    run = uuid4().hex[:8]
    keys = [f"{run}.{key}" for key in keys]
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(len(keys)) as pool:
        client = partial(work, contender, update, seconds, manager.Barrier(len(keys)))
        cycles, began, ended = zip(*pool.map(client, keys, chunksize=1), strict=True)
    total: int = sum(cycles)
    if update and sum(map(contender.count, set(keys))) != total + len(keys):
        raise RuntimeError(f"{contender} lost an update")
    return total / float(max(ended) - min(began))


@contextmanager
def server(ready: str, *command: str) -> Iterator[str]:
    """Runs it in a temporary folder, and yields what it prints after `ready`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        open(log := Path(folder, "output"), "w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            give_up = time.monotonic() + 60
            while "\n" not in (rest := log.read_text().partition(ready)[2]):
                if process.poll() is not None or time.monotonic() > give_up:
                    raise RuntimeError(f"{command[0]} did not start: {log.read_text()}")
                time.sleep(0.01)
            yield rest.partition("\n")[0]
        finally:
            process.kill()


def start_redis(servers: ExitStack, durable: bool) -> RedisPy:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    flags += ["--appendonly", "yes", "--appendfsync", "always"] if durable else []
    servers.enter_context(server("Ready to accept", "redis-server", *flags))
    return RedisPy(port)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench python", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long each run lasts")
    parser.add_argument("--runs", type=int, default=3, help="a figure is the median of this many")
    parser.add_argument("--clients", type=int, default=8, help="processes in the rows with several")
    options = parser.parse_args()
    many = options.clients
    loads = {
        "1 client": ["k"],
        f"{many} own keys": [f"k{number}" for number in range(many)],
        f"{many} on one key": ["k"] * many,
    }
    with ExitStack() as servers:
        coordinator = server("listening on ", "coordinator", "--listen", "127.0.0.1:0")
        address = servers.enter_context(coordinator)
        servers.enter_context(server("joined ", "instance", "--coordinator", address))
        for update in False, True:
            contenders: dict[str, Ours | RedisPy] = {"redistinto": Ours(address)}
            if update:
                contenders["through_update"] = Ours(address, through_update=True)
            else:
                contenders["not_awaited"] = Ours(address, awaited=False)
            contenders["redis_py"] = start_redis(servers, durable=update)
            for load, keys in loads.items():
                runs = [
                    {n: measure(c, update, keys, options.seconds) for n, c in contenders.items()}
                    for _ in range(options.runs)
                ]
                rates = {n: round(statistics.median(run[n] for run in runs)) for n in contenders}
                figures = {**rates, "ratio": round(rates["redistinto"] / rates["redis_py"], 2)}
                row = f"python {'update' if update else 'lock'}, {load}"
                table = f"{row:<30}" + "  ".join(f"{n} {figure}" for n, figure in figures.items())
                print(json.dumps({"row": row, **figures}) if options.json else table, flush=True)


if __name__ == "__main__":
    main()
