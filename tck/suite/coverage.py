"""Finds the scenarios that cite each requirement, for `tck suite coverage`."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field, computed_field

from tck.core.errors import Exit
from tck.files.results import CommandResult, NotInJson, ResultPart
from tck.suite.requirements import REQUIREMENTS, Keyword
from tck.suite.scenarios import Scenario
from tck.suite.specification import RequirementChange


class CitedRequirement(ResultPart):
    number: str
    level: Keyword
    summary: str
    scenarios: list[str]
    mandatory: NotInJson[int]  # How many of them have no tag.


class Coverage(CommandResult):
    """`tck suite coverage --format json`."""

    requirements: list[CitedRequirement]
    uncited: list[str] = Field(description="The scenarios with neither a Spec: nor a Quality: line.")
    spec_revision: str = Field(description="The commit of open-feature/spec that the scenarios cite.")
    spec_changes: list[RequirementChange] | None = Field(description="Since that commit. Null without --spec.")

    @computed_field
    @property
    def gaps(self) -> list[str]:
        return [requirement.number for requirement in self.requirements if not requirement.scenarios]

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> Exit:
        # A scenario that cites nothing may cover a gap, and a requirement that none cites may not bind a provider.
        of_gaps = [Exit.INCONCLUSIVE if self.uncited else Exit.PROBLEM] * bool(self.gaps)
        of_changes = (Exit.PROBLEM if change.scenarios else Exit.INCONCLUSIVE for change in self.spec_changes or ())
        return Exit.worst([Exit.HOLDS, *of_gaps, *of_changes])


def judge_coverage(scenarios: Sequence[Scenario], revision: str, changes: list[RequirementChange] | None) -> Coverage:
    requirements = []
    for number, requirement in REQUIREMENTS.items():
        citing = [scenario for scenario in scenarios if number in scenario.requirements]
        ids, mandatory = [scenario.id for scenario in citing], sum(not scenario.tags for scenario in citing)
        requirements.append(
            CitedRequirement(
                number=number, level=requirement.level, summary=requirement.summary, scenarios=ids, mandatory=mandatory
            )
        )
    uncited = [scenario.id for scenario in scenarios if not scenario.requirements and not scenario.quality]
    return Coverage(requirements=requirements, uncited=uncited, spec_revision=revision, spec_changes=changes)
