"""`tck compare` and `tck.compare`: verifies two reports and compares them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from tck.comparison.allow_list import read_allow_list
from tck.comparison.findings import SIDES
from tck.comparison.judge import compare_reports
from tck.comparison.render import comparison_document
from tck.comparison.result import Comparison
from tck.core.errors import Exit, SetupError
from tck.output.options import allow_option, format_option, known_suites_option
from tck.output.printing import print_result
from tck.report.problems import Code
from tck.report.report import Report
from tck.verification.result import Verification
from tck.verification.verifying import PathLike, open_report


def compare(
    left: PathLike | Verification | Report,
    right: PathLike | Verification | Report,
    *,
    allow: PathLike | None = None,
    outcomes_only: bool = False,
    suites: PathLike | Iterable[PathLike] = (),
) -> Comparison:
    """Do what `tck compare` does, and print nothing. Unusable input raises SetupError.

    Each side is an envelope's path, or what `tck.verify` returned for one. Then no file is read for it.
    """
    allowances = () if allow is None else read_allow_list(Path(allow))
    folders = [suites] if isinstance(suites, (str, os.PathLike)) else list(suites)
    opened = dict(zip(SIDES, (_opened(side, folders) for side in (left, right)), strict=True))
    comparison = compare_reports(opened["left"][0], opened["right"][0], allowances, outcomes_only=outcomes_only)
    unchecked = tuple(side for side, (_, doubts) in opened.items() if doubts)
    superseded = tuple(side for side, (_, doubts) in opened.items() if Code.NEWER_RUN_UNFINISHED in doubts)
    return comparison.model_copy(update={"not_fully_checked": unchecked, "superseded": superseded})


def _opened(given: object, suites: list[PathLike]) -> tuple[Report, set[Code]]:
    """Returns the report, and the codes of what could not be checked about it."""
    if isinstance(given, Report):
        return given, set()
    if isinstance(given, (str, os.PathLike)):
        given = open_report(given, suites)
    if not isinstance(given, Verification):
        raise SetupError(f"Expected a report's path or what tck.verify() returns, not a {type(given).__name__}.")
    if given.report is None or given.soundness not in (Exit.HOLDS, Exit.INCONCLUSIVE):
        raise SetupError(f"The report of {given.name} fails verification, so it cannot be compared.")
    return given.report, {problem.code for problem in given.problems if not problem.is_about_requirement}


@click.command("compare")
@click.argument("left", type=click.Path())
@click.argument("right", type=click.Path())
@allow_option()
@click.option("--outcomes-only", is_flag=True, help="Ask only whether the same scenarios pass, fail and are skipped.")
@known_suites_option()
@format_option("text", "markdown", "json")
def command(left: str, right: str, format: str, **options: Any) -> None:
    """Show how two reports differ.

    LEFT and RIGHT are envelopes. Exits 1 if a difference is proven and not allowed, else 3 if something could not be
    compared, else 0.

    \b
    Example:
      tck compare reports/flagd-rpc.json reports/flagd-in-process.json
    """
    comparison = compare(left, right, **options)
    print_result(format, lambda: comparison_document(comparison), lambda: comparison)
    click.get_current_context().exit(comparison.exit_code)
