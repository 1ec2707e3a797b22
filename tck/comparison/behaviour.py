"""Compares what happened in one scenario on the two sides, ignoring timing and wording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tck.comparison.fields import Comparer, evidence
from tck.comparison.findings import SIDES, DiffFinding, Entity, FindingType, Side, other
from tck.core.answers import RAISED, Answer
from tck.core.observations import EVENT_KINDS, Call, Evaluation, Event, Observation
from tck.core.privacy import comparable
from tck.core.redaction import Redactor
from tck.report.protocol import Status
from tck.report.report import Outcome, ScenarioResult, StepResult

_URLS_ONLY = Redactor()
# By timing alone, this many events would all fall on one side in about one comparison in a million.
_MANY_SCENARIOS = 20


class Position(NamedTuple):
    """Where an observation is in its scenario. `step` counts from 1; hooks are step 0, or one past the last."""

    step: int
    what: str
    how: str
    occurrence: int


@dataclass(frozen=True)
class Observed:
    """The comparable fields of an evaluation, event or call. An event that the provider emitted has an `order`."""

    fields: dict[str, Any]
    flag: str | None = None
    order: tuple[int, int] | None = None
    context: dict[str, Any] | None = None


Timeline = Mapping[Position, Observed]


@dataclass(frozen=True)
class ScenarioPair:
    """The two sides' results for the same steps. `entity` stands for the scenario."""

    left: ScenarioResult
    right: ScenarioResult
    entity: Entity

    @property
    def id(self) -> str:
        return self.left.id


def compared_outcome(result: ScenarioResult) -> str:
    """Returns "passed", "failed", "unsteady", "skipped" or "not tested". A known deviation counts as failed."""
    if result.outcome is Outcome.UNSTEADY:
        return "unsteady"
    if result.status in (Status.PASSED, Status.SKIPPED):
        return result.status.name.lower()
    return "failed" if result.status is Status.FAILED and result.outcome.ran else "not tested"


def failing_step(result: ScenarioResult) -> int | None:
    return next((number for number, step in _numbered_steps(result) if step.status is Status.FAILED), None)


def timeline_of(result: ScenarioResult) -> Timeline:
    """Returns a scenario's observations by position, without those that depend on timing."""
    timeline: dict[Position, Observed] = {}
    seen: Counter[tuple[int, str, str]] = Counter()
    starts = 0  # A new provider numbers its events anew.
    for number, step in _numbered_steps(result):
        for observation in step.observations:
            starts += isinstance(observation, Call) and observation.name == "initialize"
            if not observation.incidental:
                key = (number, *_description(observation))
                seen[key] += 1
                timeline[Position(*key, seen[key])] = _observed(observation, starts)
    return timeline


def _numbered_steps(result: ScenarioResult) -> Iterator[tuple[int, StepResult]]:
    number = 0
    for step in result.steps:
        number += step.step is not None
        yield number + (step.step is None and number > 0), step


def _description(observation: Observation) -> tuple[str, str]:
    if isinstance(observation, Evaluation):
        request = observation.request
        return f"evaluation of {request.flag}", f"{request.type} {request.via} {request.style}"
    return (f"call of {observation.name}" if isinstance(observation, Call) else "event"), ""


def _observed(observation: Observation, starts: int) -> Observed:
    if isinstance(observation, Evaluation):
        request = observation.request
        context = request.context.flat() if request.context else {}
        answer = comparable(Answer.of(observation), context, _URLS_ONLY)
        return Observed(answer.by_field() | {"altered": sorted(observation.altered)}, request.flag, context=context)
    if isinstance(observation, Call):
        result = observation.result if observation.has_steady_result else None
        outcome = RAISED if observation.raised else "returned"
        return Observed({"outcome": outcome, "errorCode": observation.error_code, "result": result})
    if observation.source == "replay":
        return Observed({"kind": observation.kind})
    changed = observation.flags_changed or None
    fields = {
        "kind": observation.kind,
        # Providers gather these keys in sets and maps, so their order means nothing.
        "flagsChanged": sorted(changed, key=str) if isinstance(changed, list) else changed,
        "errorCode": observation.error_code or None,
        "hasErrorMessage": observation.kind == "error" and bool(observation.message),
    }
    return Observed(fields, order=(starts, observation.sequence))


def outcome_finding(pair: ScenarioPair, *, by_step: bool = False) -> DiffFinding | None:
    """Reports a difference in outcome. With `by_step`, failures at different steps also differ."""
    left, right = compared_outcome(pair.left), compared_outcome(pair.right)
    if by_step and left == right == "failed":
        left, right = (f"failed at step {failing_step(result)}" for result in (pair.left, pair.right))
    if left == right:
        return None
    return DiffFinding(
        category="scenario",
        type="different",
        key=pair.id,
        message=f"{pair.id} {left} on the left and {right} on the right.",
        gist=f"scenarios {left} on the left and {right} on the right",
        left={"scenario": left},
        right={"scenario": right},
        fields=("scenario",),
        covers=(pair.entity,),
    )


