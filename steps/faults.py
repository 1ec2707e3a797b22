"""Steps that make the backend respond wrongly, and count the provider's requests."""

import statistics
import time
from dataclasses import replace

from behave import step, then, use_step_matcher

from tck.backends.protocol import HASTY_SECONDS, HTTP_FAULTS, STREAM_FAULTS, Fault
from tck.conformance.scenario import ScenarioState, StepContext, expect
from tck.core.diagnosis import expected_for
from tck.core.errors import Overloaded, ScenarioError, suggest
from tck.core.failure import Mismatch
from tck.core.flags import MALFORMED_FLAG
from tck.core.observations import Request
from tck.core.symptoms import Symptom
from tck.suite.traits import FAULTY_REPLY, STALLED_BACKEND, watching, with_trait

use_step_matcher("cucumber")


_FAULTS = {
    "nothing at all": Fault("stall"),
    "a broken body": Fault("broken-body"),
    "an empty body": Fault("empty-body"),
    "status 429 and a date to retry at": Fault("status", 429, dated=True),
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
    "changes that cannot be read": Fault("stream-garbled"),
}
_TIMES = {"": None, "once": 1, "twice": 2}
_ROUNDS = 5  # A poll may get the one faulty reply that was meant for the evaluation.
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
    is cut in a message", "a silent stream", "a broken message" and "changes that cannot be read". There are also "an
    empty body", "the error code CODE", "status N once", "status N twice" and "status 429 and a date to retry at".
    """
    state, fault = context.tck, _fault_named(what)
    state.witnesses.begin_fault(fault, what)
    state.control.inject(fault)
    state.has_broken_backend = fault.kind in (*HTTP_FAULTS, *STREAM_FAULTS, "bare-error") or fault.member == "value"
    state.circumstances.append(f"when the backend answers with {what}")


@step("the malformed flag")
def choose_malformed_flag(context: StepContext) -> None:
    """Chooses the flag that "a malformed rule in another flag" and "another flag that is malformed" add."""
    context.tck.request = Request(MALFORMED_FLAG, "boolean", False)


@then("the answer should be right although the next reply has status {int}")
@with_trait(FAULTY_REPLY)
def failed_reply_is_hidden(context: StepContext, status: int) -> None:
    """Tries that several times. The provider may repeat its request, or answer from what it has."""
    state, what = context.tck, f"status {status} once"
    fault, expected = _fault_named(what), expected_for(state.request, state.control.flags)
    state.witnesses.begin_fault(fault, what)
    state.circumstances.append(f"when the backend answers with {what}")
    for _ in range(_ROUNDS):
        state.control.inject(fault)
        [answer] = state.harness.evaluate([state.request])
        if not expected.is_met_by(answer):
            break
    state.record(replace(answer, incidental=True))  # Its reason depends on timing.
    expect(answer, expected.is_met_by(answer), str(expected), Symptom.MESSAGE_ON_SUCCESS)


@then("the error-code should be the backend's own if there is one")
def error_code_is_passed_on(context: StepContext) -> None:
    """Use it after "the error code CODE". flagd's protocol carries some codes only as GENERAL."""
    evaluation, code = context.tck.evaluation, str(context.tck.control.deliveries().error_code)
    holds = evaluation.error_code in (None, code)
    expect(evaluation, holds, f"no error, or error {code}", Symptom.WRONG_ERROR_CODE, code)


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


def _fault_named(what: str) -> Fault:
    if what in _FAULTS:
        return _FAULTS[what]
    match what.split():
        case ["status", status, *often] if (
            status.isdecimal() and 400 <= int(status) <= 599 and "".join(often) in _TIMES
        ):
            return Fault("status", int(status), times=_TIMES["".join(often)])
        case ["the", "error", "code", code]:
            return Fault("bare-error", code=code)
    raise ScenarioError(f"There is no fault {what!r}.{suggest(what, _FAULTS)}")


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
