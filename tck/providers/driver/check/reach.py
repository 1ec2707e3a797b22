"""Counts the scenarios that a driver's features admit, and orders the missing features by what they would add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Set

from tck.providers.driver.check.result import DriverReach, NextFeatures
from tck.providers.driver.features import FEATURES
from tck.suite.needs import features_needed
from tck.suite.scenarios import Scenario


def reach_of(scenarios: Iterable[Scenario], lacking: Set[str], inexpressible: Set[str]) -> DriverReach:
    gaps = Counter(features_needed(one) & lacking for one in scenarios if inexpressible.isdisjoint(one.tags))
    return DriverReach(admitted=gaps[frozenset()], total=gaps.total(), next=list(_best_first(gaps)))


def _best_first(gaps: Counter[frozenset[str]]) -> Iterator[NextFeatures]:
    """Yields the feature that admits most scenarios, again and again. Several come together only if they must."""
    added: frozenset[str] = frozenset()

    def gain(features: frozenset[str]) -> int:
        return sum(count for gap, count in gaps.items() if gap - added and gap - added <= features)

    while candidates := {gap - added for gap in gaps} - {frozenset()}:
        smallest = (features for features in candidates if not any(other < features for other in candidates))
        best = min(smallest, key=lambda features: (-gain(features), sorted(features)))
        yield NextFeatures(features=_named(best), scenarios=gain(best))
        added |= best


def _named(features: Set[str]) -> list[str]:
    """Leaves out a feature that another of them includes."""
    return sorted(features - {feature.includes for feature in FEATURES if feature.name in features})
