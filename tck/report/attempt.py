"""Defines an attempt: what a worker observed in one run of a scenario. `outcome.py` turns attempts into an outcome."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from tck.core.failure import Failure, most_harmful
from tck.core.harm import Cover
from tck.core.observations import observation_from_json
from tck.core.symptoms import Symptom
from tck.report.protocol import Status, StepRecord


class AttemptResult(StrEnum):
    PASSED = "passed"
    # It failed, and is neither KNOWN nor EXCUSED.
    FAILED = "failed"
    # It failed in a way that a known deviation describes.
    KNOWN = "known deviation"
    # It failed during a measured stall of the backend, the machine or a start-up, or
    # because an earlier scenario's provider crashed.
    EXCUSED = "excused"
    # It did not fail, and a step had no evidence that the condition under test reached the provider.
    NOT_TESTED = "not tested"


@dataclass(frozen=True)
class Attempt:
    """One run of a scenario.

    `steps` has a record for the capability check (the "gate"), for each step, and for the provider's clean-up (the
    "release"). There can be several `failures`, such as a wrong value and then a hang at shutdown. `facts` are members
    of the scenario's attachment. `timed_out` is true if a step failed because its wait timed out.
    """

    steps: tuple[StepRecord, ...]
    failures: tuple[Failure, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    timed_out: bool = False
    # What the provider printed, if the run keeps that.
    output: str = ""
    # Whether the step that ended it had no witness. That step's message says why.
    lacks_a_witness: bool = False

    @classmethod
    def skipped(cls, step_count: int, message: str | None = None) -> Attempt:
        """Builds an attempt in which every step is skipped."""
        record = StepRecord(Status.SKIPPED, None, now := time.time_ns(), now, ())
        return cls((replace(record, message=message), *[record] * (step_count + 1)))

    @property
    def failure(self) -> Failure | None:
        """The most harmful failure."""
        return most_harmful(self.failures)

    @property
    def failed_step(self) -> int | None:
        """The index in `steps` of the first that failed."""
        return next((number for number, step in enumerate(self.steps) if step.status > Status.SKIPPED), None)

    @property
    def message(self) -> str | None:
        return None if self.failed_step is None else self.steps[self.failed_step].message

    @property
    def seconds(self) -> float:
        return (self.steps[-1].ended - self.steps[0].began) / 1e9

    def result(self, deviations: Sequence[Cover] = ()) -> AttemptResult:
        """Classifies the attempt. `deviations` says what each known deviation that names the scenario covers.

        An attempt with no failure is PASSED even if it stopped at the gate. `reading.py` gives that one its outcome.
        """
        if not self.failures:
            return AttemptResult.NOT_TESTED if self.lacks_a_witness else AttemptResult.PASSED
        was_interrupted = any(failure.symptom is Symptom.INTERRUPTED for failure in self.failures)
        if are_known(self.failures, deviations) and not was_interrupted:
            return AttemptResult.KNOWN
        # A stall or an earlier crash excuses the attempt only if it explains every failure that no deviation covers.
        unknown = [failure for failure in self.failures if not are_known([failure], deviations)]
        return AttemptResult.EXCUSED if all(failure.is_excused for failure in unknown) else AttemptResult.FAILED

    def with_failure(self, failure: Failure, message: str, step: int = -1) -> Attempt:
        """Returns a copy with a failure that the worker could not record itself. By default it is in the release."""
        steps = list(self.steps)
        message = "\n".join(filter(None, [steps[step].message, message]))
        steps[step] = replace(steps[step], status=Status.FAILED, message=message)
        return replace(self, steps=tuple(steps), failures=(*self.failures, failure))

    def without_observations(self) -> Attempt:
        return replace(self, steps=tuple(replace(step, observations=()) for step in self.steps))

    def to_json(self) -> dict[str, Any]:
        steps = [[s.status, s.message, s.began, s.ended, [o.to_json() for o in s.observations]] for s in self.steps]
        return vars(self) | {"steps": steps, "failures": [failure.to_json() for failure in self.failures]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Attempt:
        steps = tuple(
            StepRecord(Status(status), message, began, ended, list(map(observation_from_json, observations)))
            for status, message, began, ended, observations in data["steps"]
        )
        return cls(**{**data, "steps": steps, "failures": tuple(map(Failure.from_json, data["failures"]))})


def are_known(failures: Iterable[Failure], deviations: Sequence[Cover]) -> bool:
    """Whether each failure is covered by one of the deviations."""
    return all(any(cover.includes(failure.symptom.id, failure.harm) for cover in deviations) for failure in failures)
