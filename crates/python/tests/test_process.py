"""The GIL, signals, `fork` and the exit, each in an interpreter of its own."""

import json
import signal

import pytest

from conftest import line_after, output, queued, until
from redistinto import Busy


def test_the_lease_is_renewed_while_python_holds_the_gil(cluster):
    client = cluster.start("--lease-s", "2")
    holder = cluster.python("""
        import ctypes
        with client.lock("k") as guard:
            print("held")
            ctypes.PyDLL(None).getchar()  # A call through PyDLL keeps the GIL.
            guard.write("kept")
    """)
    line_after(holder, "held")
    with pytest.raises(Busy):
        client.lock("k", timeout=4)
    output(holder)
    assert client.get("k") == "kept"


def test_ctrl_c_ends_a_wait_and_leaves_the_queue(cluster, client):
    with client.lock("k"):
        waiter = cluster.python("""
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                client.lock("k")
            except KeyboardInterrupt:
                print("interrupted")
                sys.stdin.read()
                print(client.get("k"))
        """)
        until(lambda: queued(client))
        waiter.send_signal(signal.SIGINT)
        line_after(waiter, "interrupted")
        until(lambda: not queued(client))
        assert output(waiter) == ["None"]


def test_a_signal_handler_can_release_while_the_main_thread_waits(cluster, client):
    holder = cluster.python("""
        import signal
        with client.lock("k") as guard:
            signal.signal(signal.SIGALRM, lambda *_: guard.release())
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            print(guard.wait_lost())
    """)
    assert output(holder) == ["False"]


def test_a_forked_child_connects_anew_and_leaves_its_parents_lock_alone(cluster, client):
    parent = cluster.python("""
        with client.lock("k") as guard:
            if os.fork() == 0:
                print(guard.lost)
                for use in guard.get, lambda: client.lock("k", timeout=0):
                    try:
                        use()
                    except redistinto.Error as error:
                        print(type(error).__name__)
                guard.release()
                client.put("child", "v")
                sys.exit()
            print(os.wait()[1], guard.lost)
            guard.write("parent")
    """)
    assert output(parent) == ["True", "Lost", "Busy", "0", "False"]
    assert (client.get("k"), client.get("child")) == ("parent", "v")


def test_a_forked_child_does_not_renew_its_dead_parents_lock(cluster):
    client = cluster.start("--lease-s", "2")
    parent = cluster.python("""
        guard = client.lock("k")
        if os.fork() == 0:
            client.get("k")
            print("forked")
            sys.stdin.read()
            print("alive")
        os._exit(0)
    """)
    line_after(parent, "forked")
    client.lock("k").release()
    assert output(parent) == ["alive"]


def test_forking_while_other_threads_use_the_client(cluster, client):
    parent = cluster.python("""
        import threading
        done = threading.Event()
        def work():
            while not done.is_set():
                with client.lock("k"):
                    pass
        for _ in range(3):
            threading.Thread(target=work).start()
        for _ in range(20):
            if os.fork() == 0:
                client.lock("k").release()
                os._exit(0)
            print(os.wait()[1])
        done.set()
    """)
    assert output(parent) == ["0"] * 20


@pytest.mark.parametrize(
    "program",
    [
        "guard = client.lock('k')",
        "import asyncio; guard = asyncio.run(redistinto.AsyncClient().lock('k'))",
    ],
)
def test_an_exit_releases_and_ends_the_session(cluster, client, program):
    output(cluster.python(program))
    assert client.locks() == []
    cluster.coordinator.kill()
    cluster.coordinator.wait()
    cluster.start_coordinator()
    # A session that was left on record would hold this up for its lease.
    client.lock("k").release()


def test_an_exit_keeps_the_lock_of_a_daemon_thread_and_is_not_held_up(cluster, client):
    exiting = cluster.python("""
        import threading
        def work():
            with client.lock("k"):
                threading.Thread(target=client.lock, args=["k"], daemon=True).start()
                threading.Event().wait()
        threading.excepthook = lambda _: None
        threading.Thread(target=work, daemon=True).start()
        sys.stdin.read()
    """)
    until(lambda: queued(client))
    output(exiting)
    assert [(token.key, token.queue) for token in client.locks()] == [("k", ())]


def test_a_program_under_the_lock_command_uses_its_grant(cluster, client):
    program = """
        client.delete("k")
        client.put("k", "v")
        try:
            client.lock("k")
        except redistinto.Invalid as error:
            print("itself" in str(error))
            print(client.locks()[0].fence == int(os.environ["REDISTINTO_FENCE"]))
    """
    assert output(cluster.python(program, under=["redistinto", "lock", "k", "--"])) == ["True"] * 2
    assert client.get("k") == "v"


def test_a_deadlock_through_inherited_grants_is_reported(cluster, client, monkeypatch):
    for grant, wanted in (client.acquire("a", ttl=600), "b"), (client.acquire("b", ttl=600), "a"):
        monkeypatch.setenv("REDISTINTO_GRANTS", grant.encode())
        cluster.python(f"client.lock({wanted!r})")
    until(lambda: queued(client) == 2)
    rows = cluster.spawn("redistinto", "locks", "--json").stdout
    assert [json.loads(row)["queue"][0]["deadlocked_under"] for row in rows] == ["b", "a"]
