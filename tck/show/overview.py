"""Builds the table that says which provider is safe in which situation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from urllib.parse import unquote

from tck.output.document import Line
from tck.report.assessment import Standing
from tck.report.headline import harm_phrase, headline_parts, musts_verdict, share_asked
from tck.report.report import Gap
from tck.show.result import ReportStatus, ShownReport, ShownReports
from tck.suite.situations import SITUATION_MEANINGS, Situation


@dataclass(frozen=True)
class OverviewCell:
    """A report's standing in one situation, or in the MUSTs. `place` is its position in that column, safest first."""

    label: str
    line: Line
    rank: tuple[object, ...]
    # How much of it was asked, in words and as a fraction. Empty if that is all or nothing.
    share: str = ""
    figure: str = ""
    cause: str = ""
    place: int = 0

    def with_share(self, standing: Standing) -> OverviewCell:
        if standing.asked and not standing.is_whole:
            return replace(self, share=share_asked(standing), figure=f"{standing.asked}/{standing.total}")
        return self


@dataclass(frozen=True)
class OverviewRow:
    shown: ShownReport
    column: int
    package: str
    version: str
    cells: list[OverviewCell]


def overview(all_shown: ShownReports) -> list[OverviewRow]:
    """Returns a row for each report, safest first."""
    columns = {id(shown): column for column, shown in enumerate(all_shown.reports)}
    ranked = all_shown.safest_first()
    table = list(map(cells_of, ranked))
    places = [
        {rank: place for place, rank in enumerate(sorted({cell.rank for cell in column}))}
        for column in zip(*table, strict=True)
    ]
    return [
        OverviewRow(
            shown,
            columns[id(shown)],
            *_package_and_version(shown),
            [replace(cell, place=order[cell.rank]) for cell, order in zip(cells, places, strict=True)],
        )
        for shown, cells in zip(ranked, table, strict=True)
    ]


def cells_of(shown: ShownReport) -> list[OverviewCell]:
    """Returns a cell for each situation, and one for the MUSTs."""
    assessment, is_unverified = shown.assessment, shown.status is not ReportStatus.VERIFIED
    rank = is_unverified, not assessment.meets_every_must, assessment.broken, *assessment.musts.rank
    musts = OverviewCell("MUSTs", as_claimed(shown, musts_verdict(assessment)), rank).with_share(assessment.musts)
    return [*(_cell(shown, situation) for situation in SITUATION_MEANINGS), musts]


def claimed_parts(shown: ShownReport) -> list[Line]:
    return [as_claimed(shown, part) for part in headline_parts(shown.assessment)]


def as_claimed(shown: ShownReport, line: Line) -> Line:
    """Takes the green off a part of the headline, unless the report is verified."""
    return Line(line.text, "plain") if line.tone == "good" and shown.status is not ReportStatus.VERIFIED else line


def _cell(shown: ShownReport, situation: Situation) -> OverviewCell:
    assessment, standing = shown.assessment, shown.assessment.situations[situation]
    rank = shown.status is not ReportStatus.VERIFIED, *standing.rank
    if not assessment.has_situations:
        return OverviewCell(situation.label, Line("unknown" if shown.report else Gap.NO_RESULTS, "quiet"), rank)
    worst = (
        cause.text
        for cause in assessment.causes
        if any(one.situation is situation and one.harm is standing.worst_harm for one in cause.failures)
    )
    cell = OverviewCell(situation.label, as_claimed(shown, harm_phrase(standing)), rank, cause=next(worst, ""))
    return cell.with_share(standing)


def _package_and_version(shown: ShownReport) -> tuple[str, str]:
    """Returns the name from the package's URL, or else the provider's own name."""
    provider = shown.verification.envelope and shown.verification.envelope.provider
    if not provider:
        return shown.label, ""
    # A package URL is pkg:type/namespace/name@version, and an @ in the namespace is escaped.
    name = unquote((shown.purl or "").partition("/")[2].partition("@")[0])
    return name or provider.name, provider.version or ""
