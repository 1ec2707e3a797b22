"""Reports side by side: how far each can be believed, its label, and its results by scenario and by capability."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Literal

from tck.core.errors import Exit, SetupError
from tck.report.causes import Assessment, assess
from tck.report.report import DECISIVE, MANDATORY, Gap, Outcome, Report, ScenarioResult, State, tally
from tck.suite.scenarios import Scenario
from tck.verification.result import Verification

ScenarioState = Outcome | Literal[Gap.NOT_IN_SUITE, Gap.NO_RESULTS]


class ReportStatus(StrEnum):
    """How far a report can be believed."""

    VERIFIED = "verified"
    UNCHECKED = "not fully checked"
    UNSOUND = "failed verification"
    UNREADABLE = "unreadable"


class Musts(StrEnum):
    """What can be said of a report's MUSTs, in the order in which a matrix lists reports."""

    MET = "Meets every MUST that was asked"
    BROKEN = "Breaks a MUST"
    UNKNOWN = "Cannot be told"


_STATUSES = {
    Exit.HOLDS: ReportStatus.VERIFIED,
    Exit.INCONCLUSIVE: ReportStatus.UNCHECKED,
    Exit.PROBLEM: ReportStatus.UNSOUND,
}


@dataclass(frozen=True)
class ShownReport:
    """`label` is the report's name, with what tells it from its namesakes. `error` is why it was unreadable."""

    label: str
    verification: Verification
    error: SetupError | None = None

    @property
    def status(self) -> ReportStatus:
        return ReportStatus.UNREADABLE if self.error else _STATUSES[self.verification.exit_code]

    @property
    def language(self) -> str:
        """With the mark of a client-side provider. Empty if the envelope was unreadable."""
        report, envelope = self.verification.report, self.verification.envelope
        return report.language if report else envelope.provider.language if envelope else ""

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.verification.report.results if self.verification.report else ())

    @property
    def musts(self) -> Musts:
        """Only a verified report is taken at its word."""
        if self.status is not ReportStatus.VERIFIED or self.assessment.meets_every_must is None:
            return Musts.UNKNOWN
        return Musts.MET if self.assessment.meets_every_must else Musts.BROKEN


@dataclass(frozen=True, eq=False)
class ScenarioRow:
    """A scenario, and the results of the reports that have it, by column.

    `key` is the scenario's id, with a number after it if another row has that id.
    """

    key: str
    scenario: Scenario
    results: Mapping[int, ScenarioResult]


@dataclass(frozen=True)
class CapabilityCell:
    """One report on one capability. It is `withheld` if a known deviation is the reason for not declaring it.

    `most` is the number of scenarios that the matrix's fullest suite has for the capability.
    """

    state: State
    counts: Counter[Outcome]
    withheld: bool = False
    most: int = 0

    @property
    def asked(self) -> int:
        return sum(self.counts[outcome] for outcome in DECISIVE)

    @property
    def is_partial_pass(self) -> bool:
        return self.state is Outcome.PASSED and self.asked < self.most


@dataclass(frozen=True)
class CapabilityRow:
    """A capability, the mandatory scenarios or the extensions. There is a cell for each column."""

    name: str
    rows: Sequence[ScenarioRow]
    cells: Sequence[CapabilityCell]


@dataclass(frozen=True)
class Matrix:
    """A column without a report is one whose results could not be read."""

    columns: Sequence[Report | None]
    rows: Sequence[ScenarioRow]
    groups: Sequence[CapabilityRow]

    def states(self, row: ScenarioRow) -> list[ScenarioState]:
        return [
            row.results[column].outcome if column in row.results else Gap.NOT_IN_SUITE if report else Gap.NO_RESULTS
            for column, report in enumerate(self.columns)
        ]


