"""What an exception that escapes from a provider means."""

from __future__ import annotations

from tck.core.errors import ProviderFault, describe
from tck.model.watchdog import Abandoned


def recordable(error: BaseException) -> str:
    """The exception as text. One that would end the application fails the scenario instead."""
    # The SDK's `finally` clause trips over such an exception, and raises its own on top.
    for cause in (error, error.__context__ if isinstance(error, UnboundLocalError) else None):
        if isinstance(cause, Abandoned):
            raise cause
        if isinstance(cause, SystemExit):
            raise ProviderFault(f"The provider called sys.exit({cause.code!r})")
        if isinstance(cause, KeyboardInterrupt):
            raise ProviderFault("The provider raised KeyboardInterrupt")
    return describe(error)
