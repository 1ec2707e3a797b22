"""`tck baseline` and `tck gate`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import click

from tck.core.errors import SetupError
from tck.files.documents import read_toml
from tck.files.models import MAX_STORED_BYTES, read_stored, validated
from tck.files.outputs import Kind, check_output, write_whole
from tck.files.text import read_text
from tck.output.options import format_option, known_suites_option, output_option
from tck.output.printing import print_result
from tck.release_gate.baseline import Baseline, freeze
from tck.release_gate.budget import NO_REGRESSIONS, Budget
from tck.release_gate.judge import judge_gate
from tck.release_gate.render import baseline_document, gate_document
from tck.release_gate.result import GateResult, SavedBaseline
from tck.report.problems import some_of
from tck.report.report import Report
from tck.report.summary import UNSTEADY_ADVICE
from tck.suite.ledger import retired
from tck.suite.loading import load_suite
from tck.suite.slices import Traits
from tck.verification.verifying import open_report

_HOW_TO_FREEZE = "Give the earlier release's report, or a file from `tck baseline REPORT -o FILE`."
# In a baseline's strings, a quotation mark has a backslash before it.
_ENVELOPES_VERSION = re.compile(r'(?<!\\)"schemaVersion"\s*:')


def save_baseline(report_path: Path, output: Path, suites: Iterable[str] = ()) -> SavedBaseline:
    report, doubts = _open_complete(report_path, suites)
    if doubts:
        raise SetupError(
            f"{report_path} could not be fully verified, and a baseline needs a verified, complete report.",
            f"`tck verify {report_path}` says more. For a suite of your own, add --suite DIR.",
            "\n".join(doubts),
        )
    if ids := [result.id for result in report.unsteady]:
        raise SetupError(
            f"{report_path} has unsteady scenarios, which cannot be frozen: {some_of(ids)}.", UNSTEADY_ADVICE
        )
    if not any(result.outcome.ran for result in report.results):
        raise SetupError(f"No scenario ran in {report_path}, so no later release could regress from it.")
    check_output(output, "-o", Kind.BASELINE)
    baseline = freeze(report)
    write_whole(output, baseline.to_text())
    return SavedBaseline(file=str(output), baseline=baseline)


def gate_release(
    report_path: Path,
    baseline_path: Path,
    budget_path: Path | None,
    suites: Iterable[str] = (),
    *,
    no_regressions: bool = False,
) -> GateResult:
    if no_regressions and budget_path:
        raise SetupError("--no-regressions is a budget of zero, so it cannot go with --budget.", "Give one of them.")
    budget = validated(Budget, read_toml(budget_path), budget_path) if budget_path else None
    baseline, doubts = _open_baseline(baseline_path, suites)
    report, own_doubts = _open_complete(report_path, suites)
    return judge_gate(
        baseline,
        report,
        NO_REGRESSIONS if no_regressions else budget,
        doubts=[
            *(f"The baseline could not be fully verified. {doubt}" for doubt in doubts),
            *(f"It could not be fully verified. {doubt}" for doubt in own_doubts),
        ],
        budget_name=str(budget_path),
        retired_ids=retired(),
        installed=lambda: map(Traits.of, load_suite("full").scenarios),
    )


def _open_baseline(path: Path, suites: Iterable[str]) -> tuple[Baseline | Report, list[str]]:
    """Opens a file of `tck baseline`, or a report. Also returns what could not be checked about a report."""
    if _ENVELOPES_VERSION.search(read_text(path, MAX_STORED_BYTES)):
        return _open_complete(path, suites)
    baseline = read_stored(path, Baseline, "a baseline or a report", _HOW_TO_FREEZE)
    if not baseline.is_intact:
        message = f"{path} was edited or badly merged: its scenarios are not those of its suite digest."
        raise SetupError(message, _HOW_TO_FREEZE)
    return baseline, []


def _open_complete(path: Path, suites: Iterable[str]) -> tuple[Report, list[str]]:
    """Returns a sound, complete report, and what could not be checked about it."""
    verification = open_report(path, suites)
    report = verification.report
    assert report
    if not report.results or (report.facts and report.facts.partial):
        raise SetupError(f"{path} is not the report of a complete run.", "Run the suite again, without --partial.")
    return report, [problem.message for problem in verification.problems]


@click.command("baseline")
@click.argument("report", type=click.Path())
@output_option(required=True, help="Where the baseline goes.")
@known_suites_option()
@format_option("text", "markdown", "json")
def baseline_command(report: str, output: str, suites: tuple[str, ...], format: str) -> None:
    """Save a report as the baseline for `tck gate`.

    The report must be verified and complete, and may have failures but no unsteady scenario. The baseline is the
    same on every run, and is meant to be committed.

    \b
    Example:
      tck baseline reports/acme.json -o baselines/acme.json
    """
    saved = save_baseline(Path(report), Path(output), suites)
    print_result(format, lambda: baseline_document(saved), lambda: saved)


@click.command("gate")
@click.argument("report", type=click.Path())
@click.option(
    "--baseline",
    required=True,
    type=click.Path(),
    metavar="FILE",
    help="The earlier release's report, or a file from `tck baseline`.",
)
@click.option("--no-regressions", is_flag=True, help="Allow no regression at all.")
@click.option("--budget", type=click.Path(), metavar="FILE", help="The regressions allowed, in TOML.")
@known_suites_option()
@format_option("text", "markdown", "json")
def gate_command(
    report: str, baseline: str, no_regressions: bool, budget: str | None, suites: tuple[str, ...], format: str
) -> None:
    """Check whether a release regressed from a baseline.

    The verdict is PASS (exit 0), BLOCK (1) or INCONCLUSIVE (3). Without --no-regressions or a budget it is never PASS.

    \b
    Example:
      tck gate new/acme.json --baseline old/acme.json --no-regressions
      tck gate reports/acme.json --baseline baselines/acme.json --budget budget.toml
    """
    result = gate_release(
        Path(report), Path(baseline), None if budget is None else Path(budget), suites, no_regressions=no_regressions
    )
    print_result(format, lambda: gate_document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)
