"""Brings a declaration's known deviations up to date with the results of a discovery."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tck.core.adoption import KnownDeviation
from tck.core.declaration import SYMPTOM_IDS
from tck.core.errors import Limit
from tck.core.failure import Failure
from tck.core.harm import NOT_TESTED, Cover, Harm
from tck.core.redaction import shortened
from tck.report.attempt import AttemptResult, are_known
from tck.report.causes import causes_of
from tck.report.protocol import Status
from tck.report.report import Outcome, ScenarioResult
from tck.suite.scenarios import EXTENSIONS, ORIGINS, Scenario, is_named_by

# A summary quotes a request and an answer, and should fit on about two lines.
_MAX_QUOTED = 100


@dataclass(frozen=True)
class Findings:
    """The results of the declared scenarios, and what else a deviation may name.

    `undeclared` scenarios lack a capability. Those `elsewhere` are in our full suite, and not in the one that ran.
    `retired` maps ids to their successors.
    """

    results: Sequence[ScenarioResult]
    undeclared: Sequence[Scenario] = ()
    elsewhere: Sequence[Scenario] = ()
    retired: Mapping[str, str] | None = None

    def named_by(self, patterns: Sequence[str]) -> list[ScenarioResult]:
        return [result for result in self.results if any(map(result.scenario.is_named_by, patterns))]

    def may_be_elsewhere(self, pattern: str) -> bool:
        """Whether the pattern is for a suite that did not run."""
        here = {scenario.origin for scenario in (*(result.scenario for result in self.results), *self.undeclared)}
        origin = pattern.partition("/")[0]
        # An adoption's extensions always run.
        is_foreign = origin in ORIGINS and origin not in here and origin != EXTENSIONS
        return is_foreign or any(scenario.is_named_by(pattern) for scenario in self.elsewhere)


def revised(old: KnownDeviation, findings: Findings) -> KnownDeviation | None:
    """Returns the deviation without what is fixed, and with its symptoms. None if nothing is left of it."""
    if not old.scenarios:
        return old
    patterns = [current for pattern in old.scenarios for current in _successors(pattern, findings)]
    named, is_whole = findings.named_by(patterns), not any(map(findings.may_be_elsewhere, patterns))
    # A symptom that this release does not have may have been renamed, so any may now stand for it.
    symptoms = old.symptoms if SYMPTOM_IDS.issuperset(old.symptoms) else ()
    cover = _with_worse_harm(replace(old.cover, symptoms=symptoms), named)
    seen = {result.id: _symptoms_covered(result, cover) for result in named}
    fixed = {r.id for r in named if r.outcome.ran and not seen[r.id] and not old.intermittent}
    # A driver may gain a feature, and the failure come back. The SDK and the backend stay as they are.
    fixed |= {r.id for r in named if r.beyond in (Limit.SDK, Limit.BACKEND)}
    if fixed and len(fixed) == len(named) and is_whole:
        return None
    kept = list(dict.fromkeys(left for pattern in patterns for left in _without(fixed, pattern, findings)))
    if not kept:
        return None
    shown = sorted({id for ids in seen.values() for id in ids})
    # A symptom is not known to be gone if a scenario that may have it gave no result this time.
    is_complete = is_whole and all(r.outcome.ran or seen[r.id] for r in named) and not old.intermittent
    if shown and is_whole and (is_complete or not symptoms):
        symptoms = [id for id in symptoms if id in shown] or shown
    else:
        symptoms = old.symptoms
    return replace(
        old,
        scenarios=kept,
        symptoms=symptoms,
        harm=cover.harm and str(cover.harm),
        intermittent=old.intermittent or any(seen[r.id] and _has_passed(r) for r in named),
    )


def _successors(pattern: str, findings: Findings) -> list[str]:
    """Returns the pattern, or the successors of its scenarios if they are all retired."""
    scenarios = (*(result.scenario for result in findings.results), *findings.undeclared, *findings.elsewhere)
    if any(scenario.is_named_by(pattern) for scenario in scenarios):
        return [pattern]
    return [successor for id, successor in (findings.retired or {}).items() if is_named_by(id, pattern)] or [pattern]


def _without(fixed: set[str], pattern: str, findings: Findings) -> list[str]:
    """Returns the pattern if none of its scenarios is fixed, and otherwise the ids of the others."""
    named = findings.named_by([pattern])
    if fixed.isdisjoint(result.id for result in named):
        matches = named or any(scenario.is_named_by(pattern) for scenario in findings.undeclared)
        return [pattern] if matches or findings.may_be_elsewhere(pattern) else []
    elsewhere = [scenario.id for scenario in findings.elsewhere if scenario.is_named_by(pattern)]
    return [*_shortest_ids([result for result in named if result.id not in fixed], findings), *elsewhere]


def _with_worse_harm(cover: Cover, named: Sequence[ScenarioResult]) -> Cover:
    """Raises the harm if one of the deviation's own symptoms now does worse. A crash is always another defect."""
    if not cover.symptoms or cover.harm in (None, Harm.CRASH):
        return cover
    own = (failure.harm for result in named for failure in _failures(result) if cover.has_symptom(failure.symptom.id))
    return replace(cover, harm=Harm.worst(harm for harm in (cover.harm, *own) if harm and harm is not Harm.CRASH))


