"""The steps that `tck explore` writes. They take any flags and requests as tables. The suite does not use them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from behave import step, then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, WrongAnswers, expect, expect_members, is_flat, rows
from tck.core.capabilities import Need
from tck.core.diagnosis import AMONG_OVERLAPPING_CALLS, expected_for, is_left_to_the_client
from tck.core.errors import CallFailed, FlagsRefused, ScenarioError
from tck.core.failure import Mismatch, call_raised
from tck.core.flags import CHANGING_FLAG, FlagSet
from tck.core.observations import Call, Context, Evaluation
from tck.core.symptoms import Symptom
from tck.core.values import same, show, type_of
from tck.exploration.tables import (
    DRIVER_FEATURES,
    Question,
    Row,
    from_cell,
    in_round,
    read_context,
    read_flag,
    read_question,
)
from tck.providers.harness import Tracking
from tck.suite.definitions import MANNERS
from tck.suite.traits import CHANGE, OVERLAPPING_CALLS, TRACKING, with_trait
from tck.worker.session import needed

use_step_matcher("cucumber")

T = TypeVar("T")

_BATCH = 256  # Evaluations for each call to a driver. A step stops soon after its first wrong answer.
_NO_SCALARS: tuple[Any, ...] = (None, [1], {"a": 1}, datetime(2024, 1, 1, tzinfo=UTC))


@step("a/an backend that holds only these flags")
def seed_flags(context: StepContext) -> None:
    """Takes the columns key, variants and serves, and optionally rules or inner rules, metadata and state."""
    state = context.tck
    if Need.FLAGS not in state.control.abilities:
        raise ScenarioError("This backend serves only the canonical flags.")
    flags = FlagSet(flag for _, flag in _read(context, read_flag, "key", "variants", "serves") if flag)
    with _noting_a_refusal():
        state.control.seed(flags)
    state.seeded = state.control.flags


@step("these flags are changed together")
@with_trait(CHANGE)
def change_flags(context: StepContext) -> None:
    """Takes the same table as the backend's flags. A new key adds a flag. A row without variants deletes one."""
    state, changes = context.tck, dict(_read(context, read_flag, "key"))
    if Need.FLAGS not in state.control.abilities and changes.keys() != {CHANGING_FLAG}:
        raise ScenarioError(f"This backend can change no flag but {CHANGING_FLAG}.")
    flags = state.control.flags.with_flags(flag for flag in changes.values() if flag)
    with _noting_a_refusal():
        state.change_flags(flags.without(key for key, flag in changes.items() if flag is None))


@contextlib.contextmanager
def _noting_a_refusal() -> Iterator[None]:
    try:
        yield
    except CallFailed as error:
        raise FlagsRefused(error.message, error.hint, error.detail) from None


@then("these flags should be announced as changed")
def flags_are_announced(context: StepContext) -> None:
    """Takes a table with the column key. It reads all change events that were not set aside."""
    _await_announcement(context, may_be_bare=False)


@then("these flags should be announced as changed, unless a/an event names none")
def flags_are_announced_or_any(context: StepContext) -> None:
    """Also accepts an event without flags, since a provider may not know what changed during an outage."""
    _await_announcement(context, may_be_bare=True)


def _await_announcement(context: StepContext, *, may_be_bare: bool) -> None:
    state, keys = context.tck, _read(context, lambda row: from_cell(row["key"], str), "key")

    def named() -> list[Any]:
        return [event.flags_changed for event in state.inbox.recent() if event.kind == "change"]

    def unnamed(lists: list[Any]) -> list[str]:
        if may_be_bare and not all(lists):
            return []
        return [key for key in keys if not any(isinstance(one, list) and key in one for one in lists)]

    if missing := unnamed(lists := state.poll(named, lambda lists: not unnamed(lists))):
        symptom, kind = (Symptom.CHANGED_FLAG_UNNAMED, "") if lists else (Symptom.EVENT_MISSING, "change")
        expected = f"{show(missing)} among them, within {state.timeouts.event:g} s"
        raise Mismatch("the change events' flags", expected, show(lists) if lists else "none came", symptom, kind)


@then("these answers should pass their checks")
def answers_pass(context: StepContext) -> None:
    """Evaluates each row and checks its answer. The last row becomes the chosen flag and context.

    The columns are key, type, default and checks, and optionally targeting key, attributes, asked, caller and
    meanwhile.
    """
    _ask(context, 1, together=False)


@then("these answers should pass their checks in each of {int} rounds")
def answers_pass_in_rounds(context: StepContext, rounds: int) -> None:
    """In a key or a context, {round} stands for the number of the round."""
    _ask(context, rounds, together=False)


