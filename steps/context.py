"""Building the evaluation context."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

from tck.core.errors import suggest
from tck.core.observations import Context
from tck.core.values import FlagType
from tck.suite.definitions import step
from tck.worker.session import ScenarioError, Session, parsed

_MOMENT = datetime(2024, 2, 29, 12, 30, 15, 250000, timezone(timedelta(hours=2)))
_BYSTANDERS: dict[str, dict[str, Any]] = {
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
    "fifty attributes": {f"other{number}": number for number in range(50)},
}


@step('a context containing a targeting key with value "{}"', 'a context containing a targeting key with value "u1"')
def set_targeting_key(session: Session, key: str) -> None:
    session.context = replace(session.context or Context(), targeting_key=key)


@step('the {type} attribute "{}" is "{}"', 'the String attribute "plan" is "pro"')
def set_attribute(session: Session, type: FlagType, name: str, value: str) -> None:
    _add(session, {name: parsed(value, type)})


@step("the context also holds {}", "the context also holds a datetime")
def add_bystanders(session: Session, what: str) -> None:
    """Attributes that no rule looks at, such as "a null", "a list", "a nested structure" or "fifty attributes"."""
    if what not in _BYSTANDERS:
        raise ScenarioError(f"There is no sample of {what!r}.{suggest(what, _BYSTANDERS)}", ", ".join(_BYSTANDERS))
    _add(session, _BYSTANDERS[what])


@step("an empty context")
def empty_context(session: Session) -> None:
    session.context = Context()


@step("no context")
def no_context(session: Session) -> None:
    session.context = None


def _add(session: Session, attributes: dict[str, Any]) -> None:
    session.context = Context(None, attributes).over(session.context)
