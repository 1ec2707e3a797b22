"""Building, starting and stopping the provider."""

from tck.core.observations import Call, Evaluation
from tck.core.values import show
from tck.suite.definitions import check, step
from tck.worker.session import Mismatch, Session


@step("a stable provider")
def stable_provider(session: Session) -> None:
    session.build()
    if raised := session.register().raised:
        raise Mismatch("initialise the provider", "it becomes ready", f"its initialisation raised {raised}")


@step("a unavailable provider", "an unavailable provider")
def unavailable_provider(session: Session) -> None:
    session.build(dead=True)
    session.register()


@step("a provider that has not been initialized")
def uninitialized_provider(session: Session) -> None:
    session.build()


@step("a provider that has tried to start")
def hopeful_provider(session: Session) -> None:
    """It is built and registered for the backend as it is now. Its initialisation may fail."""
    session.build()
    session.register()


@step("the provider is shut down")
def shut_down(session: Session) -> None:
    session.record(session.subject.shutdown())


@step("the provider is initialized again")
def initialize_again(session: Session) -> None:
    first = len(session.inbox.all())
    session.record(session.subject.initialize())
    session.reinitialisation = range(first, len(session.inbox.all()))


@check("the shutdown should have completed within {int}ms", "the shutdown should have completed within 10000ms")
def shutdown_was_prompt(session: Session, milliseconds: int) -> None:
    _expect_prompt(session.latest_call("shutdown"), milliseconds)


@check("the initialization should have ended within {int}ms", "the initialization should have ended within 10000ms")
def initialization_was_prompt(session: Session, milliseconds: int) -> None:
    _expect_prompt(session.latest_call("initialize"), milliseconds)


@check("the client should be in {state} state", "the client should be in ready state")
def client_is_in_state(session: Session, state: str) -> None:
    status = session.record(Call("status", session.subject.status())).result
    if status != state:
        raise Mismatch("the client's provider status", state, status)


@check("the client should be in {state} state in the end", "the client should be in ready state in the end")
def client_reaches_state(session: Session, state: str) -> None:
    session.poll(session.subject.status, lambda status: status == state)
    client_is_in_state(session, state)


@check("nothing that the provider started should be left running")
def nothing_is_left_running(session: Session) -> None:
    seconds = session.timeouts.event
    if left := session.record(session.subject.leaks(seconds)).result:
        raise Mismatch("what the provider started", f"it all ends within {seconds:g} s", f"still running: {show(left)}")


@check("the provider metadata name should not be empty")
def provider_has_a_name(session: Session) -> None:
    call = session.record(session.subject.metadata())
    if not isinstance(call.result, str) or not call.result.strip():
        observed = f"it raised {call.raised}" if call.raised else show(call.result)
        raise Mismatch("the provider's name", "a name that is not blank", observed)


@check("no exception should have been thrown")
def nothing_escaped(session: Session) -> None:
    # The first initialisation is the SDK's own, and its failure is reported as an event.
    registration = next((o for o in session.observations if isinstance(o, Call) and o.name == "initialize"), None)
    for observation in session.observations:
        if isinstance(observation, Evaluation) and observation.raised:
            raise Mismatch(str(observation.request), "no exception", observation.answer)
        if isinstance(observation, Call) and observation.raised and observation is not registration:
            raise Mismatch(f"call the provider's {observation.name}", "no exception", f"it raised {observation.raised}")


def _expect_prompt(call: Call, milliseconds: int) -> None:
    if call.seconds * 1000 > milliseconds:
        raise Mismatch(
            f"call the provider's {call.name}",
            f"it ends within {milliseconds} ms",
            f"it took {call.seconds * 1000:.0f} ms",
        )
