"""Selects a rule's scenarios regardless of declared capabilities, so that declaring less cannot help."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tck.core.capabilities import CLIENT_ONLY, DECLARABLE, Capability
from tck.core.status import CheckStatus
from tck.report.report import Outcome, ScenarioResult, evidence_of_run
from tck.suite.slices import Slice

_CLIENT_SIDE = str(Capability.CLIENT_SIDE)


class CoveredResults(NamedTuple):
    """The selected results. `absent` are the slice's capabilities for which the suite has no scenario.

    `left_out` are the slice's other results, which need a capability that it does not name.
    """

    results: list[ScenarioResult]
    absent: list[str]
    left_out: list[ScenarioResult]


def coverage_of(
    slice: Slice, results: Sequence[ScenarioResult], judge: Callable[[ScenarioResult], CheckStatus]
) -> CoveredResults:
    """Selects a slice's results. If it names capabilities, scenarios that need further ones are left out.

    A capability with no scenario of its own, such as @events, takes those of the companion capability that `judge`
    rates best.
    """
    matching = [r for r in results if not r.scenario.is_extension and slice.holds(r.traits)]
    if slice.wanted.isdisjoint(CLIENT_ONLY):  # These apply to a server-side provider only if the slice names them.
        matching = [r for r in matching if not (r.outcome is Outcome.INEXPRESSIBLE and _CLIENT_SIDE in r.missing)]
    if slice.grades:  # A level or a situation spans capabilities that no one language or paradigm has together.
        matching = [
            r for r in matching if r.outcome is not Outcome.INEXPRESSIBLE or slice.wanted.intersection(r.missing)
        ]
    if not slice.wanted:
        return CoveredResults(matching, [], [])

    def rank(group: Sequence[ScenarioResult]) -> tuple[int, bool, bool]:
        worst = max(judge(r).severity for r in group)
        return worst, not evidence_of_run(group).is_enough, not any(r.outcome.ran for r in group)

    named = _with_prerequisites(slice.wanted | slice.beside)
    if _CLIENT_SIDE in named:  # A change of context shows only where the answer depends on it.
        named |= {str(Capability.TARGETING)}
    own = [r for r in matching if named.issuperset(r.scenario.tags) or _is_selected_without_them(slice, r)]
    chosen, absent = set(map(id, own)), []
    for tag in sorted(slice.wanted.difference(*(result.scenario.tags for result in own))):
        companions: dict[frozenset[str], list[ScenarioResult]] = {}
        for result in (result for result in matching if tag in result.scenario.tags):
            companions.setdefault(frozenset(result.scenario.tags) - named, []).append(result)
        if fewest := [group for tags, group in companions.items() if not any(other < tags for other in companions)]:
            chosen.update(map(id, min(fewest, key=rank)))
        else:
            absent.append(tag)
    left_out = [result for result in matching if id(result) not in chosen]
    return CoveredResults([result for result in matching if id(result) in chosen], absent, left_out)


def _is_selected_without_them(slice: Slice, result: ScenarioResult) -> bool:
    """Whether another part of the slice selects the scenario, as in `situation:outage or @object`."""
    return slice.holds(result.traits._replace(tags=[tag for tag in result.scenario.tags if tag not in slice.wanted]))


def _with_prerequisites(tags: Iterable[str]) -> frozenset[str]:
    found = list(tags)
    for tag in found:
        if tag in DECLARABLE and (prerequisite := DECLARABLE[tag].requires):
            found.append(prerequisite)
    return frozenset(found)
