"""Describes the call that each step stands for, and finds the flags that a scenario needs and nobody seeds."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tck.core.flags import MISSING_FLAG
from tck.suite.scenarios import Step

# The definitions that choose a flag, and which of their arguments is its key.
_KEY_POSITIONS = {"choose_flag": 1, "choose_seeded_flag": 0}


@dataclass(frozen=True)
class StepCall:
    """The call that a step stands for. `function` is the name of our definition, and None for a user's."""

    function: str | None
    arguments: Sequence[Any]
    asserts: bool


def unseeded_flags(steps: Sequence[tuple[Step, StepCall]], seeded: Container[str]) -> Iterator[tuple[Step, str]]:
    """Yields each step that names a flag that is not seeded, with its key, unless the scenario means it to be missing.

    It does if it expects an error before it chooses another flag.
    """
    for position, (step, call) in enumerate(steps):
        later = (call for _, call in steps[position + 1 :])
        about_it = itertools.takewhile(lambda call: call.function not in _KEY_POSITIONS, later)
        keys = [key for key in _flags_asked_for(step, call) if key not in seeded and key != MISSING_FLAG]
        if keys and not (call.function == "choose_flag" and any(map(_expects_a_missing_flag, about_it))):
            yield from ((step, key) for key in keys)


def _expects_a_missing_flag(call: StepCall) -> bool:
    if call.function == "error_code_is_not":
        return False
    is_error = call.function == "has_an_error" or (call.function == "reason_is" and "ERROR" in call.arguments)
    return is_error or "FLAG_NOT_FOUND" in call.arguments


def _flags_asked_for(step: Step, call: StepCall) -> list[str]:
    if call.function in ("each_is_right", "each_is_right_at_once") and step.table and "key" in step.table[0]:
        return [row[step.table[0].index("key")] for row in step.table[1:]]
    position = _KEY_POSITIONS.get(call.function or "")
    return [] if position is None else [call.arguments[position]]
