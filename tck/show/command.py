"""`tck show`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import click

from tck.core.errors import SetupError
from tck.files.outputs import check_output
from tck.output.errors import print_error
from tck.output.options import format_of, known_suites_option, output_option, results_option, suggested_format_option
from tck.output.printing import print_note, print_result, print_text, write_result
from tck.output.progress import NO_PROGRESS, Progress, ProgressDisplay
from tck.show.badge import to_badge
from tck.show.bug_report import bug_report, bug_report_document
from tck.show.html import to_html
from tck.show.junit import to_junit
from tck.show.labels import side_by_side
from tck.show.render import MATRIX_WIDTH, show_document, show_markdown, warnings
from tck.show.result import ShownReport, ShownReports
from tck.verification.result import Unusable, Verification
from tck.verification.verifying import PathLike, verify_all

_SUFFIXES = {"text": ".txt", "markdown": ".md", "json": ".json", "junit": ".xml", "html": ".html", "badge": ".svg"}
_FORMATS_OF_A_CAUSE = ("text", "markdown", "json")
_RENDERERS = {"markdown": show_markdown, "junit": to_junit, "html": to_html, "badge": to_badge}


@click.command("show")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path())
@suggested_format_option(_SUFFIXES)
@click.option(
    "--cause", type=int, metavar="N", help="Write a bug report on one cause, numbered as the report lists it."
)
@output_option()
@known_suites_option()
@results_option()
def command(
    reports: tuple[str, ...],
    format: str | None,
    cause: int | None,
    output: str | None,
    suites: tuple[str, ...],
    results: str | None,
) -> None:
    """Show one report, or a matrix of many.

    A REPORT is an envelope, or a folder of them. Each is verified first, and marked if it fails.
    This command gives no verdict: it exits 0, or 2 if a file is unusable. To gate on one, use `tck verify`.

    \b
    Example:
      tck show reports -o matrix.html
    """
    format = format or format_of(output, _SUFFIXES)
    if cause is not None and format not in _FORMATS_OF_A_CAUSE:
        raise SetupError(f"--cause has no {format} format.", "Give --format text, markdown or json.")
    with ProgressDisplay("reports") as progress:
        all_shown = read_reports(reports, suites, results, progress)
    check_output(Path(output) if output else None, "-o")
    if cause is not None:
        bug = bug_report(all_shown, cause)
        print_result(format, lambda: bug_report_document(bug), lambda: bug, output)
    elif format in _RENDERERS:
        write_result(_RENDERERS[format](all_shown), output)
    elif format == "text" and len(all_shown.reports) > 1:
        print_text(show_document(all_shown), output, MATRIX_WIDTH)
    else:
        print_result(format, lambda: show_document(all_shown), lambda: all_shown, output)
    for shown in all_shown.reports:
        if shown.error:
            print_error(shown.error)
    if output or format != "text":
        for warning in warnings(all_shown):
            print_note(warning)
    click.get_current_context().exit(all_shown.exit_code)


def read_reports(
    paths: Iterable[PathLike],
    suites: Iterable[PathLike] = (),
    results: str | None = None,
    progress: Progress = NO_PROGRESS,
) -> ShownReports:
    """Reads and verifies the reports. An unreadable one keeps its place. Raises SetupError if none can be read."""
    reports = [
        ShownReport(label=one.path.stem, verification=Verification(name=one.path.stem, path=one.path), error=one.error)
        if isinstance(one, Unusable)
        else ShownReport(label=one.name.strip() or one.path.stem, verification=one)
        for one in verify_all(paths, suites=suites, results=results, progress=progress).reports
    ]
    errors = [shown.error for shown in reports if shown.error]
    if errors and len(errors) == len(reports):
        raise SetupError("\n".join(error.message for error in errors), errors[0].hint, errors[0].detail)
    return side_by_side(reports)
