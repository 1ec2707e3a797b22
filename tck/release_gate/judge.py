"""The verdict on a release."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tck.core.errors import suggest
from tck.core.evidence import Evidence, Verdict
from tck.core.values import show
from tck.release_gate.baseline import Baseline, Manifest, freeze
from tck.release_gate.budget import Budget, BudgetRule, select
from tck.release_gate.changes import Case, Change, Group, break_down, match
from tck.report.problems import some_of
from tck.report.report import Report, failed_unanswered


@dataclass(frozen=True)
class Ruling:
    """On a `rule` of the budget, with the ids of its `regressions`, or else on what any comparison needs."""

    name: str
    verdict: Verdict
    reason: str
    rule: BudgetRule | None = None
    regressions: tuple[str, ...] = ()


@dataclass(frozen=True)
class GateResult:
    """`failures` are the report's own words for its failed scenarios, by id.

    `answered` counts the scenarios that are in a rule's slice and had answers on both sides.
    """

    baseline: Baseline
    candidate: Baseline
    rulings: Sequence[Ruling]
    cases: Sequence[Case]
    groups: Sequence[Group]
    failures: Mapping[str, str]
    answered: int

    @property
    def verdict(self) -> Verdict:
        return Verdict.worst(ruling.verdict for ruling in self.rulings)

    @property
    def lacks_budget(self) -> bool:
        return not any(ruling.rule for ruling in self.rulings)


def judge_gate(
    baseline: Baseline,
    report: Report,
    budget: Budget | None,
    *,
    doubts: Sequence[str] = (),
    budget_name: str = "The budget",
) -> GateResult:
    """`doubts` are what could not be verified about the report. Raises SetupError for a slice that means nothing."""
    candidate = freeze(report)
    cases = match(baseline, candidate)
    rulings = []
    answered: set[str] = set()
    if why := _why_off(budget):
        rulings.append(Ruling("budget", Verdict.UNTESTED, why))
    elif budget:
        titles = {r.scenario.uri.removesuffix(".feature"): r.scenario.feature for r in report.results}
        unanswered = {result.id for result in report.results if failed_unanswered(result)}
        for number, rule in enumerate(budget.rule, 1):
            selected = select(rule.slice, cases, titles, f"{budget_name}: rule #{number}")
            rulings.append(_ruling(rule, selected, cases, unanswered))
            answered.update(case.id for case in selected if case.is_answered)
    obstacles = [
        *_differences(baseline.manifest, candidate.manifest, cases),
        *(("report", f"It could not be fully verified. {doubt}") for doubt in doubts),
    ]
    rulings += [Ruling(name, Verdict.INCONCLUSIVE, reason) for name, reason in obstacles]
    failures = {result.id: result.message for result in report.results if result.outcome.is_failure and result.message}
    return GateResult(baseline, candidate, rulings, cases, break_down(cases), failures, len(answered))


def _why_off(budget: Budget | None) -> str | None:
    if budget is None:
        return "There is no budget, so no rule was checked."
    if not budget.calibrated:
        return "The budget does not say calibrated = true, so no rule was checked."
    return None if budget.rule else "The budget has no rules."


def _ruling(rule: BudgetRule, cases: Sequence[Case], all_cases: Sequence[Case], unanswered: Container[str]) -> Ruling:
    if not any(case.ran for case in cases):
        return Ruling(rule.slice, Verdict.UNTESTED, _why_nothing_ran(rule, cases, all_cases), rule)
    regressions = tuple(case.id for case in cases if case.counts)
    in_doubt = sum(case.is_in_doubt for case in cases)
    hiding = [case.id for case in cases if case.may_hide_regression(is_unanswered_now=case.id in unanswered)]
    answered, wanted = sum(case.is_answered for case in cases), sum(case.is_wanted for case in cases)
    room = max(0, rule.max_regressions - len(regressions) - in_doubt)
    evidence = Evidence(answered, wanted, "scenarios", len(hiding), room)
    passes = sum(case.could_regress for case in cases)
    reason = (
        f"{len(regressions)} of the baseline's {passes} passes regressed, and the budget is {rule.max_regressions}."
    )
    if not passes:
        reason = "Nothing in this slice passed in the baseline, so nothing could regress."
    reason += f" {evidence.sentence()}"
    if len(hiding) > room:
        reason += f" The baseline has no answer in {some_of(hiding)}."
        reason += " Mend that or declare a known deviation, then freeze a new baseline."
    left_aside = {
        "passed before and could not be tested now": in_doubt,
        "not tested": sum(case.now_is("not tested") for case in cases) - in_doubt,
        "intermittent": sum(case.now_is("intermittent") and not case.counts for case in cases),
        "with other steps": sum(case.steps_differ for case in cases),
    }
    if aside := ", ".join(f"{count} {what}" for what, count in left_aside.items() if count):
        reason += f" Not compared: {aside}."
    verdict = Verdict.PASS if evidence.is_enough and passes else Verdict.UNTESTED
    if len(regressions) + in_doubt > rule.max_regressions:
        verdict = Verdict.BLOCK if len(regressions) > rule.max_regressions else Verdict.INCONCLUSIVE
    return Ruling(rule.slice, verdict, reason, rule, regressions)


def _why_nothing_ran(rule: BudgetRule, cases: Sequence[Case], all_cases: Sequence[Case]) -> str:
    if cases:
        outcomes = " or ".join(sorted({entry.outcome for case in cases for entry in case.sides}))
        return f"Nothing in this slice ran on either side: its scenarios are {outcomes}."
    paths = {entry.feature for case in all_cases for entry in case.sides}
    features = {f"feature:{name}" for path in paths for name in (path, path.rpartition("/")[2])}
    nearest = suggest(rule.slice, features) if rule.slice.startswith("feature:") else ""
    return f"No scenario is in this slice on either side.{nearest}"


def _differences(before: Manifest, after: Manifest, cases: Sequence[Case]) -> Iterator[tuple[str, str]]:
    """What makes two runs incomparable. Versions and declarations are what a release changes, so they do not."""
    providers = [f"{show(side.provider.name)} in {side.provider.language}" for side in (before, after)]
    if (before.provider.name, before.provider.language) != (after.provider.name, after.provider.language):
        yield "provider", f"The baseline is of {providers[0]}, and the report of {providers[1]}."
    if before.configuration != after.configuration:
        yield (
            "configuration",
            f"The baseline is of {show(before.configuration)}, and the report of {show(after.configuration)}.",
        )
    if before.suite.digest != after.suite.digest:
        counts = {
            "added": sum(case.change is Change.ADDED for case in cases),
            "removed": sum(case.change is Change.REMOVED for case in cases),
            "with other steps": sum(case.steps_differ for case in cases),
            "with other tags": sum(case.sides[0].tags != case.sides[-1].tags for case in cases),
        }
        parts = [f"{count} {what}" for what, count in counts.items() if count]
        parts += ["other flags"] * (before.suite.flags != after.suite.flags)
        yield "suite", f"Its content differs: {', '.join(parts)}. Review the changes, then freeze a new baseline."
