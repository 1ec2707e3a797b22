"""Steps that check the details of the latest evaluation."""

from typing import Any

from behave import then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, expect, expect_members, parsed, rows
from tck.core.failure import Mismatch
from tck.core.symptoms import Symptom
from tck.core.values import same, show
from tck.worker.session import needed

use_step_matcher("cucumber")


@then('the resolved details value should be "{}"')
def value_is(context: StepContext, text: str) -> None:
    evaluation = context.tck.evaluation
    expected = parsed(text, evaluation.request.type)
    remark = " (the code default)" if same(expected, evaluation.request.default) else ""
    expect(evaluation, same(evaluation.value, expected), f"value {show(expected)}{remark}", Symptom.VALUE_UNEXPECTED)


@then('the variant should be "{}"')
def variant_is(context: StepContext, variant: str) -> None:
    _expect_text(context.tck, "variant", context.tck.evaluation.variant, variant)


@then('the reason should be "{}"')
def reason_is(context: StepContext, reason: str) -> None:
    _expect_text(context.tck, "reason", context.tck.evaluation.reason, reason)


@then("the answer should have some variant")
def has_a_variant(context: StepContext) -> None:
    _expect_some_text(context.tck, "variant", context.tck.evaluation.variant)


@then("the answer should have some reason")
def has_a_reason(context: StepContext) -> None:
    _expect_some_text(context.tck, "reason", context.tck.evaluation.reason)


@then('the error-code should be "{}"')
def error_code_is(context: StepContext, code: str) -> None:
    _expect_text(context.tck, "error", context.tck.evaluation.error_code, code)


@then("the error message should be empty")
def no_error_message(context: StepContext) -> None:
    _expect_text(context.tck, "error message", context.tck.evaluation.error_message, "")


@then("there should be a/an error code")
def has_an_error(context: StepContext) -> None:
    expect(context.tck.evaluation, bool(context.tck.evaluation.error_code), "an error code", Symptom.NO_ERROR)


@then('the error-code should not be "{}"')
def error_code_is_not(context: StepContext, code: str) -> None:
    evaluation = context.tck.evaluation
    expect(
        evaluation,
        evaluation.error_code != code,
        f"no error, or one other than {code}",
        Symptom.MISLEADING_ERROR_CODE,
        code,
    )


@then('the error-code should be "{}" if there is one')
def error_code_is_or_absent(context: StepContext, code: str) -> None:
    evaluation = context.tck.evaluation
    expect(
        evaluation, evaluation.error_code in (None, code), f"no error, or error {code}", Symptom.WRONG_ERROR_CODE, code
    )


@then("the error message should be text or absent")
def error_message_is_text(context: StepContext) -> None:
    holds = isinstance(context.tck.evaluation.error_message, (str, type(None)))
    expect(context.tck.evaluation, holds, "an error message that is text, or none", Symptom.MESSAGE_NOT_TEXT)


@then('the reason should be "{}" unless it is cached')
def reason_is_or_cached(context: StepContext, reason: str) -> None:
    evaluation = context.tck.evaluation
    expect(
        evaluation,
        evaluation.reason in (reason, "CACHED"),
        f"reason {reason} or CACHED",
        Symptom.DETAIL_WRONG,
        "reason",
    )


@then("the arguments should be untouched")
def arguments_are_untouched(context: StepContext) -> None:
    context.tck.harness.require("altered")
    evaluation = context.tck.evaluation
    if evaluation.altered:
        changed = " and ".join(evaluation.altered)
        observed = f"the caller's {changed} was changed"
        raise Mismatch(str(evaluation.request), "unchanged arguments", observed, Symptom.ARGUMENTS_CHANGED, changed)


@then("the resolved object value should contain")
def object_contains(context: StepContext) -> None:
    """Takes a table with the columns key, type and value. Only the listed members are checked."""
    wanted = {row["key"]: parsed(row["value"], row["type"]) for row in rows(context, "key", "type", "value")}
    expect_members(context.tck.evaluation, context.tck.evaluation.value, wanted, "structure")


@then("the resolved details value should have changed")
def value_has_changed(context: StepContext) -> None:
    before, now = needed(context.tck.remembered, "a remembered value"), context.tck.evaluation
    expect(now, not same(now.value, before.value), f"a value other than {show(before.value)}", Symptom.VALUE_UNEXPECTED)


def _expect_some_text(state: ScenarioState, name: str, observed: Any) -> None:
    holds = isinstance(observed, str) and bool(observed)
    expect(state.evaluation, holds, f"any text as the {name}", Symptom.DETAIL_WRONG, name)


def _expect_text(state: ScenarioState, name: str, observed: Any, expected: str) -> None:
    holds = observed == expected or (observed is None and expected == "")
    answer = f"no {name}, in {state.evaluation.answer}" if observed is None and name != "error" else None
    symptom, subject = {
        "error": (Symptom.WRONG_ERROR_CODE, expected or "no error"),
        "error message": (Symptom.MESSAGE_ON_SUCCESS, ""),
    }.get(name, (Symptom.DETAIL_WRONG, name))
    expect(
        state.evaluation, holds, f"{name} {expected}" if expected else f"no {name}", symptom, subject, observed=answer
    )
