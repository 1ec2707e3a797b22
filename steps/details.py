"""What the latest evaluation should have given."""

from typing import Any

from tck.model.values import same, show
from tck.session.mismatch import expect
from tck.session.session import Session, needed, parsed
from tck.session.vocabulary import check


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


@check("the resolved object value should contain")
def object_contains(session: Session) -> None:
    """Takes a table with the columns key, type and value. Only the listed members are checked."""
    expect_members(session, session.evaluation.value, "member")


@check("the resolved details value should have changed")
def value_has_changed(session: Session) -> None:
    before, now = needed(session.remembered, "a remembered value"), session.evaluation
    expect(now, not same(now.value, before.value), f"a value other than {show(before.value)}")


def expect_members(session: Session, structure: Any, noun: str) -> None:
    """Compare a structure with the step's table, and report all its mismatches together."""
    members = structure if isinstance(structure, dict) else {}
    wanted = {row["key"]: parsed(row["value"], row["type"]) for row in session.rows("key", "type", "value")}
    wrong = [key for key, value in wanted.items() if key not in members or not same(members[key], value)]
    expected = ", ".join(f"{noun} {show(key)} = {show(wanted[key])}" for key in wrong or wanted)
    expect(session.evaluation, not wrong, expected, show(structure) if structure else f"no {noun} at all")


def _expect_text(session: Session, name: str, observed: Any, expected: str) -> None:
    holds = observed == expected or (observed is None and expected == "")
    expect(session.evaluation, holds, f"{name} {expected}" if expected else f"no {name}")
