"""Finds how each scenario, and each slice of the suite, changed from the baseline to the report."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal, get_args

from pydantic import Field, NonNegativeInt, PlainSerializer, computed_field

from tck.core.harm import Harm
from tck.files.results import UNCHECKED, NotInJson, ResultPart
from tck.release_gate.baseline import Baseline, FrozenHarm, FrozenOutcome, FrozenScenario
from tck.release_gate.older_baselines import got_worse_without_harm, has_another_answer
from tck.report.report import MANDATORY
from tck.report.summary import a_count_for_each
from tck.suite.scenarios import EXTENSIONS

Dimension = Literal["all", "mandatory", "capability", "feature", "requirement", "type"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
_SLICE_PREFIXES = {"feature": "feature:", "requirement": "spec:", "type": "type:"}


class ChangeKind(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"  # With the same outcome.
    IMPROVED = "improved"
    REGRESSED = "regressed"
    UNSTEADY = "unsteady"
    NEWLY_UNAVAILABLE = "newly unavailable"
    NEWLY_EVALUABLE = "newly evaluable"
    ADDED = "added"
    REMOVED = "removed"


class ScenarioSide(ResultPart, from_attributes=True):
    """The part of a frozen scenario that the gate's JSON shows."""

    outcome: FrozenOutcome
    observations: list[str]
    harm: FrozenHarm | None
    crashes: bool = Field(description="It also hung or crashed, though its harm is wrong-value.")


_Side = Annotated[
    FrozenScenario, UNCHECKED, PlainSerializer(lambda side: ScenarioSide.model_validate(side), return_type=ScenarioSide)
]


class ScenarioChange(ResultPart):
    """A scenario in the baseline and in the report. One of them may lack it."""

    id: str
    before: _Side | None
    after: _Side | None
    failure: str | None = Field(description="Why it failed in the report. If it is unsteady, its attempts.")
    # Whether the baseline's failure is known to be the provider's, because its report records how it was confirmed.
    was_confirmed: NotInJson[bool] = False
    # The capabilities that the baseline declares and the report does not.
    withdrawn: NotInJson[frozenset[str]] = frozenset()
    has_another_tool: NotInJson[bool] = False

    @property
    def sides(self) -> list[FrozenScenario]:
        return [side for side in (self.before, self.after) if side]

    @property
    def ran(self) -> bool:
        return any(side.ran for side in self.sides)

    @property
    def is_wanted(self) -> bool:
        """False if every side that has it declares that it does not apply."""
        return any(side.is_declared for side in self.sides)

    @property
    def is_answered(self) -> bool:
        """Whether both sides have the same steps, and got answers to them."""
        return (
            bool(self.before and self.after and self.before.is_answered and self.after.is_answered)
            and not self.steps_differ
        )

    @property
    def could_regress(self) -> bool:
        return self.before is not None and self.before.outcome == "passed"

    @computed_field
    @property
    def steps_differ(self) -> bool:
        return len({side.fingerprint for side in self.sides}) > 1

    @computed_field
    @cached_property
    def change(self) -> ChangeKind:
        before, after = self.before, self.after
        if before is None or after is None:
            return ChangeKind.ADDED if before is None else ChangeKind.REMOVED
        if after.outcome == "unsteady":
            return ChangeKind.UNSTEADY
        if _is_available(before) != _is_available(after):
            return ChangeKind.NEWLY_UNAVAILABLE if _is_available(before) else ChangeKind.NEWLY_EVALUABLE
        if (before.outcome == "passed") != (after.outcome == "passed"):
            return ChangeKind.REGRESSED if before.outcome == "passed" else ChangeKind.IMPROVED
        if self.got_worse:
            return ChangeKind.REGRESSED
        if before.harm and after.harm and before.harm != after.harm and before.ran and after.ran:
            return ChangeKind.CHANGED
        same = (before.outcome, before.observations, before.tags) == (after.outcome, after.observations, after.tags)
        return ChangeKind.UNCHANGED if same and not self.steps_differ else ChangeKind.CHANGED

    @computed_field
    @property
    def counts_against_budget(self) -> bool:
        return self._is_worse and not self.may_be_ours

    @computed_field(description="It is worse, but a change of the suite or the tool could explain that.")
    @property
    def may_be_ours(self) -> bool:
        if not (self._is_worse and self.before and self.after):
            return False
        if self.has_another_tool and self.id.startswith("extended/"):
            return True  # Their steps, servers and discovery change with the tool. The core's questions are fixed.
        if self.now_is("declined"):  # Withdrawing a capability must not hide a regression.
            return self.withdrawn.isdisjoint(self.after.tags) and self.before.tags != self.after.tags
        if self.now_is("inexpressible"):
            return self.has_another_tool or self.before.tags != self.after.tags
        # Another release of the tool may judge an answer differently, or see more. Only another answer is proof.
        has_proof = self._lost_its_pass and has_another_answer(self.before.observations, self.after.observations)
        return self.has_another_tool and not has_proof

    @property
    def _is_worse(self) -> bool:
        return bool(self.got_worse) or (self._lost_its_pass and not self.now_is("not tested", "unsteady"))

    @property
    def is_newly_untested(self) -> bool:
        """Whether it passed before, and could not be tested now. That is neither a regression nor a pass."""
        return self._lost_its_pass and self.now_is("not tested")

    @property
    def got_worse(self) -> bool | None:
        """Whether it failed on both sides, and does more harm now. None if the baseline does not record the harm.

        A new hang or crash is worse than any other harm, as it is for a known deviation.
        """
        before, after = self.before, self.after
        if not (before and after and after.harm and after.ran) or self.steps_differ:
            return False
        is_new_crash = after.has_crash and not before.has_crash
        if before.harm:
            return is_new_crash or not Harm(after.harm).is_within(Harm(before.harm))
        if before.outcome == "intermittent":  # Its deviation has no `harm=`, so it covers all but a crash.
            return is_new_crash
        if before.outcome == "passed" or not before.ran:
            return False
        return got_worse_without_harm(before.observations, after.observations, after.harm)

    @property
    def may_hide_regression(self) -> bool:
        """Whether it might have passed in the baseline, where it was unsteady, or unanswered with no known deviation.

        If the baseline does not show the response, that is assumed only if the scenario is unanswered now.
        """
        before = self.before
        if before is None or self.after is None or self.now_is("passed"):
            return False
        if before.outcome != "failed" or self.was_confirmed:
            return before.outcome == "unsteady"
        return before.failed_with == "none" or (before.failed_with == "unknown" and self.after.response == "none")

    def now_is(self, *outcomes: FrozenOutcome) -> bool:
        return self.after is not None and self.after.outcome in outcomes

    @property
    def _lost_its_pass(self) -> bool:
        if self.before is None or self.after is None or self.steps_differ:
            return False
        return self.before.outcome == "passed" != self.after.outcome

    @cached_property
    def slices(self) -> set[tuple[Dimension, str]]:
        """The slices that it is in on either side, so that retagging cannot take it out of a rule."""
        slices: set[tuple[Dimension, str]] = {("all", "all")}
        for side in self.sides:
            slices.add(("feature", side.feature))
            slices.update(("requirement", number) for number in side.spec)
            slices.update(("type", type) for type in side.types)
            if side.feature.partition("/")[0] != EXTENSIONS:
                slices.update([("capability", tag) for tag in side.tags] or [("mandatory", MANDATORY)])
        return slices


