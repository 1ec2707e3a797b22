"""Finds the differences between two reports, for `tck compare`."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tck.comparison.allowances import Allowance, AllowList, summarise
from tck.comparison.behaviour import (
    ScenarioPair,
    behaviour_findings,
    compared_outcome,
    failing_step,
    outcome_finding,
    timeline_of,
    unawaited_event_findings,
)
from tck.comparison.causes import differences_of
from tck.comparison.fields import Comparer, evidence
from tck.comparison.findings import (
    SIDES,
    Category,
    DiffFinding,
    DiffVerdict,
    Entity,
    Side,
    SideFailure,
    in_order,
    leftover_findings,
    other,
)
from tck.comparison.pairing import (
    grouped,
    pair_scenarios,
    retagged_finding,
    unobserved_finding,
    unpaired_findings,
    unsteady_finding,
    untested_finding,
    without_context_in_id,
)
from tck.comparison.result import Comparison
from tck.core.answers import has_one_number_type
from tck.core.capabilities import DECLARABLE
from tck.core.evidence import Evidence
from tck.core.harm import Harm
from tck.core.privacy import without_urls
from tck.report.causes import causes_of
from tck.report.report import Outcome, Report, ScenarioResult, failed_unanswered, is_answered
from tck.suite.declaration import BEYOND_THE_DRIVER
from tck.suite.loading import OUR_SUITES

_NO_CAPABILITY = "general"


def compare_reports(
    left: Report, right: Report, allowances: Sequence[Allowance] = (), *, outcomes_only: bool = False
) -> Comparison:
    reports = _ReportComparer(left, right, outcomes_only)
    reports.compare_scenarios()
    reports.compare_declarations()
    allow_list = AllowList(allowances)
    findings = in_order(map(allow_list.applied_to, reports.with_failures(_merged(reports.findings))))
    unanswered = reports.unanswered()
    answered, wanted = sum(map(_is_answered, reports.ran)), reports.totals["scenario"] - reports.undeclared
    return Comparison(
        left=left.envelope,
        right=right.envelope,
        outcomes_only=outcomes_only,
        findings=findings,
        summary=summarise(findings, reports.totals, (pair.entity for pair in (*reports.untested, *unanswered))),
        compared=len(reports.ran),
        skipped_by_both=reports.skipped_by_both,
        untested=tuple(sorted(pair.id for pair in reports.untested)),
        unused=allow_list.unused(),
        evidence=Evidence(answered, wanted, "scenarios", len(unanswered)),
        unanswered=tuple(sorted(pair.id for pair in unanswered)),
        unsteady=sorted({without_context_in_id(result).id for result in (*left.unsteady, *right.unsteady)}),
        causes=differences_of(findings),
        purls=(left.purl, right.purl),
    )


def _merged(findings: Sequence[DiffFinding]) -> list[DiffFinding]:
    """Merges findings that have the same id, as exact copies of a scenario give."""
    merged: dict[str, DiffFinding] = {}
    for finding in findings:
        first = merged.get(finding.id)
        merged[finding.id] = first.model_copy(update={"covers": first.covers + finding.covers}) if first else finding
    return list(merged.values())


class _ReportComparer:
    """Collects the findings, and counts what was compared."""

    def __init__(self, left: Report, right: Report, outcomes_only: bool) -> None:
        self.findings: list[DiffFinding] = []
        self.totals: Counter[Category] = Counter()
        self.untested: list[ScenarioPair] = []
        self.skipped_by_both = self.undeclared = 0
        self.ran: list[ScenarioPair] = []
        self._skipped_for_no_reason: list[ScenarioPair] = []
        self._left, self._right, self._outcomes_only = left, right, outcomes_only
        self._comparer = Comparer(any(map(_has_one_number_type, (left, right))))
        self._gaps = _gaps_between(left, right)
        self._skips: dict[str, list[Entity]] = defaultdict(list)
        self._both_observed = all(any(result.observations for result in r.results) for r in (left, right))
        self._is_one_run = _identity_of_run(left) == _identity_of_run(right)

    def compare_scenarios(self) -> None:
        left, right = (list(map(without_context_in_id, report.results)) for report in (self._left, self._right))
        pairing = pair_scenarios(left, right, self._what_happened)
        self.findings += unpaired_findings(pairing)
        self.totals["scenario"] = len(self.findings) + len(pairing.alike)
        pairs = (ScenarioPair(*results, ("scenario", number)) for number, results in enumerate(pairing.alike))
        self.ran = [pair for pair in pairs if self._ran_on_both_sides(pair)]
        observed, unobserved = [], []
        for pair in self.ran:
            if not self._outcomes_only and self._is_observed(pair):
                observed.append(pair)
                continue
            self.findings += filter(None, [outcome_finding(pair)])
            unobserved.append(pair)
        for pair in observed:
            found, count = behaviour_findings(pair, self._comparer)
            self.findings += (finding for finding in found if finding.type != "unknown" or not self._is_one_run)
            self.totals["case"] += count
        unawaited = list(unawaited_event_findings(observed))
        self.findings += unawaited
        self.totals["case"] += len(unawaited)
        if unobserved and not self._outcomes_only and not self._is_one_run:
            self.findings.append(unobserved_finding(unobserved))

    def compare_declarations(self) -> None:
        left, right = self._left, self._right
        self.totals["capability"] = len({*left.envelope.declaration.declared, *right.envelope.declaration.declared})
        for tag, side in self._gaps.items():
            lacking = left if side == "left" else right
            self.findings.append(_capability_finding(tag, side, lacking, self._skips[tag]))
        if not self._outcomes_only:
            found, self.totals["deviation"] = _deviation_findings(left, right)
            self.findings += found
        setup = _setup_of(left)
        self.findings += _setup_findings(setup, _setup_of(right))
        self.totals["setup"] = len(setup)

    def with_failures(self, findings: Sequence[DiffFinding]) -> Iterator[DiffFinding]:
        """Adds to each finding about one scenario how either side failed it."""
        failures: dict[Entity, list[SideFailure]] = defaultdict(list)
        for side, results in zip(SIDES, ([p.left for p in self.ran], [p.right for p in self.ran]), strict=True):
            texts = _cause_texts(results)
            for pair, result in zip(self.ran, results, strict=True):
                if compared_outcome(result) == "failed":
                    cause = texts.get(id(result), "its cause is not shown")
                    failures[pair.entity].append(
                        SideFailure(
                            side=side, level=result.failure_level, harm=result.harm or Harm.UNKNOWN, cause=cause
                        )
                    )
        for finding in findings:
            is_of_one = finding.category in ("scenario", "case") and finding.covers and finding.type != "unknown"
            found = failures.get(finding.covers[0]) if is_of_one else None
            yield finding.model_copy(update={"failures": tuple(found)}) if found else finding

    def unanswered(self) -> list[ScenarioPair]:
        """Returns the pairs that lack an answer, unless a known deviation or a reported difference explains it."""
        differing = {entity for f in self.findings if f.verdict is DiffVerdict.DIVERGENT for entity in f.covers}
        found = list(self._skipped_for_no_reason)
        for pair in self.ran:
            failed = [result for result in (pair.left, pair.right) if failed_unanswered(result)]
            is_known = all(result.outcome is Outcome.KNOWN_DEVIATION for result in failed)
            if not is_known and (len(failed) == len(SIDES) or pair.entity not in differing):
                found.append(pair)
        return found

    def _ran_on_both_sides(self, pair: ScenarioPair) -> bool:
        """Whether both sides ran the scenario. If not, counts or reports the pair."""
        is_retagged = pair.left.scenario.tags != pair.right.scenario.tags
        if is_retagged:
            self.findings.append(retagged_finding(pair))
        outcomes = {compared_outcome(pair.left), compared_outcome(pair.right)}
        causes = self._gaps.keys() & {*pair.left.missing, *pair.right.missing}
        if all(compared_outcome(side) == "skipped" or side.beyond for side in (pair.left, pair.right)):
            self.skipped_by_both += 1
            if Outcome.SKIPPED not in (pair.left.outcome, pair.right.outcome):
                self.undeclared += 1
            elif not pair.left.scenario.is_extension:  # Only an extension may skip itself.
                self._skipped_for_no_reason.append(pair)
        elif "unsteady" in outcomes:
            self.findings.append(unsteady_finding(pair))
        elif outcomes == {"not tested"}:
            self.untested.append(pair)
        elif "not tested" in outcomes:
            self.findings.append(untested_finding(pair))
        elif "skipped" not in outcomes:
            return True
        elif not causes and not is_retagged:
            self.findings += filter(None, [outcome_finding(pair)])
        else:
            for tag in causes:
                self._skips[tag].append(pair.entity)
        return False

    def _is_observed(self, pair: ScenarioPair) -> bool:
        """Whether both sides have observations. A side that failed at once need not have any."""
        is_lopsided = bool(pair.left.observations) != bool(pair.right.observations)
        return self._both_observed and not (is_lopsided and compared_outcome(pair.left) == compared_outcome(pair.right))

    def _what_happened(self, result: ScenarioResult) -> str:
        """Returns a text that is equal for two results with the same outcome and observations."""
        if self._outcomes_only or not self._both_observed:
            return compared_outcome(result)
        timeline = [[at, evidence(seen.fields, seen.fields)] for at, seen in sorted(timeline_of(result).items())]
        return json.dumps([compared_outcome(result), failing_step(result), timeline])


def _cause_texts(results: Sequence[ScenarioResult]) -> dict[int, str]:
    """Returns each failure's cause by its `id()`. Users' own scenarios are left out, as they may quote a context."""
    ours = (r for r in results if r.failure and r.scenario.origin in OUR_SUITES["full"])
    causes = causes_of(sorted(ours, key=lambda result: result.id))
    return {id(failure): without_urls(cause.text) for cause in causes for failure in cause.failures}


def _is_answered(pair: ScenarioPair) -> bool:
    """Whether both sides answered. A failure without observations, as other tools report it, does not count."""
    return all(
        not result.outcome.is_failure or (result.observations and is_answered(result))
        for result in (pair.left, pair.right)
    )


def _identity_of_run(report: Report) -> object:
    """Returns a value that is equal for two copies of one run, which cannot differ even in redacted parts."""
    timings = sorted((result.id, [step.seconds for step in result.steps]) for result in report.results)
    if not any(any(seconds) for _, seconds in timings):
        return report.envelope  # A tool that writes no durations would make all its runs look like one.
    return report.envelope.provider, report.envelope.sdk, timings, any(r.observations for r in report.results)


def _gaps_between(left: Report, right: Report) -> dict[str, Side]:
    """Returns the capabilities that only one side declares, each with the side that does not."""
    ones, others = (set(report.envelope.declaration.declared) for report in (left, right))
    return {tag: "right" if tag in ones else "left" for tag in sorted(ones ^ others)}


def _capability_finding(tag: str, side: Side, report: Report, skips: Sequence[Entity]) -> DiffFinding:
    """Reports a capability that `side` lacks. `report` is that side's."""
    limit = _limit_of_scope(tag, report)
    skipped = f" It skips {len(skips)} of the scenarios that the {other(side)} side ran." if skips else ""
    return DiffFinding(
        category="capability",
        type="scope-gap" if limit else "capability-gap",
        key=tag,
        identity=(side,),
        message=f"The {side} side cannot be asked about {tag}, which is not the provider's gap: {limit}.{skipped}"
        if limit
        else f"Only the {other(side)} side declares {tag}, and the {side} side does not.{skipped}",
        left={"declared": side != "left"},
        right={"declared": side != "right"},
        covers=(("capability", tag), *skips),
    )


