"""The judge of `tck compare`: how two reports differ."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tck.comparison import declarations
from tck.comparison import pairing as scenarios
from tck.comparison.allowances import Allowance, AllowList, Summary, Unused, exit_status, summarise
from tck.comparison.behaviour import Match, acts_of, behaviour_findings, failing_step, outcome_finding, outcome_of
from tck.comparison.differences import Comparer, evidence
from tck.comparison.findings import SIDES, Category, Entity, Finding, Side, Verdict, in_order
from tck.comparison.pairing import discreetly_named, pair
from tck.core.answers import has_one_number_type
from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.report.envelope import Envelope
from tck.report.report import Outcome, Report, ScenarioResult, failed_unanswered


@dataclass(frozen=True)
class Comparison:
    """`compared` counts the scenarios that both sides ran. `untested` are those that neither side could test.

    `unanswered` are those that would look alike only because answers are lacking.
    """

    left: Envelope
    right: Envelope
    outcomes_only: bool
    findings: tuple[Finding, ...]
    summary: Summary
    compared: int
    skipped_by_both: int
    untested: tuple[str, ...]
    unused: tuple[Unused, ...]
    evidence: Evidence
    unanswered: tuple[str, ...]
    not_fully_checked: tuple[Side, ...] = ()
    # Those beside which there is a newer run that did not finish.
    superseded: tuple[Side, ...] = ()

    @property
    def verdict(self) -> Verdict:
        is_enough = self.evidence.is_enough and not self.may_lack_scenarios and not self.superseded
        return Verdict.gravest([self.summary.verdict, Verdict.EQUIVALENT if is_enough else Verdict.UNKNOWN])

    @property
    def may_lack_scenarios(self) -> bool:
        """One checked report shows what the other lacks. Without any, nobody knows what was wanted."""
        return len(self.not_fully_checked) == len(SIDES)

    @property
    def exit_code(self) -> Exit:
        return exit_status(self.verdict, self.unused)

    @property
    def suites_differ(self) -> bool:
        return self.left.tck.spec_revision != self.right.tck.spec_revision


def compare_reports(
    left: Report, right: Report, allowances: Sequence[Allowance] = (), *, outcomes_only: bool = False
) -> Comparison:
    inquiry = _Inquiry(left, right, outcomes_only)
    inquiry.scenarios()
    inquiry.declarations()
    allow_list = AllowList(allowances)
    findings = in_order(map(allow_list.applied_to, _merged(inquiry.findings)))
    unanswered = inquiry.unanswered()
    return Comparison(
        left.envelope,
        right.envelope,
        outcomes_only,
        findings,
        summarise(findings, inquiry.totals, (match.entity for match in (*inquiry.untested, *unanswered))),
        inquiry.compared,
        inquiry.skipped_by_both,
        tuple(sorted(match.id for match in inquiry.untested)),
        allow_list.unused(),
        Evidence(inquiry.answered, inquiry.totals["scenario"] - inquiry.undeclared, "scenarios", len(unanswered)),
        tuple(sorted(match.id for match in unanswered)),
    )


def _merged(findings: Sequence[Finding]) -> list[Finding]:
    """Exact copies of a scenario give one finding between them."""
    merged: dict[str, Finding] = {}
    for finding in findings:
        first = merged.get(finding.id)
        merged[finding.id] = replace(first, covers=first.covers + finding.covers) if first else finding
    return list(merged.values())


class _Inquiry:
    """Gathers the findings, and counts what was looked at."""

    def __init__(self, left: Report, right: Report, outcomes_only: bool) -> None:
        self.findings: list[Finding] = []
        self.totals: Counter[Category] = Counter()
        self.untested: list[Match] = []
        self.compared = self.answered = self.skipped_by_both = self.undeclared = 0
        self._ran: list[Match] = []
        self._skipped_for_no_reason: list[Match] = []
        self._left, self._right, self._outcomes_only = left, right, outcomes_only
        self._rule = Comparer(has_one_number_type([*left.inexpressible, *right.inexpressible]))
        self._gaps = declarations.gaps_between(left, right)
        self._skips: dict[str, list[Entity]] = defaultdict(list)
        self._both_observed = all(any(result.observations for result in r.results) for r in (left, right))
        self._is_one_run = _stamp(left) == _stamp(right)

    def scenarios(self) -> None:
        left, right = (list(map(discreetly_named, report.results)) for report in (self._left, self._right))
        pairing = pair(left, right, self._conduct)
        self.findings += scenarios.unpaired_findings(pairing)
        self.totals["scenario"] = len(self.findings) + len(pairing.alike)
        matches = (Match(*results, ("scenario", number)) for number, results in enumerate(pairing.alike))
        ran = [match for match in matches if self._ran_on_both_sides(match)]
        self._ran, self.compared = ran, len(ran)
        self.answered = sum(map(_is_answered, ran))
        observed, unobserved = [], []
        for match in ran:
            if not self._outcomes_only and self._is_observed(match):
                observed.append(match)
                continue
            self.findings += filter(None, [outcome_finding(match)])
            unobserved.append(match)
        for match in observed:
            found, count = behaviour_findings(match, self._rule)
            self.findings += (finding for finding in found if finding.type != "unknown" or not self._is_one_run)
            self.totals["case"] += count
        habits = list(scenarios.habit_findings(observed))
        self.findings += habits
        self.totals["case"] += len(habits)
        if unobserved and not self._outcomes_only and not self._is_one_run:
            self.findings.append(scenarios.unobserved_finding(unobserved))

    def declarations(self) -> None:
        left, right = self._left, self._right
        self.totals["capability"] = len({*left.envelope.declaration.declared, *right.envelope.declaration.declared})
        for tag, side in self._gaps.items():
            lacking = left if side == "left" else right
            self.findings.append(declarations.capability_finding(tag, side, lacking, self._skips[tag]))
        if not self._outcomes_only:
            found, self.totals["deviation"] = declarations.deviation_findings(left, right)
            self.findings += found
        setup = declarations.setup_of(left)
        self.findings += declarations.setup_findings(setup, declarations.setup_of(right))
        self.totals["setup"] = len(setup)

    def unanswered(self) -> list[Match]:
        """A known deviation excuses a failure without an answer. So does a finding, where the other side has one."""
        differing = {entity for f in self.findings if f.verdict is Verdict.DIVERGENT for entity in f.covers}
        found = list(self._skipped_for_no_reason)
        for match in self._ran:
            failed = [result for result in (match.left, match.right) if failed_unanswered(result)]
            is_known = all(result.outcome is Outcome.KNOWN_DEVIATION for result in failed)
            if not is_known and (len(failed) == len(SIDES) or match.entity not in differing):
                found.append(match)
        return found

    def _ran_on_both_sides(self, match: Match) -> bool:
        """If it did not, this accounts for it."""
        is_retagged = match.left.scenario.tags != match.right.scenario.tags
        if is_retagged:
            self.findings.append(scenarios.retagged_finding(match))
        outcomes = {outcome_of(match.left), outcome_of(match.right)}
        causes = self._gaps.keys() & {*match.left.missing, *match.right.missing}
        if outcomes == {"skipped"}:
            self.skipped_by_both += 1
            if Outcome.SKIPPED not in (match.left.outcome, match.right.outcome):
                self.undeclared += 1
            elif not match.left.scenario.is_extension:  # Only an extension may skip itself.
                self._skipped_for_no_reason.append(match)
        elif outcomes == {"not tested"}:
            self.untested.append(match)
        elif "not tested" in outcomes:
            self.findings.append(scenarios.untested_finding(match))
        elif "skipped" not in outcomes:
            return True
        elif not causes and not is_retagged:
            self.findings += filter(None, [outcome_finding(match)])
        else:
            for tag in causes:
                self._skips[tag].append(match.entity)
        return False

    def _is_observed(self, match: Match) -> bool:
        """A scenario that fails at once may have nothing to show, but one that passes has."""
        is_lopsided = bool(match.left.observations) != bool(match.right.observations)
        return self._both_observed and not (is_lopsided and outcome_of(match.left) == outcome_of(match.right))

    def _conduct(self, result: ScenarioResult) -> str:
        if self._outcomes_only or not self._both_observed:
            return outcome_of(result)
        acts = [[place, evidence(act.fields, act.fields)] for place, act in sorted(acts_of(result).items())]
        return json.dumps([outcome_of(result), failing_step(result), acts])


def _is_answered(match: Match) -> bool:
    """A failure without observations, as another tool reports it, may be any error at all."""
    return all(
        not result.outcome.is_failure or (result.observations and not failed_unanswered(result))
        for result in (match.left, match.right)
    )


def _stamp(report: Report) -> object:
    """Equal for two copies of one run. What a run leaves unrecorded is the same as itself."""
    timings = sorted((result.id, [step.seconds for step in result.steps]) for result in report.results)
    if not any(any(seconds) for _, seconds in timings):
        return report.envelope  # A tool that writes no durations would make all its runs look like one.
    return report.envelope.provider, report.envelope.sdk, timings, any(r.observations for r in report.results)
