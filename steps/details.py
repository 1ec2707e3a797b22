"""What the latest evaluation should have given."""

from typing import Any

from tck.core.values import same, show
from tck.suite.definitions import check
from tck.worker.session import Mismatch, Session, expect, expect_members, needed, parsed


@check('the resolved details value should be "{}"', 'the resolved details value should be "true"')
def value_is(session: Session, text: str) -> None:
    evaluation = session.evaluation
    expected = parsed(text, evaluation.request.type)
    remark = " (the code default)" if same(expected, evaluation.request.default) else ""
    expect(evaluation, same(evaluation.value, expected), f"value {show(expected)}{remark}")


@check('the variant should be "{}"', 'the variant should be "on"')
def variant_is(session: Session, variant: str) -> None:
    _expect_text(session, "variant", session.evaluation.variant, variant)


@check('the reason should be "{}"', 'the reason should be "STATIC"')
def reason_is(session: Session, reason: str) -> None:
    _expect_text(session, "reason", session.evaluation.reason, reason)


@check('the error-code should be "{}"', 'the error-code should be "FLAG_NOT_FOUND"')
def error_code_is(session: Session, code: str) -> None:
    _expect_text(session, "error", session.evaluation.error_code, code)


@check("the error message should be empty")
def no_error_message(session: Session) -> None:
    _expect_text(session, "error message", session.evaluation.error_message, "")


@check("there should be an error code")
def has_an_error(session: Session) -> None:
    expect(session.evaluation, bool(session.evaluation.error_code), "an error code")


@check('the error-code should not be "{}"', 'the error-code should not be "PARSE_ERROR"')
def error_code_is_not(session: Session, code: str) -> None:
    expect(session.evaluation, session.evaluation.error_code != code, f"no error, or one other than {code}")


@check('the error-code should be "{}" if there is one', 'the error-code should be "PARSE_ERROR" if there is one')
def error_code_is_or_absent(session: Session, code: str) -> None:
    expect(session.evaluation, session.evaluation.error_code in (None, code), f"no error, or error {code}")


@check("the error message should be text or absent")
def error_message_is_text(session: Session) -> None:
    message = session.evaluation.error_message
    expect(session.evaluation, message is None or isinstance(message, str), "an error message that is text, or none")


@check('the reason should be "{}" unless it is cached', 'the reason should be "STATIC" unless it is cached')
def reason_is_or_cached(session: Session, reason: str) -> None:
    expect(session.evaluation, session.evaluation.reason in (reason, "CACHED"), f"reason {reason} or CACHED")


@check("the arguments should be untouched")
def arguments_are_untouched(session: Session) -> None:
    evaluation = session.evaluation
    if evaluation.altered:
        changed = " and ".join(evaluation.altered)
        raise Mismatch(str(evaluation.request), "its arguments stay as they are", f"the caller's {changed} was changed")


@check("the resolved object value should contain")
def object_contains(session: Session) -> None:
    """Takes a table with the columns key, type and value. Only the listed members are checked."""
    wanted = {row["key"]: parsed(row["value"], row["type"]) for row in session.rows("key", "type", "value")}
    expect_members(session.evaluation, session.evaluation.value, wanted, "members")


@check("the resolved details value should have changed")
def value_has_changed(session: Session) -> None:
    before, now = needed(session.remembered, "a remembered value"), session.evaluation
    expect(now, not same(now.value, before.value), f"a value other than {show(before.value)}")


def _expect_text(session: Session, name: str, observed: Any, expected: str) -> None:
    holds = observed == expected or (observed is None and expected == "")
    answer = f"no {name}, in {session.evaluation.answer}" if observed is None and name != "error" else None
    expect(session.evaluation, holds, f"{name} {expected}" if expected else f"no {name}", answer)
