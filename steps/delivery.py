"""Steps that check what the backend received, in any JSON format."""

import contextlib
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from behave import then, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, expect
from tck.core.failure import Mismatch
from tck.core.observations import Evaluation
from tck.core.symptoms import Symptom
from tck.core.values import instant, same, show
from tck.worker.session import needed

use_step_matcher("cucumber")


@then("each attribute should have reached the backend")
def attributes_arrived(context: StepContext) -> None:
    """Looks for each attribute's name and value anywhere in the requests' JSON.

    A datetime may be ISO 8601 text, or a timestamp in seconds or milliseconds.
    """
    state = context.tck
    if answer := state.latest(Evaluation):  # After an error nothing was sent, and the application had its default.
        expect(answer, not answer.error_code, "no error", Symptom.NEEDLESS_ERROR)
    members = list(_members(_received(state)))
    for name, sent in needed(state.context, "a context").attributes.items():
        arrived = [value for key, value in members if key == name]
        if not any(_stands_for(value, sent) for value in arrived):
            observed = f"the backend received {show(arrived[-1])}" if arrived else "the backend received none"
            symptom = Symptom.ATTRIBUTE_CHANGED if arrived else Symptom.ATTRIBUTE_NOT_SENT
            raise Mismatch(f"the attribute {show(name)}", show(sent), observed, symptom)


@then("the tracked event should have reached the backend")
def event_arrived(context: StepContext) -> None:
    """Looks for the event's name, targeting key, value and attribute values in the JSON of one request."""
    state = context.tck
    event = needed(state.tracked, "a tracked event")
    details = event.details or {}
    parts = [event.name, event.context and event.context.targeting_key, details.get("value")]
    parts = [part for part in (*parts, *details.get("attributes", {}).values()) if part is not None]

    def lacking() -> list[Any]:
        each = ([value for _, value in _members(body)] for body in _received(state))
        return min(([p for p in parts if not any(same(p, v) for v in held)] for held in each), key=len, default=parts)

    if lost := state.poll(lacking, lambda lost: not lost):
        what = "a tracking event" if event.name in lost else "a part of a tracking event"
        raise Mismatch(
            "track an event", f"a request with {show(parts)}", f"none had {show(lost)}", Symptom.TRACKING_NOT_SENT, what
        )


def _received(state: ScenarioState) -> list[Any]:
    bodies = []
    for text in state.control.received():
        with contextlib.suppress(ValueError, RecursionError):
            bodies.append(json.loads(text))
    return bodies


def _members(data: Any) -> Iterator[tuple[Any, Any]]:
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield key, value
        yield from _members(value)


def _stands_for(arrived: Any, sent: Any) -> bool:
    if isinstance(sent, datetime):
        readings = [arrived, arrived / 1000] if type(arrived) in (int, float) else []
        readings += [moment.timestamp()] if (moment := instant(arrived)) else []
        return any(abs(seconds - sent.timestamp()) < 1 for seconds in readings)
    if isinstance(sent, dict) and isinstance(arrived, dict):
        return arrived.keys() == sent.keys() and all(_stands_for(arrived[key], sent[key]) for key in sent)
    if isinstance(sent, list) and isinstance(arrived, list):
        return len(arrived) == len(sent) and all(map(_stands_for, arrived, sent))
    if type(sent) is float and type(arrived) is int:  # Go and JavaScript write a large float as its shortest digits.
        return float(str(arrived)) == sent
    return same(arrived, sent)
