"""Steps that send tracking events."""

from typing import Any

from behave import step, then, use_step_matcher

from tck.conformance.scenario import StepContext
from tck.core.errors import ScenarioError, suggest
from tck.core.failure import Mismatch
from tck.core.symptoms import Symptom
from tck.providers.harness import Tracking
from tck.suite.definitions import MANNERS
from tck.suite.traits import TRACKING, with_trait

use_step_matcher("cucumber")


_DETAILS: dict[str, dict[str, Any] | None] = {
    "nothing": None,
    "empty details": {},
    "a value": {"value": 9.99},
    "a zero": {"value": 0},
    "attributes": {"attributes": {"currency": "EUR", "gift": False}},
    "a value and a structure": {"value": 2, "attributes": {"basket": {"items": ["a", "b"]}}},
}


@step("a/an event carrying {} was tracked {manner}")
@with_trait(TRACKING)
def track(context: StepContext, what: str, manner: str) -> None:
    """Tracks an event.

    It carries "nothing", "empty details", "a value", "a zero", "attributes" or "a value and a structure".
    """
    state = context.tck
    if what not in _DETAILS:
        raise ScenarioError(f"There is no sample of {what!r}.{suggest(what, _DETAILS)}")
    via, style = MANNERS[manner]
    state.tracked = Tracking("checkout", state.context, _DETAILS[what], via, style)
    state.record(state.harness.track(state.tracked))


@then("the tracking arguments should be untouched")
def tracking_arguments_are_untouched(context: StepContext) -> None:
    context.tck.harness.require("altered")
    if altered := context.tck.latest_call("track").result:
        observed = f"it changed the {' and '.join(altered)}"
        raise Mismatch("track an event", "unchanged arguments", observed, Symptom.TRACKING_CHANGES_ARGUMENTS)
