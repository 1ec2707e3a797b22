"""Works out what a correct provider would answer, and the symptom and harm of a wrong answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import Any

from tck.core.answers import GENERAL_ERRORS
from tck.core.failure import Failure
from tck.core.flags import MALFORMED_FLAG, Flag, FlagSet
from tck.core.harm import Harm
from tck.core.observations import Context, Evaluation, Request
from tck.core.redaction import leaves
from tck.core.symptoms import Symptom
from tck.core.values import same, show, type_of

AFTER_A_RESTART = "after a shutdown and a new initialisation"
WITH_NO_SHUTDOWN = "with no shutdown method of its own"
AMONG_OVERLAPPING_CALLS = "among overlapping calls"
ASKED_ASYNCHRONOUSLY = "when asked asynchronously"

_DEFAULTS: dict[str, Any] = {"string": "fallback", "integer": 7, "float": 7.5, "object": {"fallback": [True]}}
_NUMBERS = {"integer", "float"}
_UNUSUAL_IN_A_KEY = re.compile(r"[^a-z0-9-]")


@dataclass(frozen=True)
class Expected:
    """The answer of a correct provider. For an error any code will do, since the spec requires no particular one."""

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
    """Builds a request for the flag, with a default that differs from the flag's value."""
    default = not _served(flag, context) if flag.type == "boolean" else _DEFAULTS[flag.type]
    return Request(flag.key, flag.type, default, context)


def is_left_to_the_client(evaluation: Evaluation, flags: FlagSet) -> bool:
    """Whether the provider returned the flag's value although its type is wrong. The client refuses it (1.3.4)."""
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


class Demand(Enum):
    """What a step demands of an evaluation."""

    # Something other than the value, or the value unless the backend is failing.
    DETAILS = "details"
    # The value that the flags give, even if the backend is failing.
    RIGHT_VALUE = "right value"
    # A value that the step itself describes, and nothing else.
    STATED_VALUE = "stated value"
    # The value or an error, even if the backend is well, as before a start or after a shutdown.
    VALUE_OR_ERROR = "value or error"


@dataclass(frozen=True)
class ScenarioSoFar:
    """What a scenario had set up and seen before an answer. While the backend is failing, an error is acceptable.

    A provider `was_built_in_an_outage` if the backend was failing already, so that it has no value to serve.
    """

    flags: FlagSet
    earlier_flags: Sequence[FlagSet] = ()
    earlier_answers: Sequence[Evaluation] = ()
    is_backend_failing: bool = False
    language: str = "python"
    demand: Demand = Demand.DETAILS
    was_built_in_an_outage: bool = False

    @property
    def allows_an_error(self) -> bool:
        is_excused = self.is_backend_failing and self.demand is not Demand.RIGHT_VALUE
        return is_excused or self.demand is Demand.VALUE_OR_ERROR


def diagnose(evaluation: Evaluation, so_far: ScenarioSoFar, complaint: Failure) -> Failure:
    """Works out the symptom and the harm of an answer that a step rejected.

    `complaint` is what the step objected to. It stands only if nothing worse is wrong with the answer.
    """
    request = evaluation.request
    expected = expected_for(request, so_far.flags)
    harm = _harm_of(evaluation, expected, so_far)
    if so_far.demand is Demand.STATED_VALUE:
        harm = Harm.worst([harm, harm_of_a_rejected_value(evaluation)])
    if evaluation.raised or evaluation.error_code:
        found = _of_an_error(evaluation, expected, so_far, complaint, harm)
    elif expected.is_error or not same(evaluation.value, expected.value):
        found = _of_a_wrong_value(evaluation, expected, so_far, harm)
    else:
        # A step can see a difference that `same` allows, as between 1 and 1.0.
        found = replace(complaint, harm=Harm.WRONG_VALUE if complaint.harm is Harm.WRONG_VALUE else harm)
    if not expected.is_met_by(evaluation) and (blamed := _blamed_on_the_scenario(evaluation, so_far, found)):
        found = replace(blamed, harm=found.harm, underlying=found.symptom.id)
    return replace(
        found,
        circumstances=tuple(_circumstances(evaluation, so_far)),
        request=request,
        asked=complaint.asked,
        expected=complaint.expected,
        observed=complaint.observed,
        place=complaint.place,
        frames=complaint.frames,
    )


def _harm_of(evaluation: Evaluation, expected: Expected, so_far: ScenarioSoFar) -> Harm:
    """Works out what an application would get. It is `signal` only if that value was due."""
    request, value = evaluation.request, evaluation.value
    is_direct, is_error = request.via == "provider", bool(evaluation.raised or evaluation.error_code)
    if evaluation.raised and not is_direct:
        return Harm.CRASH
    may_fail = so_far.allows_an_error
    # A provider that has had the value may give it up only with an error.
    is_default_due = (
        expected.is_error or expected.is_default or (may_fail and (is_error or so_far.was_built_in_an_outage))
    )
    # After an exception every client gives the default. After an error code, only Python's keeps the provider's value.
    is_replaced = is_direct and bool(evaluation.raised or (evaluation.error_code and so_far.language != "python"))
    if evaluation.raised or same(value, request.default) or (is_replaced and value is None):
        if is_default_due or (not is_error and same(value, expected.value)):
            return Harm.SIGNAL
        return Harm.FALLBACK if is_error else Harm.WRONG_VALUE
    if same(value, expected.value) and not is_replaced:
        return Harm.SIGNAL
    # A client refuses a value of the wrong type, and gives the default and an error. JavaScript's checks no types.
    is_refused = is_direct and not is_error and not _fits(value, request) and so_far.language != "javascript"
    return Harm.FALLBACK if is_replaced or is_refused else Harm.WRONG_VALUE


