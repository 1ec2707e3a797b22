"""The status of a check, and the exit status that follows from it."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum

from tck.core.errors import Exit


class CheckStatus(Enum):
    """The result of one check, from best to worst. The values are the words that are printed."""

    NOT_APPLICABLE = "not applicable"
    HOLDS = "holds"
    INCONCLUSIVE = "inconclusive"
    BROKEN = "broken"

    def __str__(self) -> str:
        return self.value

    @property
    def severity(self) -> int:
        return list(CheckStatus).index(self)

    @property
    def exit_code(self) -> Exit:
        return {CheckStatus.BROKEN: Exit.PROBLEM, CheckStatus.INCONCLUSIVE: Exit.INCONCLUSIVE}.get(self, Exit.HOLDS)

    @classmethod
    def worst(cls, statuses: Iterable[CheckStatus]) -> CheckStatus:
        """Returns the worst status. If nothing was checked, that is INCONCLUSIVE."""
        found = set(statuses)
        return next((status for status in reversed(cls) if status in found), cls.INCONCLUSIVE)