@dataclass(frozen=True)
class ShownReports:
    """The reports are the matrix's columns, in order."""

    reports: Sequence[ShownReport]
    matrix: Matrix

    def by_musts(self) -> dict[Musts, list[ShownReport]]:
        groups = {musts: [shown for shown in self.reports if shown.musts is musts] for musts in Musts}
        return {musts: members for musts, members in groups.items() if members}

    @property
    def exit_code(self) -> Exit:
        """Showing is no verdict: a report that failed verification was shown, with its mark."""
        return Exit.UNUSABLE if any(shown.error for shown in self.reports) else Exit.HOLDS


def side_by_side(reports: Sequence[ShownReport]) -> ShownReports:
    """With labels that are unique."""
    labelled = [replace(shown, label=label) for shown, label in zip(reports, _labels(reports), strict=True)]
    return ShownReports(labelled, line_up([shown.verification.report for shown in reports]))


def _labels(reports: Sequence[ShownReport]) -> list[str]:
    namesakes: dict[str, list[Verification]] = {}
    for shown in reports:
        namesakes.setdefault(shown.label, []).append(shown.verification)
    marks = {name: iter(_distinguishing_marks(group)) for name, group in namesakes.items() if len(group) > 1}
    labels = [f"{s.label} ({next(marks[s.label])})" if s.label in marks else s.label for s in reports]
    # A report may call itself what another was just labelled.
    if len(set(labels)) < len(labels):
        return [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    return labels


def _distinguishing_marks(namesakes: Sequence[Verification]) -> Sequence[str]:
    """The first trait in which they all differ."""
    for values in zip(*map(_traits, namesakes), strict=True):
        if all(values) and len(set(values)) == len(values):
            return values
    return [str(number) for number, _ in enumerate(namesakes, 1)]


def _traits(verification: Verification) -> list[str]:
    envelope, path = verification.envelope, verification.path
    own = [envelope.provider.language, envelope.provider.version or ""] if envelope else ["", ""]
    return [*own, f"SDK {envelope.sdk.version}" if envelope else "", path.parent.name, path.name]


def line_up(columns: Sequence[Report | None]) -> Matrix:
    rows = _rows(columns)
    row_of = {(column, id(result)): row for row in rows for column, result in row.results.items()}
    grouped = [report.by_capability() if report else {} for report in columns]
    groups = []
    for name in sorted({name for groups in grouped for name in groups}, key=_group_order):
        members = [results.get(name, []) for results in grouped]
        its_rows = {row_of[column, id(result)]: None for column, results in enumerate(members) for result in results}
        most = max(map(len, members))
        cells = [replace(_cell(name, *column), most=most) for column in zip(columns, members, strict=True)]
        # What most reports were asked comes first.
        groups.append(CapabilityRow(name, sorted(its_rows, key=lambda row: -len(row.results)), cells))
    return Matrix(columns, rows, groups)


def _rows(columns: Sequence[Report | None]) -> list[ScenarioRow]:
    """Two releases of a suite may have different steps or tags under one id. Those never share a row."""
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
        rows.append(
            ScenarioRow(scenario.id + (f"~{uses[scenario.id]}" if uses[scenario.id] > 1 else ""), scenario, results)
        )
    return rows


def _group_order(name: str) -> tuple[bool, bool, str]:
    return name != MANDATORY, not name.startswith("@"), name


def _cell(name: str, report: Report | None, results: Sequence[ScenarioResult]) -> CapabilityCell:
    counts = tally(results)
    if report is None or not results:
        return CapabilityCell(Gap.NOT_IN_SUITE if report else Gap.NO_RESULTS, counts)
    if decisive := next((outcome for outcome in DECISIVE if counts[outcome]), None):
        return CapabilityCell(decisive, counts)
    if name in report.envelope.declaration.declared:
        return CapabilityCell(Gap.NOT_EXAMINED, counts)
    if not name.startswith("@"):
        return CapabilityCell(next(outcome for outcome in Outcome if counts[outcome]), counts)
    if name in report.inexpressible:
        return CapabilityCell(Outcome.INEXPRESSIBLE, counts)
    withheld = any(deviation.capability == name for deviation in report.envelope.known_deviations or ())
    return CapabilityCell(Outcome.DECLINED, counts, withheld)
