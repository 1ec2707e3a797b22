"""Lines reports up, scenario by scenario and capability by capability. It gives no score."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tck.report.report import MANDATORY, TELLING, Gap, Outcome, Report, ScenarioResult, State, tally
from tck.suite.scenarios import Scenario


@dataclass(frozen=True, eq=False)
class Row:
    """One question, and the results of the reports that asked it, by column.

    `key` is the scenario's id, with a number after it if another row has that id.
    """

    key: str
    scenario: Scenario
    results: Mapping[int, ScenarioResult]


@dataclass(frozen=True)
class Cell:
    """One report on one capability. It is `withheld` if a known deviation is the reason for not declaring it."""

    state: State
    counts: Counter[Outcome]
    withheld: bool = False


@dataclass(frozen=True)
class Group:
    """A capability, the mandatory scenarios or the extensions. There is a cell for each column."""

    name: str
    rows: Sequence[Row]
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Matrix:
    """A column without a report is one whose results could not be read."""

    columns: Sequence[Report | None]
    rows: Sequence[Row]
    groups: Sequence[Group]

    def states(self, row: Row) -> list[State]:
        return [
            row.results[column].outcome if column in row.results else Gap.NOT_IN_SUITE if report else Gap.NO_RESULTS
            for column, report in enumerate(self.columns)
        ]


def line_up(columns: Sequence[Report | None]) -> Matrix:
    rows = _rows(columns)
    row_of = {(column, id(result)): row for row in rows for column, result in row.results.items()}
    grouped = [report.by_capability() if report else {} for report in columns]
    groups = []
    for name in sorted({name for groups in grouped for name in groups}, key=_group_order):
        members = [results.get(name, []) for results in grouped]
        its_rows = {row_of[column, id(result)]: None for column, results in enumerate(members) for result in results}
        cells = [_cell(name, report, results) for report, results in zip(columns, members, strict=True)]
        # What most reports were asked comes first.
        groups.append(Group(name, sorted(its_rows, key=lambda row: -len(row.results)), cells))
    return Matrix(columns, rows, groups)


def _rows(columns: Sequence[Report | None]) -> list[Row]:
    """Two releases of a suite may ask different questions under one id. Those never share a row."""
    questions: dict[object, dict[int, ScenarioResult]] = {}
    for column, report in enumerate(columns):
        copies: Counter[object] = Counter()
        for result in report.results if report else ():
            question = (result.id, result.scenario.fingerprint, result.scenario.tags)
            copies[question] += 1
            questions.setdefault((question, copies[question]), {})[column] = result
    rows = []
    uses: Counter[str] = Counter()
    for results in questions.values():
        scenario = next(iter(results.values())).scenario
        uses[scenario.id] += 1
        rows.append(Row(scenario.id + (f"~{uses[scenario.id]}" if uses[scenario.id] > 1 else ""), scenario, results))
    return rows


def _group_order(name: str) -> tuple[bool, bool, str]:
    return name != MANDATORY, not name.startswith("@"), name


def _cell(name: str, report: Report | None, results: Sequence[ScenarioResult]) -> Cell:
    counts = tally(results)
    if report is None or not results:
        return Cell(Gap.NOT_IN_SUITE if report else Gap.NO_RESULTS, counts)
    if telling := next((outcome for outcome in TELLING if counts[outcome]), None):
        return Cell(telling, counts)
    if name in report.envelope.declaration.declared:
        return Cell(Gap.NOT_EXAMINED, counts)
    if not name.startswith("@"):
        return Cell(next(outcome for outcome in Outcome if counts[outcome]), counts)
    if name in report.inexpressible:
        return Cell(Outcome.INEXPRESSIBLE, counts)
    withheld = any(deviation.capability == name for deviation in report.envelope.known_deviations or ())
    return Cell(Outcome.DECLINED, counts, withheld)
