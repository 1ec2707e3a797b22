"""Which scenarios a requirement covers. That never depends on what a provider declares, or hiding would pay."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tck.core.capabilities import CLIENT_ONLY, DECLARABLE, Capability
from tck.core.errors import Exit
from tck.report.report import Outcome, ScenarioResult
from tck.suite.slices import Slice, Traits

_CLIENT_SIDE = str(Capability.CLIENT_SIDE)
_BEST_FIRST = (Exit.HOLDS, Exit.CANNOT_TELL, Exit.PROBLEM)


class Coverage(NamedTuple):
    """`absent` are the capabilities that the slice names, and for which the suite has nothing in it."""

    results: list[ScenarioResult]
    absent: list[str]


def coverage_of(slice: Slice, results: Sequence[ScenarioResult], judge: Callable[[ScenarioResult], Exit]) -> Coverage:
    """A slice that names capabilities leaves out the scenarios that need others, except those that they build on.

    A capability with no scenario of its own, as @events, is shown by whichever companion fares best with `judge`.
    """
    matching = [r for r in results if not r.scenario.is_extension and slice.holds(Traits.of(r.scenario))]
    if slice.wanted.isdisjoint(CLIENT_ONLY):  # Nobody who has not named them means them of a server-side provider.
        matching = [r for r in matching if not (r.outcome is Outcome.INEXPRESSIBLE and _CLIENT_SIDE in r.missing)]
    if not slice.wanted:
        return Coverage(matching, [])

    def standing(group: Sequence[ScenarioResult]) -> tuple[int, bool]:
        return max(_BEST_FIRST.index(judge(r)) for r in group), not any(r.outcome.ran for r in group)

    named = _with_foundations(slice.wanted)
    if _CLIENT_SIDE in named:  # A change of context shows only where the answer depends on it.
        named |= {str(Capability.TARGETING)}
    own = [result for result in matching if named.issuperset(result.scenario.tags)]
    chosen, absent = set(map(id, own)), []
    for tag in sorted(slice.wanted.difference(*(result.scenario.tags for result in own))):
        companions: dict[frozenset[str], list[ScenarioResult]] = {}
        for result in (result for result in matching if tag in result.scenario.tags):
            companions.setdefault(frozenset(result.scenario.tags) - named, []).append(result)
        if fewest := [group for tags, group in companions.items() if not any(other < tags for other in companions)]:
            chosen.update(map(id, min(fewest, key=standing)))
        else:
            absent.append(tag)
    return Coverage([result for result in matching if id(result) in chosen], absent)


def _with_foundations(tags: Iterable[str]) -> frozenset[str]:
    found = list(tags)
    for tag in found:
        if tag in DECLARABLE and (foundation := DECLARABLE[tag].requires):
            found.append(foundation)
    return frozenset(found)
