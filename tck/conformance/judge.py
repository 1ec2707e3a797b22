"""The verdict on one adoption's run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tck.core.errors import Exit, suggest
from tck.core.evidence import Evidence
from tck.core.observations import Evaluation
from tck.report.protocol import Status
from tck.report.report import Outcome, Report, ScenarioResult, evidence_of_run, tally

# Every testbed must serve these. Another flag may be absent on purpose, or lost to the provider's handling of its key.
CANONICAL_KEYS = (
    *(f"{kind}-flag" for kind in ("boolean", "string", "integer", "float", "object", "wrong", "changing")),
    *(f"{kind}-flag" for kind in ("large-integer", "huge-integer", "integral-float", "targeting-key")),
    *(f"{kind}-zero-flag" for kind in ("boolean", "integer", "string")),
    *(f"disabled-{kind}-flag" for kind in ("boolean", "string", "integer", "float")),
)


@dataclass(frozen=True)
class RunVerdict:
    """`gaps` break the canonical-set guard. `outdated` are what the deviations say that is no longer true."""

    exit_code: Exit
    gaps: tuple[str, ...]
    outdated: tuple[str, ...]
    evidence: Evidence


def judge_run(report: Report, planned_ids: Sequence[str], *, expect_deviations: bool) -> RunVerdict:
    gaps, outdated = _gaps(report, planned_ids), _outdated_deviations(report)
    counts = tally(report.results)
    partial = bool(report.facts and report.facts.partial)
    evidence = evidence_of_run([result for result in report.results if partial or not result.scenario.is_extension])
    if gaps or outdated or counts[Outcome.FAILED] or (counts[Outcome.KNOWN_DEVIATION] and not expect_deviations):
        return RunVerdict(Exit.PROBLEM, gaps, outdated, evidence)
    holds = evidence.is_enough and not counts[Outcome.NOT_TESTED]
    return RunVerdict(Exit.HOLDS if holds else Exit.CANNOT_TELL, (), (), evidence)


def flags_the_testbed_may_lack(report: Report) -> list[str]:
    """Canonical flags that failed a scenario by not being found, and never resolved, while others did."""

    def evaluations(results: Iterable[ScenarioResult]) -> Iterator[Evaluation]:
        observations = (observation for result in results for observation in result.observations)
        return (o for o in observations if isinstance(o, Evaluation) and o.request.flag in CANONICAL_KEYS)

    resolved = {e.request.flag for e in evaluations(report.results) if not e.error_code and not e.raised}
    failures = (result for result in report.results if result.outcome is Outcome.FAILED)
    not_found = {e.request.flag for e in evaluations(failures) if e.error_code == "FLAG_NOT_FOUND"}
    return sorted(not_found - resolved) if resolved else []


def _gaps(report: Report, planned_ids: Sequence[str]) -> tuple[str, ...]:
    planned, reported = Counter(planned_ids), Counter(result.id for result in report.results)
    return (
        *(f"{id} did not run." for id in planned - reported),
        *(f"{id} ran more often than planned." for id in reported - planned),
        *(
            f"{result.id} was skipped, and not by the capability gate."
            for result in report.results
            if result.status is Status.SKIPPED and not result.scenario.is_extension and not _was_gated(result)
        ),
    )


def _was_gated(result: ScenarioResult) -> bool:
    return bool(result.missing) and result.steps[0].status is Status.SKIPPED


def _outdated_deviations(report: Report) -> tuple[str, ...]:
    problems = []
    covered = report.facts.deviations if report.facts else ()
    for position, (deviation, facts) in enumerate(zip(report.envelope.known_deviations or (), covered, strict=False)):
        for pattern in facts.unmatched:
            nearest = suggest(pattern, (result.id for result in report.results))
            problems.append(f'The deviation "{deviation.summary}" names {pattern}, which matches no scenario.{nearest}')
        problems += [
            f'The deviation "{deviation.summary}" names {result.id}, which now passes. Take it out.'
            for result in report.results
            if result.outcome is Outcome.PASSED and position in result.deviations and not facts.intermittent
        ]
    return tuple(problems)
