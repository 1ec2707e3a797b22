"""Traits: what is unusual about a step or a request. `tck explore` avoids the traits of known deviations.

A step definition declares its trait with `@with_trait`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

StepFunction = TypeVar("StepFunction", bound=Callable[..., None])


class Trait(NamedTuple):
    """`text` is for people, and `kind` says how well the trait can explain a failure.

    An "action" happened earlier in the scenario, perhaps by coincidence. Most requests have a "common" trait. A
    "check" is the assertion that failed. Traits of one `family` usually have one cause.
    """

    text: str
    kind: Literal["unusual", "action", "common", "check"] = "unusual"
    family: str = ""


OUTAGE = Trait("an outage", "action")
FAILED_START = Trait("a failed start", "action")
FAULTY_REPLY = Trait("a faulty reply", "action")
CHANGE = Trait("a change", "action")
DELETION = Trait("a deletion", "action")
SHUTDOWN = Trait("a shutdown", "action")
RESTART = Trait("another initialisation", "action")
SECOND_START = Trait("initialising twice", "action")
SECOND_EVENT_LOOP = Trait("a second event loop", "action")
TRACKING = Trait("tracking", "action")
SECOND_PROVIDER = Trait("a second provider", "action")
OVERLAPPING_CALLS = Trait("overlapping calls", "action")
INTERRUPTED_CALLER = Trait("an interrupted caller", "action")
INITIAL_CONTEXT = Trait("a context at initialisation", "action")
SECOND_SHUTDOWN = Trait("a second shutdown")
STALLED_BACKEND = Trait("a stalled backend")


def with_trait(*traits: Trait, by_argument: Mapping[str, Trait] = {}) -> Callable[[StepFunction], StepFunction]:
    """Declares a step's traits. `by_argument` adds a trait for certain values of the step's arguments."""

    def decorate(function: StepFunction) -> StepFunction:
        vars(function)["tck_traits"] = traits, by_argument
        return function

    return decorate


def watching(function: StepFunction) -> StepFunction:
    """Marks a step that watches the provider. Its refresh time is measured before a scenario that has one."""
    vars(function)["tck_watches"] = True
    return function


def is_watching(function: Callable[..., None]) -> bool:
    return hasattr(function, "tck_watches")


def declared_traits(function: Callable[..., None], arguments: Sequence[Any]) -> set[Trait]:
    traits, by_argument = getattr(function, "tck_traits", ((), {}))
    return {*traits, *(trait for value, trait in by_argument.items() if value in arguments)}
