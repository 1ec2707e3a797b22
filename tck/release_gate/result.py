"""The results of `tck baseline` and `tck gate`, which are also their JSON."""

from __future__ import annotations

from collections import Counter
from typing import Annotated

from pydantic import Field, NonNegativeInt, computed_field

from tck.core.status import CheckStatus
from tck.files.results import (
    CommandResult,
    ExitCode,
    NotInJson,
    ReleaseCheck,
    ReleaseVerdict,
    release_verdict,
    worst_status,
)
from tck.release_gate.baseline import FROZEN_OUTCOMES, Baseline, Cost, Manifest
from tck.release_gate.budget import STRICTEST_BUDGET
from tck.release_gate.changes import ScenarioChange, SliceSummary
from tck.report.summary import a_count_for_each

_STORED_OUTCOMES = [outcome for outcome in FROZEN_OUTCOMES if outcome != "unsteady"]


class SavedBaseline(CommandResult):
    """`tck baseline --format json`."""

    file: str
    baseline: NotInJson[Baseline]

    @computed_field
    @property
    def manifest(self) -> Manifest:
        return self.baseline.manifest

    @computed_field
    @property
    def outcomes(self) -> Annotated[dict[str, int], a_count_for_each(_STORED_OUTCOMES)]:
        counts = Counter(frozen.outcome for frozen in self.baseline.scenarios.values())
        return {outcome: counts[outcome] for outcome in _STORED_OUTCOMES}


class GateCheck(ReleaseCheck):
    """A rule of the budget, or a reason why the report cannot be compared with the baseline."""

    name: str = Field(description="A rule's slice; or budget, provider, configuration, suite, report or unsteady.")
    max_regressions: NonNegativeInt | None = Field(
        default=None, description="Null unless this is a rule of the budget."
    )
    regressions: list[str] = Field(default=[], description="Scenario ids.")

    @computed_field
    @property
    def verdict(self) -> ReleaseVerdict:
        return release_verdict([self])


class GateResult(CommandResult):
    """`tck gate --format json`."""

    baseline: Manifest
    report: Manifest
    cost: Cost
    rules: list[GateCheck] = Field(min_length=1)
    breakdown: list[SliceSummary]
    cases: list[ScenarioChange]
    retired: list[str] = Field(description="In the baseline, and retired from the suite since. They decide nothing.")
    answered: NotInJson[int]  # The number of scenarios that are in a rule's slice and had answers on both sides.

    @property
    def status(self) -> CheckStatus:
        return worst_status(self.rules)

    @computed_field
    @property
    def verdict(self) -> ReleaseVerdict:
        return release_verdict(self.rules)

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return self.status.exit_code

    @computed_field(description="The TOML that would switch the release gate on.")
    @property
    def suggested_budget(self) -> str | None:
        return STRICTEST_BUDGET if all(rule.max_regressions is None for rule in self.rules) else None
