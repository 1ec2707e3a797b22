"""Decides the exit status of one adoption's run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tck.core.declaration import SYMPTOM_IDS
from tck.core.errors import Exit, suggest
from tck.core.evidence import Evidence
from tck.core.observations import Evaluation
from tck.report.protocol import Status
from tck.report.report import Outcome, Report, ScenarioResult, evidence_of_run, tally

# Every testbed must serve these. Another flag may be absent on purpose, or the provider may mangle its key.
CANONICAL_KEYS = (
    *(f"{kind}-flag" for kind in ("boolean", "string", "integer", "float", "object", "wrong", "changing")),
    *(f"{kind}-flag" for kind in ("large-integer", "huge-integer", "integral-float", "targeting-key")),
    *(f"{kind}-zero-flag" for kind in ("boolean", "integer", "string")),
    *(f"disabled-{kind}-flag" for kind in ("boolean", "string", "integer", "float")),
)


@dataclass(frozen=True)
class RunVerdict:
    """The exit status, and the reasons for it other than failed scenarios.

    `gaps` are planned scenarios that did not run exactly once. `outdated` are deviations that no longer match the
    results. `notes` are deviations that name retired scenarios or unknown symptoms, and do not affect the status.
    """

    exit_code: Exit
    gaps: tuple[str, ...]
    outdated: tuple[str, ...]
    evidence: Evidence
    notes: tuple[str, ...] = ()


def judge_run(
    report: Report, planned_ids: Sequence[str], *, expect_deviations: bool, exit_first: bool = False
) -> RunVerdict:
    counts, (outdated, notes) = tally(report.results), _outdated_deviations(report)
    has_failed = bool(counts[Outcome.FAILED] or (counts[Outcome.KNOWN_DEVIATION] and not expect_deviations))
    gaps = () if exit_first and (has_failed or counts[Outcome.UNSTEADY]) else _gaps(report, planned_ids)
    partial = bool(report.facts and report.facts.partial)
    evidence = evidence_of_run([result for result in report.results if partial or not result.scenario.is_extension])
    if gaps or outdated or has_failed:
        return RunVerdict(Exit.PROBLEM, gaps, outdated, evidence, notes)
    # A deviation may name scenarios that the backend can never serve.
    is_untested = any(map(report.is_unexpectedly_untested, report.results))
    is_untested |= bool(report.untested) and not expect_deviations
    holds = evidence.is_enough and not is_untested and not counts[Outcome.UNSTEADY]
    return RunVerdict(Exit.HOLDS if holds else Exit.INCONCLUSIVE, (), (), evidence, notes)


def flags_the_testbed_may_lack(report: Report) -> list[str]:
    """Returns the canonical flags that failed a scenario with FLAG_NOT_FOUND and never resolved, while others did."""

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


def _outdated_deviations(report: Report) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the messages that fail the run, and those that are only notes."""
    problems, notes = [], []
    covered = report.facts.deviations if report.facts else ()
    for position, (deviation, facts) in enumerate(zip(report.envelope.known_deviations or (), covered, strict=False)):
        names = f'The deviation "{deviation.summary}" names'
        for pattern in facts.unmatched:
            nearest = suggest(pattern, (result.id for result in report.results))
            problems.append(f"{names} {pattern}, which matches no scenario.{nearest}")
        for id in (id for id in facts.symptoms if id not in SYMPTOM_IDS):
            notes.append(f"{names} the symptom {id}, which this release does not have.{suggest(id, SYMPTOM_IDS)}")
        notes += [f"{names} {pattern}, which is retired." for pattern in facts.retired]
        named = [result for result in report.results if position in result.deviations]
        passing = [result.id for result in named if result.outcome is Outcome.PASSED and not facts.intermittent]
        problems += [f"{names} {id}, which now passes. Remove it." for id in passing]
    return tuple(problems), tuple(notes)
