"""A backend that misbehaves, and what the provider asks of it meanwhile."""

import time

from tck.backends.protocol import Fault
from tck.core.errors import suggest
from tck.suite.definitions import check, step
from tck.worker.session import Mismatch, ScenarioError, Session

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


@step("the backend answers with {}", "the backend answers with status 500")
def inject(session: Session, what: str) -> None:
    """One of "status N" with an HTML page, "nothing at all", "a broken body", "unknown fields", "no optional fields",
    "no variant", "no metadata", "no error details", "no value" or "an error code alone"."""
    word, _, status = what.partition(" ")
    if word == "status" and status.isdecimal() and 400 <= int(status) <= 599:
        session.control.inject(Fault("status", int(status)))
    elif what in _FAULTS:
        session.control.inject(_FAULTS[what])
    else:
        raise ScenarioError(f"There is no fault {what!r}.{suggest(what, _FAULTS)}")


@step("the backend answers properly again")
def lift(session: Session) -> None:
    session.control.inject(None)


@check("the provider should pause between its requests")
def requests_are_paced(session: Session) -> None:
    requests, seconds = _traffic_in_a_quiet_moment(session)
    if requests > max(10, _MAX_REQUESTS_A_SECOND * seconds):
        expected = f"at most {_MAX_REQUESTS_A_SECOND} requests a second"
        raise Mismatch("how often the provider retries", expected, f"{requests / seconds:.0f} a second")


@check("the provider should make no more requests")
def requests_have_ended(session: Session) -> None:
    requests, seconds = _traffic_in_a_quiet_moment(session)
    if requests > 1:  # One may have been on its way.
        raise Mismatch("the provider's requests", "none", f"{requests} more in {seconds:.1f} s")


def _traffic_in_a_quiet_moment(session: Session) -> tuple[int, float]:
    began, before = time.monotonic(), session.control.traffic()
    time.sleep(session.timeouts.quiet)
    return session.control.traffic() - before, time.monotonic() - began
