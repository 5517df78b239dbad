"""The client for asyncio."""

from __future__ import annotations

from collections.abc import AsyncIterator, Coroutine, Generator
from types import TracebackType
from typing import Any, final

from ._base import BaseClient, BaseGuard, Token, text, tokens
from ._event_loop import answer
from ._native import Attempt, Grant
from ._update import Change, Outcome


@final
class AsyncGuard(BaseGuard):
    """A held lock.

    Leaving its `async with` block sends the release, and does not wait for an answer. If the lock
    was lost meanwhile that raises `Lost`, unless the block raised something else.
    """

    async def get(self) -> str | None:
        """The key's value, or None if it has none."""
        return await answer(self._native.get())

    async def write(self, value: str, *, release: bool = False) -> None:
        """Writes the value, and returns when it is durable.

        With `release` the same message gives up the lock, even if the write fails.
        """
        await answer(self._native.write(text(value), release))

    async def delete(self, *, release: bool = False) -> None:
        """Removes the value, as `write` would change it."""
        await answer(self._native.write(None, release))

    async def release(self) -> None:
        """Releases, and waits until the coordinator has. A second call does nothing.

        Raises `Lost` if the lock was lost before.
        """
        if releasing := self._native.release():
            await answer(releasing)

    async def wait_lost(self, timeout: float | None = None) -> bool:
        """Waits until the lock is lost. Returns False if it is released or time is up first."""
        return await answer(self._native.wait_lost(timeout))

    async def __aenter__(self) -> AsyncGuard:
        self._enter()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._leave(error)


@final
class LockRequest(Coroutine[Any, Any, AsyncGuard]):
    """What `AsyncClient.lock` returns: a coroutine that also works in `async with`."""

    def __init__(self, waiting: Coroutine[Any, Any, AsyncGuard]) -> None:
        self._waiting = waiting

    def __await__(self) -> Generator[Any, None, AsyncGuard]:
        return self._waiting.__await__()

    def send(self, value: Any, /) -> Any:
        return self._waiting.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._waiting.throw(*exception)

    def close(self) -> None:
        self._waiting.close()

    async def __aenter__(self) -> AsyncGuard:
        self._guard = await self._waiting
        return await self._guard.__aenter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._guard._leave(error)


@final
class AsyncClient(BaseClient):
    """A session with the coordinator, which tasks, event loops and forked children can share.

    Its lease is renewed even while the event loop is blocked. Cancelling a task cancels its
    request, but a write that was already sent may still happen.
    """

    def lock(
        self, key: str, *, timeout: float | None = None, max_hold: float | None = None
    ) -> LockRequest:
        """Waits for the key's lock, behind everyone who asked before. It is not reentrant.

        Use the result in `async with`, or await it.

        Args:
            key: The lock's name.
            timeout: Raises `Busy` after this many seconds, or `Unreachable` if the coordinator
                has not answered by then. 0 does not queue, and None waits forever.
            max_hold: The lock is lost this many seconds after it is granted.
        """

        async def wait() -> AsyncGuard:
            return AsyncGuard(await answer(self._lock(key, timeout, max_hold)), self)

        return LockRequest(wait())

    async def update(self, key: str, change: Change, *, timeout: float | None = None) -> str | None:
        """Replaces the value by `change(value)`, and returns the key's value once it is durable.

        It is as fair and as durable as `lock`, and much faster when many change one key. `change`
        is given None if there is no value, and returns None to write nothing. If it raises, nothing
        is written either. Let it do nothing but compute: it may be given a value that then fails to
        be stored, and in that case it runs again.
        """
        attempt: Attempt | None = await answer(self._update(key, timeout))
        while attempt is not None:
            outcome = Outcome(attempt, change)
            attempt = await answer(outcome.commit)
        return outcome.result()

    async def get(self, key: str | Grant) -> str | None:
        """The key's value or None, without taking its lock. It raises if it cannot tell.

        Given a `Grant`, it raises `Lost` unless that still stands.
        """
        return await answer(self._get(key))

    async def put(self, key: str | Grant, value: str, *, timeout: float | None = None) -> None:
        """Waits for the lock as `lock` does, writes durably, and releases.

        Given a `Grant`, or a key in `REDISTINTO_GRANTS`, it writes under that and leaves it held.
        """
        await answer(self._write(key, text(value), timeout))

    async def delete(self, key: str | Grant, *, timeout: float | None = None) -> None:
        """Removes the key's value, if it has one. It takes the lock as `put` does."""
        await answer(self._write(key, None, timeout))

    async def keys(self, prefix: str = "") -> AsyncIterator[str]:
        """The keys that have values and begin with `prefix`, in order, fetched a page at a time."""
        after = None
        while True:
            page, more = await answer(self._connection().keys(prefix, after))
            for key in page:
                yield key
            if not more:
                return
            after = page[-1]

    async def acquire(
        self, key: str, *, ttl: float, timeout: float | None = None, request_id: str | None = None
    ) -> Grant:
        """Takes a lock that outlives this process. Nothing renews it but `renew`.

        Args:
            key: The lock's name.
            ttl: It lasts this many seconds from its last renewal, from 1 to 604,800.
            timeout: As for `lock`.
            request_id: A random text. Repeating it finds and renews the same live grant.
        """
        return await answer(self._acquire(key, ttl, timeout, request_id))

    async def renew(self, grant: Grant | str, *, ttl: float | None = None) -> float:
        """Renews a grant from `acquire`, or that of a key in `REDISTINTO_GRANTS`.

        Returns its ttl, or raises `Lost`.
        """
        return await answer(self._connection().renew(self._grant(grant), ttl))

    async def release(self, grant: Grant | str) -> None:
        """Ends a grant from `acquire`, or that of a key in `REDISTINTO_GRANTS`.

        Raises `Lost` if it was over already.
        """
        await answer(self._connection().release(self._grant(grant)))

    async def locks(self) -> list[Token]:
        """Every lock that is held, in key order."""
        return tokens(await answer(self._connection().locks()))

    async def unlock(self, key: str, *, fence: int | None = None) -> None:
        """Takes a lock from its holder, who has up to a lease to let go, and waits until it has.

        Raises `Refused` if the key is free, or held under another number than `fence`.
        """
        await answer(self._connection().unlock(key, fence))

    async def close(self) -> None:
        """Ends the session. A later call begins another.

        Locks that are still held are lost, and move on after the lease. If the coordinator is away,
        this tries for up to a lease.
        """
        if closing := self._close():
            await answer(closing)

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
