"""Decides whether a release has regressed from its baseline by more than the budget."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial

from tck.core.evidence import Evidence
from tck.core.status import CheckStatus
from tck.core.values import show
from tck.release_gate.baseline import Baseline, Manifest, freeze
from tck.release_gate.budget import Budget, BudgetRule, select
from tck.release_gate.changes import ChangeKind, ScenarioChange, pair_up, summarise_slices
from tck.release_gate.result import GateCheck, GateResult
from tck.report.problems import some_of
from tck.report.report import Report
from tck.report.summary import UNSTEADY_ADVICE, attempts_in_words
from tck.suite.slices import Traits

_RUN_THE_OLD_AGAIN = (
    "Run the earlier release with the same provider-tck and suite, and give its report as --baseline. "
    "Or review the changes, and freeze a new baseline."
)


def judge_gate(
    baseline: Baseline | Report,
    report: Report,
    budget: Budget | None,
    *,
    doubts: Sequence[str] = (),
    budget_name: str = "The budget",
    retired_ids: Container[str] = (),
    installed: Callable[[], Iterable[Traits]] = tuple,
) -> GateResult:
    """Checks each rule. `doubts` are what could not be verified about a report. Raises SetupError for a bad slice."""
    confirmed = set()
    if isinstance(baseline, Report):
        confirmed = {result.id for result in baseline.results if result.failures and result.has_typed_failures}
        baseline = freeze(baseline)
    candidate = freeze(report)
    retired = [id for id in baseline.scenarios if id in retired_ids and id not in candidate.scenarios]
    compared = baseline.without(retired)
    failures = {result.id: result.message for result in report.results if result.outcome.is_failure and result.message}
    failures |= {result.id: attempts_in_words(result) for result in report.unsteady}
    pairs = pair_up(compared, candidate, failures, confirmed)
    rules = []
    answered: set[str] = set()
    if why := _why_no_rules(budget):
        rules.append(GateCheck(name="budget", status=CheckStatus.INCONCLUSIVE, reason=why))
    elif budget:
        reported = {result.id: result.traits for result in report.results}
        for number, rule in enumerate(budget.rule, 1):
            selected = select(rule.slice, pairs, reported, f"{budget_name}: rule #{number}", installed)
            rules.append(_judge_rule(rule, selected))
            answered.update(pair.id for pair in selected if pair.is_answered)
    incomparable = [
        *_unsteady(report),
        *_differences(compared.manifest, candidate.manifest, pairs),
        *(("report", doubt) for doubt in doubts),
    ]
    rules += [
        GateCheck(name=name, status=CheckStatus.INCONCLUSIVE, reason=reason, is_obstructed=True)
        for name, reason in incomparable
    ]
    return GateResult(
        baseline=baseline.manifest,
        report=candidate.manifest,
        cost=candidate.cost,
        rules=rules,
        breakdown=summarise_slices(pairs),
        cases=pairs,
        retired=retired,
        answered=len(answered),
    )


def _why_no_rules(budget: Budget | None) -> str | None:
    if budget is None:
        return "No rule was checked. Give --no-regressions, or --budget FILE."
    if not budget.calibrated:
        return "The budget does not say calibrated = true, so no rule was checked."
    return None if budget.rule else "The budget has no rules."


def _unsteady(report: Report) -> Iterator[tuple[str, str]]:
    """Yields a check if any scenario is unsteady. No budget has room for that, and no slice leaves it out."""
    if ids := [result.id for result in report.unsteady]:
        yield "unsteady", f"The attempts disagree in {some_of(ids)}. {UNSTEADY_ADVICE}"


def _judge_rule(rule: BudgetRule, pairs: Sequence[ScenarioChange]) -> GateCheck:
    check = partial(GateCheck, name=rule.slice, max_regressions=rule.max_regressions)
    if not any(pair.ran for pair in pairs):
        return check(status=CheckStatus.INCONCLUSIVE, reason=_why_nothing_ran(pairs))
    regressions = [pair.id for pair in pairs if pair.counts_against_budget]
    untested = sum(pair.is_newly_untested for pair in pairs)
    may_be_worse = sum(pair.got_worse is None for pair in pairs)
    unsteady = sum(pair.now_is("unsteady") for pair in pairs)
    ours = sum(pair.may_be_ours for pair in pairs)
    in_doubt = untested + may_be_worse + ours
    worse = sum(bool(pair.got_worse) and pair.counts_against_budget for pair in pairs)
    hiding = [pair.id for pair in pairs if pair.may_hide_regression]
    answered, wanted = sum(pair.is_answered for pair in pairs), sum(pair.is_wanted for pair in pairs)
    room = max(0, rule.max_regressions - len(regressions) - in_doubt)
    evidence = Evidence(answered, wanted, "scenarios", len(hiding), room)
    passes = sum(pair.could_regress for pair in pairs)
    reason = f"{len(regressions) - worse} of the baseline's {passes} passes regressed, "
    reason += f"{worse} of its failures got worse, " * bool(worse) + f"and the budget is {rule.max_regressions}."
    if not passes and not worse:
        reason = "Nothing in this slice passed in the baseline, so nothing could regress."
    reason += f" {evidence.sentence()}"
    if len(hiding) > room:
        reason += f" The baseline has no answer in {some_of(hiding)}."
        reason += " Fix that or declare a known deviation, then freeze a new baseline."
    left_aside = {
        "unsteady": unsteady,
        "worse, perhaps through a change of the suite or the tool": ours,
        "passed before and could not be tested now": untested,
        "failing in another way, where the baseline has no harm": may_be_worse,
        "not tested": sum(pair.now_is("not tested") for pair in pairs) - untested,
        "intermittent": sum(pair.now_is("intermittent") and not pair.counts_against_budget for pair in pairs),
        "with other steps": sum(pair.steps_differ for pair in pairs),
    }
    if aside := ", ".join(f"{count} {what}" for what, count in left_aside.items() if count):
        reason += f" Not compared: {aside}."
    reason += f" {_RUN_THE_OLD_AGAIN}" * bool(ours)
    is_obstructed = unsteady > 0 or len(regressions) + in_doubt > rule.max_regressions
    if len(regressions) > rule.max_regressions:
        status = CheckStatus.BROKEN
    else:
        status = CheckStatus.HOLDS if evidence.is_enough and passes and not is_obstructed else CheckStatus.INCONCLUSIVE
    return check(status=status, reason=reason, regressions=regressions, is_obstructed=is_obstructed)


def _why_nothing_ran(pairs: Sequence[ScenarioChange]) -> str:
    if pairs:
        outcomes = " or ".join(sorted({side.outcome for pair in pairs for side in pair.sides}))
        return f"Nothing in this slice ran on either side: its scenarios are {outcomes}."
    return "No scenario is in this slice on either side."


def _differences(before: Manifest, after: Manifest, pairs: Sequence[ScenarioChange]) -> Iterator[tuple[str, str]]:
    """Yields what makes two runs incomparable. Versions and declarations do not, since a release changes them."""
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
            "added": sum(pair.change is ChangeKind.ADDED for pair in pairs),
            "removed": sum(pair.change is ChangeKind.REMOVED for pair in pairs),
            "with other steps": sum(pair.steps_differ for pair in pairs),
            "with other tags": sum(pair.sides[0].tags != pair.sides[-1].tags for pair in pairs),
        }
        parts = [f"{count} {what}" for what, count in counts.items() if count]
        parts += ["other flags"] * (before.suite.flags != after.suite.flags)
        yield "suite", f"Its content differs: {', '.join(parts)}. {_RUN_THE_OLD_AGAIN}"
