"""Lists the symptoms: every way in which a scenario can be seen to fail."""

from __future__ import annotations

from enum import Enum

from tck.core.harm import Harm


class Symptom(Enum):
    """Each member is the text that describes it, and its harm.

    In the text, {subject} and {said} stand for those members of the `Failure`. When a step rejects an evaluation, the
    harm is worked out from the answer instead (see `diagnose`), since a step about a variant may meet a wrong value.
    Each member needs an entry in `tck.suite.contradictions`. CONTRIBUTING.md has the steps for adding one.
    """

    def __init__(self, text: str, harm: Harm) -> None:
        self.text, self.harm = text, harm

    @property
    def id(self) -> str:
        """The name under which reports store it."""
        return self.name.lower().replace("_", "-")

    @classmethod
    def with_id(cls, id: str) -> Symptom | None:
        return cls.__members__.get(id.upper().replace("-", "_"))

    # Hangs and crashes
    HANG = "{subject} does not return", Harm.CRASH
    PROCESS_ENDS = "it ends the process", Harm.CRASH
    CRASH = "it crashes: {said}", Harm.CRASH
    LATE_CRASH = "work that it left running crashes after its scenario", Harm.CRASH
    INTERRUPTED = "an earlier scenario's provider crashes during this one", Harm.CRASH
    DATA_RACE = "it has a data race in {said}", Harm.CRASH
    CALL_RAISES = "its {subject} raises {said}", Harm.CRASH
    CLIENT_RAISES = "the client raises {said}", Harm.CRASH

    # Values
    WRONG_BOOLEAN = "{subject}", Harm.WRONG_VALUE
    VALUE_CHANGED = "{subject} values come out changed", Harm.WRONG_VALUE
    VALUE_UNEXPECTED = "the value is not the one that the scenario expects", Harm.WRONG_VALUE
    INTEGER_BECOMES_FLOAT = "an integer in a structure becomes a float", Harm.WRONG_VALUE
    SILENT_DEFAULT = "the code default is given with no error", Harm.WRONG_VALUE
    SILENT_MISSING_FLAG = "a flag that does not exist gives no error", Harm.SIGNAL
    SILENT_MISMATCH = "a wrong type gives the code default and no error", Harm.SIGNAL
    SILENT_BACKEND_FAILURE = "a failure of the backend gives the code default and no error", Harm.WRONG_VALUE
    WRONG_TYPE_SERVED = "a flag is served as a type that it does not have", Harm.WRONG_VALUE
    DISABLED_FLAG_SERVED = "a disabled flag is served", Harm.WRONG_VALUE
    DEFAULT_NOT_KEPT = "the code default is not kept", Harm.WRONG_VALUE
    OTHER_CONTEXTS_VALUE = "the value is the one for another context", Harm.WRONG_VALUE
    OTHER_FLAGS_VALUE = "another flag's value is served", Harm.WRONG_VALUE
    OLD_ANSWER = "the old answer is still given after the flag has changed", Harm.WRONG_VALUE
    CALLERS_EDIT_SHARED = "a structure is wrong after a caller has changed the one that it got", Harm.WRONG_VALUE
    UNUSUAL_KEY = "keys with unusual characters get wrong answers", Harm.WRONG_VALUE
    ANSWER_DEPENDS_ON_EARLIER_TYPE = "the answer is wrong once the flag has been served as another type", Harm.FALLBACK

    # Errors
    GENERAL_ERROR = "it fails with {subject}: {said}", Harm.FALLBACK
    NEEDLESS_ERROR = "it gives {subject} for a flag that it could serve", Harm.FALLBACK
    NUMBER_REFUSED = "a whole number is refused as the other type of number", Harm.FALLBACK
    BACKEND_FAILURE_RAISED = "a failure of the backend is raised with no error code", Harm.SIGNAL
    WRONG_ERROR_CODE = "it gives {said} where {subject} is due", Harm.SIGNAL
    MISLEADING_ERROR_CODE = "it gives {subject} for a failure of another kind", Harm.SIGNAL
    NO_ERROR = "it gives no error", Harm.SIGNAL
    MESSAGE_ON_SUCCESS = "a success comes with an error message", Harm.SIGNAL
    MESSAGE_NOT_TEXT = "the error message is not text", Harm.SIGNAL

    # The details of an answer
    DETAIL_WRONG = "the {subject} is wrong or missing", Harm.SIGNAL
    DETAIL_VARIES = "the {subject} differs from one call to the next", Harm.SIGNAL
    METADATA_NOT_FLAT = "the flag metadata is not flat", Harm.SIGNAL
    OTHER_FLAGS_METADATA = "another flag's metadata is given", Harm.SIGNAL
    ARGUMENTS_CHANGED = "it changes the caller's {subject}", Harm.SIGNAL

    # Events and status
    EVENT_MISSING = "no {subject} event comes", Harm.SIGNAL
    EVENT_NOT_DUE = "it emits {subject} events that are not due", Harm.SIGNAL
    EVENT_REPEATED = "an event is repeated although nothing changed", Harm.SIGNAL
    EVENT_INCOMPLETE = "an event's details are missing or malformed", Harm.SIGNAL
    CHANGE_BEFORE_READY = "a change event comes before READY", Harm.SIGNAL
    CHANGED_FLAG_UNNAMED = "a change event does not name the flag that changed", Harm.SIGNAL
    CONTEXT_CHANGE_MISANNOUNCED = "a change of context is announced wrongly", Harm.SIGNAL
    START_NOT_SIGNALLED = "it leaves it to the SDK to signal how its initialisation ended", Harm.SIGNAL
    WRONG_STATUS = "the status is {said} where {subject} is due", Harm.SIGNAL
    NO_NAME = "it has no name", Harm.SIGNAL
    BORROWED_NAME = "its name is not its own: {said}", Harm.SIGNAL

    # Hooks, and what is sent to the backend
    HOOK_BREAKS_A_RULE = "{said}", Harm.SIGNAL
    HOOK_FAILS_THE_EVALUATION = "{said}", Harm.FALLBACK
    ATTRIBUTE_NOT_SENT = "an attribute is not sent", Harm.WRONG_VALUE
    ATTRIBUTE_CHANGED = "an attribute is changed on its way to the backend", Harm.WRONG_VALUE
    TRACKING_NOT_SENT = "{subject} is not sent", Harm.SIGNAL
    TRACKING_CHANGES_ARGUMENTS = "tracking changes its arguments", Harm.SIGNAL

    # Resources
    SLOW_CALL = "its {subject} is slow", Harm.RESOURCE
    LEFT_RUNNING = "shutdown leaves work running", Harm.RESOURCE
    EXIT_BLOCKED = "a thread keeps the process from exiting", Harm.RESOURCE
    RETRIES_WITHOUT_PAUSE = "it retries with no pause", Harm.RESOURCE
    REQUESTS_AFTER_SHUTDOWN = "its requests go on after shutdown", Harm.RESOURCE
    EVENT_LOOP_HELD = "an asynchronous evaluation holds the event loop while it waits", Harm.RESOURCE
    HOOKS_PILE_UP = "its hooks pile up", Harm.RESOURCE

    # An extension's own step failed, or the report does not use this list.
    UNCLASSIFIED = "{said}", Harm.UNKNOWN


# What commonly lies behind a symptom. Nothing here was observed, so it is always shown as a guess.
GUESSES = {
    Symptom.OLD_ANSWER: "a cache is not cleared, or the provider does not fetch the change",
    Symptom.OTHER_CONTEXTS_VALUE: "the context is not passed on whole, or a cache's key leaves a part of it out",
    Symptom.OTHER_FLAGS_VALUE: "a cache's key leaves the flag out",
    Symptom.CALLERS_EDIT_SHARED: "callers are given the same object, and not a copy",
    Symptom.UNUSUAL_KEY: "the key is not escaped, or it is normalised",
    Symptom.ANSWER_DEPENDS_ON_EARLIER_TYPE: "a cache's key leaves the type out",
}