@then("these answers should pass their checks in {int} overlapping rounds")
@with_trait(OVERLAPPING_CALLS)
def answers_pass_at_once(context: StepContext, rounds: int) -> None:
    context.tck.circumstances.append(AMONG_OVERLAPPING_CALLS)
    _ask(context, rounds, together=True)


@step("this event was tracked {manner}")
@with_trait(TRACKING)
def track_event(context: StepContext, manner: str) -> None:
    """Takes a row with the column name, and optionally targeting key, attributes and details."""

    def read(row: Row) -> Tracking:
        details = from_cell(row["details"], dict) if row.get("details") else None
        return Tracking(from_cell(row["name"], str), read_context(row), details, *MANNERS[manner])

    for tracking in _read(context, read, "name"):
        context.tck.record(context.tck.harness.track(tracking))


@then("that call should not have raised")
def call_returned(context: StepContext) -> None:
    if (call := needed(context.tck.latest(Call), "a call")).raised:
        raise call_raised(f"call the provider's {call.name}", "no exception", call)


def _read(context: StepContext, read: Callable[[Row], T], *columns: str) -> list[T]:
    try:
        return [read(row) for row in rows(context, *columns)]
    except ValueError as error:
        raise ScenarioError(f"The step's table is unusable: {error}.") from None


