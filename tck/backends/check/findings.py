"""What was seen of a testbed, call by call, and what came of checking one claim about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from tck.core.observations import Evaluation

RESTART_SECONDS = 1
# What changing-flag holds in the set that is sent to the flags addition.
UPLOADED_VALUE = "uploaded"


@dataclass(frozen=True)
class Moment:
    """One control call, and the state of things right after it returned.

    `outcome` completes "the backend …". `closed` names the ports that took no connection, and `dropped` those that
    ended one which was open before the call. `value` is what a new provider read for changing-flag: None if it could
    not, or if there is no provider.
    """

    status: int
    outcome: str
    has_message: bool = False
    seconds: float = 0
    closed: Sequence[str] = ()
    dropped: Sequence[str] = ()
    value: str | None = None
    requests: int | None = None


@dataclass(frozen=True)
class Evidence:
    """`moments` are by the names that backends/probing.py gives them. `answers` is None if there is no provider."""

    moments: dict[str, Moment]
    answers: Sequence[Evaluation] | None = None
    provider_problem: str | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "moments": {name: vars(moment) for name, moment in self.moments.items()},
            "answers": None if self.answers is None else [answer.to_json() for answer in self.answers],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Evidence:
        return cls(
            {name: Moment(**moment) for name, moment in data["moments"].items()},
            None if data["answers"] is None else [Evaluation.from_json(answer) for answer in data["answers"]],
            data["provider_problem"],
        )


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
