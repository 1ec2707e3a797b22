"""Steps that build the evaluation context."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

from behave import step, use_step_matcher

from tck.conformance.scenario import ScenarioState, StepContext, parsed
from tck.core.errors import ScenarioError, suggest
from tck.core.observations import Context
from tck.core.values import FlagType

use_step_matcher("cucumber")


_MOMENT = datetime(2024, 2, 29, 12, 30, 15, 250000, timezone(timedelta(hours=2)))
_UNREAD_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "a null": {"other": None},
    "a datetime": {"other": _MOMENT},
    "a datetime without a zone": {"other": _MOMENT.replace(tzinfo=None)},
    "a list": {"other": ["b", "a"]},
    "a mixed list": {"other": [1, "two", True, None]},
    "empty structures": {"other": [], "another": {}},
    "a nested structure": {"other": {"inner": {"list": [2, 1], "text": "x"}, "objects": [{"id": 1}]}},
    "a datetime in a structure": {"other": {"since": _MOMENT, "visits": [_MOMENT]}},
    "a long text": {"other": "x" * 1000},
    "names with punctuation": {"dotted.name": 1, "with space": 2, "with/slash": 3, "größe": 4},
    "everyday names": {
        "email": "ann@example.com",
        "name": "Ann",
        "country": "NZ",
        "locale": "en-NZ",
        "ip": "192.0.2.1",
        "version": "1.2.3",
        "anonymous": False,
        "groups": ["staff"],
    },
    "everyday names with no value": dict.fromkeys(("email", "name", "country", "locale", "ip", "version")),
    "fifty attributes": {f"other{number}": number for number in range(50)},
}


@step('a/an context containing a/an targeting key with value "{}"')
def set_targeting_key(context: StepContext, key: str) -> None:
    context.tck.context = replace(context.tck.context or Context(), targeting_key=key)


@step('the {type} attribute "{}" is "{}"')
def set_attribute(context: StepContext, type: FlagType, name: str, value: str) -> None:
    _add(context.tck, {name: parsed(value, type)})


@step('the datetime attribute "{}" is "{}"')
def set_datetime(context: StepContext, name: str, text: str) -> None:
    """Takes a datetime in ISO 8601."""
    try:
        _add(context.tck, {name: datetime.fromisoformat(text)})
    except ValueError:
        raise ScenarioError(f"{text!r} is not a datetime such as 2024-03-01T12:00:00+01:00.") from None


@step("the context also holds {}")
def add_unread_attributes(context: StepContext, what: str) -> None:
    """Adds attributes that no rule reads, such as "a null", "a list", "a nested structure" or "fifty attributes"."""
    if what not in _UNREAD_ATTRIBUTES:
        raise ScenarioError(
            f"There is no sample of {what!r}.{suggest(what, _UNREAD_ATTRIBUTES)}", ", ".join(_UNREAD_ATTRIBUTES)
        )
    _add(context.tck, _UNREAD_ATTRIBUTES[what])


@step("a/an empty context")
def empty_context(context: StepContext) -> None:
    context.tck.context, context.tck.means_no_key = Context(), True


@step("no context")
def no_context(context: StepContext) -> None:
    context.tck.context, context.tck.means_no_key = None, True


def _add(state: ScenarioState, attributes: dict[str, Any]) -> None:
    state.context = Context(None, attributes).over(state.context)
