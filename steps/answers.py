"""Steps that compare an answer with what the backend's flags should give."""

import itertools
from dataclasses import replace
from typing import Any

from behave import then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, WrongAnswers, expect, parsed, rows
from tck.core.diagnosis import AMONG_OVERLAPPING_CALLS, expected_for, is_left_to_the_client, request_for
from tck.core.failure import Mismatch
from tck.core.flags import CHANGING_FLAG, bulky_flags
from tck.core.observations import Context, Evaluation, Request
from tck.core.symptoms import Symptom
from tck.core.values import same, show
from tck.suite.definitions import MANNERS
from tck.suite.traits import OVERLAPPING_CALLS, watching, with_trait
from tck.worker.session import needed

use_step_matcher("cucumber")


_ROUNDS_AT_ONCE = 16  # Enough calls for threads to interleave, and few enough for a networked provider.
_EVALUATIONS_PER_POLL = 10  # Most of the wait then goes to the flag that is checked.


@then("the answer should be right")
def answer_is_right(context: StepContext) -> None:
    """Expects the value that the flag's state and rules give, with no error.

    A missing flag may have any error code, and a list may be refused.
    """
    _expect_right(context.tck, context.tck.evaluation)


@then("the answer should be right {int} times in a/an row {manner}")
def answer_stays_right(context: StepContext, times: int, manner: str) -> None:
    state = context.tck
    via, style = MANNERS[manner]
    for number, evaluation in enumerate(state.harness.evaluate([replace(state.request, via=via, style=style)] * times)):
        _expect_right(state, state.record(evaluation), f" (call {number + 1} of {times})")


@then("the answer should be right in the end")
def answer_becomes_right(context: StepContext) -> None:
    """Repeats the last evaluation until the answer is right, or the event timeout ends."""
    state = context.tck
    expected = expected_for(state.request, state.control.flags)
    evaluation = state.poll(lambda: state.harness.evaluate([state.request])[0], expected.is_met_by)
    _expect_right(state, state.record(evaluation), f", within {state.timeouts.event:g} s")


@then("the answer should go from the last one straight to the right one")
def answer_changes_cleanly(context: StepContext) -> None:
    """Allows only the old answer until the new one comes."""
    state = context.tck
    old = state.evaluation

    def has_moved(evaluation: Evaluation) -> bool:
        return not same([evaluation.value, evaluation.error_code], [old.value, old.error_code])

    evaluation = state.poll(lambda: state.harness.evaluate([state.request])[0], has_moved)
    _expect_right(state, state.record(evaluation), f", within {state.timeouts.event:g} s of the change")


@then("the answer should stay right while another flag changes")
def answer_stays_right_in_a_reload(context: StepContext) -> None:
    """Evaluates the flag repeatedly, until a change of `changing-flag` is served or the event timeout ends."""
    state = context.tck
    state.circumstances.append("while the flags are reloaded")
    changed = state.flag(CHANGING_FLAG).with_next_variant()
    with state.harness.interrupting(state.request) as answers:
        state.change_flags(state.control.flags.with_flags([changed]))
    news = request_for(changed, state.context)

    def ask() -> Evaluation:
        *others, last = state.harness.evaluate([*[state.request] * _EVALUATIONS_PER_POLL, news])
        answers.extend(others)
        return last

    last = state.poll(ask, expected_for(news, state.control.flags).is_met_by, longest_pause=0.002)
    expected = expected_for(state.request, state.control.flags)
    for evaluation in (*itertools.filterfalse(expected.is_met_by, answers), last):
        _expect_right(state, state.record(replace(evaluation, incidental=True)))


@then("each integer in the structure should still be an integer")
def integers_are_kept(context: StepContext) -> None:
    state, evaluation = context.tck, context.tck.evaluation
    state.harness.require("tagged")
    _expect_right(state, evaluation)
    due = expected_for(evaluation.request, state.control.flags).value
    if not evaluation.error_code and not same(due, evaluation.value, one_number_type=False):
        symptom = Symptom.INTEGER_BECOMES_FLOAT
        raise Mismatch(str(evaluation.request), show(due), evaluation.answer, symptom)


