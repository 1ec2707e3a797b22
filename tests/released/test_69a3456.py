"""The files that commit 69a3456 wrote or read open whole."""

import json
import shutil
from pathlib import Path

import pytest

from tck import verify

from support.commands import invoke
from support.differences import pasted
from support.schemas import conforming, holds_all_of

HERE = Path(__file__).parent
JSON = ("--format", "json")
SUITE = ("--suite", "suite")
REPORTS = ["tested", "hanging"]
# Sentences for people, which may be reworded.
PROSE = {"headline", "reason", "message"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(HERE / "69a3456", tmp_path, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "written", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def stored(name, without=()):
    return json.loads(Path(name).read_text(), object_hook=lambda o: {k: v for k, v in o.items() if k not in without})


def test_reports_and_a_policy_give_the_verdicts_that_they_did():
    done = invoke("verify", "reports", *SUITE, "--policy", "policy.toml", *JSON)
    assert (done.code, holds_all_of(done.json, stored("verified.json", PROSE))) == (1, True)


def test_reports_show_all_that_they_did():
    done = invoke("show", "reports", *SUITE, *JSON)
    assert holds_all_of(done.json, stored("shown.json", {"cause"}))


def test_a_hang_that_a_deviation_excused_then_is_still_a_known_deviation():
    results = verify("reports/hanging.json", suites="suite").report.results
    assert [str(result.outcome) for result in results if result.harm == "crash"] == ["known deviation"]


def test_an_allow_list_still_pins_the_findings_that_it_did():
    findings = stored("compared.json")["findings"]
    allow = pasted(Path("allow.toml"), "".join(finding["allowEntry"] or "" for finding in findings))
    done = invoke("compare", *(f"reports/{name}.json" for name in REPORTS), *SUITE, "--allow", allow, *JSON)
    assert done.json["unusedAllowances"] == [] and "allowed" in [f["verdict"] for f in done.json["findings"]]
    assert [(f["id"], f["verdict"].replace("allowed", "divergent")) for f in done.json["findings"]] == [
        (f["id"], f["verdict"]) for f in findings
    ]


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_freezes_to_the_baseline_that_it_did(name):
    assert invoke("baseline", f"reports/{name}.json", *SUITE, "-o", "again.json").code == 0
    assert stored("again.json", {"response"}) == conforming(stored(f"baselines/{name}.json"), "baseline")


@pytest.mark.parametrize("name", REPORTS)
def test_a_baseline_keeps_each_outcome_harm_and_observation(name):
    done = invoke("gate", f"reports/{name}.json", *SUITE, "--baseline", f"baselines/{name}.json", *JSON)
    frozen = stored(f"baselines/{name}.json")["scenarios"]
    assert {case["id"]: case["change"] for case in done.json["cases"]} == dict.fromkeys(frozen, "unchanged")
    for case in done.json["cases"]:
        for member, absent in (("outcome", None), ("harm", None), ("observations", [])):
            assert case["before"][member] == frozen[case["id"]].get(member, absent)


def test_a_baseline_shows_a_general_error_by_its_observations_alone():
    Path("budget.toml").write_text('calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0\n')
    gate = ("gate", "reports/hanging.json", *SUITE, "--baseline", "baselines/hanging.json", "--budget", "budget.toml")
    done = invoke(*gate, *JSON)
    assert done.code == 3
    assert "no answer in gherkin/stored/a-flag-resolves/wrong-flag,String,none,uno." in done.json["rules"][0]["reason"]


def test_a_capture_still_fits_its_yaml_fixture_and_is_copied_whole():
    done = invoke("equivalence", "capture.json", "capture.json", "--fixtures", "fixture.yaml", "--out", "out", *JSON)
    assert (done.code, done.json["stacks"][0]["evaluator"]) == (0, "pkg:pypi/openfeature-flagd-core")
    assert stored(f"out/{done.json['stacks'][0]['name']}.json") == stored("capture.json")


def test_an_export_runs_under_its_revision():
    assert invoke("run", "tck.reference:in_process", "--suite", "export", "--report-dir", "today").code == 0
    verification = verify("today/reference.json")
    revision = verification.envelope.tck.spec_revision
    assert (verification.exit_code, revision) == (0, stored("export/revision.json")["revision"])
