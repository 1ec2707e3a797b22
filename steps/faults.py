"""Steps that make the backend respond wrongly, and count the provider's requests."""

import statistics
import time

from behave import step, then, use_step_matcher

from tck.backends.protocol import HASTY_SECONDS, HTTP_FAULTS, STREAM_FAULTS, Fault
from tck.conformance.scenario import ScenarioState, StepContext
from tck.core.errors import Overloaded, ScenarioError, suggest
from tck.core.failure import Mismatch
from tck.core.symptoms import Symptom
from tck.suite.traits import FAULTY_REPLY, STALLED_BACKEND, watching, with_trait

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
    "a refused stream": Fault("stream-refused"),
    "a stream that is cut in a message": Fault("stream-cut"),
    "a silent stream": Fault("stream-silent"),
    "a broken message": Fault("stream-broken"),
}
_MAX_REQUESTS_A_SECOND = round(1 / HASTY_SECONDS)
# On a busy machine, a loop with no pause can stay below that limit. So the provider's requests are also held against
# what such a loop could make, going by how long our own requests take. It is paced if it makes at most the first share
# of those in one count, or the second share over several. It is also paced if, over several, no request closely
# followed another: load lengthens a pause, but a loop with none still gets some turns without interruption.
_CLEARLY_PACED, _PACED, _SEVERAL = 0.05, 0.3, 5
_MOST_COUNTS, _OWN_REQUESTS = 20, 5


@step("the backend answers with {}")
@with_trait(FAULTY_REPLY, by_argument={"nothing at all": STALLED_BACKEND})
def inject(context: StepContext, what: str) -> None:
    """Makes the backend's responses faulty.

    The fault is one of "status N" with an HTML page, "nothing at all", "a broken body", "unknown fields", "no optional
    fields", "no variant", "no metadata", "no error details", "no value", "an error code alone", "a malformed rule in
    another flag" or "another flag that is malformed". Only streams are affected by "a refused stream", "a stream that
    is cut in a message", "a silent stream" and "a broken message".
    """
    word, _, status = what.partition(" ")
    if word == "status" and status.isdecimal() and 400 <= int(status) <= 599:
        fault = Fault("status", int(status))
    elif what in _FAULTS:
        fault = _FAULTS[what]
    else:
        raise ScenarioError(f"There is no fault {what!r}.{suggest(what, _FAULTS)}")
    state = context.tck
    state.witnesses.begin_fault(fault, what)
    state.control.inject(fault)
    state.has_broken_backend = fault.kind in (*HTTP_FAULTS, *STREAM_FAULTS, "bare-error") or fault.member == "value"
    state.circumstances.append(f"when the backend answers with {what}")


@step("the backend answers new requests before those that are waiting")
def overtake(context: StepContext) -> None:
    """Use it after "nothing at all". Earlier requests keep waiting until the backend answers properly again."""
    context.tck.witnesses.end_fault()
    context.tck.control.inject(Fault("overtake"))
    context.tck.circumstances.append("when replies come out of order")


@step("the backend answers properly again")
def lift(context: StepContext) -> None:
    """First waits until the fault has been delivered to the provider."""
    context.tck.witnesses.end_fault()
    context.tck.control.inject(None)
    context.tck.has_broken_backend = False


@then("the provider should pause between its requests")
@watching
def requests_are_paced(context: StepContext) -> None:
    """Counts the provider's requests for `Timeouts.quiet`, once the fault has reached it.

    It counts again for as long as the machine is too busy for a loop with no pause to stand out.
    """
    state = context.tck
    state.witnesses.await_effect()
    counts: list[tuple[int, float]] = []
    hasty = [state.control.deliveries().hasty]
    for _ in range(_MOST_COUNTS):
        requests, seconds, round_trip = _traffic_for(state, state.timeouts.quiet)
        if requests > max(10, _MAX_REQUESTS_A_SECOND * seconds):
            expected = f"at most {_MAX_REQUESTS_A_SECOND} requests a second"
            observed = f"{requests / seconds:.0f} a second"
            raise Mismatch("how often the provider retries", expected, observed, Symptom.RETRIES_WITHOUT_PAUSE)
        counts.append((requests, seconds / round_trip))
        made, possible = map(sum, zip(*counts[-_SEVERAL:], strict=True))
        hasty.append(state.control.deliveries().hasty)
        if len(hasty) > _SEVERAL and hasty[-1] is not None and hasty[-1] == hasty[-1 - _SEVERAL]:
            return
        if made <= possible * (_PACED if len(counts) >= _SEVERAL else _CLEARLY_PACED):
            return
    raise Overloaded("The machine was too busy to tell the provider's requests from a loop with no pause.")


@then("the provider should make no more requests")
@watching
def requests_have_ended(context: StepContext) -> None:
    requests, seconds, _ = _traffic_for(context.tck, context.tck.witnesses.quiet_seconds)
    if requests > 1:  # One may have been on its way.
        observed = f"{requests} more in {seconds:.1f} s"
        raise Mismatch("the provider's requests", "none", observed, Symptom.REQUESTS_AFTER_SHUTDOWN)


def _traffic_for(state: ScenarioState, seconds: float) -> tuple[int, float, float]:
    """Returns the count of the provider's requests, the time that it covers, and the mean time of our own."""
    began, before = time.monotonic(), state.control.traffic()
    after, round_trips = before, []
    for _ in range(_OWN_REQUESTS):
        time.sleep(seconds / _OWN_REQUESTS)
        asked = time.monotonic()
        after = state.control.traffic()
        round_trips.append(time.monotonic() - asked)
    return after - before, time.monotonic() - began, statistics.mean(round_trips)
