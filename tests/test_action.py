"""The GitHub Action's script, run as a runner would run it, and every workflow through actionlint."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import ROOT, require, tck, write
from support.adoptions import adoption, run_one, suite_folder
from support.commands import invoke

WRONG = """
class Provider(ReferenceProvider):
    def convert(self, value, type):
        return {"string": "wrong", "boolean": not os.environ.get("WORSE")}[type]
"""
WRONG_ONCE = """
class Provider(ReferenceProvider):
    def convert(self, value, type):
        if type != "string" or os.path.exists("failed"):
            return super().convert(value, type)
        open("failed", "w").close()
        return "wrong"
"""
BUDGET = 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0\n'


def act(folder, *, may_attest=True, **inputs):
    defaults = {
        "TARGET": "conformance.py",
        "SUITE": "assets",
        "BASELINE": "",
        "BUDGET": "",
        "EXPECT_DEVIATIONS": "true",
    }
    runner = {
        "GITHUB_OUTPUT": "output",
        "GITHUB_STEP_SUMMARY": "summary",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    for name in ("output", "summary"):
        write(folder / name, "")
    done = subprocess.run(
        ["bash", ROOT / ".github/action/run.sh"], cwd=folder, env=os.environ | defaults | runner | inputs
    )
    assert (folder / "output").read_text() == "finished=true\n" * may_attest + f"exit-code={done.returncode}\n"
    return done.returncode, (folder / "summary").read_text()


def test_a_red_run_fails_the_job_until_a_baseline_makes_the_question_whether_it_got_worse(tmp_path):
    adoption(tmp_path, WRONG)
    suite_folder(tmp_path)
    code, summary = act(tmp_path, REPORT_DIR="first")
    assert (code, "1 passed, 1 failed" in summary, (tmp_path / "first/report.html").is_file()) == (1, True, True)
    assert act(tmp_path, REPORT_DIR="first", may_attest=False)[0] == 2, "an earlier report must not pass for this run's"
    assert act(tmp_path, REPORT_DIR="other", ATTEST="yes", may_attest=False)[0] == 2

    assert (
        invoke("baseline", "first/mine.json", "--suite", "assets", "-o", "baselines/mine.json", cwd=tmp_path).code == 0
    )
    gated = {"BASELINE": "baselines", "BUDGET": str(write(tmp_path / "budget.toml", BUDGET))}
    code, summary = act(tmp_path, REPORT_DIR="same", **gated)
    assert (code, "PASS" in summary) == (0, True)
    code, summary = act(tmp_path, REPORT_DIR="worse", WORSE="1", **gated)
    assert (code, "BLOCK" in summary) == (1, True)


def test_a_run_that_did_not_finish_is_never_gated_green(tmp_path):
    adoption(tmp_path, backend="InProcess(lambda flags: os._exit(0))")
    suite_folder(tmp_path)
    code, summary = act(tmp_path, REPORT_DIR="out", BASELINE="baselines", may_attest=False)
    assert (code, "did not finish" in summary) == (2, True)


def test_an_unsteady_run_is_inconclusive_under_a_baseline(tmp_path):
    suite = suite_folder(tmp_path)
    first = run_one(adoption(tmp_path), suite=suite, report_dir=tmp_path / "first")
    assert invoke("baseline", first.envelope_path, "--suite", suite, "-o", tmp_path / "baseline.json").code == 0
    adoption(tmp_path, WRONG_ONCE)
    budget = write(tmp_path / "budget.toml", BUDGET)
    code, summary = act(tmp_path, REPORT_DIR="out", BASELINE="baseline.json", BUDGET=str(budget))
    assert (code, "1 unsteady" in summary, "INCONCLUSIVE" in summary) == (3, True, True)


def test_a_report_folder_is_uploaded_even_if_it_is_hidden():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    [upload] = [step["with"] for step in steps if step.get("uses", "").startswith("actions/upload-artifact@")]
    assert (upload["path"], upload["include-hidden-files"]) == ("${{ inputs.report-dir }}", True)


def test_only_a_finished_runs_envelopes_are_attested_and_only_on_request():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    [step] = [step for step in action["runs"]["steps"] if step.get("uses", "").startswith("actions/attest@")]
    assert "inputs.attest == 'true' && steps.run.outputs.finished == 'true'" in step["if"]
    assert step["with"] == {"subject-path": "${{ inputs.report-dir }}/*.json"}
    assert action["inputs"]["attest"]["default"] == "false"


@pytest.mark.parametrize("kind", ["flagd", "node"])
def test_actionlint_accepts_every_workflow_and_its_use_of_the_action(tmp_path, kind):
    actionlint = require(
        shutil.which("actionlint", path=f"{ROOT}/.venvs/actionlint/bin:{os.environ['PATH']}"), "actionlint"
    )
    tck("init", kind, "--workflow", cwd=tmp_path)
    workflows = tmp_path / ".github/workflows"
    for number, path in enumerate([*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/[!j]*/*.yml")]):
        shutil.copy(path, workflows / f"{number}-{path.name}")
    # As a local action, its inputs are checked too.
    for path in workflows.iterdir():
        path.write_text(path.read_text().replace("uses: OWNER/provider-tck@main", "uses: ./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
