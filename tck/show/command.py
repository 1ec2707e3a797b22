"""`tck show`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from tck.core.errors import Exit, SetupError
from tck.files.outputs import check_output
from tck.output.document import counted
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
from tck.show.site.writing import write_site
from tck.verification.result import Unusable, Verification
from tck.verification.verifying import PathLike, verify_each

_SUFFIXES = {"text": ".txt", "markdown": ".md", "json": ".json", "junit": ".xml", "html": ".html", "badge": ".svg"}
_FORMATS_OF_A_CAUSE = ("text", "markdown", "json")
_RENDERERS = {"markdown": show_markdown, "junit": to_junit, "html": to_html, "badge": to_badge}


@click.command("show")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path())
@suggested_format_option(_SUFFIXES)
@click.option(
    "--cause", type=int, metavar="N", help="Write a bug report on one cause, numbered as the report lists it."
)
@output_option(help="Write to FILE, not to stdout. FOLDER/ gets a static site.", dir_okay=True)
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
      tck show reports -o site/
    """
    if output and (output.endswith(("/", os.sep)) or os.path.isdir(output)):  # noqa: PTH112 (it never raises)
        if cause is not None or format not in (None, "html"):
            raise SetupError(
                f"{output} is a folder, which gets a site.", "Give -o a file, or drop --format and --cause."
            )
        click.get_current_context().exit(_show_as_a_site(reports, suites, results, Path(output)))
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
    return side_by_side(list(_each_shown(paths, suites, results, progress)))


def _each_shown(
    paths: Iterable[PathLike], suites: Iterable[PathLike], results: str | None, progress: Progress
) -> Iterator[ShownReport]:
    errors, has_any = [], False
    for one in verify_each(paths, suites, results, progress):
        if isinstance(one, Unusable):
            errors.append(one.error)
            unread = Verification(name=one.path.stem, path=one.path)
            yield ShownReport(label=one.path.stem, verification=unread, error=one.error)
        else:
            has_any = True
            yield ShownReport(label=one.name.strip() or one.path.stem, verification=one)
    if errors and not has_any:
        raise SetupError("\n".join(error.message for error in errors), errors[0].hint, errors[0].detail)


def _show_as_a_site(paths: Iterable[str], suites: Iterable[str], results: str | None, folder: Path) -> Exit:
    errors: list[SetupError] = []
    notes: list[str] = []

    def noting(shown: ShownReport) -> ShownReport:
        errors.extend(filter(None, [shown.error]))
        notes.extend(warnings(ShownReports(reports=[shown])))
        return shown

    with ProgressDisplay("reports") as progress:
        site = write_site(map(noting, _each_shown(paths, suites, results, progress)), folder)
    for error in errors:
        print_error(error)
    for note in notes:
        print_note(note)
    releases = counted(sum(len(provider.releases) for provider in site.providers), "release")
    print_note(f"Wrote {folder / 'index.html'}, with {releases} of {counted(len(site.providers), 'provider')}.")
    return site.exit_code
