"""Compares what happened in one scenario on the two sides, without what depends on timing or is mere wording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tck.comparison.differences import Comparer, evidence
from tck.comparison.findings import Entity, Finding, Side, Type, other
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


Acts = Mapping[Place, Act]


@dataclass(frozen=True)
class Match:
    """Two runs of the same steps. `entity` stands for the scenario."""

    left: ScenarioResult
    right: ScenarioResult
    entity: Entity

    @property
    def id(self) -> str:
        return self.left.id


def outcome_finding(match: Match, *, by_step: bool = False) -> Finding | None:
    """`by_step` also tells two failures apart that come at different steps."""
    left, right = outcome_of(match.left), outcome_of(match.right)
    if by_step and left == right == "failed":
        left, right = (f"failed at step {failing_step(result)}" for result in (match.left, match.right))
    if left == right:
        return None
    return Finding(
        category="scenario",
        type="different",
        key=match.id,
        message=f"{match.id} {left} on the left and {right} on the right.",
        left={"scenario": left},
        right={"scenario": right},
        fields=("scenario",),
        covers=(match.entity,),
    )


def behaviour_findings(match: Match, rule: Comparer) -> tuple[list[Finding], int]:
    """The findings, and the number of acts compared. What follows a failure is part of that failure."""
    stop = min((n for n in map(failing_step, (match.left, match.right)) if n is not None), default=None)
    left, right = (
        {place: act for place, act in acts_of(result).items() if stop is None or place.step <= stop}
        for result in (match.left, match.right)
    )
    places = sorted({*left, *right})
    found = {
        place: finding
        for place in places
        if (finding := _finding(match, place, left.get(place), right.get(place), rule))
    }
    findings = list(_order_findings(match, left, right))
    # A difference may be allowed, and what is hidden beside it is then still unknown.
    findings += [
        replace(finding, id="", type="unknown", fields=(), message=f"{finding.message} Something in it is hidden.")
        for place, finding in found.items()
        if finding.type == "different" and _applied(rule, left[place], right[place])[1]
    ]
    if outcome := outcome_finding(match, by_step=True):
        # The step that fails checks what was observed last.
        causes = [place for place, f in found.items() if place.step == places[-1].step and f.type != "unknown"]
        if causes:
            found[causes[0]] = _with_outcome(found[causes[0]], outcome)
        else:
            findings.append(outcome)
    return [*findings, *found.values()], len(places)


def _finding(match: Match, place: Place, left: Act | None, right: Act | None, rule: Comparer) -> Finding | None:
    subject = f"the {place.what} in step {place.step} of {match.id}"
    type: Type
    direction: tuple[Side, ...] = ()
    names: tuple[str, ...]
    if left and right:
        names, in_doubt = _applied(rule, left, right)
        if not names and not in_doubt:
            return None
        type = "different" if names else "unknown"
        message = f"The sides differ in {subject}." if names else f"Something is hidden on both sides in {subject}."
    else:
        type, names, direction = "missing", (), ("left" if left else "right",)
        message = f"The {other(direction[0])} side lacks {subject}."
    return Finding(
        category="case",
        type=type,
        key=f"{match.id}#{place.step}",
        identity=(*place, *direction),
        message=message,
        left=evidence(left.fields, names or _stated(left)) if left else None,
        right=evidence(right.fields, names or _stated(right)) if right else None,
        fields=names,
        flag=next(act.flag for act in (left, right) if act),
        covers=(match.entity, ("case", (match.entity, place))),
    )


def _applied(rule: Comparer, left: Act, right: Act) -> tuple[tuple[str, ...], bool]:
    # A replayed event has no details, and whether a handler comes before or after an event is timing.
    shared = [name for name in left.fields if name in right.fields]
    one, another = ({name: act.fields[name] for name in shared} for act in (left, right))
    return rule.apply(one, another)


def _stated(act: Act) -> list[str]:
    return [name for name, value in act.fields.items() if value or name == "value"]


def _with_outcome(cause: Finding, outcome: Finding) -> Finding:
    left, right = outcome.left or {}, outcome.right or {}
    return replace(
        cause,
        message=f"{cause.message} The scenario {left['scenario']} on the left and {right['scenario']} on the right.",
        left={**(cause.left or {}), **left},
        right={**(cause.right or {}), **right},
        fields=(*cause.fields, *outcome.fields),
    )


def _order_findings(match: Match, left: Acts, right: Acts) -> Iterator[Finding]:
    """Steps may wait for events in any order. What counts is the order in which they were emitted."""
    places = [
        place
        for place, act in sorted(left.items())
        if act.turn and place in right and right[place].turn and act.fields["kind"] == right[place].fields["kind"]
    ]
    ones, others = (
        [act.fields["kind"] for act in sorted((acts[place] for place in places), key=lambda act: act.turn or ())]
        for acts in (left, right)
    )
    if ones != others:
        yield Finding(
            category="case",
            type="different",
            key=f"{match.id}#events",
            message=f"The events of {match.id} come in another order.",
            left={"events": ones},
            right={"events": others},
            fields=("events",),
            covers=(match.entity, *(("case", (match.entity, place)) for place in places)),
        )
