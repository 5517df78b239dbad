"""The client for code that blocks."""

from __future__ import annotations

from collections.abc import Iterator
from types import TracebackType
from typing import final

from ._base import BaseClient, BaseGuard, Token, text, tokens
from ._native import Attempt, Grant
from ._update import Change, Outcome


@final
class Guard(BaseGuard):
    """A held lock.

    Leaving its `with` block sends the release, and does not wait for an answer. If the lock was
    lost meanwhile that raises `Lost`, unless the block raised something else.
    """

    def get(self) -> str | None:
        """The key's value, or None if it has none."""
        return self._native.get().wait()

    def write(self, value: str, *, release: bool = False) -> None:
        """Writes the value, and returns when it is durable.

        With `release` the same message gives up the lock, even if the write fails.
        """
        self._native.write(text(value), release).wait()

    def delete(self, *, release: bool = False) -> None:
        """Removes the value, as `write` would change it."""
        self._native.write(None, release).wait()

    def release(self) -> None:
        """Releases, and waits until the coordinator has. A second call does nothing.

        Raises `Lost` if the lock was lost before.
        """
        if releasing := self._native.release():
            releasing.wait()

    def wait_lost(self, timeout: float | None = None) -> bool:
        """Waits until the lock is lost. Returns False if it is released or time is up first."""
        return self._native.wait_lost(timeout).wait()

    def __enter__(self) -> Guard:
        self._enter()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._leave(error)


@final
class Client(BaseClient):
    """A session with the coordinator, which threads and forked children can share.

    Its lease is renewed without the GIL. Ctrl-C ends any wait, and cancels the request.
    """

    def lock(
        self, key: str, *, timeout: float | None = None, max_hold: float | None = None
    ) -> Guard:
        """Waits for the key's lock, behind everyone who asked before. It is not reentrant.

        Args:
            key: The lock's name.
            timeout: Raises `Busy` after this many seconds, or `Unreachable` if the coordinator
                has not answered by then. 0 does not queue, and None waits forever.
            max_hold: The lock is lost this many seconds after it is granted.
        """
        return Guard(self._lock(key, timeout, max_hold).wait(), self)

    def update(self, key: str, change: Change, *, timeout: float | None = None) -> str | None:
        """Replaces the value by `change(value)`, and returns the key's value once it is durable.

        It is as fair and as durable as `lock`, and much faster when many change one key. `change`
        is given None if there is no value, and returns None to write nothing. If it raises, nothing
        is written either. Let it do nothing but compute: it may be given a value that then fails to
        be stored, and in that case it runs again.
        """
        attempt: Attempt | None = self._update(key, timeout).wait()
        while attempt is not None:
            outcome = Outcome(attempt, change)
            attempt = outcome.commit.wait()
        return outcome.result()

    def get(self, key: str | Grant) -> str | None:
        """The key's value or None, without taking its lock. It raises if it cannot tell.

        Given a `Grant`, it raises `Lost` unless that still stands.
        """
        return self._get(key).wait()

    def put(self, key: str | Grant, value: str, *, timeout: float | None = None) -> None:
        """Waits for the lock as `lock` does, writes durably, and releases.

        Given a `Grant`, or a key in `REDISTINTO_GRANTS`, it writes under that and leaves it held.
        """
        self._write(key, text(value), timeout).wait()

    def delete(self, key: str | Grant, *, timeout: float | None = None) -> None:
        """Removes the key's value, if it has one. It takes the lock as `put` does."""
        self._write(key, None, timeout).wait()

    def keys(self, prefix: str = "") -> Iterator[str]:
        """The keys that have values and begin with `prefix`, in order, fetched a page at a time."""
        after = None
        while True:
            page, more = self._connection().keys(prefix, after).wait()
            yield from page
            if not more:
                return
            after = page[-1]

    def acquire(
        self, key: str, *, ttl: float, timeout: float | None = None, request_id: str | None = None
    ) -> Grant:
        """Takes a lock that outlives this process. Nothing renews it but `renew`.

        Args:
            key: The lock's name.
            ttl: It lasts this many seconds from its last renewal, from 1 to 604,800.
            timeout: As for `lock`.
            request_id: A random text. Repeating it finds and renews the same live grant.
        """
        return self._acquire(key, ttl, timeout, request_id).wait()

    def renew(self, grant: Grant | str, *, ttl: float | None = None) -> float:
        """Renews a grant from `acquire`, or that of a key in `REDISTINTO_GRANTS`.

        Returns its ttl, or raises `Lost`.
        """
        return self._connection().renew(self._grant(grant), ttl).wait()

    def release(self, grant: Grant | str) -> None:
        """Ends a grant from `acquire`, or that of a key in `REDISTINTO_GRANTS`.

        Raises `Lost` if it was over already.
        """
        self._connection().release(self._grant(grant)).wait()

    def locks(self) -> list[Token]:
        """Every lock that is held, in key order."""
        return tokens(self._connection().locks().wait())

    def unlock(self, key: str, *, fence: int | None = None) -> None:
        """Takes a lock from its holder, who has up to a lease to let go, and waits until it has.

        Raises `Refused` if the key is free, or held under another number than `fence`.
        """
        self._connection().unlock(key, fence).wait()

    def close(self) -> None:
        """Ends the session. A later call begins another.

        Locks that are still held are lost, and move on after the lease. If the coordinator is away,
        this tries for up to a lease.
        """
        if closing := self._close():
            closing.wait()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
