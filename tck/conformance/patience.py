"""How long a step waits."""

from __future__ import annotations

_SHARE_OF_A_SECOND_WAIT = 0.05


class Patience:
    """A conformance run waits in full every time."""

    def seconds(self, what: str, limit: float) -> float:
        return limit

    def note(self, what: str, *, came: bool) -> None:
        """How a wait ended."""


class Impatience(Patience):
    """For `--discover`: what has been awaited in vain, and has never come, is not awaited in full again."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self._has_come: dict[str, bool] = {}

    def seconds(self, what: str, limit: float) -> float:
        return min(limit, self._longest) * (1 if self._has_come.get(what, True) else _SHARE_OF_A_SECOND_WAIT)

    def note(self, what: str, *, came: bool) -> None:
        self._has_come[what] = came or self._has_come.get(what, False)
