"""A fair, durable lock with a value, served by a Re Distinto coordinator.

    client = redistinto.Client()
    with client.lock("visits", timeout=5) as guard:
        guard.write(str(int(guard.get() or 0) + 1))

`AsyncClient` has the same calls for asyncio.
"""

from ._async import AsyncClient, AsyncGuard, LockRequest
from ._base import Token, Waiter
from ._errors import Busy, Error, Failed, Invalid, Lost, OutcomeUnknown, Refused, Unreachable
from ._native import Grant
from ._sync import Client, Guard

__all__ = [
    "AsyncClient",
    "AsyncGuard",
    "Busy",
    "Client",
    "Error",
    "Failed",
    "Grant",
    "Guard",
    "Invalid",
    "LockRequest",
    "Lost",
    "OutcomeUnknown",
    "Refused",
    "Token",
    "Unreachable",
    "Waiter",
]
