"""What can go wrong."""

from typing import Literal

Reason = Literal["lease_expired", "max_hold", "unlocked", "closed", "forked", "over"]


class Error(Exception):
    """The base of this package's exceptions."""

    __module__ = "redistinto"

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""


class Busy(Error):
    """Someone else holds the lock, and the timeout is over."""

    __module__ = "redistinto"


class Lost(Error):
    """The lock ended before its holder let go. A write that raises this wrote nothing."""

    __module__ = "redistinto"

    def __init__(self, message: str, reason: Reason) -> None:
        super().__init__(message, reason)
        self.reason: Reason = reason


class Unreachable(Error):
    """The coordinator is away, or did not answer in time. The next call connects again."""

    __module__ = "redistinto"


class Failed(Error):
    """The value could not be read or written. `kind` names the cause, such as "no_instance"."""

    __module__ = "redistinto"

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message, kind)
        self.kind = kind


class OutcomeUnknown(Failed):
    """A write may or may not have happened. Read the key before trying again."""

    __module__ = "redistinto"


class Refused(Error):
    """The coordinator would not do it, as when there is nothing to unlock."""

    __module__ = "redistinto"


class Invalid(Error, ValueError):
    """An argument or a setting must change, or the guard has been released."""

    __module__ = "redistinto"
