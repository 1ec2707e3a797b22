"""Sums a report up: the worst harm in each situation, the MUSTs, and how much of each was asked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tck.core.errors import Limit
from tck.core.evidence import Evidence
from tck.core.harm import Harm
from tck.report.causes import Cause, causes_of
from tck.report.report import DECISIVE, Outcome, Report, ScenarioResult
from tck.suite.requirements import Level
from tck.suite.situations import SITUATION_MEANINGS, Situation


@dataclass(frozen=True)
class Standing:
    """How a provider did in a group of scenarios.

    `total` counts those that its language can express, whether or not this run had them or its author declared them.
    """

    total: int = 0
    asked: int = 0
    failed: int = 0
    unsteady: int = 0
    # Without those that the set-up can never ask. Like declined ones, they leave no doubt about what was asked.
    not_tested: int = 0
    worst_harm: Harm | None = None

    @classmethod
    def of(cls, results: Sequence[ScenarioResult], absent: int = 0) -> Standing:
        outcomes, harms = [result.outcome for result in results], [result.harm for result in results if result.harm]
        return cls(
            total=absent + sum(outcome is not Outcome.INEXPRESSIBLE for outcome in outcomes),
            asked=sum(outcome.ran for outcome in outcomes),
            failed=sum(outcome.is_failure for outcome in outcomes),
            unsteady=outcomes.count(Outcome.UNSTEADY),
            not_tested=sum(result.outcome is Outcome.NOT_TESTED and not result.beyond for result in results),
            worst_harm=Harm.worst(harms) if harms else None,
        )

    @property
    def is_whole(self) -> bool:
        return 0 < self.asked == self.total

    @property
    def rank(self) -> tuple[int, float]:
        """A key that sorts the safest first.

        With less than half asked, little is known. That comes last, so that declining scenarios does not pay.
        """
        is_known = Evidence(self.asked, self.total, "scenarios").is_enough and self.worst_harm is not Harm.UNKNOWN
        concern = len(Harm) - self.worst_harm.rank if self.worst_harm else int(self.unsteady > 0)
        return concern if is_known else len(Harm) + 1, round(1 - self.asked / (self.total or 1), 3)


@dataclass(frozen=True)
class Assessment:
    """The summary of a report. `situations` has the three, and UNKNOWN. Extensions count in neither it nor `musts`."""

    situations: Mapping[Situation, Standing]
    musts: Standing
    # How many `must` scenarios failed in a way that contradicts a MUST.
    broken: int
    extensions: Standing
    causes: tuple[Cause, ...]
    # Scenarios of the suite that may be MUSTs, and did not pass.
    unknown: int
    # How many scenarios of the suite each part of the set-up can never ask.
    beyond: Mapping[Limit, int]

    @property
    def unsteady(self) -> int:
        return sum(standing.unsteady for standing in (*self.situations.values(), self.extensions))

    @property
    def has_situations(self) -> bool:
        return any(self.situations[situation].total for situation in SITUATION_MEANINGS)

    @property
    def meets_every_must(self) -> bool | None:
        """Whether no MUST that was asked is broken, or None if that is inconclusive."""
        if self.broken:
            return False
        musts = self.musts
        return (
            True if musts.asked and not (self.unknown or musts.failed or musts.not_tested or musts.unsteady) else None
        )

    @property
    def rank(self) -> tuple[object, ...]:
        """A key that sorts the safest first: by the harm in each situation, and then by how much was asked."""
        ranks = [self.situations[situation].rank for situation in SITUATION_MEANINGS]
        return *(concern for concern, _ in ranks), self.broken, *(unasked for _, unasked in ranks)


def assess(report: Report | None) -> Assessment:
    results, absent = (report.results, report.absent) if report else ((), ())
    own = [result for result in results if not result.scenario.is_extension]
    situations = {
        situation: Standing.of(
            [result for result in own if result.situation is situation],
            sum(scenario.situation is situation for scenario in absent),
        )
        for situation in Situation
    }
    musts = [result for result in own if result.level is Level.MUST]
    askable = [result for result in own if not result.beyond]
    return Assessment(
        situations,
        Standing.of(musts, sum(scenario.level is Level.MUST for scenario in absent)),
        sum(result.breaks_a_must for result in musts),
        Standing.of([result for result in results if result.scenario.is_extension]),
        causes_of(results),
        sum(r.level is Level.UNKNOWN and r.outcome in DECISIVE and r.outcome is not Outcome.PASSED for r in askable),
        Counter(result.beyond for result in own if result.beyond),
    )
