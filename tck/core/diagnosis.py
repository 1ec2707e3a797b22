"""What a correct provider would answer, and what is wrong with another answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from tck.core.answers import GENERAL_ERRORS
from tck.core.failure import Failure
from tck.core.flags import Flag, FlagSet
from tck.core.harm import Harm
from tck.core.observations import Context, Evaluation, Request
from tck.core.redaction import leaves
from tck.core.symptoms import Symptom
from tck.core.values import same, show, type_of

AFTER_A_RESTART = "after a shutdown and a new initialisation"
AMONG_OVERLAPPING_CALLS = "among overlapping calls"
ASKED_ASYNCHRONOUSLY = "when asked asynchronously"

_DEFAULTS: dict[str, Any] = {"string": "fallback", "integer": 7, "float": 7.5, "object": {"fallback": [True]}}
_NUMBERS = {"integer", "float"}
_UNUSUAL_IN_A_KEY = re.compile(r"[^a-z0-9-]")


@dataclass(frozen=True)
class Expected:
    """An error is met by any code, since the spec asks for no particular one."""

    value: Any
    is_error: bool = False
    is_default: bool = False

    def is_met_by(self, evaluation: Evaluation) -> bool:
        if evaluation.raised:
            return False
        if evaluation.error_code:
            # Neither OFREP nor flagd's evaluation service can carry a list, and the spec does not ask for one.
            return self.is_error or (isinstance(self.value, list) and not self.is_default)
        return not self.is_error and same(evaluation.value, self.value) and not evaluation.error_message

    def __str__(self) -> str:
        if self.is_error:
            return "an error code"
        return f"{show(self.value)}{' (the code default)' * self.is_default}, with no error"


def expected_for(request: Request, flags: FlagSet) -> Expected:
    if (flag := flags.get(request.flag)) is None:
        return Expected(request.default, is_error=True)
    value = _served(flag, request.context) if flag.enabled else None
    if value is None:
        return Expected(request.default, is_default=True)
    return Expected(value) if _fits(value, request) else Expected(request.default, is_error=True)


def request_for(flag: Flag, context: Context | None) -> Request:
    """With a default that cannot be taken for the flag's value."""
    default = not _served(flag, context) if flag.type == "boolean" else _DEFAULTS[flag.type]
    return Request(flag.key, flag.type, default, context)


def is_left_to_the_client(evaluation: Evaluation, flags: FlagSet) -> bool:
    """Whether it is the flag's own value, of another type than was asked for. The client is to refuse that (1.3.4)."""
    request, flag = evaluation.request, flags.get(evaluation.request.flag)
    if flag is None or evaluation.error_code or evaluation.raised:
        return False
    return same(evaluation.value, _served(flag, request.context)) and not _fits(evaluation.value, request)


def is_a_miss(request: Request, flags: FlagSet) -> bool:
    """Whether the flag has rules, and none of them matches."""
    flag = flags.get(request.flag)
    return bool(
        flag and flag.enabled and flag.rules and not (request.context and flag.matching_rule(request.context.flat()))
    )


def _served(flag: Flag, context: Context | None) -> Any:
    rule = flag.matching_rule(context.flat()) if context else None
    return flag.variants[rule.variant] if rule else flag.value


def _fits(value: Any, request: Request) -> bool:
    """Whether the value is of the requested type, or a number that converts to it without loss."""
    if {type_of(value), request.type} == _NUMBERS:
        return request.type == "float" or bool(value.is_integer())
    return type_of(value) == request.type


@dataclass(frozen=True)
class Situation:
    """What an answer is judged by. With a backend that `is_in_trouble`, an error is as good as the value."""

    flags: FlagSet
    earlier_flags: Sequence[FlagSet] = ()
    earlier_answers: Sequence[Evaluation] = ()
    is_in_trouble: bool = False
    language: str = "python"


def diagnose(evaluation: Evaluation, situation: Situation, complaint: Failure) -> Failure:
    """Works out the symptom and the harm of an answer that a step rejected.

    `complaint` is what the step objected to. It stands only if nothing worse is wrong with the answer.
    """
    request = evaluation.request
    due = expected_for(request, situation.flags)
    if evaluation.raised or evaluation.error_code:
        found = _of_an_error(evaluation, due, situation, complaint)
    elif due.is_error or not same(evaluation.value, due.value):
        found = _of_a_wrong_value(evaluation, due, situation)
    else:
        found = replace(complaint, harm=Harm.SIGNAL)
    if not due.is_met_by(evaluation):
        was_right = any(expected_for(request, flags).is_met_by(evaluation) for flags in situation.earlier_flags)
        if was_right and found.symptom is not Symptom.GENERAL_ERROR:
            found = Failure(Symptom.OLD_ANSWER, found.harm)
        elif any(_is_of_another_type(earlier, request) for earlier in situation.earlier_answers):
            found = Failure(Symptom.ANSWER_DEPENDS_ON_EARLIER_TYPE, found.harm)
        elif (unusual := _UNUSUAL_IN_A_KEY.search(request.flag)) and found.symptom is not Symptom.GENERAL_ERROR:
            found = Failure(Symptom.UNUSUAL_KEY, found.harm, detail=_name_of(unusual[0]))
    return replace(
        found,
        circumstances=tuple(_circumstances(evaluation, situation)),
        request=request,
        asked=complaint.asked,
        expected=complaint.expected,
        observed=complaint.observed,
        place=complaint.place,
        frames=complaint.frames,
    )


