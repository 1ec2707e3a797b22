"""Steps that make the backend respond wrongly, and count the provider's requests."""

import time

from behave import step, then, use_step_matcher

from tck.backends.protocol import HTTP_FAULTS, Fault
from tck.conformance.scenario import ScenarioState, StepContext
from tck.core.errors import ScenarioError, suggest
from tck.core.failure import Mismatch
from tck.core.symptoms import Symptom
from tck.suite.traits import FAULTY_REPLY, STALLED_BACKEND, with_trait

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
    "a malformed rule in another flag": Fault("malformed-rule"),
    "another flag that is malformed": Fault("malformed-flag"),
}
# Faster than anyone polls on purpose, and far slower than a loop with no pause.
_MAX_REQUESTS_A_SECOND = 200
# On a busy machine, a loop with no pause can fall below that limit for a moment. So a rate above this share of the
# limit is counted again, for up to two seconds by default.
_CLEARLY_PACED, _MAX_COUNTS = 0.2, 10


@step("the backend answers with {}")
@with_trait(FAULTY_REPLY, by_argument={"nothing at all": STALLED_BACKEND})
def inject(context: StepContext, what: str) -> None:
    """Makes the backend's responses faulty.

    The fault is one of "status N" with an HTML page, "nothing at all", "a broken body", "unknown fields", "no optional
    fields", "no variant", "no metadata", "no error details", "no value", "an error code alone", "a malformed rule in
    another flag" or "another flag that is malformed".
    """
    word, _, status = what.partition(" ")
    if word == "status" and status.isdecimal() and 400 <= int(status) <= 599:
        fault = Fault("status", int(status))
    elif what in _FAULTS:
        fault = _FAULTS[what]
    else:
        raise ScenarioError(f"There is no fault {what!r}.{suggest(what, _FAULTS)}")
    state = context.tck
    state.control.inject(fault)
    state.has_broken_backend = fault.kind in (*HTTP_FAULTS, "bare-error") or fault.member == "value"
    state.circumstances.append(f"when the backend answers with {what}")


@step("the backend answers new requests before those that are waiting")
def overtake(context: StepContext) -> None:
    """Use it after "nothing at all". Earlier requests keep waiting until the backend answers properly again."""
    context.tck.control.inject(Fault("overtake"))
    context.tck.circumstances.append("when replies come out of order")


@step("the backend answers properly again")
def lift(context: StepContext) -> None:
    context.tck.control.inject(None)
    context.tck.has_broken_backend = False


@then("the provider should pause between its requests")
def requests_are_paced(context: StepContext) -> None:
    """Counts the provider's requests for `Timeouts.quiet`, and again for as long as their rate is near the limit."""
    for _ in range(_MAX_COUNTS):
        requests, seconds = _traffic_in_a_quiet_moment(context.tck)
        limit = max(10, _MAX_REQUESTS_A_SECOND * seconds)
        if requests > limit:
            expected = f"at most {_MAX_REQUESTS_A_SECOND} requests a second"
            observed = f"{requests / seconds:.0f} a second"
            raise Mismatch("how often the provider retries", expected, observed, Symptom.RETRIES_WITHOUT_PAUSE)
        if requests <= limit * _CLEARLY_PACED:
            return


@then("the provider should make no more requests")
def requests_have_ended(context: StepContext) -> None:
    requests, seconds = _traffic_in_a_quiet_moment(context.tck)
    if requests > 1:  # One may have been on its way.
        observed = f"{requests} more in {seconds:.1f} s"
        raise Mismatch("the provider's requests", "none", observed, Symptom.REQUESTS_AFTER_SHUTDOWN)


def _traffic_in_a_quiet_moment(state: ScenarioState) -> tuple[int, float]:
    began, before = time.monotonic(), state.control.traffic()
    time.sleep(state.timeouts.quiet)
    return state.control.traffic() - before, time.monotonic() - began
