"""The blocking client, in this process."""

import inspect
import pickle
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import redistinto
from conftest import queued, until
from redistinto import Busy, Failed, Grant, Invalid, Lost, Refused, Unreachable


def test_values_are_written_listed_and_deleted(client):
    assert client.get("a:1") is None
    for key in "b", "a:2", "a:1":
        assert client.put(key, "ñ\n\0" + key) is None
    assert client.get("a:1") == "ñ\n\0a:1"
    assert list(client.keys("a:")) == ["a:1", "a:2"]
    client.delete("a:1")
    with client.lock("b") as guard:
        guard.delete()
        assert guard.get() is None
    assert list(client.keys()) == ["a:2"]


def test_keys_go_on_past_one_page(cluster):
    client = cluster.start("--entries", "2000")
    keys = [f"k{number:04}" for number in range(1001)]
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda key: client.put(key, "v"), keys))
    assert list(client.keys()) == keys


@pytest.mark.parametrize("timeout", [0, 0.5])
def test_a_held_lock_is_busy(client, timeout):
    with client.lock("k") as first:
        with pytest.raises(Busy):
            client.lock("k", timeout=timeout)
        with pytest.raises(Busy):
            client.put("k", "v", timeout=timeout)
        assert queued(client) == 0
    with client.lock("k", timeout=0) as second:
        assert (second.key, second.get()) == ("k", None)
        assert second.fence > first.fence


def test_threads_are_served_in_order(client):
    def append(letter):
        with client.lock("k") as guard:
            guard.write((guard.get() or "") + letter)

    with ThreadPoolExecutor(5) as pool, client.lock("k"):
        for ahead, letter in enumerate("abcde"):
            pool.submit(append, letter)
            until(lambda ahead=ahead: queued(client) > ahead)
    assert client.get("k") == "abcde"


def test_a_lost_lock_refuses_writes_and_raises_on_leaving(client):
    guard = client.lock("k", max_hold=0.05)
    assert guard.wait_lost()
    assert guard.lost
    with pytest.raises(Lost):
        guard.write("late")
    with pytest.raises(Lost) as raised:
        guard.__exit__(None, None, None)
    assert pickle.loads(pickle.dumps(raised.value)).reason == "max_hold"
    assert guard.lost
    assert guard.wait_lost()
    with pytest.raises(Lost):
        guard.check()
    assert client.get("k") is None


def test_the_blocks_own_exception_goes_before_the_loss(client):
    def fail_after_the_loss(pool):
        with client.lock("k") as guard:
            with pytest.raises(Refused):
                client.unlock("k", fence=guard.fence + 1)
            pool.submit(client.unlock, "k")
            assert guard.wait_lost()
            raise KeyError

    with ThreadPoolExecutor() as pool, pytest.raises(KeyError):
        fail_after_the_loss(pool)
    assert client.locks() == []


def test_a_released_guard_is_not_lost_and_cannot_be_used(cluster, client):
    with ThreadPoolExecutor() as pool, client.lock("k") as guard:
        watcher = pool.submit(guard.wait_lost)
        assert not guard.wait_lost(0.01)
        assert guard.time_left > 0
        guard.release()
        assert cluster.client().locks() == []
        assert watcher.result() is False
    assert (guard.lost, guard.time_left) == (False, 0)
    for use in guard.get, guard.check, guard.__enter__:
        with pytest.raises(Invalid, match="released"):
            use()


def test_a_discarded_guard_releases_and_warns(client):
    with pytest.warns(RuntimeWarning, match="discarded"):
        client.lock("k")
    assert client.locks() == []


def test_a_holder_keeps_its_lock_across_a_restart(cluster, client):
    with client.lock("k"):
        cluster.coordinator.kill()
        cluster.coordinator.wait()
        cluster.start_coordinator()
        with pytest.raises(Busy):
            cluster.client().lock("k", timeout=0)


def test_a_silent_coordinator_loses_the_lock_and_the_next_call_connects_again(cluster):
    client = cluster.start("--lease-s", "2")
    guard = client.lock("k")
    cluster.coordinator.send_signal(signal.SIGSTOP)
    until(lambda: guard.lost)
    cluster.coordinator.send_signal(signal.SIGCONT)
    with pytest.raises(Lost) as raised:
        guard.release()
    assert raised.value.reason == "lease_expired"
    assert guard.lost
    with client.lock("k") as again:
        assert again.fence > guard.fence


def test_closing_ends_waits_and_loses_locks(client):
    guard = client.lock("k")
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(client.lock, "k")
        until(lambda: queued(client))
        client.close()
        assert isinstance(waiter.exception(), Unreachable)
    assert guard.lost
    assert [token.fence for token in client.locks()] == [guard.fence]


