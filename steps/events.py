"""Steps that wait for events."""

from behave import step, then, use_step_matcher

from tck.conformance.scenario import StepContext, expect, no_event_came
from tck.core.diagnosis import expected_for
from tck.core.failure import Mismatch
from tck.core.observations import Event, EventKind
from tck.core.symptoms import Symptom
from tck.core.values import show
from tck.worker.session import needed

use_step_matcher("cucumber")


@step("a/an {kind} event handler")
def listen(context: StepContext, kind: EventKind) -> None:
    context.tck.inbox.listen(kind)


@then("a/an {kind} event was fired")
@then("the {kind} event handler should have been executed")
def await_event(context: StepContext, kind: EventKind) -> None:
    context.tck.await_event(kind, context.tck.timeouts.event)


@then("the {kind} event handler should have been executed within {int}ms")
def await_event_within(context: StepContext, kind: EventKind, milliseconds: int) -> None:
    context.tck.await_event(kind, milliseconds / 1000)


@step("a/an change event handler that evaluates the flag")
def listen_and_evaluate(context: StepContext) -> None:
    context.tck.harness.watch(context.tck.request)


@then("that handler should get the right answer")
def handler_sees_the_change(context: StepContext) -> None:
    """Checks the evaluations that the handler made during the change events."""
    state = context.tck
    expected = expected_for(state.request, state.control.flags)
    answers = state.poll(lambda: state.harness.watch(state.request), lambda got: any(map(expected.is_met_by, got)))
    if not answers:
        raise no_event_came(state, "change", state.timeouts.event)
    answer = state.record(next(filter(expected.is_met_by, answers), answers[-1]))
    wanted = f"{expected}, in a handler of the event that announced the change"
    expect(answer, expected.is_met_by(answer), wanted, Symptom.MESSAGE_ON_SUCCESS)


@then('the flag "{}" should be announced as changed')
def some_event_names(context: StepContext, key: str) -> None:
    """Waits for any change event that names the flag. A provider may send one event or several."""

    state = context.tck

    def naming() -> Event | None:
        events = state.inbox.recent()
        return next((e for e in events if isinstance(e.flags_changed, list) and key in e.flags_changed), None)

    if state.poll(naming, bool) is None:
        named = [event.flags_changed for event in state.inbox.recent() if event.kind == "change"]
        raise Mismatch("the change events' flags", f"{show(key)} among them", show(named), Symptom.CHANGED_FLAG_UNNAMED)


@then("the flag should be part of the event payload")
def event_names_the_flag(context: StepContext) -> None:
    state = context.tck
    changed = needed(state.latest(Event, lambda event: event.kind == "change"), "a change event").flags_changed
    if not isinstance(changed, list) or state.request.flag not in changed:
        raise Mismatch(
            "the change event's flags",
            f"a list with {show(state.request.flag)}",
            show(changed),
            Symptom.CHANGED_FLAG_UNNAMED,
        )
