"""Checks a report against a policy, and lists its shortfalls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY
from tck.core.globs import matches_glob
from tck.core.harm import Harm
from tck.core.status import CheckStatus
from tck.report.causes import Cause, causes_of
from tck.report.problems import some_of
from tck.report.report import Outcome, Report, ScenarioResult, evidence_of_run, is_answered
from tck.suite.ledger import Release
from tck.suite.requirements import Level
from tck.verification.claims import names_release
from tck.verification.coverage import CoveredResults, coverage_of
from tck.verification.policy import Policy, PolicyRule, Waiver, parse_purl
from tck.verification.result import Acceptance, RuleCoverage, Shortfall, ShortfallKind, WaiverUse

_WITHOUT_FAILURE = {
    Outcome.PASSED: CheckStatus.HOLDS,
    Outcome.UNSTEADY: CheckStatus.INCONCLUSIVE,
    Outcome.NOT_TESTED: CheckStatus.INCONCLUSIVE,
}


def judge_policy(policy: Policy, report: Report, release: Release | None) -> Acceptance:
    """Checks the report's package, suite and results. `release` is what its sources were recognised as."""
    package = parse_purl(report.purl)
    waivers = [
        waiver
        for waiver in policy.waivers
        if (waiver.package is None or (package and waiver.package.admits(package)))
        and (waiver.configuration is None or matches_glob(report.name, waiver.configuration))
    ]
    in_force, causes = [waiver for waiver in waivers if not waiver.has_ended], causes_of(report.results)
    shortfalls = [
        *_of_package(policy, report),
        *_of_suite(policy, release),
        *_of_origin(policy, report),
        *_of_unsteady(report),
    ]
    covered: set[str] = set()
    untolerated: list[ScenarioResult] = []
    rules = []
    for rule, (results, _, left_out), found in (
        it for one in policy.rules for it in _best(one, in_force, report, causes)
    ):
        shortfalls += found
        answered, others = sum(map(is_answered, results)), [result.id for result in left_out]
        rules.append(RuleCoverage(slice=rule.slice.text, covered=len(results), answered=answered, left_out=others))
        covered.update(result.id for result in results)
        untolerated += [r for r in results if r.outcome.is_failure and _tolerance(rule, r) is not CheckStatus.HOLDS]
    uses = [_use_of(w, [r for r in untolerated if _excuse(w, r) is CheckStatus.HOLDS]) for w in waivers]
    return Acceptance(sorted(shortfalls, key=_sort_key), uses, frozenset(covered), rules)


def _best(
    rule: PolicyRule, waivers: Sequence[Waiver], report: Report, causes: Sequence[Cause]
) -> list[tuple[PolicyRule, CoveredResults, list[Shortfall]]]:
    """Judges each of the rule's slices, and returns those that come closest to meeting it."""
    judged = []
    for slice in rule.slices:
        text = (
            f"{slice.text}, of any of {some_of([it.text for it in rule.slices])}" if rule.alternatives else slice.text
        )
        one = replace(rule, slice=replace(slice, text=text))
        judged.append((one, *judge_rule(one, waivers, report, causes)))
    severities = [max((found.status.severity for found in shortfalls), default=-1) for _, _, shortfalls in judged]
    return [one for one, severity in zip(judged, severities, strict=True) if severity == min(severities)]


def packages_without_a_report(policy: Policy, reports: Iterable[Report]) -> list[str]:
    """Returns the required packages that none of the reports is of. A report of another version does not count."""
    packages = [package for report in reports if (package := parse_purl(report.purl))]
    required = (wanted for wanted in policy.packages if wanted.is_required)
    return [str(wanted) for wanted in required if all(wanted.admits(package) is False for package in packages)]


def _use_of(waiver: Waiver, excused: Sequence[ScenarioResult]) -> WaiverUse:
    return WaiverUse(
        number=waiver.number,
        reason=waiver.reason,
        until=waiver.until,
        ended=waiver.has_ended,
        scenarios=sorted({result.id for result in excused}),
        crashes=sorted({result.id for result in excused if any(f.harm is Harm.CRASH for f in result.failures)}),
        waiver=waiver,
    )


