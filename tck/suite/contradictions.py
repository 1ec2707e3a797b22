"""Says which requirements a failure contradicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.symptoms import Symptom
from tck.suite.requirements import REQUIREMENTS

# The requirements that a symptom can contradict, each with what else must be true of the failure.
Conditions = Mapping[str, Callable[[Failure], bool]]


def _always(*numbers: str) -> Conditions:
    return dict.fromkeys(numbers, lambda _: True)


def _about(subject: str, *numbers: str) -> Conditions:
    return dict.fromkeys(numbers, lambda failure: failure.subject == subject)


def _lost_the_value(failure: Failure) -> bool:
    return failure.harm in (Harm.WRONG_VALUE, Harm.FALLBACK)


def _raised_where_an_error_was_due(failure: Failure) -> bool:
    """The client gives any exception a code, so only a direct call can show that it had none."""
    return failure.harm is Harm.SIGNAL and failure.request is not None and failure.request.via == "provider"


def _broke_the_hook_rule(number: str) -> Callable[[Failure], bool]:
    # The subject is the requirement. Stored failures may not say which one.
    return lambda failure: failure.subject in (number, "")


_NONE: Conditions = {}
_VALUE: Conditions = {"2.2.3": _lost_the_value}
_ERROR_CODE = _always("2.2.7")
_VALUE_OR_ERROR_CODE: Conditions = {
    **_VALUE,
    "2.2.7": lambda failure: failure.harm is Harm.WRONG_VALUE or failure.underlying == Symptom.SILENT_MISSING_FLAG.id,
}
# A provider that refuses a flag after a start that ended normally was not ready.
_REFUSAL: Conditions = dict.fromkeys(("2.2.3", "2.4.2.1"), _lost_the_value)

CONTRADICTIONS: Mapping[Symptom, Conditions] = {
    # The spec sets no time limits, and a crash does not show which call caused it.
    Symptom.HANG: _NONE,
    Symptom.PROCESS_ENDS: _NONE,
    Symptom.CRASH: _NONE,
    Symptom.LATE_CRASH: _NONE,
    Symptom.INTERRUPTED: _NONE,
    Symptom.DATA_RACE: _NONE,
    Symptom.CALL_RAISES: {**_about("hooks", "2.3.1"), **_about("shutdown", "2.5.3")},
    Symptom.CLIENT_RAISES: _always("2.2.3", "2.2.7"),
    # Values
    Symptom.WRONG_BOOLEAN: _VALUE,
    Symptom.VALUE_CHANGED: _VALUE,
    Symptom.VALUE_UNEXPECTED: _VALUE,
    Symptom.INTEGER_BECOMES_FLOAT: _NONE,
    Symptom.SILENT_DEFAULT: _VALUE,
    Symptom.SILENT_MISSING_FLAG: _ERROR_CODE,
    Symptom.SILENT_MISMATCH: _ERROR_CODE,
    Symptom.SILENT_BACKEND_FAILURE: _ERROR_CODE,
    Symptom.WRONG_TYPE_SERVED: _ERROR_CODE,
    Symptom.DISABLED_FLAG_SERVED: _NONE,
    Symptom.DEFAULT_NOT_KEPT: _NONE,
    Symptom.OTHER_CONTEXTS_VALUE: _VALUE,
    Symptom.OTHER_FLAGS_VALUE: _VALUE,
    Symptom.OLD_ANSWER: _VALUE,
    Symptom.CALLERS_EDIT_SHARED: _VALUE,
    Symptom.UNUSUAL_KEY: _VALUE_OR_ERROR_CODE,
    Symptom.ANSWER_DEPENDS_ON_EARLIER_TYPE: _VALUE,
    # Errors
    Symptom.GENERAL_ERROR: {**_REFUSAL, "2.2.7": _raised_where_an_error_was_due},
    Symptom.NEEDLESS_ERROR: {**_REFUSAL, "2.2.6": _lost_the_value},
    Symptom.NUMBER_REFUSED: _NONE,
    Symptom.BACKEND_FAILURE_RAISED: _ERROR_CODE,
    Symptom.WRONG_ERROR_CODE: _about("no error", "2.2.6"),
    Symptom.MISLEADING_ERROR_CODE: _NONE,
    Symptom.NO_ERROR: _ERROR_CODE,
    Symptom.MESSAGE_ON_SUCCESS: _always("2.3.2"),
    Symptom.MESSAGE_NOT_TEXT: _NONE,
    # The details of an answer
    Symptom.DETAIL_WRONG: {
        **_about("variant", "2.2.4"),
        **_about("reason", "2.2.5"),
        **_about("flag metadata", "2.2.9"),
    },
    Symptom.DETAIL_VARIES: _NONE,
    Symptom.METADATA_NOT_FLAT: _always("2.2.10"),
    Symptom.OTHER_FLAGS_METADATA: _NONE,
    Symptom.ARGUMENTS_CHANGED: _NONE,
    # Events and status
    Symptom.EVENT_MISSING: {
        **_about("ready", "2.4.2.1"),
        "2.8.1": lambda failure: failure.subject != "change",
    },
    Symptom.EVENT_NOT_DUE: _always("2.5.2"),
    Symptom.EVENT_REPEATED: _NONE,
    Symptom.EVENT_INCOMPLETE: _always("5.1.1", "5.1.4", "5.1.5"),
    Symptom.CHANGE_BEFORE_READY: _NONE,
    Symptom.CHANGED_FLAG_UNNAMED: _NONE,
    Symptom.CONTEXT_CHANGE_MISANNOUNCED: _always("2.8.4"),
    # Stored failures may not say which event was due.
    Symptom.START_NOT_SIGNALLED: {
        "2.8.2": lambda failure: failure.subject != "error",
        "2.8.3": lambda failure: failure.subject != "ready",
    },
    Symptom.WRONG_STATUS: _always("2.4.2.1", "2.8.1"),
    Symptom.NO_NAME: _always("2.1.1"),
    Symptom.BORROWED_NAME: _always("2.1.1"),
    # Hooks, and what is sent to the backend
    Symptom.HOOK_BREAKS_A_RULE: {rule: _broke_the_hook_rule(rule) for rule in ("4.1.3", "4.3.1", "4.3.2.1", "4.5.3")},
    Symptom.HOOK_FAILS_THE_EVALUATION: _NONE,
    Symptom.ATTRIBUTE_NOT_SENT: _NONE,
    Symptom.ATTRIBUTE_CHANGED: _NONE,
    Symptom.TRACKING_NOT_SENT: _NONE,
    Symptom.TRACKING_CHANGES_ARGUMENTS: _NONE,
    # Resources
    Symptom.SLOW_CALL: _NONE,
    Symptom.LEFT_RUNNING: _always("2.5.2"),
    Symptom.EXIT_BLOCKED: _NONE,
    Symptom.RETRIES_WITHOUT_PAUSE: _NONE,
    Symptom.REQUESTS_AFTER_SHUTDOWN: _always("2.5.2"),
    Symptom.EVENT_LOOP_HELD: _NONE,
    Symptom.HOOKS_PILE_UP: _NONE,
    # Nothing is known but what the scenario says that it checks.
    Symptom.UNCLASSIFIED: _always(*REQUIREMENTS),
}


def is_contradicted(number: str, failures: Iterable[Failure]) -> bool:
    """Whether one of the failures contradicts this requirement, given that its scenario asks no more than that does."""
    return any((holds := CONTRADICTIONS[failure.symptom].get(number)) and holds(failure) for failure in failures)