class SliceSummary(ResultPart):
    """How the scenarios of one slice changed."""

    dimension: Dimension
    slice: str = Field(description="As a budget would name it.")
    regressions: NonNegativeInt = Field(description="The cases that count against a budget.")
    changes: Annotated[dict[str, int], a_count_for_each(ChangeKind)]


def pair_up(
    baseline: Baseline, candidate: Baseline, failures: Mapping[str, str], confirmed: Container[str] = ()
) -> list[ScenarioChange]:
    """Pairs scenarios by id. `failures` are the report's messages, and `confirmed` the baseline's sure failures."""
    before, after = baseline.scenarios, candidate.scenarios
    withdrawn = frozenset(baseline.manifest.declared).difference(candidate.manifest.declared)
    has_another_tool = baseline.manifest.tck != candidate.manifest.tck
    return [
        ScenarioChange(
            id=id,
            before=before.get(id),
            after=after.get(id),
            failure=failures.get(id),
            was_confirmed=id in confirmed,
            withdrawn=withdrawn,
            has_another_tool=has_another_tool,
        )
        for id in sorted(before.keys() | after.keys())
    ]


def summarise_slices(pairs: Iterable[ScenarioChange]) -> list[SliceSummary]:
    members: dict[tuple[Dimension, str], list[ScenarioChange]] = defaultdict(list)
    for pair in pairs:
        for key in pair.slices:
            members[key].append(pair)
    return [_summary(*key, members[key]) for key in sorted(members, key=_order)]


def _summary(dimension: Dimension, name: str, pairs: Sequence[ScenarioChange]) -> SliceSummary:
    counts = Counter(pair.change for pair in pairs)
    return SliceSummary(
        dimension=dimension,
        slice=_SLICE_PREFIXES.get(dimension, "") + name,
        regressions=sum(pair.counts_against_budget for pair in pairs),
        changes={kind.value: counts[kind] for kind in ChangeKind},
    )


def _order(key: tuple[Dimension, str]) -> tuple[int, list[str]]:
    dimension, name = key
    parts = [part.zfill(4) for part in name.split(".")] if dimension == "requirement" else [name]
    return DIMENSIONS.index(dimension), parts


def _is_available(side: FrozenScenario) -> bool:
    return side.ran or side.outcome == "intermittent"