def test_a_timeout_bounds_connecting():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = redistinto.Client(f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(Unreachable, match="in time"):
            client.lock("k", timeout=0.05)


def test_a_value_on_a_lost_instance_is_an_error(cluster, client):
    client.put("k", "v")
    cluster.instance.kill()
    cluster.instance.wait()
    with pytest.raises(Failed) as raised:
        client.get("k")
    assert raised.value.kind == "key_unreachable"


def test_bad_input_changes_nothing(client):
    client.put("k", "v")
    for bad in [
        lambda: client.lock(""),
        lambda: client.lock("k", timeout=-1),
        lambda: client.lock("k", timeout=float("nan")),
        lambda: client.lock("k", max_hold=0),
        lambda: client.put("k", "x" * (2 << 20)),
        lambda: client.acquire("k", ttl=0),
        lambda: client.acquire("k", ttl=600, request_id=""),
        lambda: client.renew("k"),
        lambda: Grant("k"),
        lambda: redistinto.Client("no port").get("k"),
    ]:
        with pytest.raises(Invalid):
            bad()
    for value in None, b"v", 1:
        with pytest.raises(TypeError):
            client.put("k", value)
    assert (client.get("k"), client.locks()) == ("v", [])


def test_settings_come_from_arguments_and_then_variables(cluster, monkeypatch):
    file = cluster.folder / "credentials"
    subprocess.run(["redistinto", "keygen", file], check=True)
    monkeypatch.setenv("REDISTINTO_CREDENTIALS", str(file))
    monkeypatch.setenv("REDISTINTO_LABEL", "variable")
    client = cluster.start()
    monkeypatch.delenv("REDISTINTO_CREDENTIALS")
    with pytest.raises(Invalid, match="credentials"):
        cluster.client().get("k")
    with client.lock("a"), cluster.client(label="argument", credentials=file).lock("b"):
        assert [token.holder for token in client.locks()] == ["client variable", "client argument"]
    monkeypatch.setenv("REDISTINTO_GRANTS", "spoiled")
    with pytest.raises(Invalid, match="REDISTINTO_GRANTS"):
        redistinto.Client()


def test_poll_us_is_checked_and_passed_on(cluster, client, monkeypatch):
    with cluster.client(poll_us=0).lock("k") as guard:
        assert guard.environ()["REDISTINTO_POLL_US"] == "0"
    monkeypatch.setenv("REDISTINTO_POLL_US", "soon")
    for poll_us in None, -1, 501, 0.5:
        with pytest.raises(Invalid, match="poll_us"):
            redistinto.Client(poll_us=poll_us)


def test_a_grant_outlives_its_client(cluster, client, monkeypatch):
    with cluster.client() as first:
        grant = first.acquire("k", ttl=600, request_id="once")
        assert first.acquire("k", ttl=600, timeout=0, request_id="once") == grant
    assert pickle.loads(pickle.dumps(grant)) == grant
    assert grant.encode().split(":")[1] not in repr(grant)
    with pytest.raises(Busy):
        client.acquire("k", ttl=1, timeout=0)
    assert client.renew(grant, ttl=900) == 900
    client.put(grant, "v")
    assert client.get(grant) == "v"
    monkeypatch.setenv("REDISTINTO_GRANTS", grant.encode())
    cluster.client().release("k")
    for use in client.renew, client.release, client.get, client.delete:
        with pytest.raises(Lost):
            use(grant)


def test_the_text_of_a_grant_is_never_taken_for_a_key(client):
    text = client.acquire("k", ttl=600).encode()
    for slip in [
        *(client.get, client.delete, client.lock, client.unlock, client.renew, client.release),
        lambda key: client.put(key, "v"),
        lambda key: client.update(key, lambda _: "v"),
        lambda key: client.acquire(key, ttl=600),
    ]:
        with pytest.raises(Invalid, match="grant") as raised:
            slip(text)
        assert text.split(":")[1] not in str(raised.value)
    assert (list(client.keys()), len(client.locks())) == ([], 1)


@pytest.mark.parametrize("name", ["Client", "Guard"])
def test_asyncio_has_the_same_calls_and_all_are_documented(name):
    def calls(kind):
        public = {name: call for name, call in inspect.getmembers(kind) if name[0] != "_"}
        assert all(call.__doc__ for call in public.values())
        return {n: callable(c) and inspect.signature(c).parameters for n, c in public.items()}

    assert calls(getattr(redistinto, name)) == calls(getattr(redistinto, f"Async{name}"))