@then("the answer should be right or a/an error, asked {manner}")
@watching
def answer_is_right_or_an_error(context: StepContext, manner: str) -> None:
    """For a failing backend. The provider may serve its last known value, but not the default without an error.

    It evaluates until the outage or the fault has reached the provider, and has had time to show.
    """
    _expect_right_or_an_error(context.tck, manner)


@then("the answer should be right or a/an error other than {word}, asked {manner}")
@watching
def answer_is_right_or_another_error(context: StepContext, code: str, manner: str) -> None:
    """Like the step without a code. No answer in all that time may have this one."""
    _expect_right_or_an_error(context.tck, manner, but=code)


@then("these should each be right: the bulky flags")
def bulky_flags_are_right(context: StepContext) -> None:
    state = context.tck
    for evaluation in state.harness.evaluate([request_for(flag, state.context) for flag in bulky_flags()]):
        if not expected_for(evaluation.request, state.control.flags).is_met_by(evaluation):
            _expect_right(state, state.record(evaluation))


@then("the answer should be right or the code default")
def answer_is_right_or_the_default(context: StepContext) -> None:
    evaluation = context.tck.evaluation
    expected = expected_for(evaluation.request, context.tck.control.flags)
    fell_back = replace(expected, value=evaluation.request.default).is_met_by(evaluation)
    holds = fell_back or expected.is_met_by(evaluation)
    expect(evaluation, holds, f"the code default or {expected}", Symptom.MESSAGE_ON_SUCCESS)


@then("the answer should be a/an mismatch, or left to the client")
def answer_is_a_mismatch(context: StepContext) -> None:
    """Expects TYPE_MISMATCH, or the flag's unconverted value, which the SDK's client has to refuse."""
    evaluation = context.tck.evaluation
    holds = evaluation.error_code == "TYPE_MISMATCH" or is_left_to_the_client(evaluation, context.tck.control.flags)
    expect(evaluation, holds, "error TYPE_MISMATCH", Symptom.WRONG_ERROR_CODE, "TYPE_MISMATCH")


@then("the wrong type should be refused")
def wrong_type_is_refused(context: StepContext) -> None:
    """Expects any error code. Outside Python a structure may be any value, so a scalar is allowed there."""
    state, evaluation = context.tck, context.tck.evaluation
    holds_any_value = evaluation.request.type == "object" and state.harness.runtime().language != "python"
    holds = bool(evaluation.error_code) or (holds_any_value and is_left_to_the_client(evaluation, state.control.flags))
    expect(evaluation, holds, "an error code", Symptom.NO_ERROR)


@then("some later change to the flag should be served")
def updates_go_on(context: StepContext) -> None:
    """Changes the flag, and again if that is not served. The first change may come before the provider reconnects."""
    state = context.tck

    def switch() -> None:
        state.change_flags(state.control.flags.with_flags([state.flag().with_next_variant()]))

    switch()
    expected = expected_for(state.request, state.control.flags)

    def ask() -> Evaluation:
        return state.harness.evaluate([state.request])[0]

    if not expected.is_met_by(state.poll(ask, expected.is_met_by, share=0.25)):
        for _ in state.flag().variants:  # A full cycle ends on the variant that it has not served yet.
            switch()
    answer_becomes_right(context)


@then("the answer should be like the remembered one")
def answer_is_like_the_remembered(context: StepContext) -> None:
    """Compares the value, variant, error code, metadata and reason. Either reason may be CACHED."""
    before, now = needed(context.tck.remembered, "a remembered value"), context.tck.evaluation
    fields = ["value", "variant", "error_code", "metadata"] + ["reason"] * ("CACHED" not in (before.reason, now.reason))
    if before.error_code:
        fields = ["error_code"]
    for field in fields:
        expected, observed = getattr(before, field), getattr(now, field)
        if field == "metadata" and isinstance(expected, dict) and isinstance(observed, dict):
            expected, observed = sorted(expected), sorted(observed)  # A provider may add times and ids of its own.
        name = field.replace("_", " ")
        shown = f"metadata {show(observed)}" if field == "metadata" else None
        wanted = f"{name} {show(expected)}, as it gave earlier in the scenario"
        expect(now, same(expected, observed), wanted, Symptom.DETAIL_VARIES, name, observed=shown)


