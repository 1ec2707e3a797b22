"""Steps that check which events came, their order and their details."""

import itertools
import time

from behave import step, then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, history, is_flat
from tck.core.diagnosis import WITH_NO_SHUTDOWN
from tck.core.failure import Mismatch
from tck.core.observations import Event, EventKind
from tck.core.symptoms import Symptom
from tck.core.values import show
from tck.suite.requirements import WITH_NO_INITIALISER
from tck.suite.traits import watching

use_step_matcher("cucumber")


_LONG = 10  # In units of Timeouts.quiet. A provider that is set up to retry quickly runs out of attempts in this time.


@step("a/an quiet moment has passed")
@watching
def let_time_pass(context: StepContext) -> None:
    """Waits for `Timeouts.quiet` and two of the provider's polls, and until any outage or fault has reached it.

    Use it only to see that nothing more happens.
    """
    context.tck.witnesses.await_quiet_moment()


@step("a/an long time has passed")
@watching
def let_much_time_pass(context: StepContext) -> None:
    """Like a quiet moment, but at least ten times `Timeouts.quiet`."""
    end = time.monotonic() + _LONG * context.tck.timeouts.quiet
    context.tck.witnesses.await_quiet_moment()
    time.sleep(max(0, end - time.monotonic()))


@step("the events so far are set aside")
def set_events_aside(context: StepContext) -> None:
    """Makes later steps ignore the events so far."""
    context.tck.inbox.set_aside()


@then("there should have been no {kind} event")
def no_such_event(context: StepContext, kind: EventKind) -> None:
    if WITH_NO_SHUTDOWN in context.tck.circumstances:
        return  # Nothing has told it to stop. The SDK no longer listens to it.
    if any(event.kind == kind for event in _providers_own(context.tck)):
        raise Mismatch(None, f"no {kind} event", history(context.tck), Symptom.EVENT_NOT_DUE, kind)


@then("there should have been at most one {kind} event")
def at_most_one_event(context: StepContext, kind: EventKind) -> None:
    if sum(event.kind == kind for event in _providers_own(context.tck)) > 1:
        raise Mismatch(None, f"no more than one {kind} event", history(context.tck), Symptom.EVENT_REPEATED)


@then("no change event should have come before the provider was ready")
def ready_comes_first(context: StepContext) -> None:
    first = next((event for event in context.tck.inbox.all() if event.kind in ("ready", "change")), None)
    if first and first.kind == "change":
        symptom = Symptom.CHANGE_BEFORE_READY
        raise Mismatch(None, "a ready event before any change event", history(context.tck), symptom)


@then("no status should have been announced twice in a/an row")
def no_repeated_status(context: StepContext) -> None:
    statuses = [event.kind for event in _providers_own(context.tck) if event.kind != "change"]
    if repeated := next((one for one, following in itertools.pairwise(statuses) if one == following), None):
        raise Mismatch(
            None, f"one {repeated} event for one change of status", history(context.tck), Symptom.EVENT_REPEATED
        )


@then("every event should be complete")
def events_are_complete(context: StepContext) -> None:
    """Checks that an error has a message and a code, changed flags are a list of keys, and metadata is flat."""
    for event in _providers_own(context.tck):
        changed = event.flags_changed
        if event.kind == "error" and not (
            isinstance(event.message, str) and event.message.strip() and event.error_code
        ):
            observed = f"message {show(event.message)}, error code {show(event.error_code)}"
            raise Mismatch("the error event", "a message and an error code", observed, Symptom.EVENT_INCOMPLETE)
        if changed is not None and not (isinstance(changed, list) and all(isinstance(key, str) for key in changed)):
            raise Mismatch(f"the {event.kind} event's flags", "a list of keys", show(changed), Symptom.EVENT_INCOMPLETE)
        if not is_flat(event.metadata):
            asked = f"the {event.kind} event's metadata"
            raise Mismatch(asked, "booleans, strings and numbers", show(event.metadata), Symptom.EVENT_INCOMPLETE)


@then("the provider itself should have emitted {kind} before its initialization ended")
def signalled_in_time(context: StepContext, kind: EventKind) -> None:
    state = context.tck
    registration = range(next((event.sequence for event in state.inbox.all() if event.source == "sdk"), 0))
    window = registration if state.reinitialisation is None else state.reinitialisation
    for event in _providers_own(state):
        if event.kind == kind and event.sequence in window:
            state.rely_on(event)
            return
    if state.lacks("initialize"):
        state.circumstances.append(WITH_NO_INITIALISER)
    symptom = Symptom.START_NOT_SIGNALLED
    raise Mismatch(None, f"its own {kind} event before initialise returns", history(state), symptom, kind)


@then("the provider itself should have announced the outcome before its initialization ended")
def outcome_signalled_in_time(context: StepContext) -> None:
    """Expects ERROR if the initialisation raised, and READY if it did not."""
    signalled_in_time(context, "error" if context.tck.latest_call("initialize").raised else "ready")


def _providers_own(state: ScenarioState) -> list[Event]:
    state.witnesses.await_silence()
    return [event for event in state.inbox.recent() if event.source == "provider"]
