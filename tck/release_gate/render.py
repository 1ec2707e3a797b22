"""What `tck baseline` and `tck gate` print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PlainSerializer, WithJsonSchema

from tck.core.errors import Exit
from tck.core.evidence import Verdict
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import Block, Document, Heading, Items, Line, Table, Verbatim, counted, one_line, verdict_line
from tck.release_gate.baseline import (
    FROZEN_OUTCOMES,
    Baseline,
    Component,
    Cost,
    FrozenHarm,
    FrozenOutcome,
    Manifest,
    is_partly_hidden,
)
from tck.release_gate.budget import STRICTEST_BUDGET
from tck.release_gate.changes import Change, Dimension, ScenarioPair, SliceSummary
from tck.release_gate.judge import GateResult, RuleResult
from tck.report.report import Outcome
from tck.report.summary import a_count_for_each, word_for

_TITLES = {
    Change.REGRESSED: "Regressed",
    Change.NEWLY_UNAVAILABLE: "Newly unavailable",
    Change.REMOVED: "Removed",
    Change.IMPROVED: "Improved",
    Change.NEWLY_EVALUABLE: "Newly evaluable",
    Change.ADDED: "Added",
    Change.CHANGED: "Changed, with the same outcome",
}
_SLICE_PREFIXES = {"feature": "feature:", "requirement": "spec:", "type": "type:"}
_HOW_TO_SWITCH_ON: Document = (Line("To switch the gate on, give --budget a file with:"), Verbatim(STRICTEST_BUDGET))
# Beyond this many, a class of change is listed in the JSON only. Whatever counts against the budget is always named.
_MAX_LISTED = 25
_MAX_MESSAGE_LINES = 6


# As in the baseline's file, where a member that has no value is left out.
_Manifest = Annotated[Manifest, PlainSerializer(lambda manifest: manifest.model_dump(exclude_defaults=True))]


class BaselineOutput(JsonOutput):
    """`tck baseline --format json`."""

    file: str
    manifest: _Manifest
    outcomes: Annotated[dict[str, int], a_count_for_each(FROZEN_OUTCOMES)]


class RuleJson(JsonModel):
    name: str = Field(description="A rule's slice; or budget, provider, configuration, suite or report.")
    verdict: Verdict
    reason: str
    max_regressions: NonNegativeInt | None = Field(description="Null unless this is a rule of the budget.")
    regressions: list[str] = Field(description="Scenario ids.")


class SliceJson(JsonModel):
    dimension: Dimension
    slice: str
    regressions: NonNegativeInt = Field(description="The cases that count against a budget.")
    changes: Annotated[dict[str, int], a_count_for_each(Change)]


class SideJson(JsonModel):
    outcome: FrozenOutcome
    observations: list[str]
    harm: FrozenHarm | None = None


class PairJson(JsonModel):
    id: str
    change: Change
    counts_against_budget: bool
    steps_differ: bool
    before: SideJson | None
    after: SideJson | None
    failure: str | None = Field(description="Why it failed in the report.")


class GateOutput(JsonOutput):
    """`tck gate --format json`."""

    verdict: Verdict
    exit: Annotated[Exit, WithJsonSchema({"enum": [0, 1, 3]})]
    baseline: _Manifest
    report: _Manifest
    cost: Cost
    rules: list[RuleJson] = Field(min_length=1)
    suggested_budget: str | None = Field(description="The TOML that would switch the release gate on.")
    breakdown: list[SliceJson]
    cases: list[PairJson]
    retired: list[str] = Field(
        [], description="In the baseline, and retired from the suite since. They decide nothing."
    )


def baseline_document(baseline: Baseline, path: Path) -> Document:
    words = {"known deviation": word_for(Outcome.KNOWN_DEVIATION)}
    outcomes = ", ".join(f"{count} {words.get(name, name)}" for name, count in _outcomes(baseline).items() if count)
    return [
        Line(f"Froze {_provider_and_sdk(baseline)} in {path}.", "good"),
        Line(f"{counted(len(baseline.scenarios), 'scenario')}: {outcomes}."),
    ]


def baseline_json(baseline: Baseline, path: Path) -> BaselineOutput:
    return BaselineOutput(file=str(path), manifest=baseline.manifest, outcomes=_outcomes(baseline))


def gate_document(result: GateResult) -> Document:
    return [
        Heading(f"Release gate: {result.candidate.manifest.configuration or result.candidate.manifest.provider.name}"),
        Line(f"Baseline: {_provider_and_sdk(result.baseline)}"),
        Line(f"Report: {_provider_and_sdk(result.candidate)}"),
        *_declaration(result),
        Line("Cost: unmeasured, since step durations are no benchmark.", "quiet"),
        *_changes(result.pairs, result.failures),
        *_retired(result.retired),
        *_breakdown(result.slices),
        Heading("Rules", 2),
        Table(("Rule", "Verdict", "Reason"), [(r.name, verdict_line(r.verdict), r.reason) for r in result.rules]),
        *(_HOW_TO_SWITCH_ON if result.lacks_budget else ()),
        verdict_line(result.verdict, _conclusion(result)),
    ]


def gate_json(result: GateResult) -> GateOutput:
    return GateOutput(
        verdict=result.verdict,
        exit=result.verdict.exit_code,
        baseline=result.baseline.manifest,
        report=result.candidate.manifest,
        cost=result.candidate.cost,
        rules=list(map(_rule_json, result.rules)),
        suggested_budget=STRICTEST_BUDGET if result.lacks_budget else None,
        breakdown=list(map(_slice_json, result.slices)),
        cases=[_pair_json(pair, result.failures.get(pair.id)) for pair in result.pairs],
        retired=list(result.retired),
    )


def _rule_json(result: RuleResult) -> RuleJson:
    return RuleJson(
        name=result.name,
        verdict=result.verdict,
        reason=result.reason,
        max_regressions=result.rule.max_regressions if result.rule else None,
        regressions=list(result.regressions),
    )


def _slice_json(summary: SliceSummary) -> SliceJson:
    changes = {change.value: summary.changes[change] for change in Change}
    return SliceJson(
        dimension=summary.dimension, slice=_name_of(summary), regressions=summary.regressions, changes=changes
    )


def _pair_json(pair: ScenarioPair, failure: str | None) -> PairJson:
    before, after = (
        SideJson(outcome=side.outcome, observations=side.observations, harm=side.harm) if side else None
        for side in (pair.before, pair.after)
    )
    return PairJson(
        id=pair.id,
        change=pair.change,
        counts_against_budget=pair.counts_against_budget,
        steps_differ=pair.steps_differ,
        before=before,
        after=after,
        failure=failure,
    )


def _conclusion(result: GateResult) -> str:
    if result.verdict is Verdict.PASS:
        return f"Every rule holds. {counted(result.answered, 'scenario')} of their slices had answers on both sides."
    deciding = next(rule for rule in result.rules if rule.verdict is result.verdict)
    return f"{deciding.reason.removesuffix('.')} ({deciding.name})."


def _outcomes(baseline: Baseline) -> dict[str, int]:
    counts = Counter(frozen.outcome for frozen in baseline.scenarios.values())
    return {outcome: counts[outcome] for outcome in FROZEN_OUTCOMES}


def _provider_and_sdk(baseline: Baseline) -> str:
    def named(component: Component) -> str:
        return f"{component.name} {component.version or ''}".strip()

    return f"{named(baseline.manifest.provider)} on {named(baseline.manifest.sdk)}"


def _declaration(result: GateResult) -> Iterator[Block]:
    before, after = (set(side.manifest.declared) for side in (result.baseline, result.candidate))
    for label, tags in (("No longer declared", before - after), ("Newly declared", after - before)):
        if tags:
            yield Line(f"{label}: {', '.join(sorted(tags))}")


def _changes(pairs: Sequence[ScenarioPair], failures: Mapping[str, str]) -> Iterator[Block]:
    for change, title in _TITLES.items():
        if members := [pair for pair in pairs if pair.change is change]:
            listed = [pair for n, pair in enumerate(members) if n < _MAX_LISTED or pair.counts_against_budget]
            yield Heading(f"{title} ({len(members)})", 2)
            yield Verbatim("\n".join(one_line(line) for pair in listed for line in _pair_lines(pair, failures)))
            if len(listed) < len(members):
                yield Line(f"And {len(members) - len(listed)} more, which --format json lists.", "quiet")
    for outcome in ("intermittent", "not tested"):
        if ids := [pair.id for pair in pairs if pair.now_is(outcome) and pair.change is Change.UNCHANGED]:
            yield Heading(f"Still {outcome}, so not compared ({len(ids)})", 2)
            yield Items(ids)
    unchanged = (pair for pair in pairs if pair.change is Change.UNCHANGED)
    if ids := [pair.id for pair in unchanged if is_partly_hidden(pair.sides[0].observations)]:
        yield Heading(f"Partly redacted, so a change may not show ({len(ids)})", 2)
        yield Items(ids)


def _retired(ids: Sequence[str]) -> Iterator[Block]:
    if ids:
        yield Heading(f"Retired from the suite, so not compared ({len(ids)})", 2)
        yield Items(ids)


def _pair_lines(pair: ScenarioPair, failures: Mapping[str, str]) -> Iterator[str]:
    outcomes = " → ".join(dict.fromkeys(f"{s.outcome} ({s.harm})" if s.harm else s.outcome for s in pair.sides))
    yield f"{pair.id}: {outcomes}" + (" (its steps differ, so it is not counted)" if pair.steps_differ else "")
    if pair.before and pair.after and pair.before.ran and pair.after.ran:
        before, after = pair.before.observations, pair.after.observations
        for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if kind != "equal":
                yield from (f"  - {line}" for line in before[start:end])
                yield from (f"  + {line}" for line in after[new_start:new_end])
    if pair.change is Change.REGRESSED:
        yield from (f"    {line}" for line in failures.get(pair.id, "").splitlines()[:_MAX_MESSAGE_LINES])


def _breakdown(slices: Sequence[SliceSummary]) -> Iterator[Block]:
    changes = [change for change in Change if slices[0].changes[change] or change is Change.REGRESSED]
    shown = [
        summary
        for summary in slices
        if summary.dimension in ("all", "mandatory") or summary.changes[Change.UNCHANGED] < summary.changes.total()
    ]
    yield Heading("By slice", 2)
    yield Table(
        ("Slice", *(change.capitalize() for change in changes), "Against the budget"),
        [
            (_name_of(summary), *(summary.changes[change] for change in changes), summary.regressions)
            for summary in shown
        ],
    )
    if len(shown) < len(slices):
        others = len(slices) - len(shown)
        yield Line(f"Nothing changed in the other {others} capabilities, features, requirements and types.", "quiet")


def _name_of(summary: SliceSummary) -> str:
    """Its name, as a budget would give it."""
    return _SLICE_PREFIXES.get(summary.dimension, "") + summary.name
