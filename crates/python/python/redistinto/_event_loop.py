"""Awaiting a native call in asyncio."""

import asyncio
import contextvars
import itertools
import weakref
from typing import TypeVar

from ._native import Call, Wakeups

T = TypeVar("T")


class _Waiters:
    """The tasks of one event loop that wait for calls, by the number of the call."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.wakeups = Wakeups()
        self.numbers = itertools.count()
        self.futures: dict[int, asyncio.Future[None]] = {}
        # In an empty context, or the loop would keep the first caller's context variables alive.
        contextvars.Context().run(loop.add_reader, self.wakeups.fileno(), self._wake)

    def _wake(self) -> None:
        for number in self.wakeups.take():
            future = self.futures.get(number)
            if future is not None and not future.done():
                future.set_result(None)


_waiters: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Waiters]
_waiters = weakref.WeakKeyDictionary()


async def answer(call: Call[T]) -> T:
    """The call's answer. Cancelling the task cancels the call."""
    loop = asyncio.get_running_loop()
    waiters = _waiters.get(loop) or _waiters.setdefault(loop, _Waiters(loop))
    number = next(waiters.numbers)
    try:
        while (ready := call.poll(waiters.wakeups, number)) is None:
            future = waiters.futures[number] = loop.create_future()
            await future
        return ready[0]
    except BaseException:
        call.cancel()
        raise
    finally:
        waiters.futures.pop(number, None)
