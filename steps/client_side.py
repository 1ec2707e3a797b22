"""Steps that change a client-side provider's context, and reopen the application."""

from dataclasses import replace

from behave import step, then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, expect, history
from tck.core.diagnosis import expected_for
from tck.core.errors import Hang
from tck.core.failure import Mismatch, call_raised
from tck.core.observations import Call, Context, Evaluation, Event
from tck.core.symptoms import Symptom
from tck.core.values import same
from tck.providers.harness import CONTEXT_CHANGE
from tck.suite.requirements import WITH_NO_CONTEXT_HANDLER
from tck.worker.session import needed

use_step_matcher("cucumber")

_AFTER_A_CHANGE = "after a change of context"
# A share of the event timeout. A correct provider that keeps retrying waits all of it, so it is short.
_SHARE_OF_A_WAIT = 0.25


@step("the context is changed")
def change_context(context: StepContext) -> None:
    """Sets the context that earlier steps built, and waits for the change to succeed."""
    start_change(context)
    if (call := context.tck.record(_await_changes(context.tck))).raised:
        raise call_raised("change the context", "no exception", call)


@step("the context starts to change")
def start_change(context: StepContext) -> None:
    state = context.tck
    state.circumstances.append(_AFTER_A_CHANGE)
    state.harness.set_context(state.context or Context(), 0)


@step("the change has had time to end")
def let_change_end(context: StepContext) -> None:
    """Waits for a part of the event timeout. The change may fail, or still be running."""
    context.tck.harness.set_context(None, context.tck.timeouts.event * _SHARE_OF_A_WAIT)


@step("the right answer has had time to arrive")
def let_answer_arrive(context: StepContext) -> None:
    """Waits for a part of the event timeout. It does not fail, since a provider may queue its changes."""
    state = context.tck
    expected = expected_for(state.request, state.control.flags)
    state.poll(lambda: state.harness.evaluate([state.request])[0], expected.is_met_by, _SHARE_OF_A_WAIT)


@step("every change has ended")
def changes_have_ended(context: StepContext) -> None:
    _await_changes(context.tck)


@step("a/an context-changed event handler that evaluates the flag")
def listen_and_evaluate(context: StepContext) -> None:
    context.tck.harness.watch_context_changes(context.tck.request)


@then("that handler's last answer should be right or an error")
def handler_sees_the_new_context(context: StepContext) -> None:
    """Checks the handler's latest evaluation. If no context-changed event came, it evaluates the flag now."""
    state = context.tck
    answers = state.harness.watch_context_changes(state.request) or state.harness.evaluate([state.request])
    answer = state.record(replace(answers[-1], incidental=True))
    expected = expected_for(state.request, state.control.flags)
    wanted = f"{expected}, in a handler of the event that announced the new context"
    expect(answer, bool(answer.error_code) or expected.is_met_by(answer), wanted, Symptom.MESSAGE_ON_SUCCESS)


@then("the remembered value should not pass for this context's")
def old_value_is_not_passed_off(context: StepContext) -> None:
    """Allows the old value only with the reason STALE, or while the provider is neither ready nor has announced the
    change.
    """
    state = context.tck
    for announced in state.harness.watch_context_changes(state.request)[-1:]:
        if announced.reason != "STALE":
            expected = "the new context's value or an error, since the new context was announced"
            _refuse_remembered(state, state.record(replace(announced, incidental=True)), expected)
    was_ready = state.harness.status() == "ready"
    answer = _ask(state)
    if was_ready and state.harness.status() == "ready" and answer.reason != "STALE":
        _refuse_remembered(state, answer, "the new context's value, an error, or a status other than ready")


@then("the remembered value should not be served")
def old_value_is_not_served(context: StepContext) -> None:
    _refuse_remembered(context.tck, _ask(context.tck), "any value but the previous user's")


@then("the change should have been announced in order")
def announced_in_order(context: StepContext) -> None:
    """Expects no error, and context-changed after the last reconciling. Both SDK and provider may emit them."""
    state = context.tck
    kinds = [event.kind for event in state.inbox.recent() if event.kind in ("reconciling", "context-changed", "error")]
    if "error" in kinds or kinds[-1:] != ["context-changed"]:
        expected = "context-changed after any reconciling event, and no error event"
        raise Mismatch("change the context", expected, history(state), Symptom.CONTEXT_CHANGE_MISANNOUNCED)


@then("the provider itself should announce how the change ended")
def change_is_signalled(context: StepContext) -> None:
    """Waits for the provider's own ERROR if the change raised, and for its own CONTEXT_CHANGED if it did not."""
    state = context.tck
    kind = "error" if _await_changes(state).raised else "context-changed"

    def own_event() -> Event | None:
        return next((event for event in state.inbox.recent() if (event.kind, event.source) == (kind, "provider")), None)

    if not state.poll(own_event, bool):
        if state.lacks("contextChange"):
            state.circumstances.append(WITH_NO_CONTEXT_HANDLER)
        expected = f"its own {kind} event within {state.timeouts.event:g} s"
        raise Mismatch("change the context", expected, history(state), Symptom.CONTEXT_CHANGE_MISANNOUNCED)


@step("the application is opened again")
def open_again(context: StepContext) -> None:
    """Starts a new provider with the last one's storage and the steps' context. Its start may fail."""
    state = context.tck
    state.circumstances.append("on a second visit")
    state.harness.keep_storage()
    state.build()
    state.harness.set_context(state.context or Context(), 0)
    state.register()


@step("the application is opened again on a/an page that is no secure context")
def open_insecurely(context: StepContext) -> None:
    """Starts a new provider on a page over plain HTTP. Outside a browser, it is an ordinary start."""
    state = context.tck
    state.circumstances.append("on a page that is no secure context")
    state.harness.leave_secure_context()
    state.start_provider(state.context)


def _await_changes(state: ScenarioState) -> Call:
    if not (call := state.harness.set_context(None, state.timeouts.call)).result:
        raise Hang(CONTEXT_CHANGE, state.timeouts.call)
    return call


def _ask(state: ScenarioState) -> Evaluation:
    """Evaluates the flag. The record is incidental, since timing decides which allowed answer comes."""
    return state.record(replace(state.harness.evaluate([state.request])[0], incidental=True))


def _refuse_remembered(state: ScenarioState, answer: Evaluation, expected: str) -> None:
    earlier = needed(state.remembered, "a remembered value")
    expect(answer, not same(answer.value, earlier.value), expected, Symptom.OTHER_CONTEXTS_VALUE)