def _has_one_number_type(report: Report) -> bool:
    return has_one_number_type(report.inexpressible, report.facts.driver_lacks if report.facts else ())


def _limit_of_scope(tag: str, report: Report) -> str | None:
    """Says why the run could not test the capability, or one that it requires. None if it could."""
    capability = DECLARABLE.get(tag)
    if tag in report.inexpressible:
        return without_urls(report.inexpressible[tag]).rstrip(".")
    if not any(tag in result.scenario.tags for result in report.results):
        return "its suite has no scenario for it"
    if capability is None:
        return None
    left_out = report.facts.left_out.get(tag) if report.facts else None
    if left_out and (left_out == BEYOND_THE_DRIVER or (capability.need and capability.need.value in left_out)):
        return left_out
    required = capability.requires
    return _limit_of_scope(required, report) if required and required in report.inexpressible else None


def _deviation_findings(left: Report, right: Report) -> tuple[list[DiffFinding], int]:
    """Compares the known deviations, ignoring their links. Returns the findings and the number of deviations."""
    ones, others = (
        Counter(
            (d.capability or _NO_CAPABILITY, without_urls(d.summary)) for d in report.envelope.known_deviations or ()
        )
        for report in (left, right)
    )
    # An empty list claims that there are no deviations. An absent one claims nothing.
    silent = next((s for s, r in zip(SIDES, (left, right), strict=True) if r.envelope.known_deviations is None), None)
    findings: list[DiffFinding] = []
    groups = grouped((ones - others).elements(), (others - ones).elements(), lambda deviation: deviation[0])
    for capability, sides in groups.items():
        summaries = ([summary for _, summary in side] for side in sides)
        found = leftover_findings("deviation", capability, *summaries)
        if silent:
            message = (
                f"The {other(silent)} side knows of a deviation, and the {silent} side says nothing about deviations."
            )
            found = (finding.as_unknown(message) for finding in found)
        findings += found
    return findings, (ones & others).total() + len(findings)


def _setup_of(report: Report) -> dict[str, Any]:
    envelope = report.envelope
    return {
        "language": report.language,
        "sdk": without_urls(f"{envelope.sdk.name} {envelope.sdk.version}"),
        "control-path": envelope.backend.control_api,
        "suite-revision": envelope.tck.spec_revision,
        "tck": without_urls(f"{envelope.tck.implementation} {envelope.tck.version}"),
        "base-context-keys": sorted(report.facts.base_context_keys) if report.facts else [],
    }


def _setup_findings(left: Mapping[str, Any], right: Mapping[str, Any]) -> Iterator[DiffFinding]:
    for name in left:
        if left[name] != right[name]:
            yield DiffFinding(
                category="setup",
                type="different",
                key=name,
                message=f"The set-ups differ in {name}. That is information, and no difference between providers.",
                left={name: left[name]},
                right={name: right[name]},
                covers=(("setup", name),),
            )
