"""Chooses which scenario to repeat alone. `tck.report.outcome` then decides the outcome from its attempts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tck.core.errors import SetupError
from tck.core.failure import Failure
from tck.core.symptoms import Symptom
from tck.report.attempt import Attempt, AttemptResult
from tck.report.causes import symptom_texts
from tck.report.outcome import outcome_of
from tck.report.report import Outcome

# The second attempt runs in a new, cold process, and the third in that process once it is warm. More would not help.
MAX_EXCUSED = 3


@dataclass(frozen=True)
class JudgedAttempt:
    """An attempt with its result.

    `is_alone` is true for a repeat in a process that had run no other scenario, and for any repeat under `--discover`.
    If the provider crashed after the scenario, `crash_delay` is how many seconds later that was noticed.
    """

    attempt: Attempt
    result: AttemptResult
    is_alone: bool = False
    crash_delay: float = 0


@dataclass(frozen=True)
class Repeat:
    position: int
    cause: str


def next_repeat(ids: Sequence[str], scenarios: Sequence[Sequence[JudgedAttempt]]) -> Repeat | None:
    """Returns the next scenario to repeat, or None if there is none left.

    An excused attempt is always repeated. Failures with the same cause are repeated, quickest first, until one fails
    again when alone; the rest then stand as failed. A failure that a known deviation describes is not repeated.
    Nor is a data race, which the detector has proved, and might not meet again.
    """
    for position, attempts in enumerate(scenarios):
        if attempts and attempts[-1].result is AttemptResult.EXCUSED:
            if sum(one.result is AttemptResult.EXCUSED for one in attempts) >= MAX_EXCUSED:
                message = f"The backend or the machine stalled in each of {MAX_EXCUSED} attempts at {ids[position]}."
                raise SetupError(message, "This is not the provider's fault. Is the machine overloaded?")
            return Repeat(position, attempts[-1].attempt.failures[0].text)
    failed = {
        position: [one for one in attempts if one.result is AttemptResult.FAILED]
        for position, attempts in enumerate(scenarios)
        if outcome_of(one.result for one in attempts) is Outcome.FAILED
    }
    causes = dict(zip(failed, symptom_texts([_worst(attempts[0]) for attempts in failed.values()]), strict=True))
    confirmed = {causes[position] for position, attempts in failed.items() if any(one.is_alone for one in attempts)}
    confirmed |= {causes[p] for p, attempts in failed.items() if _worst(attempts[0]).symptom is Symptom.DATA_RACE}
    unconfirmed = [position for position in failed if causes[position] not in confirmed]
    chosen = min(unconfirmed, key=lambda p: (causes[p], failed[p][0].attempt.seconds), default=None)
    return None if chosen is None else Repeat(chosen, causes[chosen])


def _worst(judged: JudgedAttempt) -> Failure:
    assert judged.attempt.failure
    return judged.attempt.failure
