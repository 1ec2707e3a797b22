"""A backend that misbehaves, and what the provider asks of it meanwhile."""

import time

from behave import step, then, use_step_matcher

from tck.backends.protocol import Fault
from tck.conformance.scenario import ScenarioState, StepContext
from tck.core.errors import Mismatch, ScenarioError, suggest

use_step_matcher("cucumber")


_FAULTS = {
    "nothing at all": Fault("stall"),
    "a broken body": Fault("broken-body"),
    "unknown fields": Fault("unknown-fields"),
    "an error code alone": Fault("bare-error"),
    "no optional fields": Fault("omit-optional"),
    "no variant": Fault("omit-optional", member="variant"),
    "no metadata": Fault("omit-optional", member="metadata"),
    "no error details": Fault("omit-optional", member="errorDetails"),
    "no value": Fault("omit-optional", member="value"),
}
# Faster than anyone polls on purpose, and far slower than a loop with no pause.
_MAX_REQUESTS_A_SECOND = 200


@step("the backend answers with {}")
def inject(context: StepContext, what: str) -> None:
    """One of "status N" with an HTML page, "nothing at all", "a broken body", "unknown fields", "no optional fields",
    "no variant", "no metadata", "no error details", "no value" or "an error code alone"."""
    word, _, status = what.partition(" ")
    if word == "status" and status.isdecimal() and 400 <= int(status) <= 599:
        context.tck.control.inject(Fault("status", int(status)))
    elif what in _FAULTS:
        context.tck.control.inject(_FAULTS[what])
    else:
        raise ScenarioError(f"There is no fault {what!r}.{suggest(what, _FAULTS)}")


@step("the backend answers properly again")
def lift(context: StepContext) -> None:
    context.tck.control.inject(None)


@then("the provider should pause between its requests")
def requests_are_paced(context: StepContext) -> None:
    requests, seconds = _traffic_in_a_quiet_moment(context.tck)
    if requests > max(10, _MAX_REQUESTS_A_SECOND * seconds):
        expected = f"at most {_MAX_REQUESTS_A_SECOND} requests a second"
        raise Mismatch("how often the provider retries", expected, f"{requests / seconds:.0f} a second")


@then("the provider should make no more requests")
def requests_have_ended(context: StepContext) -> None:
    requests, seconds = _traffic_in_a_quiet_moment(context.tck)
    if requests > 1:  # One may have been on its way.
        raise Mismatch("the provider's requests", "none", f"{requests} more in {seconds:.1f} s")


def _traffic_in_a_quiet_moment(state: ScenarioState) -> tuple[int, float]:
    began, before = time.monotonic(), state.control.traffic()
    time.sleep(state.timeouts.quiet)
    return state.control.traffic() - before, time.monotonic() - began
