"""What `tck baseline` and `tck gate` print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from tck.core.evidence import Verdict
from tck.output.document import Block, Document, Heading, Items, Line, Table, Verbatim, counted, one_line, verdict_line
from tck.release_gate.baseline import STATES, Baseline, Component, Entry, is_partly_hidden
from tck.release_gate.budget import SWITCH_ON
from tck.release_gate.changes import Case, Change, Group
from tck.release_gate.judge import GateResult, Ruling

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
_HOW_TO_SWITCH_ON: Document = (Line("To switch the gate on, give --budget a file with:"), Verbatim(SWITCH_ON))
# Beyond this many, a class of change is listed in the JSON only. Whatever counts against the budget is always named.
_MAX_LISTED = 25
_MAX_MESSAGE_LINES = 6


def baseline_document(baseline: Baseline, path: Path) -> Document:
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in _outcomes(baseline).items() if count)
    return [
        Line(f"Froze {_subject(baseline)} in {path}.", "good"),
        Line(f"{counted(len(baseline.scenarios), 'scenario')}: {outcomes}."),
    ]


def baseline_json(baseline: Baseline, path: Path) -> dict[str, Any]:
    return {"version": 1, "file": str(path), "manifest": _manifest(baseline), "outcomes": _outcomes(baseline)}


def gate_document(result: GateResult) -> Document:
    return [
        Heading(f"Release gate: {result.candidate.manifest.configuration or result.candidate.manifest.provider.name}"),
        Line(f"Baseline: {_subject(result.baseline)}"),
        Line(f"Report: {_subject(result.candidate)}"),
        *_declaration(result),
        Line("Cost: unmeasured, since step durations are no benchmark.", "quiet"),
        *_cases(result.cases, result.failures),
        *_breakdown(result.groups),
        Heading("Rules", 2),
        Table(("Rule", "Verdict", "Reason"), [(r.name, verdict_line(r.verdict), r.reason) for r in result.rulings]),
        *(_HOW_TO_SWITCH_ON if result.lacks_budget else ()),
        verdict_line(result.verdict, _summary(result)),
    ]


def gate_json(result: GateResult) -> dict[str, Any]:
    return {
        "version": 1,
        "verdict": result.verdict,
        "exit": result.verdict.exit_code,
        "baseline": _manifest(result.baseline),
        "report": _manifest(result.candidate),
        "cost": result.candidate.cost.model_dump(),
        "rules": [_ruling_json(ruling) for ruling in result.rulings],
        "suggestedBudget": SWITCH_ON if result.lacks_budget else None,
        "breakdown": [
            {
                "dimension": group.dimension,
                "slice": _slice(group),
                "regressions": group.regressions,
                "changes": {change: group.changes[change] for change in Change},
            }
            for group in result.groups
        ],
        "cases": [
            {
                "id": case.id,
                "change": case.change,
                "countsAgainstBudget": case.counts,
                "stepsDiffer": case.steps_differ,
                "before": _side_json(case.before),
                "after": _side_json(case.after),
                "failure": result.failures.get(case.id),
            }
            for case in result.cases
        ],
    }


def _summary(result: GateResult) -> str:
    if result.verdict is Verdict.PASS:
        return f"Every rule holds. {counted(result.answered, 'scenario')} of their slices had answers on both sides."
    deciding = next(ruling for ruling in result.rulings if ruling.verdict is result.verdict)
    return f"{deciding.reason.removesuffix('.')} ({deciding.name})."


def _ruling_json(ruling: Ruling) -> dict[str, Any]:
    return {
        "name": ruling.name,
        "verdict": ruling.verdict,
        "reason": ruling.reason,
        "maxRegressions": ruling.rule and ruling.rule.max_regressions,
        "regressions": list(ruling.regressions),
    }


def _side_json(entry: Entry | None) -> dict[str, Any] | None:
    return {"outcome": entry.outcome, "observations": entry.observations} if entry else None


def _manifest(baseline: Baseline) -> dict[str, Any]:
    return baseline.manifest.model_dump(exclude_defaults=True)


def _outcomes(baseline: Baseline) -> dict[str, int]:
    counts = Counter(entry.outcome for entry in baseline.scenarios.values())
    return {state: counts[state] for state in STATES}


def _subject(baseline: Baseline) -> str:
    def named(component: Component) -> str:
        return f"{component.name} {component.version or ''}".strip()

    return f"{named(baseline.manifest.provider)} on {named(baseline.manifest.sdk)}"


def _declaration(result: GateResult) -> Iterator[Block]:
    before, after = (set(side.manifest.declared) for side in (result.baseline, result.candidate))
    for label, tags in (("No longer declared", before - after), ("Newly declared", after - before)):
        if tags:
            yield Line(f"{label}: {', '.join(sorted(tags))}")


def _cases(cases: Sequence[Case], failures: Mapping[str, str]) -> Iterator[Block]:
    for change, title in _TITLES.items():
        if members := [case for case in cases if case.change is change]:
            listed = [case for n, case in enumerate(members) if n < _MAX_LISTED or case.counts]
            yield Heading(f"{title} ({len(members)})", 2)
            yield Verbatim("\n".join(one_line(line) for case in listed for line in _case_lines(case, failures)))
            if len(listed) < len(members):
                yield Line(f"And {len(members) - len(listed)} more, which --format json lists.", "quiet")
    for outcome in ("intermittent", "not tested"):
        if ids := [case.id for case in cases if case.now_is(outcome) and case.change is Change.UNCHANGED]:
            yield Heading(f"Still {outcome}, so not compared ({len(ids)})", 2)
            yield Items(ids)
    unchanged = (case for case in cases if case.change is Change.UNCHANGED)
    if ids := [case.id for case in unchanged if is_partly_hidden(case.sides[0].observations)]:
        yield Heading(f"Partly redacted, so a change may not show ({len(ids)})", 2)
        yield Items(ids)


def _case_lines(case: Case, failures: Mapping[str, str]) -> Iterator[str]:
    outcomes = " → ".join(dict.fromkeys(entry.outcome for entry in case.sides))
    yield f"{case.id}: {outcomes}" + (" (its steps differ, so it is not counted)" if case.steps_differ else "")
    if case.before and case.after and case.before.ran and case.after.ran:
        before, after = case.before.observations, case.after.observations
        for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if kind != "equal":
                yield from (f"  - {line}" for line in before[start:end])
                yield from (f"  + {line}" for line in after[new_start:new_end])
    if case.change is Change.REGRESSED:
        yield from (f"    {line}" for line in failures.get(case.id, "").splitlines()[:_MAX_MESSAGE_LINES])


def _breakdown(groups: Sequence[Group]) -> Iterator[Block]:
    changes = [change for change in Change if groups[0].changes[change] or change is Change.REGRESSED]
    shown = [
        group
        for group in groups
        if group.dimension in ("all", "mandatory") or group.changes[Change.UNCHANGED] < group.changes.total()
    ]
    yield Heading("By slice", 2)
    yield Table(
        ("Slice", *(change.capitalize() for change in changes), "Against the budget"),
        [(_slice(group), *(group.changes[change] for change in changes), group.regressions) for group in shown],
    )
    if len(shown) < len(groups):
        others = len(groups) - len(shown)
        yield Line(f"Nothing changed in the other {others} capabilities, features, requirements and types.", "quiet")


def _slice(group: Group) -> str:
    """As a budget would name it."""
    return _SLICE_PREFIXES.get(group.dimension, "") + group.name
