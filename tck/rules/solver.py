"""Finds values that satisfy conditions, where each unknown has a finite list of values.

A set of an unknown's values is a bit mask over that list. A formula that cannot be satisfied is None.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tck.rules.branches import Way
from tck.rules.conditions import Condition, Junction, Negation, RuleTest

Masks = dict[Hashable, int]
_MAX_STEPS = 20_000  # Rules that people write take a few for each condition. This many take a fraction of a second.


class Formula(NamedTuple):
    """Holds if each unknown is in its mask, and one formula of each of the `choices` holds."""

    masks: Masks
    choices: tuple[tuple[Formula, ...], ...] = ()


ALWAYS = Formula({})


class TooHard(Exception):
    """Raised if the search gives up, having found neither a solution nor that there is none."""


def one_of_values(unknown: Hashable, mask: int) -> Formula | None:
    return Formula({unknown: mask}) if mask else None


def mask_of(truths: Iterable[bool]) -> int:
    return sum(1 << position for position, holds in enumerate(truths) if holds)


def positions_in(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def all_of(*parts: Formula | None) -> Formula | None:
    masks: Masks = {}
    choices: list[tuple[Formula, ...]] = []
    for part in parts:
        if part is None:
            return None
        for unknown, mask in part.masks.items():
            masks[unknown] = masks.get(unknown, mask) & mask
        choices += part.choices
    return Formula(masks, tuple(choices)) if all(masks.values()) else None


def any_of(*parts: Formula | None) -> Formula | None:
    """Joins alternatives. Those about one unknown become one mask, so a long chain on one attribute needs no search."""
    simple: Masks = {}
    others: list[Formula] = []
    for part in filter(None, parts):
        if not part.masks and not part.choices:
            return ALWAYS
        if len(part.masks) == 1 and not part.choices:
            [(unknown, mask)] = part.masks.items()
            simple[unknown] = simple.get(unknown, 0) | mask
        else:
            others += part.choices[0] if not part.masks and len(part.choices) == 1 else [part]
    options = (*(Formula({unknown: mask}) for unknown, mask in simple.items()), *others)
    return Formula({}, (options,)) if len(options) > 1 else next(iter(options), None)


def solve(formula: Formula | None, allowed: Mapping[Hashable, int] | None = None) -> Masks | None:
    """Returns masks in which every combination of values satisfies the formula, or None if there are none.

    An unknown that has no mask may have any value. `allowed` limits the values of those that get one. Raises TooHard.
    """
    # The choices that remain are a linked list, so that the states on the stack share them.
    stack: list[tuple[Masks, Formula, Any]] = [({}, formula, None)] if formula else []
    for _ in range(_MAX_STEPS):
        if not stack:
            return None
        before, taken, remaining = stack.pop()
        if (masks := _narrowed(before, taken, allowed or {})) is None:
            continue
        # The choice with the fewest options is made first, which finds a contradiction early.
        viable = [[one for one in options if _fits(masks, one)] for options in taken.choices]
        for options in sorted(viable, key=len, reverse=True):
            remaining = options, remaining
        while remaining and any(_is_met(masks, option) for option in remaining[0]):
            remaining = remaining[1]
        if remaining is None:
            return masks
        stack += [(masks, option, remaining[1]) for option in reversed(remaining[0])]
    raise TooHard


def _narrowed(masks: Masks, formula: Formula, allowed: Mapping[Hashable, int]) -> Masks | None:
    changed = {key: mask & masks.get(key, allowed.get(key, mask)) for key, mask in formula.masks.items()}
    return masks | changed if all(changed.values()) else None


def _fits(masks: Masks, formula: Formula) -> bool:
    return all(mask & masks.get(unknown, mask) for unknown, mask in formula.masks.items())


def _is_met(masks: Masks, formula: Formula) -> bool:
    return not formula.choices and all(key in masks and not masks[key] & ~mask for key, mask in formula.masks.items())


class Encoding:
    """Turns conditions into formulas. `encode` gives a test's formulas: for it to fail, and for it to hold."""

    def __init__(self, encode: Callable[[RuleTest], Sequence[Formula | None]]) -> None:
        self._encode = encode
        self._known: dict[Condition, Sequence[Formula | None]] = {}

    def formula(self, condition: Condition, truth: bool) -> Formula | None:
        if condition not in self._known:
            self._known[condition] = self._both(condition)
        return self._known[condition][truth]

    def reaching(self, way: Way) -> Formula | None:
        return None if way.is_closed else all_of(*(self.formula(*step) for step in way.conditions))

    def _both(self, condition: Condition) -> Sequence[Formula | None]:
        if isinstance(condition, Negation):
            return [self.formula(condition.part, truth) for truth in (True, False)]
        if isinstance(condition, Junction):
            return [
                (all_of if truth == condition.needs_all else any_of)(*(self.formula(p, truth) for p in condition.parts))
                for truth in (False, True)
            ]
        return self._encode(condition)
