"""Steps that choose a flag and evaluate it."""

from dataclasses import replace

from behave import step, then, use_step_matcher

from tck.conformance.scenario import StepContext, parsed
from tck.core.diagnosis import request_for
from tck.core.failure import Mismatch
from tck.core.observations import Request
from tck.core.symptoms import Symptom
from tck.core.values import FlagType
from tck.suite.definitions import MANNERS
from tck.suite.traits import INTERRUPTED_CALLER, SECOND_EVENT_LOOP, with_trait

use_step_matcher("cucumber")


@step('a/an {type}-flag with key "{}" and a/an default value "{}"')
def choose_flag(context: StepContext, type: FlagType, key: str, default: str) -> None:
    context.tck.request = Request(key, type, parsed(default, type))


@step('the flag "{}"')
def choose_seeded_flag(context: StepContext, key: str) -> None:
    """Chooses a seeded flag, with its own type and a default that differs from its value."""
    state = context.tck
    state.request = request_for(state.flag(key), state.context)


@step("the flag was evaluated {manner}")
def evaluate(context: StepContext, manner: str) -> None:
    """Evaluates the chosen flag.

    "with details", "asynchronously" and "inside an event loop" use the client. "directly", "with minimal arguments" and
    "directly and asynchronously" call the provider.
    """
    state = context.tck
    via, style = MANNERS[manner]
    state.request = replace(state.request, via=via, style=style)
    state.evaluate()


@step("the flag was evaluated by a/an interrupted caller")
@with_trait(INTERRUPTED_CALLER)
def evaluate_when_interrupted(context: StepContext) -> None:
    """Uses an interrupted thread in Java, and a cancelled context in Go. Elsewhere it is an ordinary evaluation."""
    state = context.tck
    with state.interrupted():
        [answer] = state.harness.evaluate([state.request])
    state.record(replace(answer, incidental=True))  # It may fail, depending on timing.


@then("other tasks should get a/an turn while the flag is evaluated asynchronously")
def loop_is_not_held(context: StepContext) -> None:
    """Use it while the backend is stalled. An evaluation that waits is then cancelled."""
    state = context.tck
    request = replace(state.request, via="client", style="async")
    if (call := state.record(state.harness.holds_event_loop(request))).result:
        observed = f"no other task ran for {call.seconds:.1f} s"
        raise Mismatch(str(request), "other tasks run while it waits", observed, Symptom.EVENT_LOOP_HELD)


@step("the event loop has ended")
@with_trait(SECOND_EVENT_LOOP)
def end_event_loop(context: StepContext) -> None:
    """Closes the event loop, as `asyncio.run` does. The next asynchronous evaluation gets a new one."""
    context.tck.circumstances.append("on a second event loop")
    context.tck.harness.end_event_loop()


@step("the caller changed the structure that it got {manner}")
def evaluate_and_tamper(context: StepContext, manner: str) -> None:
    via, style = MANNERS[manner]
    context.tck.evaluate(replace(context.tck.request, via=via, style=style, tamper=True))


@step("the resolved value is remembered")
def remember(context: StepContext) -> None:
    context.tck.remembered = context.tck.evaluation
