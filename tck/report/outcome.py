"""Decides a scenario's outcome from its attempts. Every command that runs scenarios, and every reader, uses this."""

from __future__ import annotations

from collections.abc import Iterable

from tck.report.attempt import AttemptResult
from tck.report.report import Outcome

_OUTCOMES = {
    AttemptResult.PASSED: Outcome.PASSED,
    AttemptResult.FAILED: Outcome.FAILED,
    AttemptResult.KNOWN: Outcome.KNOWN_DEVIATION,
    AttemptResult.NOT_TESTED: Outcome.NOT_TESTED,
}


def outcome_of(results: Iterable[AttemptResult]) -> Outcome:
    """Returns the result that all attempts agree on, or UNSTEADY if they differ. Excused attempts do not count.

    So a scenario with a failure that was not excused never passes. If every attempt was excused, it was not tested.
    """
    counted = {result for result in results if result is not AttemptResult.EXCUSED}
    if len(counted) > 1:
        return Outcome.UNSTEADY
    return _OUTCOMES[counted.pop()] if counted else Outcome.NOT_TESTED