def _sort_key(shortfall: Shortfall) -> tuple[int, ...]:
    harm, level = shortfall.harm or Harm.UNKNOWN, shortfall.level or Level.UNKNOWN
    return (
        -shortfall.status.severity,
        get_args(ShortfallKind).index(shortfall.name),
        harm.rank,
        list(Level).index(level),
    )


def _of_package(policy: Policy, report: Report) -> Iterator[Shortfall]:
    if not policy.packages:
        return
    if (package := parse_purl(report.purl)) is None:
        yield Shortfall(
            name="package",
            reason="the report names no package, and the policy accepts only some",
            status=CheckStatus.INCONCLUSIVE,
        )
        return
    ranges = [accepted for accepted in policy.packages if accepted.is_of(package)]
    answers, wanted = {accepted.admits(package) for accepted in ranges}, " or ".join(map(str, ranges))
    if not ranges:
        yield Shortfall(name="package", reason=f"the policy does not accept the package {report.purl}")
    elif answers == {False}:
        yield Shortfall(name="package", reason=f"it is version {package.version}, and the policy accepts {wanted}")
    elif True not in answers:
        yield Shortfall(
            name="package",
            reason=f"the version of {report.purl} cannot be compared with {wanted}",
            status=CheckStatus.INCONCLUSIVE,
        )


def _of_suite(policy: Policy, release: Release | None) -> Iterator[Shortfall]:
    if policy.suites and release is None:
        yield Shortfall(name="suite", reason="its suite is unknown", status=CheckStatus.INCONCLUSIVE)
    elif release and not any(names_suite(name, release) for name in policy.accepted_suites):
        accepted = some_of(policy.suites) if policy.suites else "only full, unless its suites lists another"
        yield Shortfall(name="suite", reason=f"it ran {release.label}, and the policy accepts {accepted}")


def _of_origin(policy: Policy, report: Report) -> Iterator[Shortfall]:
    if policy.languages and (language := report.envelope.provider.language) not in policy.languages:
        yield Shortfall(name="language", reason=f"it is {language}, and the policy accepts {some_of(policy.languages)}")
    if policy.max_age_days is None:
        return
    day = report.ran_at.date() if report.ran_at else None
    # One day's grace, since the clocks may be on either side of midnight.
    if day is None or (age := (policy.today - day).days) < -1:
        reason = f"it says that it ran on {day}, which is yet to come" if day else "it does not say when it ran"
        yield Shortfall(name="age", reason=reason, status=CheckStatus.INCONCLUSIVE)
    elif age > policy.max_age_days:
        yield Shortfall(name="age", reason=f"it ran {age:,} days ago, and the policy accepts {policy.max_age_days:,}")


def _of_unsteady(report: Report) -> Iterator[Shortfall]:
    """Yields one shortfall for all unsteady scenarios. No rule tolerates them, and no waiver excuses them."""
    if results := report.unsteady:
        reason = "failed, and did not fail again when repeated"
        yield Shortfall(name="unsteady", reason=reason, status=CheckStatus.INCONCLUSIVE, results=results)


def names_suite(name: str, release: Release) -> bool:
    return name in (release.suite, release.label) or names_release(name, release)


