"""What happened in a scenario, without all that depends on timing or is mere wording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from tck.core.answers import RAISED, Answer
from tck.core.observations import Call, Evaluation, Event, Observation
from tck.core.privacy import comparable
from tck.core.redaction import Redactor
from tck.report.protocol import Status
from tck.report.report import ScenarioResult, StepResult

_URLS_ONLY = Redactor()


class Place(NamedTuple):
    """Where an act is in its scenario. `step` counts from 1; hooks are step 0, or one past the last."""

    step: int
    what: str
    manner: str
    occurrence: int


@dataclass(frozen=True)
class Act:
    """An evaluation, event or call. An event that was really emitted has a `turn`, by which events are ordered."""

    fields: dict[str, Any]
    flag: str | None = None
    turn: tuple[int, int] | None = None


def outcome_of(result: ScenarioResult) -> str:
    """A known deviation is a failure like any other, and every skip is a skip."""
    if result.status in (Status.PASSED, Status.SKIPPED):
        return result.status.name.lower()
    return "failed" if result.status is Status.FAILED and result.outcome.ran else "not tested"


def failing_step(result: ScenarioResult) -> int | None:
    return next((number for number, step in _numbered(result) if step.status is Status.FAILED), None)


def acts_of(result: ScenarioResult) -> dict[Place, Act]:
    acts: dict[Place, Act] = {}
    seen: Counter[tuple[int, str, str]] = Counter()
    starts = 0  # A new provider numbers its events anew.
    for number, step in _numbered(result):
        for observation in step.observations:
            starts += isinstance(observation, Call) and observation.name == "initialize"
            if not observation.incidental:
                spot = (number, *_name_of(observation))
                seen[spot] += 1
                acts[Place(*spot, seen[spot])] = _act(observation, starts)
    return acts


def unawaited_events(result: ScenarioResult) -> set[str]:
    """The kinds of event that the provider emitted and no step waited for."""
    return {o.kind for o in result.observations if isinstance(o, Event) and o.incidental and o.source == "provider"}


def _numbered(result: ScenarioResult) -> Iterator[tuple[int, StepResult]]:
    number = 0
    for step in result.steps:
        number += step.step is not None
        yield number + (step.step is None and number > 0), step


def _name_of(observation: Observation) -> tuple[str, str]:
    if isinstance(observation, Evaluation):
        request = observation.request
        return f"evaluation of {request.flag}", f"{request.type} {request.via} {request.style}"
    return (f"call of {observation.name}" if isinstance(observation, Call) else "event"), ""


def _act(observation: Observation, starts: int) -> Act:
    if isinstance(observation, Evaluation):
        request = observation.request
        answer = comparable(Answer.of(observation), request.context.flat() if request.context else {}, _URLS_ONLY)
        return Act(answer.by_field() | {"altered": sorted(observation.altered)}, request.flag)
    if isinstance(observation, Call):
        result = observation.result if observation.has_steady_result else None
        outcome = RAISED if observation.raised else "returned"
        return Act({"outcome": outcome, "errorCode": observation.error_code, "result": result})
    if observation.source == "replay":
        return Act({"kind": observation.kind})
    changed = observation.flags_changed or None
    fields = {
        "kind": observation.kind,
        # Providers gather these keys in sets and maps, so their order is that of object keys.
        "flagsChanged": sorted(changed, key=str) if isinstance(changed, list) else changed,
        "errorCode": observation.error_code or None,
        "hasErrorMessage": observation.kind == "error" and bool(observation.message),
    }
    return Act(fields, turn=(starts, observation.sequence))
