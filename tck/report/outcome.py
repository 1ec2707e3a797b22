"""Decides a scenario's outcome from its attempts. Every command that runs scenarios, and every reader, uses this."""

from __future__ import annotations

from collections.abc import Iterable

from tck.report.attempt import AttemptResult
from tck.report.report import Outcome

_OUTCOMES = {
    AttemptResult.PASSED: Outcome.PASSED,
    AttemptResult.FAILED: Outcome.FAILED,
    AttemptResult.KNOWN: Outcome.KNOWN_DEVIATION,
}


def outcome_of(results: Iterable[AttemptResult]) -> Outcome:
    """Leaves out the excused attempts. If the others agree, that is the outcome. If they differ, it is unsteady.

    So a failure that was not excused never ends in a pass. With no attempt left, nothing was tested.
    """
    counted = {result for result in results if result is not AttemptResult.EXCUSED}
    if len(counted) > 1:
        return Outcome.UNSTEADY
    return _OUTCOMES[counted.pop()] if counted else Outcome.NOT_TESTED