def harm_of_a_rejected_value(evaluation: Evaluation) -> Harm:
    """Returns the least harm of an answer that lacks the value that a step stated. It needs no flags."""
    request = evaluation.request
    if evaluation.raised:
        return Harm.SIGNAL  # The step may have stated the code default, which the client then gives.
    has_fallen_back = evaluation.error_code and same(evaluation.value, request.default)
    may_fall_back = request.via == "provider" and (evaluation.error_code or not _fits(evaluation.value, request))
    return Harm.FALLBACK if has_fallen_back or may_fall_back else Harm.WRONG_VALUE


def _blamed_on_the_scenario(evaluation: Evaluation, so_far: ScenarioSoFar, found: Failure) -> Failure | None:
    """Returns the symptom that names what was unusual before the answer, or in its key, if anything was."""
    request, is_general = evaluation.request, found.symptom is Symptom.GENERAL_ERROR
    if not is_general and any(expected_for(request, flags).is_met_by(evaluation) for flags in so_far.earlier_flags):
        return Failure.of(Symptom.OLD_ANSWER)
    if any(_is_of_another_type(earlier, request) for earlier in so_far.earlier_answers):
        return Failure.of(Symptom.ANSWER_DEPENDS_ON_EARLIER_TYPE)
    if not is_general and (unusual := _UNUSUAL_IN_A_KEY.search(request.flag)):
        return Failure.of(Symptom.UNUSUAL_KEY, detail=_name_of(unusual[0]))
    return None


def _is_of_another_type(earlier: Evaluation, request: Request) -> bool:
    asked = earlier.request
    return asked.flag == request.flag and asked.type != request.type and not (earlier.error_code or earlier.raised)


def _of_an_error(
    evaluation: Evaluation, expected: Expected, so_far: ScenarioSoFar, complaint: Failure, harm: Harm
) -> Failure:
    request, code = evaluation.request, evaluation.error_code
    if evaluation.raised and request.via == "client":
        return Failure.of(Symptom.CLIENT_RAISES, said=evaluation.raised)
    if evaluation.raised and so_far.is_backend_failing:
        return Failure(Symptom.BACKEND_FAILURE_RAISED, harm)
    if evaluation.raised or code in GENERAL_ERRORS:
        message = evaluation.raised.split(": ", 1)[-1] if evaluation.raised else str(evaluation.error_message or "")
        return Failure(Symptom.GENERAL_ERROR, harm, str(code or "GENERAL"), message)
    if expected.is_error or so_far.allows_an_error:
        return replace(complaint, harm=harm)
    if code == "TYPE_MISMATCH" and {type_of(expected.value), request.type} == _NUMBERS:
        return Failure(Symptom.NUMBER_REFUSED, harm, detail=f"{type_of(expected.value)} as {request.type}")
    return Failure(Symptom.NEEDLESS_ERROR, harm, str(code))


def _of_a_wrong_value(evaluation: Evaluation, expected: Expected, so_far: ScenarioSoFar, harm: Harm) -> Failure:
    request, value = evaluation.request, evaluation.value
    flag = so_far.flags.get(request.flag)
    is_default = same(value, request.default)
    if flag is None:
        is_broken = request.flag == MALFORMED_FLAG
        return Failure(Symptom.SILENT_BACKEND_FAILURE if is_broken else Symptom.SILENT_MISSING_FLAG, harm)
    if expected.is_error:
        symptom = Symptom.SILENT_MISMATCH if is_default and request.type != "boolean" else Symptom.WRONG_TYPE_SERVED
        return Failure(symptom, harm, detail=f"{flag.type} as {request.type}")
    if is_default and so_far.is_backend_failing:
        return Failure(Symptom.SILENT_BACKEND_FAILURE, harm)
    if any(earlier.request.tamper and not same(earlier.value, value) for earlier in so_far.earlier_answers):
        return Failure(Symptom.CALLERS_EDIT_SHARED, harm)
    is_a_variant = any(same(value, variant) for variant in flag.variants.values())
    if not flag.enabled:
        return Failure(Symptom.DISABLED_FLAG_SERVED if is_a_variant else Symptom.DEFAULT_NOT_KEPT, harm)
    # A wrong boolean is also the default, the other variant and some other flag's value, so it shows none of those.
    if isinstance(value, bool) and isinstance(expected.value, bool):
        return Failure(Symptom.WRONG_BOOLEAN, harm, f"{show(expected.value)} is served as {show(value)}")
    if is_default:
        return Failure(Symptom.SILENT_DEFAULT, harm)
    if flag.rules and is_a_variant:
        return Failure(Symptom.OTHER_CONTEXTS_VALUE, harm)
    # An empty value is also what a reply without one decodes to.
    others = (other for other in so_far.flags.values() if other is not flag and not other.rules)
    if value and any(same(value, other.value) for other in others):
        return Failure(Symptom.OTHER_FLAGS_VALUE, harm)
    return Failure(Symptom.VALUE_CHANGED, harm, flag.type)


def _name_of(character: str) -> str:
    if character.isalpha():
        return "capitals" if character.isascii() else "other scripts"
    return "space" if character == " " else character


def _circumstances(evaluation: Evaluation, so_far: ScenarioSoFar) -> Iterator[str]:
    request = evaluation.request
    context, flag = request.context, so_far.flags.get(request.flag)
    attributes = context.attributes if context else {}
    is_a_failed_direct_call = request.via == "provider" and bool(evaluation.raised) and not so_far.is_backend_failing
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
