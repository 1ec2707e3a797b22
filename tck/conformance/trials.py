"""A scenario's results on their way from the worker that ran it to the one that writes the stream."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tck.core.answers import Answer
from tck.core.observations import Call, Evaluation, Event, Observation
from tck.report.protocol import Status, StepRecord

if TYPE_CHECKING:
    from tck.report.writer import Recorder

_RECORDS: dict[str, Any] = {"evaluation": Evaluation, "event": Event, "call": Call}
_LONG_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Trial:
    """`steps` are those of the gate, the scenario and the release, as JSON. `waited` is the time with no processor."""

    position: int
    seconds: float
    waited: float
    output: str
    steps: Sequence[Any]
    facts: dict[str, Any]
    has_failed: bool
    met_an_error: bool
    is_excused: bool = False

    @property
    def harm(self) -> str | None:
        return self.facts.get("harm")

    @property
    def symptom(self) -> str | None:
        return next(iter(self.facts.get("symptoms", ())), "unknown") if self.has_failed else None

    @property
    def may_be_timed_out(self) -> bool:
        """A time limit of ours shows as a long wait, and one of the provider's own as an error."""
        return self.met_an_error or self.seconds >= _LONG_WAIT_SECONDS

    def repeated(self, because: str) -> Trial:
        return replace(self, facts={"repeatedBecause": because} | self.facts)

    def replay(self, recorder: Recorder, pickle_id: str) -> None:
        gate, *steps, release = (
            StepRecord(Status(status), message, began, ended, [_RECORDS[o["record"]].from_json(o) for o in seen])
            for status, message, began, ended, seen in self.steps
        )
        recorder.start_case(pickle_id, gate)
        recorder.finish_case(steps, release, self.facts)


class TrialRecorder:
    """Takes the stream's place for one scenario."""

    def start_case(self, pickle_id: str, gate: StepRecord) -> None:
        self._records = [gate]

    def finish_case(self, steps: Sequence[StepRecord], release: StepRecord, facts: Any) -> None:
        self._records += [*steps, release]
        self._facts = facts

    def trial(self, position: int, seconds: float, waited: float, output: str) -> Trial:
        records = self._records
        steps = [[r.status, r.message, r.began, r.ended, [seen.to_json() for seen in r.observations]] for r in records]
        has_failed = any(record.status > Status.SKIPPED for record in records)
        met_an_error = any(is_general_error(seen) for record in records for seen in record.observations)
        return Trial(position, seconds, waited, output, steps, self._facts, has_failed, met_an_error)


def is_general_error(seen: Observation) -> bool:
    """As a provider gives when it cannot reach its backend in time."""
    return bool(
        Answer.of(seen).backend_failure if isinstance(seen, Evaluation) else isinstance(seen, Call) and seen.raised
    )
