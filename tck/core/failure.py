"""Defines the typed record of a failure, and the exceptions that steps raise to report one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tck.core.errors import ProviderFault
from tck.core.frames import frame_lines
from tck.core.harm import Harm
from tck.core.observations import Call, Request
from tck.core.symptoms import Symptom

# Half of the shortest timeout that providers commonly have. A shorter stall cannot have caused one.
SHORTEST_STALL = 0.25
# The start of the message of a step that is marked as failed although the provider did nothing wrong.
NOT_TESTED_BECAUSE = "Not tested, through no fault of the provider's: "
_LABELS = ("asked:   ", "expected:", "observed:")


@dataclass(frozen=True)
class Wait:
    """The start and end, by `time.monotonic`, of the step that had a timeout or a general error.

    `stalls` are the seconds of that step in which something other than the provider was measured to be stalled. The
    keys are "backend", "machine" and "start-up".
    """

    began: float
    ended: float
    stalls: Mapping[str, float] = field(default_factory=dict)

    @property
    def stall(self) -> tuple[str, float] | None:
        """The source and length of the stall that explains the failure: one that took at least half of the step."""
        longest = max(self.stalls.items(), key=lambda stall: stall[1], default=None)
        return longest if longest and longest[1] >= max(SHORTEST_STALL, (self.ended - self.began) / 2) else None

    def with_stall(self, source: str, seconds: float) -> Wait:
        return replace(self, stalls={**self.stalls, source: seconds}) if seconds > self.stalls.get(source, 0) else self


@dataclass(frozen=True)
class Failure:
    """What went wrong in a scenario. Causes, deviations and discovery read this, and never a message.

    `subject` and `said` fill the placeholders in the symptom's text: `subject` is our word, and `said` quotes the
    provider. `detail` may differ between failures of one cause, such as the unusual character in a key. `circumstances`
    are what was unusual at the time. `place` is where a structure differs, such as .owners[1]. Only a timeout or a
    general error has a `wait`. If the symptom blames what was unusual, such as a key or a change, `underlying` is the
    id of the symptom that the answer would otherwise have.
    """

    symptom: Symptom
    harm: Harm
    subject: str = ""
    said: str = ""
    detail: str = ""
    circumstances: tuple[str, ...] = ()
    request: Request | None = None
    asked: str = ""
    expected: str = ""
    observed: str = ""
    place: str = ""
    frames: tuple[str, ...] = ()
    wait: Wait | None = None
    underlying: str = ""

    @classmethod
    def of(cls, symptom: Symptom, **members: Any) -> Failure:
        """Builds a failure with the symptom's own harm."""
        return cls(symptom, symptom.harm, **members)

    @property
    def text(self) -> str:
        return self.symptom.text.format(subject=self.subject, said=self.said).removesuffix(": ")

    @property
    def is_excused(self) -> bool:
        """Whether a measured stall, or an earlier scenario's provider, caused it."""
        return self.symptom is Symptom.INTERRUPTED or bool(self.wait and self.wait.stall)

    def to_json(self) -> dict[str, Any]:
        members = vars(self) | {
            "symptom": self.symptom.id,
            "harm": self.harm.value,
            "request": self.request and self.request.to_json(),
            "wait": self.wait and vars(self.wait),
        }
        return {name: member for name, member in members.items() if member}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Failure:
        typed = {
            "symptom": Symptom.with_id(data["symptom"]),
            "harm": Harm(data["harm"]),
            "circumstances": tuple(data.get("circumstances", ())),
            "frames": tuple(data.get("frames", ())),
            "request": Request.from_json(data["request"]) if "request" in data else None,
            "wait": Wait(**data["wait"]) if "wait" in data else None,
        }
        return cls(**{**data, **typed})


def most_harmful(failures: Iterable[Failure]) -> Failure | None:
    """Returns the first failure that has the worst harm, or None if there is none."""
    return min(failures, key=lambda failure: failure.harm.rank, default=None)


class Mismatch(ProviderFault):
    """Raised for a failed assertion, with what was asked, what was expected and what was observed."""

    def __init__(
        self,
        asked: str | None,
        expected: str,
        observed: str,
        symptom: Symptom,
        subject: str = "",
        said: str = "",
        frames: Sequence[str] = (),
        place: str = "",
    ) -> None:
        where = f"; it differs at {place}" if place else ""
        lines = zip(_LABELS, (asked, expected, observed + where), strict=True)
        message = "\n".join(f"{label} {text}" for label, text in lines if text) + frame_lines(frames)
        super().__init__(message, symptom, subject, said)
        self.asked, self.expected, self.observed, self.frames = asked or "", expected, observed, tuple(frames)
        self.place = place

    @staticmethod
    def wrote(message: str) -> bool:
        """Whether a step's message is that of a failed assertion."""
        return any(line.startswith(_LABELS) for line in message.split("\n"))


def call_raised(asked: str, expected: str, call: Call) -> Mismatch:
    name = {"build": "constructor", "initialize": "initialisation"}.get(call.name, call.name)
    observed = f"its {name} raised {call.raised}"
    return Mismatch(asked, expected, observed, Symptom.CALL_RAISES, name, str(call.raised), call.frames)


def failure_of(fault: ProviderFault) -> Failure:
    failure = Failure.of(fault.symptom, subject=fault.subject, said=fault.said, frames=fault.frames)
    if isinstance(fault, Mismatch):
        return replace(failure, asked=fault.asked, expected=fault.expected, observed=fault.observed, place=fault.place)
    return failure
