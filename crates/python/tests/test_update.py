"""`update`, and the value that comes with a grant."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import redistinto


def add_one(old):
    return str(int(old or 0) + 1)


def test_each_update_sees_the_one_before(client):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda _: int(client.update("n", add_one)), range(200))
    assert sorted(results) == list(range(1, 201))


def test_tasks_update_too(client):
    async def count():
        async with redistinto.AsyncClient(client._coordinator) as tasks:
            return await asyncio.gather(*(tasks.update("n", add_one) for _ in range(100)))

    assert asyncio.run(count()) == [str(number) for number in range(1, 101)]


def test_none_writes_nothing(client):
    assert client.update("k", lambda _: None) is None
    assert list(client.keys()) == []
    client.put("k", "v")
    assert client.update("k", lambda _: None) == "v"


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_exception_writes_nothing_and_frees_the_key(client, error):
    def fail(_):
        raise error

    client.put("k", "v")
    # The exception is kept, with the frames of its traceback.
    with pytest.raises(error) as kept:
        client.update("k", fail)
    assert client.locks() == []
    assert kept.type is error
    assert client.get("k") == "v"


def test_a_result_must_be_text(client):
    with pytest.raises(TypeError, match="not int"):
        client.update("k", lambda _: 1)


def test_a_held_key_is_busy(client):
    with client.lock("k"), pytest.raises(redistinto.Busy):
        client.update("k", add_one, timeout=0)


def test_a_guard_reads_what_was_written_under_its_lent_grant(client):
    client.put("k", "old")
    with client.lock("k") as guard:
        assert guard.get() == "old"
        client.put(guard.grant, "new")
        assert guard.get() == "new"