def _is_of_another_type(earlier: Evaluation, request: Request) -> bool:
    asked = earlier.request
    return asked.flag == request.flag and asked.type != request.type and not (earlier.error_code or earlier.raised)


def _of_an_error(evaluation: Evaluation, due: Expected, situation: Situation, complaint: Failure) -> Failure:
    request, code = evaluation.request, evaluation.error_code
    if evaluation.raised and request.via == "client":
        return Failure.of(Symptom.CLIENT_RAISES, said=evaluation.raised)
    # The client turns what the provider raises into the code default and GENERAL.
    value_was_due = not (due.is_error or due.is_default or situation.is_in_trouble)
    harm = Harm.FALLBACK if value_was_due else Harm.SIGNAL
    if request.via == "client" and not any(same(evaluation.value, fine) for fine in (request.default, due.value)):
        harm = Harm.WRONG_VALUE
    if evaluation.raised and situation.is_in_trouble:
        return Failure(Symptom.BACKEND_FAILURE_RAISED, harm)
    if evaluation.raised or code in GENERAL_ERRORS:
        message = evaluation.raised.split(": ", 1)[-1] if evaluation.raised else str(evaluation.error_message or "")
        return Failure(Symptom.GENERAL_ERROR, harm, str(code or "GENERAL"), message)
    if due.is_error or situation.is_in_trouble:
        return replace(complaint, harm=harm)
    if code == "TYPE_MISMATCH" and {type_of(due.value), request.type} == _NUMBERS:
        return Failure(Symptom.NUMBER_REFUSED, harm, detail=f"{type_of(due.value)} as {request.type}")
    return Failure(Symptom.NEEDLESS_ERROR, harm, str(code))


def _of_a_wrong_value(evaluation: Evaluation, due: Expected, situation: Situation) -> Failure:
    request, value = evaluation.request, evaluation.value
    flag = situation.flags.get(request.flag)
    is_default = same(value, request.default)
    harm = Harm.WRONG_VALUE
    # The client would have refused it. JavaScript's client checks no types.
    if request.via == "provider" and not _fits(value, request) and situation.language != "javascript":
        harm = Harm.SIGNAL if due.is_error or due.is_default else Harm.FALLBACK
    if flag is None:
        return Failure(Symptom.SILENT_MISSING_FLAG, harm)
    if due.is_error:
        symptom = Symptom.SILENT_MISMATCH if is_default and request.type != "boolean" else Symptom.WRONG_TYPE_SERVED
        return Failure(symptom, harm, detail=f"{flag.type} as {request.type}")
    if is_default and situation.is_in_trouble:
        return Failure(Symptom.SILENT_BACKEND_FAILURE, harm)
    if any(earlier.request.tamper for earlier in situation.earlier_answers):
        return Failure(Symptom.CALLERS_EDIT_SHARED, harm)
    is_a_variant = any(same(value, variant) for variant in flag.variants.values())
    if not flag.enabled:
        return Failure(Symptom.DISABLED_FLAG_SERVED if is_a_variant else Symptom.DEFAULT_NOT_KEPT, harm)
    # A wrong boolean is also the default, the other variant and some other flag's value, so it shows none of those.
    if isinstance(value, bool) and isinstance(due.value, bool):
        return Failure(Symptom.WRONG_BOOLEAN, harm, f"{show(due.value)} is served as {show(value)}")
    if is_default:
        return Failure(Symptom.SILENT_DEFAULT, harm)
    if flag.rules and is_a_variant:
        return Failure(Symptom.OTHER_CONTEXTS_VALUE, harm)
    if any(same(value, other.value) for other in situation.flags.values() if other is not flag and not other.rules):
        return Failure(Symptom.OTHER_FLAGS_VALUE, harm)
    return Failure(Symptom.VALUE_CHANGED, harm, flag.type)


def _name_of(character: str) -> str:
    if character.isalpha():
        return "capitals" if character.isascii() else "other scripts"
    return "space" if character == " " else character


def _circumstances(evaluation: Evaluation, situation: Situation) -> Iterator[str]:
    request = evaluation.request
    context, flag = request.context, situation.flags.get(request.flag)
    attributes = context.attributes if context else {}
    is_a_failed_direct_call = request.via == "provider" and bool(evaluation.raised) and not situation.is_in_trouble
    possible = {
        "for a disabled flag": flag and not flag.enabled and (evaluation.error_code or evaluation.raised),
        "with a datetime attribute": any(isinstance(leaf, datetime) for _, leaf in leaves(attributes)),
        "with a null attribute": any(value is None for value in attributes.values()),
        "with a structure as an attribute": any(isinstance(value, (dict, list)) for value in attributes.values()),
        "without a targeting key": context is not None and context.targeting_key is None,
        "when called directly with no context": is_a_failed_direct_call and context is None,
        ASKED_ASYNCHRONOUSLY: request.style == "async",
        "inside an event loop": request.style == "in-loop",
    }
    return (circumstance for circumstance, holds in possible.items() if holds)
