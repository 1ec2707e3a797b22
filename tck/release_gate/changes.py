"""Each scenario before and after, matched by id."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal, get_args

from tck.release_gate.baseline import Baseline, Entry
from tck.report.report import MANDATORY
from tck.suite.scenarios import EXTENSIONS

Dimension = Literal["all", "mandatory", "capability", "feature", "requirement", "type"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)


class Change(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"  # With the same outcome.
    IMPROVED = "improved"
    REGRESSED = "regressed"
    NEWLY_UNAVAILABLE = "newly unavailable"
    NEWLY_EVALUABLE = "newly evaluable"
    ADDED = "added"
    REMOVED = "removed"


@dataclass(frozen=True)
class Case:
    id: str
    before: Entry | None
    after: Entry | None

    @property
    def sides(self) -> list[Entry]:
        return [entry for entry in (self.before, self.after) if entry]

    @property
    def ran(self) -> bool:
        return any(entry.ran for entry in self.sides)

    @property
    def is_wanted(self) -> bool:
        """Unless every side that has it declares that it does not apply."""
        return any(entry.outcome not in ("declined", "inexpressible") for entry in self.sides)

    @property
    def is_answered(self) -> bool:
        """The same question, on both sides."""
        return (
            bool(self.before and self.after and self.before.is_answered and self.after.is_answered)
            and not self.steps_differ
        )

    @property
    def could_regress(self) -> bool:
        return self.before is not None and self.before.outcome == "passed"

    @property
    def steps_differ(self) -> bool:
        return len({entry.fingerprint for entry in self.sides}) > 1

    @cached_property
    def change(self) -> Change:
        before, after = self.before, self.after
        if before is None or after is None:
            return Change.ADDED if before is None else Change.REMOVED
        if _is_available(before) != _is_available(after):
            return Change.NEWLY_UNAVAILABLE if _is_available(before) else Change.NEWLY_EVALUABLE
        if (before.outcome == "passed") != (after.outcome == "passed"):
            return Change.REGRESSED if before.outcome == "passed" else Change.IMPROVED
        same = (before.outcome, before.observations, before.tags) == (after.outcome, after.observations, after.tags)
        return Change.UNCHANGED if same and not self.steps_differ else Change.CHANGED

    @property
    def counts(self) -> bool:
        """Against the budget. A withheld capability does, or withdrawing one would hide a regression."""
        return self._lost_its_pass and not self.is_in_doubt

    @property
    def is_in_doubt(self) -> bool:
        """It passed, and now the backend lacks a flag for it. That is nobody's fault, and no pass either."""
        return self._lost_its_pass and self.now_is("not tested")

    def may_hide_regression(self, *, is_unanswered_now: bool) -> bool:
        """The baseline got no answer where no deviation expects that, so it might have been a pass.

        A baseline has no trace of a hang, which is known only by its happening again.
        """
        before = self.before
        if before is None or before.outcome != "failed" or self.after is None or self.now_is("passed"):
            return False
        return before.has_general_error or (is_unanswered_now and not before.is_answered)

    def now_is(self, outcome: str) -> bool:
        return self.after is not None and self.after.outcome == outcome

    @property
    def _lost_its_pass(self) -> bool:
        if self.before is None or self.after is None or self.steps_differ:
            return False
        return self.before.outcome == "passed" != self.after.outcome

    @cached_property
    def groups(self) -> set[tuple[Dimension, str]]:
        """Those that it is in on either side, so that retagging cannot take it out of a rule."""
        groups: set[tuple[Dimension, str]] = {("all", "all")}
        for entry in self.sides:
            groups.add(("feature", entry.feature))
            groups.update(("requirement", number) for number in entry.spec)
            groups.update(("type", type) for type in entry.types)
            if entry.feature.partition("/")[0] != EXTENSIONS:
                groups.update([("capability", tag) for tag in entry.tags] or [("mandatory", MANDATORY)])
        return groups


@dataclass(frozen=True)
class Group:
    """`regressions` are the cases that count against a budget."""

    dimension: Dimension
    name: str
    changes: Counter[Change]
    regressions: int


def match(baseline: Baseline, candidate: Baseline) -> list[Case]:
    before, after = baseline.scenarios, candidate.scenarios
    return [Case(id, before.get(id), after.get(id)) for id in sorted(before.keys() | after.keys())]


def break_down(cases: Iterable[Case]) -> list[Group]:
    members: dict[tuple[Dimension, str], list[Case]] = defaultdict(list)
    for case in cases:
        for group in case.groups:
            members[group].append(case)
    return [_group(*group, members[group]) for group in sorted(members, key=_order)]


def _group(dimension: Dimension, name: str, cases: Sequence[Case]) -> Group:
    return Group(dimension, name, Counter(case.change for case in cases), sum(case.counts for case in cases))


def _order(group: tuple[Dimension, str]) -> tuple[int, list[str]]:
    dimension, name = group
    parts = [part.zfill(4) for part in name.split(".")] if dimension == "requirement" else [name]
    return DIMENSIONS.index(dimension), parts


def _is_available(entry: Entry) -> bool:
    return entry.ran or entry.outcome == "intermittent"
