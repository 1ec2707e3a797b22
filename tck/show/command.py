"""`tck show`."""

from __future__ import annotations

from pkgutil import resolve_name

import click

from tck.output.options import format_of, known_suites_option, output_option, results_option, suggested_format_option
from tck.output.printing import print_error, print_note, print_result, write_result
from tck.output.progress import ProgressDisplay
from tck.show.reports import show
from tck.show.text import warnings

# Each format's file suffix, and the function that renders a ShownReports: as the file's text, or as a document.
_FORMATS = {
    "text": (".txt", "tck.show.text:show_document"),
    "markdown": (".md", "tck.show.text:show_markdown"),
    "json": (".json", "tck.show.json:show_json"),
    "junit": (".xml", "tck.show.junit:to_junit"),
    "html": (".html", "tck.show.html:to_html"),
    "badge": (".svg", "tck.show.badge:to_badge"),
}


@click.command("show")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path())
@suggested_format_option(_FORMATS)
@output_option()
@known_suites_option()
@results_option()
def command(
    reports: tuple[str, ...], format: str | None, output: str | None, suites: tuple[str, ...], results: str | None
) -> None:
    """Show one report, or a matrix of many.

    A REPORT is an envelope, or a folder of them. Each is verified first, and marked if it fails.
    This command gives no verdict: it exits 0, or 2 if a file is unusable. To gate on one, use `tck verify`.

    \b
    Example:
      tck show reports -o matrix.html
    """
    with ProgressDisplay("reports") as progress:
        showing = show(reports, suites=suites, results=results, output=output, progress=progress)
    format = format or format_of(output, {name: suffix for name, (suffix, _) in _FORMATS.items()})
    rendered = resolve_name(_FORMATS[format][1])(showing)
    if isinstance(rendered, str):
        write_result(rendered, output)
    else:
        print_result(format, lambda: rendered, dict, output)
    for shown in showing.reports:
        if shown.error:
            print_error(shown.error)
    if output or format != "text":
        for warning in warnings(showing):
            print_note(warning)
    click.get_current_context().exit(showing.exit_code)
