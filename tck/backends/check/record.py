"""What `tck backend check` observed of a testbed. The worker records it, and the judge reads it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tck.core.observations import Evaluation

RESTART_SECONDS = 1  # The length of the outage to ask /restart for: the shortest whole number of seconds.
# What changing-flag holds in the set that is sent to the flags addition.
UPLOADED_VALUE = "uploaded"


@dataclass(frozen=True)
class ControlCall:
    """One control call, and the testbed's state right after it returned.

    `outcome` is the response in words, such as "answered POST /start with 500". `closed` names the ports that took no
    connection, and `dropped` those that ended one which was open before the call. `value` is what a new provider read
    for changing-flag: None if it could not, or if there is no provider.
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
class BackendRecord:
    """All that was observed. `calls` are named by `ControlProbe`, and `answers` is None without a provider."""

    calls: dict[str, ControlCall]
    answers: Sequence[Evaluation] | None = None
    provider_problem: str | None = None
    # "seed" or "change", if a flag was still served after that call had left it out.
    keeps_removed_flags: str | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "calls": {name: vars(call) for name, call in self.calls.items()},
            "answers": None if self.answers is None else [answer.to_json() for answer in self.answers],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> BackendRecord:
        return cls(
            {name: ControlCall(**call) for name, call in data["calls"].items()},
            None if data["answers"] is None else [Evaluation.from_json(answer) for answer in data["answers"]],
            data["provider_problem"],
            data["keeps_removed_flags"],
        )
