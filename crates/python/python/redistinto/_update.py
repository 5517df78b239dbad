"""One run of the function of an `update`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from ._base import text
from ._native import Attempt

Change: TypeAlias = Callable[[str | None], str | None]


class Outcome:
    """What the function made of a value. It must not leave the call until that value is durable."""

    def __init__(self, attempt: Attempt, change: Change) -> None:
        self._value = attempt.value
        self._error: Exception | None = None
        try:
            new = change(self._value)
            self.commit = attempt.commit(None if new is None else text(new))
            self._value = self._value if new is None else new
        except Exception as error:
            self._error = error
            self.commit = attempt.commit(None)
        finally:
            attempt.release()

    def result(self) -> str | None:
        if self._error is not None:
            raise self._error
        return self._value
