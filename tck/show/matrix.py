"""Lines up the results of several reports, by scenario and by capability. Each report is a column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, computed_field

from tck.files.results import NotInJson, ResultPart
from tck.report.report import DECISIVE, MANDATORY, Gap, Outcome, Report, ScenarioResult, State, tally
from tck.report.summary import OutcomeCounts, outcome_counts
from tck.suite.scenarios import Scenario

ScenarioState = Outcome | Literal[Gap.NOT_IN_SUITE, Gap.NO_RESULTS]


class ScenarioCell(ResultPart):
    """One report's result for one scenario."""

    state: ScenarioState
    message: str | None = Field(default=None, description="Why it failed or was skipped.")


class ScenarioRow(ResultPart):
    """A scenario, with the result of each report."""

    id: str = Field(description="It appears twice if two suites have different steps or tags under it.")
    fingerprint: str
    name: str
    tags: tuple[str, ...]
    requirements: tuple[str, ...]

    key: NotInJson[str]  # The id, with a number after it if an earlier row has that id.
    scenario: NotInJson[Scenario]
    results: NotInJson[Mapping[int, ScenarioResult]]  # By column, for the reports that have the scenario.
    columns: NotInJson[Sequence[Report | None]]

    @computed_field(description="One for each report, in the order of `reports`.")
    @property
    def cells(self) -> list[ScenarioCell]:
        return [
            ScenarioCell(state=result.outcome, message=result.message)
            if (result := self.results.get(column))
            else ScenarioCell(state=Gap.NOT_IN_SUITE if report else Gap.NO_RESULTS)
            for column, report in enumerate(self.columns)
        ]


class CapabilityCell(ResultPart):
    """One report's results for one capability."""

    state: State
    withheld: bool = Field(description="A known deviation is the reason for not declaring it.")
    counts: NotInJson[Counter[Outcome]]
    absent: NotInJson[int]  # How many of its scenarios in today's full suite the report lacks.
    most: NotInJson[int]  # How many it could have: with those, or as many as another report of its side has.

    @computed_field
    @property
    def tally(self) -> OutcomeCounts:
        return outcome_counts(self.counts)

    @property
    def asked(self) -> int:
        return sum(self.counts[outcome] for outcome in DECISIVE)

    @property
    def is_partial_pass(self) -> bool:
        return self.state is Outcome.PASSED and self.asked < self.most


class CapabilityRow(ResultPart):
    """A capability, the mandatory scenarios or the extensions."""

    name: str = Field(description="A tag, `mandatory` or `extensions`.")
    cells: list[CapabilityCell] = Field(description="One for each report, in the order of `reports`.")
    rows: NotInJson[Sequence[ScenarioRow]]


@dataclass(frozen=True)
class Matrix:
    rows: list[ScenarioRow]
    groups: list[CapabilityRow]


def line_up(columns: Sequence[Report | None]) -> Matrix:
    """Builds the matrix. None stands for a report whose results could not be read."""
    rows = _rows(columns)
    row_of = {(column, id(result)): row for row in rows for column, result in row.results.items()}
    grouped = [report.by_capability() if report else {} for report in columns]
    absent = [report.absent_by_capability() if report else Counter() for report in columns]
    sides = [bool(report and report.is_client_side) for report in columns]
    groups = []
    for name in sorted({name for groups in grouped for name in groups}, key=_group_order):
        members = [results.get(name, []) for results in grouped]
        own = (row_of[column, id(result)] for column, results in enumerate(members) for result in results)
        # The scenarios that most reports have come first.
        own_rows = sorted({id(row): row for row in own}.values(), key=lambda row: -len(row.results))
        most = {
            side: max((len(own) for own, its in zip(members, sides, strict=True) if its is side)) for side in set(sides)
        }
        cells = [
            _cell(name, report, results, lacking[name], most[side])
            for report, results, lacking, side in zip(columns, members, absent, sides, strict=True)
        ]
        groups.append(CapabilityRow(name=name, rows=own_rows, cells=cells))
    return Matrix(rows, groups)


def _rows(columns: Sequence[Report | None]) -> list[ScenarioRow]:
    """Returns a row for each scenario. Two results share a row only if their id, steps and tags are the same."""
    by_scenario: dict[object, dict[int, ScenarioResult]] = {}
    for column, report in enumerate(columns):
        copies: Counter[object] = Counter()
        for result in report.results if report else ():
            identity = (result.id, result.scenario.fingerprint, result.scenario.tags)
            copies[identity] += 1
            by_scenario.setdefault((identity, copies[identity]), {})[column] = result
    rows = []
    uses: Counter[str] = Counter()
    for results in by_scenario.values():
        scenario = next(iter(results.values())).scenario
        uses[scenario.id] += 1
        rows.append(
            ScenarioRow(
                id=scenario.id,
                fingerprint=scenario.fingerprint,
                name=scenario.name,
                tags=scenario.tags,
                requirements=scenario.requirements,
                key=scenario.id + (f"~{uses[scenario.id]}" if uses[scenario.id] > 1 else ""),
                scenario=scenario,
                results=results,
                columns=columns,
            )
        )
    return rows


def _group_order(name: str) -> tuple[bool, bool, str]:
    return name != MANDATORY, not name.startswith("@"), name


def _cell(
    name: str, report: Report | None, results: Sequence[ScenarioResult], absent: int, most: int
) -> CapabilityCell:
    counts = tally(results)
    state = _state(name, report, counts)
    deviations = (report and report.envelope.known_deviations) or ()
    withheld = state is Outcome.DECLINED and any(deviation.capability == name for deviation in deviations)
    return CapabilityCell(
        state=state, withheld=withheld, counts=counts, absent=absent, most=max(most, len(results) + absent)
    )


def _state(name: str, report: Report | None, counts: Counter[Outcome]) -> State:
    if report is None or not counts:
        return Gap.NOT_IN_SUITE if report else Gap.NO_RESULTS
    if decisive := next((outcome for outcome in DECISIVE if counts[outcome]), None):
        return decisive
    if name in report.envelope.declaration.declared:
        return Gap.NOT_EXAMINED
    if not name.startswith("@"):
        return next(outcome for outcome in Outcome if counts[outcome])
    return Outcome.INEXPRESSIBLE if name in report.inexpressible else Outcome.DECLINED
