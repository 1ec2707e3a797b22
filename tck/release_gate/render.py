"""The text of `tck baseline` and `tck gate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from tck.core.status import CheckStatus
from tck.output.document import Block, Document, Heading, Items, Line, Table, Verbatim, counted, one_line, release_line
from tck.release_gate.baseline import Component, FrozenScenario, Manifest
from tck.release_gate.changes import ChangeKind, ScenarioChange, SliceSummary
from tck.release_gate.lines import is_partly_hidden
from tck.release_gate.result import GateResult, SavedBaseline
from tck.report.report import Outcome
from tck.report.summary import word_for

_TITLES = {
    ChangeKind.REGRESSED: "Regressed",
    ChangeKind.UNSTEADY: "Unsteady",
    ChangeKind.NEWLY_UNAVAILABLE: "Newly unavailable",
    ChangeKind.REMOVED: "Removed",
    ChangeKind.IMPROVED: "Improved",
    ChangeKind.NEWLY_EVALUABLE: "Newly evaluable",
    ChangeKind.ADDED: "Added",
    ChangeKind.CHANGED: "Changed, with the same outcome",
}
# Beyond this many, a class of change is listed in the JSON only. Whatever counts against the budget is always named.
_MAX_LISTED = 25
_MAX_MESSAGE_LINES = 6  # What was asked, expected and observed, and the first frames.


def baseline_document(saved: SavedBaseline) -> Document:
    words = {"known deviation": word_for(Outcome.KNOWN_DEVIATION)}
    outcomes = ", ".join(f"{count} {words.get(name, name)}" for name, count in saved.outcomes.items() if count)
    return [
        Line(f"Froze {_provider_and_sdk(saved.manifest)} in {saved.file}.", "good"),
        Line(f"{counted(len(saved.baseline.scenarios), 'scenario')}: {outcomes}."),
    ]


def gate_document(result: GateResult) -> Document:
    return [
        Heading(f"Release gate: {result.report.configuration or result.report.provider.name}"),
        Line(f"Baseline: {_provider_and_sdk(result.baseline)}"),
        Line(f"Report: {_provider_and_sdk(result.report)}"),
        *_declaration(result),
        Line("Cost: unmeasured, since step durations are no benchmark.", "quiet"),
        *_changes(result.cases),
        *_retired(result.retired),
        *_breakdown(result.breakdown),
        Heading("Rules", 2),
        Table(("Rule", "Verdict", "Reason"), [(r.name, release_line(r.status), r.reason) for r in result.rules]),
        *_how_to_switch_on(result.suggested_budget),
        release_line(result.status, _conclusion(result)),
    ]


def _how_to_switch_on(budget: str | None) -> Document:
    return (
        [
            Line("To switch the gate on, give --no-regressions. To allow some, give --budget a file such as:"),
            Verbatim(budget),
        ]
        if budget
        else []
    )


def _conclusion(result: GateResult) -> str:
    if result.status is CheckStatus.HOLDS:
        return f"Every rule holds. {counted(result.answered, 'scenario')} of their slices had answers on both sides."
    deciding = next(rule for rule in result.rules if rule.verdict == result.verdict)
    return f"{deciding.reason.removesuffix('.')} ({deciding.name})."


def _provider_and_sdk(manifest: Manifest) -> str:
    def named(component: Component) -> str:
        return f"{component.name} {component.version or ''}".strip()

    return f"{named(manifest.provider)} on {named(manifest.sdk)}"


def _declaration(result: GateResult) -> Iterator[Block]:
    before, after = (set(side.declared) for side in (result.baseline, result.report))
    for label, tags in (("No longer declared", before - after), ("Newly declared", after - before)):
        if tags:
            yield Line(f"{label}: {', '.join(sorted(tags))}")


def _changes(pairs: Sequence[ScenarioChange]) -> Iterator[Block]:
    for change, title in _TITLES.items():
        if members := [pair for pair in pairs if pair.change is change]:
            listed = [pair for n, pair in enumerate(members) if n < _MAX_LISTED or pair.counts_against_budget]
            yield Heading(f"{title} ({len(members)})", 2)
            yield Verbatim("\n".join(one_line(line) for pair in listed for line in _pair_lines(pair)))
            if len(listed) < len(members):
                yield Line(f"And {len(members) - len(listed)} more, which --format json lists.", "quiet")
    for outcome in ("intermittent", "not tested"):
        if ids := [pair.id for pair in pairs if pair.now_is(outcome) and pair.change is ChangeKind.UNCHANGED]:
            yield Heading(f"Still {outcome}, so not compared ({len(ids)})", 2)
            yield Items(ids)
    unchanged = (pair for pair in pairs if pair.change is ChangeKind.UNCHANGED)
    if ids := [pair.id for pair in unchanged if is_partly_hidden(pair.sides[0].observations)]:
        yield Heading(f"Partly redacted, so a change may not show ({len(ids)})", 2)
        yield Items(ids)


def _retired(ids: Sequence[str]) -> Iterator[Block]:
    if ids:
        yield Heading(f"Retired from the suite, so not compared ({len(ids)})", 2)
        yield Items(ids)


def _pair_lines(pair: ScenarioChange) -> Iterator[str]:
    outcomes = " → ".join(dict.fromkeys(map(_outcome_and_harm, pair.sides)))
    why = "its steps differ" if pair.steps_differ else "the suite or the tool changed" if pair.may_be_ours else None
    yield f"{pair.id}: {outcomes}" + (f" ({why}, so it is not counted)" if why else "")
    if pair.before and pair.after and pair.before.ran and pair.after.ran:
        before, after = pair.before.observations, pair.after.observations
        for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if kind != "equal":
                yield from (f"  - {line}" for line in before[start:end])
                yield from (f"  + {line}" for line in after[new_start:new_end])
    if pair.change is ChangeKind.REGRESSED:
        yield from (f"    {line}" for line in (pair.failure or "").splitlines()[:_MAX_MESSAGE_LINES])
    elif pair.now_is("unsteady"):
        yield from (f"    {line}" for line in (pair.failure or "").splitlines())


def _outcome_and_harm(side: FrozenScenario) -> str:
    return f"{side.outcome} ({side.harm}{', crash' * side.crashes})" if side.harm else side.outcome


def _breakdown(slices: Sequence[SliceSummary]) -> Iterator[Block]:
    changes = [change for change in ChangeKind if slices[0].changes[change] or change is ChangeKind.REGRESSED]
    shown = [
        summary
        for summary in slices
        if summary.dimension in ("all", "mandatory")
        or summary.changes[ChangeKind.UNCHANGED] < sum(summary.changes.values())
    ]
    yield Heading("By slice", 2)
    yield Table(
        ("Slice", *(change.capitalize() for change in changes), "Against the budget"),
        [(summary.slice, *(summary.changes[change] for change in changes), summary.regressions) for summary in shown],
    )
    if len(shown) < len(slices):
        others = len(slices) - len(shown)
        yield Line(f"Nothing changed in the other {others} capabilities, features, requirements and types.", "quiet")
