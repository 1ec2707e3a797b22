"""Polls a backend until it is ready, and builds the error for one that fails."""

from __future__ import annotations

import time
from collections.abc import Iterator

from tck.core.errors import SetupError

BACKENDS_FAULT = "This is the backend's fault, not the provider's."

# A flag change is served within milliseconds, so the pauses start short. A container takes seconds, so they grow.
_FIRST_PAUSE, _GROWTH, _LONGEST_PAUSE = 0.002, 1.5, 0.05


def polls_until(deadline: float) -> Iterator[float]:
    """Yields at once, and then after each pause until the monotonic deadline. Each value is the seconds left."""
    pause = _FIRST_PAUSE
    while True:
        yield (left := deadline - time.monotonic())
        if left <= 0:
            return
        time.sleep(pause)
        pause = min(pause * _GROWTH, _LONGEST_PAUSE)


def backend_error(message: str, log: str, hint: str = BACKENDS_FAULT) -> SetupError:
    return SetupError(message, hint, f"The end of its log:\n{log}" if log else None)
