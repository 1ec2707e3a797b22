"""Steps that build, start and stop the provider."""

from collections.abc import Callable, Iterator

from behave import step, then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, expect
from tck.core.diagnosis import AFTER_A_RESTART, WITH_NO_SHUTDOWN
from tck.core.errors import ScenarioError
from tck.core.failure import Mismatch, call_raised
from tck.core.observations import Call, Evaluation
from tck.core.symptoms import Symptom
from tck.core.values import show
from tck.suite.traits import (
    FAILED_START,
    INITIAL_CONTEXT,
    INTERRUPTED_CALLER,
    OUTAGE,
    RESTART,
    SECOND_PROVIDER,
    SECOND_START,
    SHUTDOWN,
    with_trait,
)
from tck.worker.debugger import now
from tck.worker.session import needed

use_step_matcher("cucumber")


# Starts are repeated for this many times Timeouts.quiet, and within these counts.
_QUIET_MOMENTS, _FEWEST_STARTS, _MOST_STARTS = 3, 3, 25
# Names that come from a base class, folded, with a part of the package URL of the provider that may have each.
_SDKS = ("-sdk@", "/sdk@", "feature@")
_INHERITED_NAMES = {
    "noop": (*_SDKS, "noop", "no-op"),
    "inmemory": (*_SDKS, "memory"),
    **dict.fromkeys(("ofrep", "openfeatureremoteevaluationprotocol"), ("ofrep",)),
}
_PLACEHOLDER_NAMES = ("", "abstract", "base", "event", "feature", "object", "undefined", "null", "none", "unknown")


@step("a/an stable provider")
def stable_provider(context: StepContext) -> None:
    context.tck.start_provider()


@step("a/an stable provider that was initialized with that context")
@with_trait(INITIAL_CONTEXT)
def stable_provider_with_a_context(context: StepContext) -> None:
    """The context that earlier steps built becomes the application's global one."""
    context.tck.circumstances.append("after an initialisation with another context")
    context.tck.start_provider(needed(context.tck.context, "a context"))


@step("a/an unavailable provider")
@with_trait(OUTAGE, FAILED_START)
def unavailable_provider(context: StepContext) -> None:
    """Registers a provider on a dead backend, after checking that it can start on a working one."""
    state = context.tck
    state.prove_that_it_can_start()
    state.has_broken_backend = True
    state.circumstances.append("with a dead backend")
    state.build(dead=True)
    state.register()


@step("a/an second stable provider")
@with_trait(SECOND_PROVIDER)
def second_provider(context: StepContext) -> None:
    """Starts a second provider, which later steps use. An in-process `seed` may no longer reach the first."""
    _set_aside(context.tck)
    context.tck.start_provider()


@step("a/an second provider whose backend is dead")
def second_unavailable_provider(context: StepContext) -> None:
    """Starts a second provider on closed ports. It needs a backend that has ports."""
    _set_aside(context.tck)
    context.tck.build(dead=True)
    context.tck.register()


@step("the other provider takes its turn")
def swap_providers(context: StepContext) -> None:
    needed(context.tck.has_another_provider or None, "a second provider")
    context.tck.swap()


@step("a/an provider that has not been initialized")
def uninitialized_provider(context: StepContext) -> None:
    context.tck.build()


@step("a/an provider that has tried to start")
@with_trait(FAILED_START)
def provider_that_may_fail(context: StepContext) -> None:
    """Registers a provider on the backend as it is now. Its initialisation may fail."""
    context.tck.build()
    context.tck.register()


@step("the provider is shut down")
@with_trait(SHUTDOWN)
def shut_down(context: StepContext) -> None:
    """A provider with no shutdown method is asked the same questions, since an application can only drop it."""
    state = context.tck
    if state.lacks("shutdown"):
        state.circumstances.append(WITH_NO_SHUTDOWN)
    state.record(state.harness.shutdown())


@step("the provider is shut down by a/an interrupted caller")
@with_trait(SHUTDOWN, INTERRUPTED_CALLER)
def shut_down_when_interrupted(context: StepContext) -> None:
    """Uses an interrupted thread in Java. Elsewhere it is an ordinary shutdown."""
    with context.tck.interrupted():
        shut_down(context)


@step("the provider is restarted again and again")
@with_trait(SHUTDOWN, RESTART)
def restart_many_times(context: StepContext) -> None:
    """Shuts the provider down and initialises it, for three times `Timeouts.quiet` and at least three times."""
    state = context.tck
    state.circumstances.append(AFTER_A_RESTART)
    for _ in _many_starts(state):
        for act in (state.harness.shutdown, state.harness.initialize):
            if (call := state.record(act())).raised:
                raise call_raised("restart the provider", "no exception", call)


@then("one new provider after another should start, and leave nothing running")
@with_trait(SHUTDOWN)
def new_providers_leave_nothing(context: StepContext) -> None:
    """Each evaluates the chosen flag. It goes on for three times `Timeouts.quiet`, and at least three providers."""
    state = context.tck
    for _ in _many_starts(state):
        state.start_provider()
        state.harness.evaluate([state.request])
        shut_down(context)
        nothing_is_left_running(context)


@step("the provider is initialized again")
@with_trait(RESTART)
def initialize_again(context: StepContext) -> None:
    state = context.tck
    state.circumstances.append(AFTER_A_RESTART)
    if state.hold_seconds and not any((e.kind, e.source) == ("ready", "provider") for e in state.inbox.all()):
        state.inbox.all(state.hold_seconds)  # A late READY of the first start must not count for this one.
    first = state.event_count
    count = state.record(state.harness.initialize(state.hold_seconds)).result
    state.reinitialisation = range(first, count if isinstance(count, int) else state.event_count)


