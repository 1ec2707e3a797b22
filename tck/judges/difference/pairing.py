"""Decides which scenario on the left is which on the right. Position never counts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tck.report.report import ScenarioResult

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Pair = tuple[ScenarioResult, ScenarioResult]
Group = tuple[list[ScenarioResult], list[ScenarioResult]]


@dataclass
class Pairing:
    """`alike` have the same steps, `reworded` only the same id. `leftovers` are grouped by their tags."""

    alike: list[Pair] = field(default_factory=list)
    reworded: list[Pair] = field(default_factory=list)
    ambiguous: list[Group] = field(default_factory=list)
    leftovers: dict[tuple[str, ...], Group] = field(default_factory=dict)


def pair(
    left: Sequence[ScenarioResult], right: Sequence[ScenarioResult], conduct: Callable[[ScenarioResult], str]
) -> Pairing:
    """`conduct` tells exact copies of a scenario apart, by what happened in them."""
    pairing = Pairing()
    rest: Group = (list(left), list(right))

    def matches(key: Callable[[ScenarioResult], Hashable]) -> Iterator[Group]:
        nonlocal rest
        groups, rest = grouped(*rest, key).values(), ([], [])
        for ones, others in groups:
            if ones and others:
                yield ones, others
            else:
                rest[0].extend(ones)
                rest[1].extend(others)

    def settle(group: Group, pairs: list[Pair]) -> None:
        if len(group[0]) == len(group[1]) == 1:
            pairs.append((group[0][0], group[1][0]))
        else:
            pairing.ambiguous.append(group)

    for group in matches(lambda result: (result.id, steps_of(result))):
        if copies := _copies_paired(group, conduct):
            pairing.alike += copies
        else:
            settle(group, pairing.alike)
    for group in matches(lambda result: (steps_of(result), result.scenario.tags)):
        settle(group, pairing.alike)
    for group in matches(steps_of):
        settle(group, pairing.alike)
    for group in matches(lambda result: result.id):
        settle(group, pairing.reworded)
    pairing.leftovers = grouped(*rest, lambda result: result.scenario.tags)
    return pairing


def grouped(left: Iterable[T], right: Iterable[T], key: Callable[[T], Key]) -> dict[Key, tuple[list[T], list[T]]]:
    groups: dict[Key, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for position, items in enumerate((left, right)):
        for item in items:
            groups[key(item)][position].append(item)
    return groups


def steps_of(result: ScenarioResult) -> tuple[Hashable, ...]:
    return tuple(
        (_plain(step.text), step.table, None if step.docstring is None else _plain(step.docstring))
        for step in result.scenario.steps
    )


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def _copies_paired(group: Group, conduct: Callable[[ScenarioResult], str]) -> list[Pair]:
    """Copies pair up if both sides hold the same ones, or if it makes no odds which goes with which."""
    if not len(group[0]) == len(group[1]) > 1:
        return []
    ones, others = (sorted(map(conduct, side)) for side in group)
    if ones != others and (ones[0] != ones[-1] or others[0] != others[-1]):
        return []
    return list(zip(sorted(group[0], key=conduct), sorted(group[1], key=conduct), strict=True))