@then("these should each be right, asked in turn {manner}")
def each_is_right(context: StepContext, manner: str) -> None:
    """Takes a table with the column key, and optionally targeting key and attributes (JSON)."""
    state = context.tck
    evaluations = [state.record(e) for e in state.harness.evaluate(_requests_in_table(context, manner))]
    mismatches: list[Any] = []
    for number, evaluation in enumerate(evaluations, 1):
        try:
            _expect_right(state, evaluation, f" (row {number})")
        except WrongAnswers as wrong:
            mismatches += wrong.mismatches
    if mismatches:
        raise WrongAnswers(mismatches)


@then("these should each be right, asked all at once {manner}")
@with_trait(OVERLAPPING_CALLS)
def each_is_right_at_once(context: StepContext, manner: str) -> None:
    """Evaluates each row many times, on several threads or tasks.

    Takes a table with the column key, and optionally targeting key and attributes (JSON).
    """
    state = context.tck
    asks = _requests_in_table(context, manner)
    state.circumstances.append(AMONG_OVERLAPPING_CALLS)
    # Each round starts one row later, so that each thread gets different rows.
    requests = [asks[(row + turn) % len(asks)] for turn in range(_ROUNDS_AT_ONCE) for row in range(len(asks))]
    for evaluation in state.harness.evaluate(requests, together=True):
        if not expected_for(evaluation.request, state.control.flags).is_met_by(evaluation):
            state.record(replace(evaluation, incidental=True))
            _expect_right(state, evaluation, f" (among {len(requests)} overlapping calls)")


def _expect_right(state: ScenarioState, evaluation: Evaluation, remark: str = "") -> None:
    expected = expected_for(evaluation.request, state.control.flags)
    if not expected.is_met_by(evaluation):
        place = None if evaluation.error_code else _first_difference(expected.value, evaluation.value)
        expect(evaluation, False, f"{expected}{remark}", Symptom.MESSAGE_ON_SUCCESS, place=place or "")


def _expect_right_or_an_error(state: ScenarioState, manner: str, but: str = "") -> None:
    via, style = MANNERS[manner]
    request = replace(state.request, via=via, style=style)
    expected = expected_for(request, state.control.flags)

    def holds(answer: Evaluation) -> bool:
        return not answer.raised and (answer.error_code != but if answer.error_code else expected.is_met_by(answer))

    evaluation = state.witnesses.answers_meanwhile(request, holds)
    state.record(replace(evaluation, incidental=True))  # Which of the two it is depends on timing.
    if but and evaluation.error_code == but:
        expect(evaluation, False, f"an error other than {but}, or {expected}", Symptom.MISLEADING_ERROR_CODE, but)
    expect(evaluation, holds(evaluation), f"an error code, or {expected}", Symptom.MESSAGE_ON_SUCCESS)


def _first_difference(expected: Any, observed: Any) -> str | None:
    """Returns the path to the first difference, such as .owners[1].roles. A message truncates long values."""
    if type(expected) is not type(observed) or not isinstance(expected, (dict, list)):
        return None
    left, right = (side if isinstance(side, dict) else dict(enumerate(side)) for side in (expected, observed))
    for key in left | right:
        if key not in left or key not in right or not same(left[key], right[key]):
            step = f"[{key}]" if isinstance(key, int) else f".{key}"
            return step + (_first_difference(left.get(key), right.get(key)) or "")
    return None


def _requests_in_table(context: StepContext, manner: str) -> list[Request]:
    state = context.tck
    via, style = MANNERS[manner]
    requests = []
    for row in rows(context, "key"):
        key, attributes = row.get("targeting key") or None, parsed(row.get("attributes") or "{}", "object")
        asked_with = Context(key, attributes).over(state.context) if key or attributes else state.context
        flag = state.control.flags.get(row["key"])
        request = request_for(flag, asked_with) if flag else Request(row["key"], "string", "fallback", asked_with)
        requests.append(replace(request, via=via, style=style))
    return requests
