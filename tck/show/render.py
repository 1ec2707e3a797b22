"""Renders `tck show` as text and Markdown, and provides the wording that all of its formats share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from tck.output.document import Block, Heading, Items, Line, Table, Tone, Verbatim, counted, one_line, shortened
from tck.output.markdown import to_markdown
from tck.report import headline as headlines
from tck.report import summary
from tck.report.problems import some_of
from tck.report.report import BY_CONCERN, DECISIVE, Gap, Outcome, State
from tck.report.summary import count_of
from tck.show.matrix import CapabilityCell, CapabilityRow
from tck.show.overview import as_claimed, cells_of
from tck.show.result import ReportStatus, ShownReport, ShownReports
from tck.suite.situations import SITUATION_MEANINGS

MEANINGS = {
    ReportStatus.VERIFIED: "It is consistent and complete. That does not prove that the run happened.",
    ReportStatus.UNCHECKED: "Nothing is proven wrong, but it may be incomplete or altered.",
    ReportStatus.UNSOUND: "What it says is only a claim. Do not rely on it.",
    ReportStatus.UNREADABLE: "Nothing is known about its results.",
}
_STATUS_TONES: dict[ReportStatus, Tone] = {
    ReportStatus.VERIFIED: "plain",
    ReportStatus.UNCHECKED: "doubt",
    ReportStatus.UNSOUND: "bad",
    ReportStatus.UNREADABLE: "bad",
}
MATRIX_WIDTH = 100  # Fixed, so that a pipe or a CI log gets the same tables as a terminal.
# In text, a matrix of more reports than this uses signs instead of words.
_MAX_WORDY_REPORTS = 8
_SIGNS: dict[State, str] = {
    Outcome.PASSED: "✓",
    Outcome.FAILED: "✗",
    Outcome.KNOWN_DEVIATION: "!",
    Outcome.UNSTEADY: "~",
    Outcome.NOT_TESTED: "?",
    Outcome.DECLINED: "-",
    Outcome.INEXPRESSIBLE: "/",
    Outcome.SKIPPED: "»",
    Gap.NOT_EXAMINED: "…",
    Gap.NOT_IN_SUITE: "·",
    Gap.NO_RESULTS: "x",
}
_MIN_WORDY_COLUMN, _COLUMN_GAP = 17, 2  # "not in that suite" fits on one line.
_MAX_NAME, _MAX_BACKEND = 120, 240  # These texts come from untrusted files, and must not fill the screen.
_MAX_PROBLEMS, _MAX_CAUSES = 20, 10  # Each list stays within a screen.
# GitHub drops a job summary of more than 1 MiB. This leaves room for what else a step writes there.
_MAX_MARKDOWN_BYTES = 900_000


def status_sentence(shown: ShownReport) -> str:
    return f"{shown.status.capitalize()}. {MEANINGS[shown.status]}"


def marked_label(shown: ShownReport) -> str:
    return _name(shown) if shown.status is ReportStatus.VERIFIED else f"{_name(shown)} [{shown.status}]"


def _name(shown: ShownReport) -> str:
    return shortened(shown.label, _MAX_NAME)


def reasons_for_status(shown: ShownReport) -> list[str]:
    """Returns why it is not verified, with the proven problems first."""
    if shown.error:
        return [" ".join(filter(None, [shown.error.message, shown.error.hint]))]
    problems = sorted(shown.verification.problems, key=lambda problem: not problem.is_proven)
    lines = [
        f"{p.code} ({'envelope' if p.in_envelope else 'stream'}, line {p.line}): {p.message} {p.hint or ''}".rstrip()
        for p in problems[:_MAX_PROBLEMS]
    ]
    if (more := len(problems) - len(lines)) > 0:
        lines.append(f"And {more:,} more, which tck verify lists.")
    return lines


def suite_of(shown: ShownReport) -> str:
    """Names the suite that the sources were recognised as, or else the one that the envelope claims."""
    verification = shown.verification
    if verification.suite:
        return verification.suite
    tck = verification.envelope and verification.envelope.tck
    return f"unknown (claims {shortened(tck.spec_release or tck.spec_revision, _MAX_NAME)})" if tck else "unknown"


def backend_of(shown: ShownReport) -> str:
    backend = shown.verification.envelope and shown.verification.envelope.backend
    return (backend.description if backend else None) or "not stated"


def provider_of(shown: ShownReport) -> str:
    provider = shown.verification.envelope and shown.verification.envelope.provider
    return " ".join(filter(None, [provider.name, provider.version, f"({shown.language})"])) if provider else "-"


def headline(shown: ShownReport) -> Line:
    line = as_claimed(shown, headlines.headline(shown.assessment))
    return line if shown.status is ReportStatus.VERIFIED else Line(f"It claims: {line.text}", line.tone)


def _standings(shown: ShownReport) -> list[Line]:
    return [Line(cell.line.text + f" ({cell.figure})" * bool(cell.figure), cell.line.tone) for cell in cells_of(shown)]


def cell_phrases(cell: CapabilityCell) -> list[str]:
    """Describes a cell in phrases, the most important first."""
    if cell.state not in DECISIVE:
        return [str(cell.state), *["withheld for a known deviation"] * cell.withheld]
    phrases = [count_of(outcome, cell.counts[outcome]) for outcome in BY_CONCERN if cell.counts[outcome]]
    return phrases + [f"{cell.asked:,} of {cell.most:,} asked"] * (cell.counts.total() < cell.most)


def show_document(all_shown: ShownReports, *, wordy: bool = False) -> list[Block]:
    wordy = wordy or len(all_shown.reports) <= _MAX_WORDY_REPORTS
    return list(_one(all_shown.reports[0]) if len(all_shown.reports) == 1 else _many(all_shown, wordy))


def show_markdown(all_shown: ShownReports) -> str:
    """Renders Markdown that fits a CI job summary. Only details are cut, since statuses and totals come first."""
    parts, size = [], 0
    for block in show_document(all_shown, wordy=True):
        part = to_markdown([block])
        if (size := size + len(part.encode()) + 1) > _MAX_MARKDOWN_BYTES:
            cut = "The rest is cut, to fit a CI job summary. The text and HTML formats have all of it."
            parts.append(to_markdown([Line(cut, "bad")]))
            break
        parts.append(part)
    return "\n".join(parts)


def warnings(all_shown: ShownReports) -> list[str]:
    """Returns a warning for each report that is not verified, for stderr when the output is not read by a person."""
    return [
        one_line(f"Warning: {shown.verification.path} is marked as {shown.status}. `tck verify` says why.")
        for shown in all_shown.reports
        if shown.status in (ReportStatus.UNSOUND, ReportStatus.UNCHECKED)
    ]


def _one(shown: ShownReport) -> Iterator[Block]:
    verification, report = shown.verification, shown.report
    yield from summary.identity(report, suite_of(shown)) if report else [Heading(shown.label)]
    yield from _status(shown)
    if report is None:
        yield Line(f"No results could be read. Suite: {suite_of(shown)}.")
        return
    yield from (headline(shown), Line(_totals(shown)))
    yield from summary.capability_table(report, believed=shown.status is not ReportStatus.UNSOUND)
    if verification.unexamined:
        yield Line(f"Declared, not examined: {', '.join(verification.unexamined)}.", "doubt")
    yield from summary.setup_notes(report)
    yield from summary.skips(report)
    yield from summary.not_tested(report)
    yield from summary.unsteady(report)
    yield from summary.deviations(report)
    yield from summary.causes_in_full(report, shown.assessment.causes)
    if shown.assessment.causes:
        yield Line("With --cause N --format markdown, this command writes a bug report on one cause.", "quiet")
    if shown.status is not ReportStatus.VERIFIED:  # On a terminal, the first lines have scrolled away by now.
        yield Line(f"{shown.label}: {status_sentence(shown)}", _STATUS_TONES[shown.status])


def _status(shown: ShownReport) -> Iterator[Block]:
    yield Line(status_sentence(shown), _STATUS_TONES[shown.status])
    if lines := [*reasons_for_status(shown), *shown.verification.notes]:
        yield Items(lines)


def _totals(shown: ShownReport) -> str:
    if (report := shown.report) is None:
        return str(Gap.NO_RESULTS)
    return ("claims " if shown.status is ReportStatus.UNSOUND else "") + summary.totals(report.results)


def _many(all_shown: ShownReports, wordy: bool) -> Iterator[Block]:
    reports = all_shown.reports
    yield Heading(counted(len(reports), "report"))
    yield Table(
        ["report", *(situation.label for situation in SITUATION_MEANINGS), "MUSTs"],
        [
            [
                "; ".join([marked_label(shown), *(one.text for one in headlines.other_parts(shown.assessment))]),
                *_standings(shown),
            ]
            for shown in all_shown.safest_first()
        ],
    )
    yield Table(
        ["report", "provider", "suite"],
        [[_name(shown), shortened(provider_of(shown), _MAX_NAME), suite_of(shown)] for shown in reports],
    )
    yield Table(
        ["report", "verification", "scenarios"],
        [[_name(shown), Line(shown.status, _STATUS_TONES[shown.status]), _totals(shown)] for shown in reports],
    )
    yield Heading("Capabilities", 2)
    yield from _in_words(all_shown) if wordy else _in_signs(all_shown)
    for shown in reports:
        if details := list(_details(shown)):
            yield from (Heading(marked_label(shown), 2), *details)


def _in_words(all_shown: ShownReports) -> Iterator[Block]:
    reports, groups = all_shown.reports, all_shown.matrix.groups
    words = (f"{marked_label(shown)} {_backend(shown)}".split() for shown in reports)
    for columns in _fitting(groups, [max(_MIN_WORDY_COLUMN, *map(len, each)) for each in words]):
        backends: list[str | Line] = ["backend", *(_backend(reports[n]) for n in columns)]
        yield Table(
            ["", *(marked_label(reports[n]) for n in columns)],
            [backends, *(_row(group, reports, columns, _words) for group in groups)],
        )


def _in_signs(all_shown: ShownReports) -> Iterator[Block]:
    """Yields the matrix with signs in its cells. Each table has numbered columns, and follows its own key."""
    reports, groups = all_shown.reports, all_shown.matrix.groups
    meanings = (f"{sign} {summary.word_for(state)}" for state, sign in _SIGNS.items())
    yield Line(f"{'; '.join(meanings)}. 3/10: only 3 of 10 were asked, and they passed.", "quiet")
    widths = [max([len(str(n + 1)), *(len(_sign(group.cells[n])) for group in groups)]) for n in range(len(reports))]
    for columns in _fitting(groups, widths):
        key: list[list[str | int]] = [[n + 1, marked_label(reports[n]), _backend(reports[n])] for n in columns]
        yield Table(["column", "report", "backend"], key)
        yield Table(["", *(str(n + 1) for n in columns)], [_row(group, reports, columns, _sign) for group in groups])


def _fitting(groups: Sequence[CapabilityRow], widths: Sequence[int]) -> list[list[int]]:
    """Splits the columns over as many tables as it takes to avoid breaking a name."""
    room = MATRIX_WIDTH - max((len(summary.group_label(group.name)) for group in groups), default=0)
    tables: list[list[int]] = []
    for column in range(len(widths)):
        if tables and sum(widths[n] + _COLUMN_GAP for n in [*tables[-1], column]) <= room:
            tables[-1].append(column)
        else:
            tables.append([column])
    return tables


def _backend(shown: ShownReport) -> str:
    return shortened(backend_of(shown), _MAX_BACKEND)


def _row(
    group: CapabilityRow, reports: Sequence[ShownReport], columns: Sequence[int], spell: Callable[[CapabilityCell], str]
) -> list[str | Line]:
    row: list[str | Line] = [summary.group_label(group.name)]
    for cell, shown in ((group.cells[n], reports[n]) for n in columns):
        if shown.status is ReportStatus.UNSOUND and cell.counts:
            row.append(f"claims {spell(cell)}" if spell is _words else spell(cell))
        else:
            row.append(Line(spell(cell), "plain" if cell.is_partial_pass else summary.TONES[cell.state]))
    return row


def _words(cell: CapabilityCell) -> str:
    return ", ".join(cell_phrases(cell))


def _sign(cell: CapabilityCell) -> str:
    if cell.is_partial_pass:
        return f"{cell.asked}/{cell.most}"
    if failures := sum(number for outcome, number in cell.counts.items() if outcome.is_failure):
        return f"{_SIGNS[cell.state]}{failures}{_SIGNS[Outcome.UNSTEADY] * bool(cell.counts[Outcome.UNSTEADY])}"
    return _SIGNS[cell.state]


def _details(shown: ShownReport) -> Iterator[Block]:
    if shown.status is not ReportStatus.VERIFIED or shown.verification.notes:
        yield from _status(shown)
    if (report := shown.report) is None:
        return
    if provenance := summary.provenance(report):
        yield Line(provenance, "quiet")
    yield from (Line(note, "quiet") for note in (summary.driver_note(report), summary.unexamined_note(report)) if note)
    yield from summary.cause_list(shown.assessment.causes, _MAX_CAUSES)
    if unsteady := report.unsteady:
        yield Line(f"Unsteady: {some_of([result.id for result in unsteady])}.", "doubt")
        yield Verbatim(summary.attempts_in_words(unsteady[0]))
    if deviations := report.envelope.known_deviations:
        yield Items([f"known deviation: {deviation.summary}" for deviation in deviations])
