"""The result of `tck explore`, and its exit status."""

from __future__ import annotations

from pydantic import Field, computed_field

from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.core.harm import Harm
from tck.files.results import CommandResult, ExitCode, NotInJson, ResultPart

_FEATURE_HEAD = """\
# Written by tck explore.
Feature: Explored
  Quality: a generated scenario, within what the provider declares.
"""


class Tried(ResultPart):
    scenarios: int = 0
    answers: int = Field(default=0, description="The evaluations whose value was checked.")
    changes: int = 0
    outages: int = Field(default=0, description="This includes periods of faulty responses.")
    restarts: int = 0


class Avoided(ResultPart):
    because: str = Field(description="A known deviation's summary, or why the backend lacks a flag.")
    what: list[str] = Field(description="For people: the wording may change.")


class FoundFailure(ResultPart):
    message: str
    harm: Harm
    symptom: str | None
    scenario: NotInJson[str]

    @computed_field(description="A feature file whose one scenario fails in this way.")
    @property
    def feature(self) -> str:
        return _FEATURE_HEAD + self.scenario


class UnsteadyFailure(ResultPart):
    attempts: list[str | None] = Field(description="Each attempt's failure message, or null if it passed.")


class Exploration(ResultPart):
    """The result for one adoption."""

    name: str
    seconds: float
    tried: Tried = Field(description="What the scenarios that passed contained.")
    passed_over: int = Field(description="Scenarios that met a known deviation, were not tested, or had flags refused.")
    avoided: list[Avoided]
    failure: FoundFailure | None
    unsteady: list[UnsteadyFailure] = Field(description="Scenarios that failed, and passed when repeated alone.")
    repeated: list[str] = Field(description="Failures during a measured stall of ours. They passed when repeated.")
    unexplained: list[str] = Field(
        description="Failures outside the generated scenarios: a late crash, or more harm than a deviation allows."
    )

    not_tested: list[str] = Field(default=[], description="Each reason why a scenario's question could not be put.")

    @computed_field(description="The first failure message of each of `unsteady`.")
    @property
    def unrepeated(self) -> list[str]:
        return [next(filter(None, one.attempts)) for one in self.unsteady]

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.tried.scenarios, self.tried.scenarios + self.passed_over, "scenarios")

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        if self.failure:
            return Exit.PROBLEM
        has_doubts = self.unsteady or self.unexplained or self.not_tested
        return Exit.HOLDS if self.evidence.is_enough and not has_doubts else Exit.INCONCLUSIVE


class ExploreResult(CommandResult):
    """`tck explore --format json`."""

    seed: int
    file: str | None = Field(default=None, description="The feature file that was written, if any.")
    adoptions: list[Exploration] = Field(min_length=1)

    @property
    def feature(self) -> str | None:
        """One feature file with every failure that was found."""
        scenarios = [one.failure.scenario for one in self.adoptions if one.failure]
        return _FEATURE_HEAD + "".join(scenarios) if scenarios else None

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return Exit.worst(one.exit_code for one in self.adoptions)