def _ask(context: StepContext, rounds: int, *, together: bool) -> None:
    state, questions = context.tck, _read(context, read_question, "key", "type", "default", "checks")
    if rounds < 1:
        raise ScenarioError("The step needs at least one round.")
    state.harness.require(*(DRIVER_FEATURES.get(check, "") for question in questions for check in question.checks))
    at_a_time = rounds if together else max(1, _BATCH // len(questions))
    passed: set[str] = set()
    for first in range(0, rounds, at_a_time):
        batch = [
            (number, question)
            for number in range(first, min(first + at_a_time, rounds))
            # Each overlapping round starts one row later, so that each thread gets different rows.
            for question in _rotated(questions, number if together else 0)
        ]
        requests = [in_round(q.request, number + 1) if rounds > 1 else q.request for number, q in batch]
        for (number, question), answer in zip(batch, state.harness.evaluate(requests, together=together), strict=True):
            if rounds == 1:
                state.record(answer)
            elif (checked := _checked_parts(state, question, answer)) in passed:
                continue
            elif not question.meanwhile:
                passed.add(checked)
            try:
                _judge(state, question, answer, f" (round {number + 1})" if rounds > 1 else "")
            except WrongAnswers as wrong:
                if (failed := wrong.mismatches[0][0]) is not state.last:
                    state.record(failed)
                raise
    state.request, state.context = questions[-1].request, questions[-1].request.context


def _checked_parts(state: ScenarioState, question: Question, answer: Evaluation) -> str:
    """Returns everything that the checks read, so that later rounds can skip an answer that has passed."""
    flag, context = state.control.flags.get(answer.request.flag), answer.request.context
    rule = flag and context and flag.matching_rule(context.flat())
    details = (answer.variant, answer.reason, answer.error_code, type(answer.error_message), bool(answer.error_message))
    return repr(
        (id(question), id(flag), id(rule), answer.value, details, answer.metadata, answer.raised, answer.altered)
    )


def _rotated(questions: list[Question], by: int) -> list[Question]:
    by %= len(questions)
    return questions[by:] + questions[:by]


def _judge(state: ScenarioState, question: Question, answer: Evaluation, remark: str) -> None:
    """Checks an answer. A `meanwhile` value passes while the backend is failing, and otherwise until the timeout."""

    def is_behind(answer: Evaluation) -> bool:
        try:
            _check(state, question, answer, remark)
        except WrongAnswers:
            return _is_among(answer, question.meanwhile)
        return False

    if question.meanwhile and is_behind(answer):
        if state.control.stopped or state.has_broken_backend:
            return
        request = answer.request
        answer = state.poll(lambda: state.harness.evaluate([request])[0], lambda got: not is_behind(got))
        remark += f", within {state.timeouts.event:g} s" if _is_among(answer, question.meanwhile) else ""
    _check(state, question, answer, remark)


def _is_among(answer: Evaluation, values: Sequence[Any]) -> bool:
    if answer.raised or answer.error_code:
        return not answer.raised and None in values and _keeps_the_default(answer)
    return any(value is not None and same(answer.value, value) for value in values)


def _keeps_the_default(answer: Evaluation) -> bool:
    """Whether an error came with the default. That is the client's job, which SDKs up to 0.10 omit when async."""
    request = answer.request
    return request.via == "provider" or request.style == "async" or same(answer.value, request.default)


def _check(state: ScenarioState, question: Question, answer: Evaluation, remark: str) -> None:
    flags, checks, request = state.control.flags, question.checks, answer.request
    if "arguments" in checks and answer.altered:
        changed = " and ".join(answer.altered)
        observed = f"the caller's {changed} was changed"
        expect(answer, False, "unchanged arguments", Symptom.ARGUMENTS_CHANGED, changed, observed=observed)
    if set(checks) <= {"arguments", "form"} or _refuses_all_but_scalars(state, answer):
        return
    due = expected_for(request, flags)
    if due.is_error and "refusal" not in checks and is_left_to_the_client(answer, flags):
        return
    if not due.is_met_by(answer if "form" in checks else replace(answer, error_message=None)):
        expect(answer, False, f"{due}{remark}", Symptom.MESSAGE_ON_SUCCESS)
    if not answer.error_code:
        _check_details(state, checks, answer)
    elif due.is_error:
        _check_error(state, checks, answer)


def _refuses_all_but_scalars(state: ScenarioState, answer: Evaluation) -> bool:
    """Whether the provider refuses every attribute that is not a scalar. That is allowed; refusing only some is not."""
    request = answer.request
    if answer.error_code != "INVALID_CONTEXT" or request.context is None:
        return False
    if all(type_of(value) not in (None, "object") for value in request.context.attributes.values()):
        return False
    contexts = [Context(request.context.targeting_key, {"other": value}) for value in _NO_SCALARS]
    others = state.harness.evaluate([replace(request, context=context) for context in contexts])
    return all(other.error_code == "INVALID_CONTEXT" for other in others)


def _check_error(state: ScenarioState, checks: Sequence[str], answer: Evaluation) -> None:
    code = "TYPE_MISMATCH" if answer.request.flag in state.control.flags else "FLAG_NOT_FOUND"
    expect(answer, _keeps_the_default(answer), "the code default with the error", Symptom.DEFAULT_NOT_KEPT)
    is_text = "form" not in checks or isinstance(answer.error_message, (str, type(None)))
    expect(answer, is_text, "an error message that is text, or none", Symptom.MESSAGE_NOT_TEXT)
    if "code" in checks:
        expect(answer, answer.error_code == code, f"error {code}", Symptom.WRONG_ERROR_CODE, code)
    if "reason" in checks and answer.request.via == "client":
        expect(answer, answer.reason == "ERROR", "reason ERROR", Symptom.DETAIL_WRONG, "reason")


def _keeps_integers(held: Any, served: Any) -> bool:
    """Whether each integer is still one. The two values are known to be equal but for their number types."""
    if isinstance(held, (dict, list)):
        places = held if isinstance(held, dict) else range(len(held))
        return all(_keeps_integers(held[place], served[place]) for place in places)
    return type(held) is not int or type(served) is int


def _check_details(state: ScenarioState, checks: Sequence[str], answer: Evaluation) -> None:
    flags, request = state.control.flags, answer.request
    flag = flags[request.flag]
    rule = flag.matching_rule(request.context.flat()) if request.context else None
    if "integers" in checks and not _keeps_integers(flag.variants[rule.variant] if rule else flag.value, answer.value):
        expect(answer, False, "integers where the structure has them", Symptom.INTEGER_BECOMES_FLOAT)
    if "variant" in checks and answer.variant != (variant := rule.variant if rule else flag.default_variant):
        expect(answer, False, f"variant {show(variant)}", Symptom.DETAIL_WRONG, "variant")
    if "reason" in checks:
        reason = (
            "DISABLED" if not flag.enabled else "TARGETING_MATCH" if rule else "DEFAULT" if flag.rules else "STATIC"
        )
        expect(answer, answer.reason in (reason, "CACHED"), f"reason {reason}", Symptom.DETAIL_WRONG, "reason")
    if "form" in checks and not is_flat(answer.metadata):
        expected = "flag metadata whose values are booleans, strings or numbers"
        expect(answer, False, expected, Symptom.METADATA_NOT_FLAT, observed=f"flag metadata {show(answer.metadata)}")
    if "metadata" in checks:
        if own := flag.metadata:
            expect_members(answer, answer.metadata, own, "flag metadata")
        # A provider may add members of its own, but not those that a flag has, or had at the start.
        for name in (answer.metadata or {}).keys() - own.keys():
            known = (other.metadata for held in (flags, state.seeded) for other in held.values())
            if any(name in metadata and same(metadata[name], answer.metadata[name]) for metadata in known):
                expected, observed = f"no {show(name)}, which is not this flag's", show(answer.metadata)
                expect(answer, False, expected, Symptom.OTHER_FLAGS_METADATA, observed=f"flag metadata {observed}")