def _symptoms_covered(result: ScenarioResult, cover: Cover) -> set[str]:
    untested = {NOT_TESTED} if _was_untested(result) and cover.has_symptom(NOT_TESTED) else set()
    return untested | {failure.symptom.id for failure in _failures(result) if are_known([failure], [cover])}


def drafted(known: Sequence[KnownDeviation], findings: Findings) -> list[KnownDeviation]:
    """Drafts deviations for what the known ones do not cover: one for each cause, and each reason for not testing."""
    failed, untested = [], defaultdict(list)
    for result in findings.results:
        covers = [one.cover for one in known if any(map(result.scenario.is_named_by, one.scenarios))]
        if new := tuple(failure for failure in _failures(result) if not are_known([failure], covers)):
            failed.append(replace(result, outcome=Outcome.FAILED, failures=new))
        if _was_untested(result) and not any(cover.has_symptom(NOT_TESTED) for cover in covers):
            untested[_why_untested(result)].append(result)
    drafts = [draft for cause in causes_of(failed) for draft in _for_a_cause(cause.text, cause.failures, findings)]
    named: set[str] = set()
    for why, results in untested.items():
        # A flag that the backend lacks stops a scenario at the gate every time. A witness may be missed by chance.
        varies = any(result.steps[0].status is Status.PASSED for result in results)
        ids = sorted(set(map(_outline, results)) - named) if varies else _shortest_ids(results, findings)
        named.update(ids)
        if ids:
            drafts.append(KnownDeviation(_printable(why), scenarios=ids, symptoms=[NOT_TESTED], intermittent=varies))
    return drafts


def _for_a_cause(text: str, results: Sequence[ScenarioResult], findings: Findings) -> Iterator[KnownDeviation]:
    """Yields a deviation for the cause, and another for its hangs and crashes if the first cannot cover those."""
    # A race that showed in one scenario may as well hide in the cause's others, and show in the outline's other rows.
    is_intermittent = any(map(_varies, results))
    failures = [(result, failure) for result in results for failure in result.failures]
    while failures:
        first, worst = min(failures, key=lambda pair: pair[1].harm.rank)
        cover = Cover(None if worst.harm is Harm.UNKNOWN else worst.harm)
        covered = [(result, failure) for result, failure in failures if are_known([failure], [cover])]
        failures = [(result, failure) for result, failure in failures if not are_known([failure], [cover])]
        own = list({result.id: result for result, _ in covered}.values())
        text = text or worst.text
        yield KnownDeviation(
            _printable(f"{text[:1].upper()}{text[1:].removesuffix('.')}. As in: {_evidence(first, worst)}"),
            scenarios=sorted(set(map(_outline, own))) if is_intermittent else _shortest_ids(own, findings),
            symptoms=sorted({failure.symptom.id for _, failure in covered}),
            harm=cover.harm and str(cover.harm),
            intermittent=is_intermittent,
        )
        text = ""


def _failures(result: ScenarioResult) -> list[Failure]:
    """Returns the failures of all attempts that count."""
    counted = (attempt for attempt in result.attempts if attempt.result is not AttemptResult.EXCUSED)
    return [facts.to_failure() for attempt in counted for facts in attempt.failures] or list(result.failures)


def _varies(result: ScenarioResult) -> bool:
    """Whether its attempts differ in their results or their symptoms."""
    counted = (attempt for attempt in result.attempts if attempt.result is not AttemptResult.EXCUSED)
    return len({(one.result, frozenset(failure.symptom for failure in one.failures)) for one in counted}) > 1


def _has_passed(result: ScenarioResult) -> bool:
    return any(attempt.result is AttemptResult.PASSED for attempt in result.attempts)


def _was_untested(result: ScenarioResult) -> bool:
    is_untested = result.outcome is Outcome.NOT_TESTED or any(
        a.result is AttemptResult.NOT_TESTED for a in result.attempts
    )
    return is_untested and not result.beyond  # What the set-up can never ask needs no deviation.


def _why_untested(result: ScenarioResult) -> str:
    messages = (attempt.message for attempt in result.attempts if attempt.result is AttemptResult.NOT_TESTED)
    return without_the_hint(next(messages, result.message))


def without_the_hint(message: str | None) -> str:
    """Returns why a scenario was not tested. The lines after that are advice for the author, and not for publishing."""
    return (message or "Not tested").partition("\n")[0]


def _shortest_ids(chosen: Sequence[ScenarioResult], findings: Findings) -> list[str]:
    """Returns their ids. An outline stands for its rows if all of them that are declared are chosen."""
    rows, counts = Counter(map(_outline, findings.results)), Counter(map(_outline, chosen))
    return sorted({_outline(one) if counts[_outline(one)] == rows[_outline(one)] else one.id for one in chosen})


def _outline(result: ScenarioResult) -> str:
    """Returns the id without its Examples row."""
    return "/".join(result.id.split("/")[: result.scenario.uri.count("/") + 2])


def _evidence(result: ScenarioResult, failure: Failure) -> str:
    if not failure.observed:
        return result.scenario.name
    asked = shortened(failure.asked or f"expected {failure.expected}", _MAX_QUOTED)
    place = f"; it differs at {failure.place}" if failure.place else ""
    return f"{asked} → {shortened(failure.observed, _MAX_QUOTED)}{place}"


def _printable(text: str) -> str:
    """Puts the text on one line, and escapes what a provider's message may hold and a text file may not."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in " ".join(text.split()))
