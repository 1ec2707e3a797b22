"""`tck show` as text and Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tck.output.document import Block, Heading, Items, Line, Table, Tone, counted, one_line, shortened
from tck.output.markdown import to_markdown
from tck.report import summary
from tck.report.report import Gap, Outcome
from tck.show.matrix import Cell
from tck.show.reports import (
    MAX_NAME,
    ReportStatus,
    Shown,
    ShownReports,
    cell_phrases,
    findings,
    marked_label,
    suite_of,
    verdict,
)

_STANDING_TONES: dict[ReportStatus, Tone] = {
    ReportStatus.VERIFIED: "plain",
    ReportStatus.UNCHECKED: "doubt",
    ReportStatus.UNSOUND: "bad",
    ReportStatus.UNREADABLE: "bad",
}
_REPORTS_PER_TABLE = 4
_MAX_LISTED = 10
# GitHub drops a job summary of more than 1 MiB. This leaves room for what else a step writes there.
_MAX_MARKDOWN_BYTES = 900_000


def show_document(showing: ShownReports) -> list[Block]:
    return list(_one(showing.reports[0]) if len(showing.reports) == 1 else _many(showing))


def show_markdown(showing: ShownReports) -> str:
    """Standings and totals come first in the document, so it is the detail that is cut."""
    parts, size = [], 0
    for block in show_document(showing):
        part = to_markdown([block])
        if (size := size + len(part.encode()) + 1) > _MAX_MARKDOWN_BYTES:
            cut = "The rest is cut, to fit a CI job summary. The text and HTML formats have all of it."
            parts.append(to_markdown([Line(cut, "bad")]))
            break
        parts.append(part)
    return "\n".join(parts)


def warnings(showing: ShownReports) -> list[str]:
    """For whoever writes a file and does not look at it."""
    return [
        one_line(f"Warning: {shown.verification.path} is marked as {shown.standing}. `tck verify` says why.")
        for shown in showing.reports
        if shown.standing in (ReportStatus.UNSOUND, ReportStatus.UNCHECKED)
    ]


def _one(shown: Shown) -> Iterator[Block]:
    verification, report = shown.verification, shown.verification.report
    yield from summary.identity(report, suite_of(shown)) if report else [Heading(shown.label)]
    yield from _standing(shown)
    if report is None:
        yield Line(f"No results could be read. Suite: {suite_of(shown)}.")
        return
    yield Line(_totals(shown))
    yield from summary.capability_table(report, believed=shown.standing is not ReportStatus.UNSOUND)
    if verification.unexamined:
        yield Line(f"Declared, not examined: {', '.join(verification.unexamined)}.", "doubt")
    yield from summary.setup_notes(report)
    yield from summary.skips(report)
    yield from summary.not_tested(report)
    yield from summary.deviations(report)
    failed = (Outcome.FAILED, Outcome.KNOWN_DEVIATION)
    yield from summary.failures([r for outcome in failed for r in report.results if r.outcome is outcome])
    if shown.standing is not ReportStatus.VERIFIED:  # On a terminal, the first lines have scrolled away by now.
        yield Line(f"{shown.label}: {verdict(shown)}", _STANDING_TONES[shown.standing])


def _standing(shown: Shown) -> Iterator[Block]:
    yield Line(verdict(shown), _STANDING_TONES[shown.standing])
    if lines := [*findings(shown), *shown.verification.notes]:
        yield Items(lines)


def _totals(shown: Shown) -> str:
    if (report := shown.verification.report) is None:
        return str(Gap.NO_RESULTS)
    return ("claims " if shown.standing is ReportStatus.UNSOUND else "") + summary.totals(report.results)


def _many(showing: ShownReports) -> Iterator[Block]:
    yield Heading(counted(len(showing.reports), "report"))
    yield Table(["report", "provider", "suite", "verification", "scenarios"], list(map(_overview, showing.reports)))
    yield Heading("Capabilities", 2)
    columns = range(len(showing.reports))
    for first in columns[::_REPORTS_PER_TABLE]:
        yield _capabilities(showing, columns[first : first + _REPORTS_PER_TABLE])
    for shown in showing.reports:
        if details := list(_details(shown)):
            yield from (Heading(marked_label(shown), 2), *details)


def _overview(shown: Shown) -> list[str | Line]:
    provider = shown.verification.envelope and shown.verification.envelope.provider
    described = " ".join(filter(None, [provider.name, provider.version, f"({provider.language})"])) if provider else "-"
    standing = Line(shown.standing, _STANDING_TONES[shown.standing])
    return [shortened(shown.label, MAX_NAME), shortened(described, MAX_NAME), suite_of(shown), standing, _totals(shown)]


def _capabilities(showing: ShownReports, columns: Sequence[int]) -> Table:
    reports = showing.reports
    return Table(
        ["", *(marked_label(reports[column]) for column in columns)],
        [[group.name, *(_cell(group.cells[n], reports[n]) for n in columns)] for group in showing.matrix.groups],
    )


def _cell(cell: Cell, shown: Shown) -> Line:
    text = ", ".join(cell_phrases(cell))
    if shown.standing is ReportStatus.UNSOUND and cell.counts:
        return Line(f"claims {text}")
    return Line(text, summary.TONES[cell.state])


def _details(shown: Shown) -> Iterator[Block]:
    if shown.standing is not ReportStatus.VERIFIED or shown.verification.notes:
        yield from _standing(shown)
    if (report := shown.verification.report) is None:
        return
    failed = [f"failed: {result.id}" for result in report.results if result.outcome is Outcome.FAILED]
    if (more := len(failed) - _MAX_LISTED) > 0:
        failed[_MAX_LISTED:] = [f"failed: {more:,} more, which this report shows by itself"]
    deviations = [f"known deviation: {deviation.summary}" for deviation in report.envelope.known_deviations or ()]
    if failed or deviations:
        yield Items([*failed, *deviations])
