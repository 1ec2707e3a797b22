"""What came of checking one claim about a testbed."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    """From the least to the most grave."""

    HOLDS = "holds"
    ABSENT = "absent"  # An optional call that the testbed does not have.
    UNCLEAR = "cannot tell"
    BROKEN = "broken"

    @property
    def gravity(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Finding:
    id: str
    claim: str
    verdict: Verdict = Verdict.HOLDS
    detail: str | None = None
