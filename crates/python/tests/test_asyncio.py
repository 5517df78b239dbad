"""The asyncio client."""

import asyncio
import gc
import os
import weakref

import pytest

from conftest import queued, until
from redistinto import AsyncClient, Busy, Lost


def run(test):
    async def main():
        async with AsyncClient() as client:
            await test(client)

    asyncio.run(main())


def test_every_call_works(client):
    async def test(ours):
        await ours.put("a", "1")
        guard = await ours.lock("b")
        with pytest.raises(Busy):
            await ours.lock("b", timeout=0.5)
        await guard.write("2")
        assert [key async for key in ours.keys()] == ["a", "b"]  # noqa: SIM118
        await guard.delete()
        await guard.release()
        grant = await ours.acquire("a", ttl=600)
        assert (await ours.renew(grant), await ours.get(grant)) == (600, "1")
        await ours.release(grant)
        await ours.delete("a")

    run(test)
    assert (list(client.keys()), client.locks()) == ([], [])


@pytest.mark.parametrize("ask", [lambda c: c.lock("k"), lambda c: c.acquire("k", ttl=600)])
@pytest.mark.parametrize("granted", [False, True])
def test_a_cancelled_request_leaves_nothing(client, ask, granted):
    async def test(ours):
        with client.lock("k") as guard:
            waiter = asyncio.create_task(ask(ours))
            await asyncio.to_thread(until, lambda: queued(client))
            if granted:
                # The loop does not run meanwhile, so the task has yet to hear of its grant.
                guard.release()
            waiter.cancel()
            with pytest.raises(asyncio.CancelledError):
                await waiter
            until(lambda: not queued(client))
        until(lambda: not client.locks())

    run(test)


def test_a_cancelled_holder_releases(client):
    async def test(ours):
        holding = asyncio.Event()

        async def hold():
            async with ours.lock("k") as guard:
                holding.set()
                await guard.wait_lost()

        holder = asyncio.create_task(hold())
        await holding.wait()
        holder.cancel()
        await asyncio.wait([holder])
        assert await ours.locks() == []

    run(test)


def test_leaving_a_lost_lock_raises(client):
    async def test(ours):
        async def hold():
            async with ours.lock("k") as guard:
                await asyncio.wait([asyncio.create_task(guard.wait_lost())])

        holder = asyncio.create_task(hold())
        await asyncio.to_thread(until, client.locks)
        await ours.unlock("k")
        with pytest.raises(Lost, match="unlock"):
            await holder

    run(test)


def test_one_client_serves_many_loops_and_keeps_none(client):
    ours, loops = AsyncClient(), weakref.WeakSet()

    async def put():
        loops.add(asyncio.get_running_loop())
        await ours.put("k", "v")

    def descriptors_after(runs):
        for _ in range(runs):
            asyncio.run(put())
        gc.collect()
        return len(os.listdir("/dev/fd"))

    before = descriptors_after(1)
    assert descriptors_after(20) < before + 20
    assert not loops
    asyncio.run(ours.close())
