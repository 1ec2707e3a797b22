"""Puts a provider's releases in order, and finds what each one fixed and what regressed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from tck.core.harm import Harm
from tck.release_gate.baseline import Baseline
from tck.release_gate.changes import ChangeKind, ScenarioChange, pair_up
from tck.show.site.index import ChangedCause, ReleaseChanges

_SEMVER = re.compile(r"v?(\d{1,18}(?:\.\d{1,18})*)([^+]*)")


class FrozenRelease(NamedTuple):
    """A release's results, and the cause of each failed scenario."""

    baseline: Baseline
    causes: Mapping[str, str]


def version_order(version: str | None, *, is_python: bool) -> tuple[object, ...]:
    """Returns a key that sorts the oldest first. What is no version comes before all that are."""
    if is_python:
        try:
            return 1, Version(version or ""), version
        except (InvalidVersion, ValueError):
            return 0, version or ""
    if not (found := _SEMVER.match(version or "")):
        return 0, version or ""
    # A suffix, such as -rc.2 or -SNAPSHOT, comes before the release itself.
    suffix = [part.zfill(18) if part.isdecimal() else part for part in re.findall(r"\d+|[^\W\d]+", found[2].lower())]
    return 1, list(map(int, found[1].split("."))), not suffix, suffix, version


def changes_between(before: FrozenRelease, after: FrozenRelease) -> ReleaseChanges:
    pairs = pair_up(before.baseline, after.baseline, {})
    old, new = (set(side.baseline.manifest.declared) for side in (before, after))
    fixed = (pair for pair in pairs if pair.change is ChangeKind.IMPROVED and not pair.steps_differ)
    return ReleaseChanges(
        since=before.baseline.manifest.provider.version,
        fixed=_by_cause((pair for pair in fixed if pair.id in before.causes), before),
        regressed=_by_cause((pair for pair in pairs if pair.counts_against_budget), after),
        declared=sorted(new - old),
        withdrawn=sorted(old - new),
        not_compared=sum(len(pair.sides) < 2 or pair.steps_differ or pair.may_be_ours for pair in pairs),
    )


def _by_cause(pairs: Iterable[ScenarioChange], failing: FrozenRelease) -> list[ChangedCause]:
    groups: dict[str, list[str]] = defaultdict(list)
    scenarios = failing.baseline.scenarios
    for pair in pairs:
        groups[failing.causes.get(pair.id, f"it passed, and is now {scenarios[pair.id].outcome}")].append(pair.id)
    causes = []
    for cause, ids in groups.items():
        harms = [Harm(harm) for id in ids if (harm := scenarios[id].harm)]
        causes.append(ChangedCause(cause=cause, harm=Harm.worst(harms) if harms else None, scenarios=ids))
    return sorted(causes, key=lambda one: (one.harm or Harm.UNKNOWN).rank)
