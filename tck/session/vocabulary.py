"""How the suite's own steps are defined. The runner hands them to behave."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tck.core.observations import EVENT_KINDS, Style, Via
from tck.core.values import FLAG_TYPES

StepFunction = TypeVar("StepFunction", bound=Callable[..., None])

MANNERS: dict[str, tuple[Via, Style]] = {
    "with details": ("client", "sync"),
    "directly": ("provider", "sync"),
    "with minimal arguments": ("provider", "minimal"),
    "asynchronously": ("client", "async"),
    "directly and asynchronously": ("provider", "async"),
    "inside an event loop": ("client", "in-loop"),
}

# Parameter types beyond Cucumber's own: the words that each matches. A step is given the word in lower case.
PARAMETER_TYPES = {
    "type": tuple(name.capitalize() for name in FLAG_TYPES),
    "kind": EVENT_KINDS,
    "state": ("ready", "stale", "error", "fatal"),
    "manner": tuple(MANNERS),
}


@dataclass(frozen=True)
class Phrase:
    """`function` takes the session and the pattern's arguments. A phrase that `asserts` can fail a provider."""

    pattern: str
    example: str
    function: Callable[..., Any]
    asserts: bool


_phrases: list[Phrase] = []


def step(pattern: str, example: str | None = None, *, asserts: bool = False) -> Callable[[StepFunction], StepFunction]:
    """Define a phrase by a Cucumber Expression. It matches under any keyword, and "a" matches "an" too."""

    def define(function: StepFunction) -> StepFunction:
        expression = " ".join("a/an" if word in ("a", "an") else word for word in pattern.split(" "))
        _phrases.append(Phrase(expression, example or pattern, function, asserts))
        return function

    return define


def check(pattern: str, example: str | None = None) -> Callable[[StepFunction], StepFunction]:
    """Define a phrase that asserts."""
    return step(pattern, example, asserts=True)


@functools.cache
def phrases() -> tuple[Phrase, ...]:
    """Those of every module in `steps/`."""
    package = importlib.import_module("tck.steps")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return tuple(_phrases)
