"""The table that gives a scenario's outcome, for every sequence of attempts and every kind of failure."""

import itertools
from dataclasses import replace

import pytest

from tck.core.failure import Failure, Wait
from tck.core.harm import Cover, Harm
from tck.core.symptoms import Symptom
from tck.report.attempt import Attempt, AttemptResult
from tck.report.outcome import outcome_of

PASSED, FAILED, KNOWN, EXCUSED, NOT_TESTED = AttemptResult
# Written out, so that the test shares no logic with the function.
TABLE = {
    frozenset(): "not tested",
    frozenset({PASSED}): "passed",
    frozenset({FAILED}): "failed",
    frozenset({KNOWN}): "known deviation",
    frozenset({PASSED, FAILED}): "unsteady",
    frozenset({PASSED, KNOWN}): "unsteady",
    frozenset({FAILED, KNOWN}): "unsteady",
    frozenset({PASSED, FAILED, KNOWN}): "unsteady",
    frozenset({NOT_TESTED}): "not tested",
}
# Only a failure is repeated. If its repeat has no witness, the failure is neither confirmed nor dropped.
TABLE |= {results | {NOT_TESTED}: "unsteady" for results in TABLE if results - {NOT_TESTED}}
STALLED = Wait(0, 1, {"backend": 0.9})


def result(*failures, deviations=()):
    return replace(Attempt.skipped(1), failures=failures).result([Cover(limit) for limit in deviations])


def test_every_sequence_of_up_to_five_attempts_has_the_outcome_in_the_table():
    for length in range(6):
        for results in itertools.product(AttemptResult, repeat=length):
            assert outcome_of(results) == TABLE[frozenset(results) - {EXCUSED}], results


@pytest.mark.parametrize("symptom", [symptom for symptom in Symptom if symptom is not Symptom.INTERRUPTED])
def test_no_failure_is_excused_without_a_measured_stall(symptom):
    for wait in (None, Wait(0, 1)):
        assert result(Failure.of(symptom, wait=wait)) is FAILED


@pytest.mark.parametrize(
    ("step", "stall", "expected"),
    [(1, 0.5, EXCUSED), (1, 0.49, FAILED), (15, 1, FAILED), (0.3, 0.25, EXCUSED), (0.3, 0.24, FAILED)],
)
@pytest.mark.parametrize("source", ["backend", "machine", "start-up"])
def test_a_stall_excuses_a_timeout_if_it_is_long_enough_and_took_half_of_the_step(source, step, stall, expected):
    assert result(Failure.of(Symptom.HANG, wait=Wait(0, step, {source: stall}))) is expected


def test_a_stall_does_not_excuse_another_failure_of_the_same_attempt():
    assert result(Failure.of(Symptom.HANG, wait=STALLED), Failure.of(Symptom.VALUE_CHANGED)) is FAILED


@pytest.mark.parametrize(
    ("limit", "excused"),
    [
        (None, "wrong-value fallback resource signal unknown"),
        (Harm.WRONG_VALUE, "wrong-value fallback resource signal unknown"),
        (Harm.CRASH, "crash fallback resource signal"),
        (Harm.FALLBACK, "fallback resource signal"),
        (Harm.RESOURCE, "resource signal"),
        (Harm.SIGNAL, "signal"),
    ],
)
def test_which_harms_a_deviation_covers(limit, excused):
    known = [harm for harm in Harm if result(Failure(Symptom.UNCLASSIFIED, harm), deviations=[limit]) is KNOWN]
    assert known == excused.split()


def test_a_deviation_for_a_wrong_value_does_not_hide_a_hang_after_it():
    failures = Failure.of(Symptom.VALUE_CHANGED), Failure.of(Symptom.HANG)
    assert result(*failures, deviations=[Harm.WRONG_VALUE]) is FAILED
    assert result(*failures, deviations=[Harm.WRONG_VALUE, Harm.CRASH]) is KNOWN
