"""Whether a report meets a policy, and what stands in the way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, get_args

from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY
from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.report.causes import Cause, causes_of
from tck.report.problems import some_of
from tck.report.report import Outcome, Report, ScenarioResult
from tck.suite.ledger import Release
from tck.suite.requirements import Level
from tck.verification.claims import exit_for, names_release
from tck.verification.coverage import coverage_of
from tck.verification.policy import Policy, Rule, Waiver, parse_purl

Kind = Literal["package", "suite", "failure", "not-asked", "not-tested"]


@dataclass(frozen=True)
class Shortfall:
    """One reason why a policy is not met, or may not be. A failure's `message` is its cause."""

    kind: Kind
    message: str
    is_proven: bool = True
    slice: str | None = None
    scenarios: tuple[str, ...] = ()
    harm: Harm | None = None
    level: Level | None = None


@dataclass(frozen=True)
class Acceptance:
    """`shortfalls` are worst first. `waivers` are those for this provider, each with the failures that it names.

    Only failures that a rule does not tolerate count there, and a waiver that has ended excuses none.
    """

    shortfalls: tuple[Shortfall, ...]
    waivers: tuple[tuple[Waiver, tuple[str, ...]], ...] = ()
    # The ids of all scenarios that a rule covers.
    covered: frozenset[str] = frozenset()

    @property
    def exit_code(self) -> Exit:
        if any(shortfall.is_proven for shortfall in self.shortfalls):
            return Exit.PROBLEM
        return Exit.CANNOT_TELL if self.shortfalls else Exit.HOLDS


def judge_policy(policy: Policy, report: Report, release: Release | None) -> Acceptance:
    """`release` is what the report's sources were recognised as."""
    package = parse_purl(report.purl)
    waivers = [
        waiver
        for waiver in policy.waivers
        if (waiver.package is None or (package and waiver.package.admits(package)))
        and (waiver.configuration is None or fnmatchcase(report.name, waiver.configuration))
    ]
    in_force, causes = [waiver for waiver in waivers if not waiver.has_ended], causes_of(report.results)
    shortfalls = [*_of_package(policy, report), *_of_suite(policy, release)]
    covered: set[str] = set()
    untolerated: list[ScenarioResult] = []
    for rule in policy.rules:
        results, found = _judge_rule(rule, in_force, report, causes)
        shortfalls += found
        covered.update(result.id for result in results)
        untolerated += [r for r in results if r.outcome.is_failure and _tolerance(rule, r) is not Exit.HOLDS]
    named = [{r.id for r in untolerated if _excuse(waiver, r) is Exit.HOLDS} for waiver in waivers]
    uses = tuple((waiver, tuple(sorted(ids))) for waiver, ids in zip(waivers, named, strict=True))
    return Acceptance(tuple(sorted(shortfalls, key=_gravity)), uses, frozenset(covered))


def _gravity(shortfall: Shortfall) -> tuple[int, ...]:
    harm, level = shortfall.harm or Harm.UNKNOWN, shortfall.level or Level.UNKNOWN
    return not shortfall.is_proven, get_args(Kind).index(shortfall.kind), harm.rank, list(Level).index(level)


def _of_package(policy: Policy, report: Report) -> Iterator[Shortfall]:
    if not policy.packages:
        return
    if (package := parse_purl(report.purl)) is None:
        yield Shortfall("package", "the report names no package, and the policy accepts only some", False)
        return
    ranges = [accepted for accepted in policy.packages if accepted.is_of(package)]
    answers, wanted = {accepted.admits(package) for accepted in ranges}, " or ".join(map(str, ranges))
    if not ranges:
        yield Shortfall("package", f"the policy does not accept the package {report.purl}")
    elif answers == {False}:
        yield Shortfall("package", f"it is version {package.version}, and the policy accepts {wanted}")
    elif True not in answers:
        yield Shortfall("package", f"the version of {report.purl} cannot be held against {wanted}", False)


def _of_suite(policy: Policy, release: Release | None) -> Iterator[Shortfall]:
    if policy.suites and release is None:
        yield Shortfall("suite", "its suite is unknown", False)
    elif policy.suites and release and not any(names_suite(name, release) for name in policy.suites):
        yield Shortfall("suite", f"it ran {release.label}, and the policy accepts {some_of(policy.suites)}")


def names_suite(name: str, release: Release) -> bool:
    return name in (release.suite, release.label) or names_release(name, release)


def _judge_rule(
    rule: Rule, waivers: Sequence[Waiver], report: Report, causes: Sequence[Cause]
) -> tuple[list[ScenarioResult], list[Shortfall]]:
    """The results that it covers, and how they fall short."""

    def judge(result: ScenarioResult) -> Exit:
        if not result.outcome.is_failure:
            return exit_for(result)
        answers = {_tolerance(rule, result), *(_excuse(waiver, result) for waiver in waivers)}
        return next(answer for answer in (Exit.HOLDS, Exit.CANNOT_TELL, Exit.PROBLEM) if answer in answers)

    (results, absent), slice = coverage_of(rule.slice, report.results, judge), rule.slice.text
    shortfalls = []
    if absent or not results:
        message = f"its suite has no scenario for {some_of(absent)}" if absent else "its suite has no such scenario"
        shortfalls.append(Shortfall("not-asked", message, slice=slice))
    verdicts = {id(result): judge(result) for result in results}
    for cause in causes:
        for verdict in (Exit.PROBLEM, Exit.CANNOT_TELL):
            if failures := tuple(failure for failure in cause.failures if verdicts.get(id(failure)) is verdict):
                part, ids = Cause(cause.text, failures), tuple(failure.id for failure in failures)
                is_proven = verdict is Exit.PROBLEM
                shortfalls.append(Shortfall("failure", cause.text, is_proven, slice, ids, part.harm, part.level))
    unasked: dict[bool, list[ScenarioResult]] = defaultdict(list)
    for result in (result for result in results if not result.outcome.ran):
        unasked[result.outcome is not Outcome.NOT_TESTED].append(result)
    for is_proven, group in unasked.items():
        message = _why_unasked(group, report) if is_proven else "not tested, because the backend lacks a flag"
        ids = tuple(result.id for result in group)
        shortfalls.append(Shortfall("not-asked" if is_proven else "not-tested", message, is_proven, slice, ids))
    return results, shortfalls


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


def _tolerance(rule: Rule, failure: ScenarioResult) -> Exit:
    if rule.max_harm is None:
        return Exit.PROBLEM
    if rule.levels is None or failure.level in rule.levels:
        return _within(failure, rule.max_harm)
    by_level = Exit.CANNOT_TELL if failure.level is Level.UNKNOWN else Exit.PROBLEM
    return Exit.worst([by_level, _within(failure, rule.max_harm)])


def _excuse(waiver: Waiver, failure: ScenarioResult) -> Exit:
    if not any(map(failure.scenario.is_named_by, waiver.scenarios)):
        return Exit.PROBLEM
    return _within(failure, waiver.max_harm) if waiver.max_harm else Exit.HOLDS


def _within(failure: ScenarioResult, limit: Harm) -> Exit:
    """An unknown harm is within no limit. It may be a step that was never defined, and so examined nothing."""
    if failure.harm in (None, Harm.UNKNOWN):
        return Exit.CANNOT_TELL
    return Exit.HOLDS if failure.harm and failure.harm.is_within(limit) else Exit.PROBLEM