@step("the provider is initialized with no shutdown before")
@with_trait(SECOND_START)
def initialize_twice(context: StepContext) -> None:
    """Calls initialize on a running provider, which may refuse."""
    context.tck.circumstances.append("after it was initialised twice")
    context.tck.record(context.tck.harness.initialize())


@then("the shutdown should have completed within {int}ms")
def shutdown_was_prompt(context: StepContext, milliseconds: int) -> None:
    _expect_prompt(context.tck.latest_call("shutdown"), milliseconds)


@then("the initialization should have ended within {int}ms")
def initialization_was_prompt(context: StepContext, milliseconds: int) -> None:
    _expect_prompt(context.tck.latest_call("initialize"), milliseconds)


@then("the client should not stay ready if that answer was a/an error")
def failing_provider_is_not_ready(context: StepContext) -> None:
    """Waits until the status is another, or the flag is served after all."""
    state = context.tck

    def is_misleading() -> bool:
        return state.harness.status() == "ready" and bool(state.harness.evaluate([state.request])[0].error_code)

    if state.evaluation.error_code and state.poll(is_misleading, lambda misleads: not misleads):
        wanted = "stale or error"
        raise Mismatch("the status while evaluations fail", wanted, "ready", Symptom.WRONG_STATUS, wanted, "ready")


@then("the client should be in {state} state")
def client_is_in_state(context: StepContext, state: str) -> None:
    status = context.tck.record(Call("status", context.tck.harness.status())).result
    if status != state:
        raise Mismatch("the client's provider status", state, status, Symptom.WRONG_STATUS, state, status)


@then("the client should be in {state} state in the end")
def client_reaches_state(context: StepContext, wanted: str) -> None:
    context.tck.poll(context.tck.harness.status, lambda status: status == wanted)
    client_is_in_state(context, wanted)


@then("nothing that the provider started should be left running")
def nothing_is_left_running(context: StepContext) -> None:
    """Looks for threads, timers, sockets and child processes. The report says what the language cannot see."""
    _expect_none_left(context.tck, context.tck.harness.leaks, "everything stops", Symptom.LEFT_RUNNING)


@then("nothing that the provider started should keep the process from exiting")
def nothing_blocks_the_exit(context: StepContext) -> None:
    symptom = Symptom.EXIT_BLOCKED
    _expect_none_left(context.tck, context.tck.harness.blockers, "every non-daemon thread stops", symptom)


@then("the provider metadata name should not be empty")
def provider_has_a_name(context: StepContext) -> None:
    call = context.tck.record(context.tck.harness.metadata())
    if not isinstance(call.result, str) or not call.result.strip():
        observed = f"it raised {call.raised}" if call.raised else show(call.result)
        raise Mismatch("the provider's name", "a name that is not blank", observed, Symptom.NO_NAME, frames=call.frames)


@then("the provider metadata name should be its own")
def name_is_its_own(context: StepContext) -> None:
    """Rejects a placeholder, and the name of an SDK's provider or the OFREP provider in another package."""
    context.tck.harness.require("version")
    call = context.tck.record(context.tck.harness.metadata())
    if not isinstance(call.result, str) or not call.result.strip():
        return  # The step about an empty name reports that.
    name = "".join(filter(str.isalnum, call.result)).lower().removesuffix("provider")
    purl, owners = context.tck.harness.package().purl, _INHERITED_NAMES.get(name)
    # Without a package of its own, it may be the adoption's wrapper around that very provider.
    if name in _PLACEHOLDER_NAMES or (owners and purl and not any(owner in purl.lower() for owner in owners)):
        expected, observed = "a name that identifies this provider", show(call.result)
        raise Mismatch("the provider's name", expected, observed, Symptom.BORROWED_NAME, said=observed)


@then("no exception should have been thrown")
def nothing_escaped(context: StepContext) -> None:
    # The first initialisation is the SDK's own, and its failure is reported as an event.
    registration = next((o for o in context.tck.observations if isinstance(o, Call) and o.name == "initialize"), None)
    for observation in context.tck.observations:
        if isinstance(observation, Evaluation):
            expect(observation, not observation.raised, "no exception", Symptom.CLIENT_RAISES)
        if isinstance(observation, Call) and observation.raised and observation is not registration:
            raise call_raised(f"call the provider's {observation.name}", "no exception", observation)


def _set_aside(state: ScenarioState) -> None:
    if state.has_another_provider:
        raise ScenarioError("A scenario can have two providers at a time, and this one has.")
    needed(state.inbox, "a provider")
    state.circumstances.append("beside a second instance")
    state.swap()


def _many_starts(state: ScenarioState) -> Iterator[None]:
    """Yields for each round. It keeps the observations of only the latest, since their number depends on timing."""
    deadline, recorded = now() + _QUIET_MOMENTS * state.timeouts.quiet, len(state.observations)
    for done in range(_MOST_STARTS):
        if done >= _FEWEST_STARTS and now() > deadline:
            return
        del state.observations[recorded:]
        yield


def _expect_none_left(state: ScenarioState, look: Callable[[float], Call], ending: str, symptom: Symptom) -> None:
    seconds = state.timeouts.event
    if left := state.record(state.wait(seconds, look, lambda call: not call.result)).result:
        expected, observed = f"{ending} within {seconds:g} s", f"still running: {show(left)}"
        raise Mismatch("what the provider started", expected, observed, symptom)


def _expect_prompt(call: Call, milliseconds: int) -> None:
    if call.seconds * 1000 > milliseconds:
        raise Mismatch(
            f"call the provider's {call.name}",
            f"it ends within {milliseconds} ms",
            f"it took {call.seconds * 1000:.0f} ms",
            Symptom.SLOW_CALL,
            call.name,
        )
