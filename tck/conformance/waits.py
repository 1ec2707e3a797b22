"""Shortens the timeouts of steps while `tck explore` searches. A run and a discovery always wait in full."""

from __future__ import annotations


class Waits:
    """Gives each wait the time limit that its step asks for, but no more than `cap` seconds."""

    def __init__(self, cap: float | None = None) -> None:
        self._cap = cap
        # Of the waits that did not time out.
        self.longest = 0.0

    def limit(self, seconds: float) -> float:
        return seconds if self._cap is None else min(seconds, self._cap)

    def note(self, seconds: float) -> None:
        """Records how long a wait took that did not time out."""
        self.longest = max(self.longest, seconds)