def judge_rule(
    rule: PolicyRule, waivers: Sequence[Waiver], report: Report, causes: Sequence[Cause]
) -> tuple[CoveredResults, list[Shortfall]]:
    """Returns the results that the rule covers, and its shortfalls."""

    def judge(result: ScenarioResult) -> CheckStatus:
        if not result.outcome.is_failure:
            return _WITHOUT_FAILURE.get(result.outcome, CheckStatus.BROKEN)
        statuses = [_tolerance(rule, result), *(_excuse(waiver, result) for waiver in waivers)]
        return min(statuses, key=lambda status: status.severity)

    results, absent, _ = covered = coverage_of(rule.slice, report.results, judge)
    shortfall = partial(Shortfall, slice=rule.slice.text)
    shortfalls = []
    if absent or not results:
        message = f"its suite has no scenario for {some_of(absent)}" if absent else "its suite has no such scenario"
        shortfalls.append(shortfall(name="not-asked", reason=message))
    statuses = {id(result): judge(result) for result in results}
    for cause in causes:
        for status in (CheckStatus.BROKEN, CheckStatus.INCONCLUSIVE):
            if failures := tuple(failure for failure in cause.failures if statuses.get(id(failure)) is status):
                part = replace(cause, failures=failures)
                shortfalls.append(
                    shortfall(
                        name="failure",
                        status=status,
                        reason=cause.text,
                        results=failures,
                        harm=part.harm,
                        level=part.level,
                    )
                )
    if unasked := [r for r in results if not r.outcome.ran and r.outcome is not Outcome.NOT_TESTED]:
        shortfalls.append(
            shortfall(name="not-asked", reason=_why_unasked(unasked, report) + _how_to_ask_less(rule), results=unasked)
        )
    if untested := [result for result in results if result.outcome is Outcome.NOT_TESTED]:
        lacked = sorted({name for result in untested for name in result.missing_features})
        reason = "not tested, through no fault of the provider's" + f": its driver lacks {some_of(lacked)}" * bool(
            lacked
        )
        shortfalls.append(
            shortfall(name="not-tested", status=CheckStatus.INCONCLUSIVE, reason=reason, results=untested)
        )
    return covered, shortfalls or _of_evidence(rule, results)


def _of_evidence(rule: PolicyRule, results: Sequence[ScenarioResult]) -> list[Shortfall]:
    """Returns a shortfall if too few scenarios got answers, in the slice or for one of the capabilities that it names.

    Tolerating or waiving a failure does not make it an answer.
    """
    by_tag = {f"{tag} scenarios": [r for r in results if tag in r.scenario.tags] for tag in sorted(rule.slice.wanted)}
    for what, group in ({"scenarios": results} | by_tag).items():
        unanswered = [result for result in group if result.outcome.is_failure and not is_answered(result)]
        if unanswered and not (evidence := replace(evidence_of_run(group), what=what)).is_enough:
            reason, status = evidence.sentence("had answers").removesuffix("."), CheckStatus.INCONCLUSIVE
            return [
                Shortfall(name="unanswered", slice=rule.slice.text, status=status, reason=reason, results=unanswered)
            ]
    return []


def _how_to_ask_less(rule: PolicyRule) -> str:
    return '; "and declared" would cover only what it declares' * bool(rule.slice.grades and not rule.slice.wanted)


def _why_unasked(results: Sequence[ScenarioResult], report: Report) -> str:
    missing = {tag for result in results for tag in result.missing}
    beyond = missing.intersection(report.inexpressible)
    other = beyond.intersection(SERVER_ONLY if report.is_client_side else CLIENT_ONLY)
    reasons = {
        "it does not declare": missing - beyond,
        "its language cannot express": beyond - other,
        f"a {'client' if report.is_client_side else 'server'}-side provider is not asked about": other,
    }
    return ", and ".join(f"{why} {some_of(sorted(tags))}" for why, tags in reasons.items() if tags) or "skipped"


def _tolerance(rule: PolicyRule, failure: ScenarioResult) -> CheckStatus:
    if rule.max_harm is None:
        return CheckStatus.BROKEN
    if rule.levels is None or failure.level in rule.levels:
        return _within(failure, rule.max_harm)
    by_level = CheckStatus.INCONCLUSIVE if failure.failure_level is Level.UNKNOWN else CheckStatus.BROKEN
    return CheckStatus.worst([by_level, _within(failure, rule.max_harm)])


def _excuse(waiver: Waiver, failure: ScenarioResult) -> CheckStatus:
    if not any(map(failure.scenario.is_named_by, waiver.scenarios)):
        return CheckStatus.BROKEN
    if not waiver.may_excuse_crashes and any(one.harm is Harm.CRASH for one in failure.failures):
        return CheckStatus.BROKEN
    return _within(failure, waiver.max_harm) if waiver.max_harm else CheckStatus.HOLDS


def _within(failure: ScenarioResult, limit: Harm) -> CheckStatus:
    """Checks a failure's harm against a limit. An unknown harm is inconclusive: it may be an undefined step."""
    if failure.harm in (None, Harm.UNKNOWN):
        return CheckStatus.INCONCLUSIVE
    return CheckStatus.HOLDS if failure.harm and failure.harm.is_within(limit) else CheckStatus.BROKEN