def behaviour_findings(pair: ScenarioPair, comparer: Comparer) -> tuple[list[DiffFinding], int]:
    """Returns the findings and the number of observations compared. Stops at the first failing step."""
    stop = min((n for n in map(failing_step, (pair.left, pair.right)) if n is not None), default=None)
    left, right = (_up_to(stop, timeline_of(result)) for result in (pair.left, pair.right))
    positions = sorted({*left, *right})
    found = {
        position: finding
        for position in positions
        if (finding := _finding(pair, position, left.get(position), right.get(position), comparer))
    }
    findings = list(_order_findings(pair, left, right))
    # Redacted parts get a finding of their own, so that allowing the difference does not hide them.
    findings += [
        finding.as_unknown(f"{finding.message} Something in it is hidden.")
        for position, finding in found.items()
        if finding.type == "different" and _compared(comparer, left[position], right[position])[1]
    ]
    if outcome := outcome_finding(pair, by_step=True):
        # The step that fails checks what was observed last.
        causes = [at for at, f in found.items() if at.step == positions[-1].step and f.type != "unknown"]
        if causes:
            found[causes[0]] = _with_outcome(found[causes[0]], outcome)
        else:
            findings.append(outcome)
    return [*findings, *found.values()], len(positions)


def _up_to(step: int | None, timeline: Timeline) -> Timeline:
    return {position: observed for position, observed in timeline.items() if step is None or position.step <= step}


def _finding(
    pair: ScenarioPair, position: Position, left: Observed | None, right: Observed | None, comparer: Comparer
) -> DiffFinding | None:
    what = f"the {position.what} in step {position.step} of {pair.id}"
    type: FindingType
    direction: tuple[Side, ...] = ()
    names: tuple[str, ...]
    if left and right:
        names, in_doubt = _compared(comparer, left, right)
        if not names and not in_doubt:
            return None
        type = "different" if names else "unknown"
        message = f"The sides differ in {what}." if names else f"Something is hidden on both sides in {what}."
    else:
        type, names, direction = "missing", (), ("left" if left else "right",)
        message = f"The {other(direction[0])} side lacks {what}."
    kind = "an evaluation" if position.how else "an event" if position.what == "event" else f"a {position.what}"
    return DiffFinding(
        category="case",
        type=type,
        key=f"{pair.id}#{position.step}",
        identity=(*position, *direction),
        message=message,
        gist=f"the {other(direction[0])} side lacks {kind}" if direction else "something is hidden",
        left=evidence(left.fields, names or _fields_set(left)) if left else None,
        right=evidence(right.fields, names or _fields_set(right)) if right else None,
        fields=names,
        flag=next(observed.flag for observed in (left, right) if observed),
        covers=(pair.entity, ("case", (pair.entity, position))),
        asked_with=next(observed.context for observed in (left, right) if observed),
    )


def _compared(comparer: Comparer, left: Observed, right: Observed) -> tuple[tuple[str, ...], bool]:
    # A replayed event has no details, and whether a handler comes before or after an event is timing.
    shared = [name for name in left.fields if name in right.fields]
    one, another = ({name: observed.fields[name] for name in shared} for observed in (left, right))
    return comparer.compare(one, another)


def _fields_set(observed: Observed) -> list[str]:
    return [name for name, value in observed.fields.items() if value or name == "value"]


def _with_outcome(cause: DiffFinding, outcome: DiffFinding) -> DiffFinding:
    left, right = outcome.left or {}, outcome.right or {}
    scenario = f"The scenario {left['scenario']} on the left and {right['scenario']} on the right."
    return cause.model_copy(
        update={
            "message": f"{cause.message} {scenario}",
            "left": {**(cause.left or {}), **left},
            "right": {**(cause.right or {}), **right},
            "fields": (*cause.fields, *outcome.fields),
            "gist": outcome.gist,
        }
    )


def _order_findings(pair: ScenarioPair, left: Timeline, right: Timeline) -> Iterator[DiffFinding]:
    """Compares the order in which events were emitted, which need not be that in which steps waited for them."""
    emitted = [at for at in sorted(left.keys() & right.keys()) if left[at].order and right[at].order]
    positions = [at for at in emitted if left[at].fields["kind"] == right[at].fields["kind"]]
    ones, others = (_kinds_in_order([timeline[at] for at in positions]) for timeline in (left, right))
    if ones != others:
        yield DiffFinding(
            category="case",
            type="different",
            key=f"{pair.id}#events",
            message=f"The events of {pair.id} come in another order.",
            left={"events": ones},
            right={"events": others},
            fields=("events",),
            covers=(pair.entity, *(("case", (pair.entity, position)) for position in positions)),
        )


def _kinds_in_order(events: Sequence[Observed]) -> list[str]:
    return [event.fields["kind"] for event in sorted(events, key=lambda event: event.order or ())]


def unawaited_event_findings(pairs: Sequence[ScenarioPair]) -> Iterator[DiffFinding]:
    """Finds the kinds of event that one side emits unasked in many scenarios, and the other never does."""
    ones = Counter(kind for pair in pairs for kind in _unawaited_events(pair.left))
    others = Counter(kind for pair in pairs for kind in _unawaited_events(pair.right))
    for kind in EVENT_KINDS:
        for side, emitted, on_the_other in zip(SIDES, (ones, others), (others, ones), strict=True):
            if emitted[kind] >= _MANY_SCENARIOS and not on_the_other[kind]:
                yield DiffFinding(
                    category="case",
                    type="missing",
                    key=f"{kind}-events",
                    identity=(side,),
                    message=f"The {side} side emits {kind} events that no step waits for, in scenario after scenario. "
                    f"The {other(side)} side never does.",
                    left={"emitted": side == "left"},
                    right={"emitted": side == "right"},
                    covers=(("case", kind),),
                )


def _unawaited_events(result: ScenarioResult) -> set[str]:
    """Returns the kinds of event that the provider emitted and no step waited for."""
    return {o.kind for o in result.observations if isinstance(o, Event) and o.incidental and o.source == "provider"}
