"""What the blocking and the asyncio classes share: settings, `fork`, and the interpreter's exit."""

from __future__ import annotations

import atexit
import os
import threading
import warnings
import weakref
from dataclasses import dataclass

from . import _native
from ._errors import Invalid, Lost
from ._native import Attempt, Call, Connection, Grant


@dataclass(frozen=True)
class Waiter:
    """One place in a key's queue. `waited_for` is in seconds."""

    who: str
    waited_for: float


@dataclass(frozen=True)
class Token:
    """A lock that is held. `held_for` is in seconds. Only a client's lock has a `fence`."""

    key: str
    holder: str
    held_for: float
    fence: int | None
    queue: tuple[Waiter, ...]


def tokens(rows: list[_native._Token]) -> list[Token]:
    return [
        Token(key, holder, held_for, fence, tuple(Waiter(*waiter) for waiter in queue))
        for key, holder, held_for, fence, queue in rows
    ]


def text(value: str) -> str:
    """Refuses anything else, and above all None, which the native calls take as a delete."""
    if not isinstance(value, str):
        raise TypeError(f"a value is a str, not {type(value).__name__}")
    return value


_open: weakref.WeakValueDictionary[int, Connection] = weakref.WeakValueDictionary()


@atexit.register
def _end_sessions() -> None:
    # A daemon thread may still be working under a lock, which must then last for its lease.
    release = threading.active_count() == 1
    for reference in _open.valuerefs():
        if (connection := reference()) and (closing := connection.close(release)):
            closing.wait()


def _checked_poll_us(given: int | None) -> int | None:
    text = os.environ.get("REDISTINTO_POLL_US", "") if given is None else str(given)
    if text and not (text.isdecimal() and int(text) <= 500):
        raise Invalid(f"poll_us must be a whole number from 0 to 500, not {text!r}")
    return int(text) if text else None


class BaseClient:
    def __init__(
        self,
        coordinator: str | None = None,
        *,
        label: str | None = None,
        credentials: str | os.PathLike[str] | None = None,
        poll_us: int | None = None,
    ) -> None:
        """Reads the settings. It connects at its first call, and again in each forked child.

        Args:
            coordinator: "HOST:PORT", or several with commas between them. By default
                `REDISTINTO_COORDINATOR`, or else "127.0.0.1:8000".
            label: What `redistinto locks` calls this client. By default `REDISTINTO_LABEL`, or
                else its host and process id.
            credentials: The file from `redistinto keygen`. By default `REDISTINTO_CREDENTIALS`.
            poll_us: How many microseconds it may poll for an answer before it sleeps, from 0
                (never) to 500. By default `REDISTINTO_POLL_US`, or else 250.
        """
        variables = os.environ
        if coordinator is None:
            coordinator = variables.get("REDISTINTO_COORDINATOR") or _native.DEFAULT_COORDINATOR
        if credentials is None:
            credentials = variables.get("REDISTINTO_CREDENTIALS") or None
        self._poll_us = _checked_poll_us(poll_us)
        self._coordinator = coordinator
        self._label = label or variables.get("REDISTINTO_LABEL") or None
        self._credentials = None if credentials is None else os.path.abspath(credentials)
        self._grants = _native.inherited_grants()
        self._inherited = {grant.key: grant for grant in self._grants}
        # By process id. It needs no mutex, which a fork could copy in its locked state.
        self._connections: dict[int, Connection] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} coordinator={self._coordinator!r}>"

    def _connection(self) -> Connection:
        pid = os.getpid()
        connection = self._connections.get(pid)
        if connection is None:
            new = Connection(
                self._coordinator, self._label, self._credentials, self._poll_us, self._grants
            )
            connection = self._connections.setdefault(pid, new)
            _open[id(connection)] = connection
        return connection

    def _lock(self, key: str, timeout: float | None, max_hold: float | None) -> Call[_native.Guard]:
        return self._connection().lock(key, timeout, max_hold, self._inherited.get(key))

    def _update(self, key: str, timeout: float | None) -> Call[Attempt]:
        return self._connection().update(key, timeout, self._inherited.get(key))

    def _get(self, key: str | Grant) -> Call[str | None]:
        if isinstance(key, Grant):
            return self._connection().get(key.key, key)
        return self._connection().get(key, None)

    def _write(self, key: str | Grant, value: str | None, timeout: float | None) -> Call[None]:
        if isinstance(key, Grant):
            return self._connection().write(key.key, value, timeout, key)
        return self._connection().write(key, value, timeout, self._inherited.get(key))

    def _acquire(
        self, key: str, ttl: float, timeout: float | None, request_id: str | None
    ) -> Call[Grant]:
        return self._connection().acquire(key, ttl, timeout, request_id, self._inherited.get(key))

    def _grant(self, grant: Grant | str) -> Grant:
        if isinstance(grant, Grant):
            return grant
        if grant not in self._inherited:
            # The message leaves the text out, since it may be an encoded grant.
            raise Invalid("REDISTINTO_GRANTS has no grant of that key; pass the Grant itself")
        return self._inherited[grant]

    def _close(self) -> Call[None] | None:
        connection = self._connections.pop(os.getpid(), None)
        return None if connection is None else connection.close(False)


class BaseGuard:
    def __init__(self, native: _native.Guard, client: BaseClient) -> None:
        self._native = native
        self._client = client

    @property
    def key(self) -> str:
        """The key that is locked."""
        return self._native.key

    @property
    def fence(self) -> int:
        """The fencing number, greater than that of every earlier grant.

        Send it to whatever the lock protects, and have that refuse one below the highest it saw.
        """
        return self._native.fence

    @property
    def lost(self) -> bool:
        """Whether the lock is lost. It turns true before anyone else can be granted the key.

        After a release, it says whether the lock was lost first.
        """
        return self._native.lost

    @property
    def time_left(self) -> float:
        """For how many seconds no one else can be granted the key, whatever happens."""
        return self._native.time_left

    @property
    def grant(self) -> Grant:
        """Lets another process read and write the key under this lock, but not release it."""
        return self._native.grant

    def check(self) -> None:
        """Raises `Lost` if the lock is lost. It does not wait."""
        self._native.check()

    def environ(self) -> dict[str, str]:
        """The environment in which a subprocess runs under this lock, as with `redistinto lock`."""
        client = self._client
        variables = {
            **os.environ,
            "REDISTINTO_COORDINATOR": client._coordinator,
            "REDISTINTO_KEY": self.key,
            "REDISTINTO_FENCE": str(self.fence),
            "REDISTINTO_GRANTS": " ".join(g.encode() for g in [*client._grants, self.grant]),
        }
        if client._credentials is not None:
            variables["REDISTINTO_CREDENTIALS"] = client._credentials
        if client._poll_us is not None:
            variables["REDISTINTO_POLL_US"] = str(client._poll_us)
        return variables

    def _enter(self) -> None:
        if self._native.lost:
            self._native.release_nowait()
        self._native.check()

    def _leave(self, error: BaseException | None) -> None:
        try:
            self._native.release_nowait()
        except Lost:
            # The block's own exception goes first, since it may be a cancellation or Ctrl-C.
            if error is None:
                raise

    def __repr__(self) -> str:
        return f"<{type(self).__name__} key={self.key!r} fence={self.fence}>"

    def __del__(self) -> None:
        if self._native.held and not self._native.lost:
            message = f"the lock on {self.key!r} was released because its guard was discarded"
            warnings.warn(f"{message}; use `with`", RuntimeWarning, stacklevel=2)
