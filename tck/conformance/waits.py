"""Shortens the timeouts of steps while searching. A conformance run always waits in full."""

from __future__ import annotations

# A provider that has shown one of these follows its backend, so its slower reactions are worth the full timeout.
_SIGNS_OF_FOLLOWING = ("changed answer", "change")


class Waits:
    """Gives each wait its time limit. Without `short`, that is the limit that the step asks for.

    With it, a wait is given only `short` seconds if it is expected to time out: because `expects_timeouts` is set, or
    because the same thing has timed out before and has never come. Other waits are given at most `usual` seconds, and
    `stretch` times as long once the provider has followed a change.
    """

    def __init__(self, short: float | None = None, usual: float = float("inf"), stretch: float = 1) -> None:
        self.short = short
        self.expects_timeouts = False
        # Of the waits that did not time out.
        self.longest = 0.0
        self._usual, self._stretch = usual, stretch
        self._has_come: dict[str, bool] = {}

    def limit(self, what: str, seconds: float) -> float:
        if self.short is None:
            return seconds
        if self.expects_timeouts or not self._has_come.get(what, True):
            return min(seconds, self.short)
        return min(seconds, self._usual) * (self._stretch if any(map(self._has_come.get, _SIGNS_OF_FOLLOWING)) else 1)

    def note(self, what: str, seconds: float | None) -> None:
        """Records how long a wait took, or with None that it timed out."""
        if seconds is not None:
            self._has_come[what], self.longest = True, max(self.longest, seconds)
        elif not self.expects_timeouts:
            self._has_come.setdefault(what, False)
