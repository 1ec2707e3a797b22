"""`tck baseline` and `tck gate`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from tck.core.errors import SetupError
from tck.files.documents import read_toml
from tck.files.models import read_stored, validated
from tck.files.outputs import Kind, check_output, write_whole
from tck.release_gate.baseline import Baseline, freeze
from tck.release_gate.budget import Budget
from tck.release_gate.judge import GateResult, judge_gate
from tck.report.report import Report
from tck.verification.verifying import open_report

_HOW_TO_FREEZE = "Make one with `tck baseline REPORT -o FILE`."


def save_baseline(report_path: Path, output: Path, suites: Iterable[str] = ()) -> Baseline:
    report, doubts = _open(report_path, suites)
    if doubts:
        raise SetupError(
            f"{report_path} could not be fully verified, and a baseline needs a verified, complete report.",
            f"`tck verify {report_path}` says more. For a suite of your own, add --suite DIR.",
            "\n".join(doubts),
        )
    if not any(result.outcome.ran for result in report.results):
        raise SetupError(f"No scenario ran in {report_path}, so no later release could regress from it.")
    check_output(output, "-o", Kind.BASELINE)
    baseline = freeze(report)
    write_whole(output, baseline.to_text())
    return baseline


def gate(report_path: Path, baseline_path: Path, budget_path: Path | None, suites: Iterable[str] = ()) -> GateResult:
    budget = validated(Budget, read_toml(budget_path), budget_path) if budget_path else None
    baseline = read_stored(baseline_path, Baseline, "a baseline", _HOW_TO_FREEZE)
    if not baseline.is_intact:
        message = f"{baseline_path} was edited or badly merged: its scenarios are not those of its suite digest."
        raise SetupError(message, _HOW_TO_FREEZE)
    report, doubts = _open(report_path, suites)
    return judge_gate(baseline, report, budget, doubts=doubts, budget_name=str(budget_path))


def _open(path: Path, suites: Iterable[str]) -> tuple[Report, list[str]]:
    """A sound report, and what could not be checked about it."""
    verification = open_report(path, suites)
    report = verification.report
    assert report
    if not report.results or (report.facts and report.facts.partial):
        raise SetupError(f"{path} is not the report of a complete run.", "Run the suite again, without --partial.")
    return report, [problem.message for problem in verification.problems]
