"""What is stored in the repository stands for what users have stored: it must open in every release."""

import tck
from tck.operations.gate import gate

from support import ROOT

REPORTS = ROOT / "reports"


def test_the_sample_reports_verify():
    assert [tck.verify(path).exit_code for path in (REPORTS / "samples").glob("*.json")] == [0, 0]


def test_a_sample_of_the_core_cannot_pass_a_baseline_of_the_full_suite():
    result = gate(REPORTS / "samples/ofrep.json", REPORTS / "baselines/ofrep.json", REPORTS / "budget.toml")
    assert result.verdict.exit_code == 3
