"""Tracking events."""

from typing import Any

from tck.core.errors import suggest
from tck.providers.harness import Tracking
from tck.suite.definitions import MANNERS, check, step
from tck.worker.session import Mismatch, ScenarioError, Session

_DETAILS: dict[str, dict[str, Any] | None] = {
    "nothing": None,
    "empty details": {},
    "a value": {"value": 9.99},
    "a zero": {"value": 0},
    "attributes": {"attributes": {"currency": "EUR", "gift": False}},
    "a value and a structure": {"value": 2, "attributes": {"basket": {"items": ["a", "b"]}}},
}


@step("an event carrying {} was tracked {manner}", "an event carrying a value was tracked directly")
def track(session: Session, what: str, manner: str) -> None:
    """It carries "nothing", "empty details", "a value", "a zero", "attributes" or "a value and a structure"."""
    if what not in _DETAILS:
        raise ScenarioError(f"There is no sample of {what!r}.{suggest(what, _DETAILS)}")
    via, style = MANNERS[manner]
    session.record(session.subject.track(Tracking("checkout", session.context, _DETAILS[what], via, style)))


@check("the tracking arguments should be untouched")
def tracking_arguments_are_untouched(session: Session) -> None:
    if altered := session.latest_call("track").result:
        raise Mismatch("track an event", "its arguments stay as they are", f"it changed the {' and '.join(altered)}")
