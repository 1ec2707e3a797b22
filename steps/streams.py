"""The step that shows that a provider follows a stream. The faults of streams are in faults.py."""

import time

from behave import step, use_step_matcher

from tck.conformance.scenario import StepContext
from tck.core.errors import NoWitness
from tck.worker.debugger import now

use_step_matcher("cucumber")


# A stream is opened during the start or just after it. Discovery must not wait a whole event timeout for a poller.
_QUIET_MOMENTS = 10
_PAUSE_SECONDS = 0.01


@step("a/an stable provider that opens a/an stream")
def stable_provider_on_a_stream(context: StepContext) -> None:
    """Starts a provider, and waits until it has opened a stream. If it does not, the scenario is not tested."""
    state = context.tck
    before = state.control.deliveries().streams
    state.start_provider()
    seconds = _QUIET_MOMENTS * state.timeouts.quiet
    deadline = now() + seconds
    while state.control.deliveries().streams == before:
        if now() > deadline:
            message = f"The provider opened no SSE or WebSocket stream within {seconds:g} s of its start."
            raise NoWitness(message, "Leave @streaming out if it polls, and otherwise raise Timeouts(quiet=).")
        time.sleep(_PAUSE_SECONDS)
