import subprocess
import sys

import pytest

from support import tck
from support.commands import invoke
from support.reports import coarse_report, real_report, real_report_path
from support.schemas import validator
from support.verifying import edit_attachment


def test_a_sound_report_with_a_failure_exits_0_and_shows_its_tally(tmp_path):
    finished = tck("verify", real_report().fail("@large-integers").withhold("@events").save(tmp_path))
    assert (finished.code, finished.err) == (0, "")
    assert " passed, 1 failed, " in finished.out
    assert "@stale is declared, not examined" in finished.out


def test_an_unmet_requirement_exits_1_without_calling_the_report_unsound(tmp_path):
    finished = invoke("verify", real_report().withhold("@variants").save(tmp_path), "--require", "@variants")
    assert finished.code == 1
    assert "is sound" in finished.out
    assert "Required @variants: not met." in finished.out


def test_a_problem_has_its_file_line_and_code_and_a_strangers_text_stays_text(tmp_path):
    report = real_report()
    report.envelope["provider"]["name"] = "\x1b[2J[bold]\n✓ sound"
    report.first("testCase")["testRunStartedId"] = "\x1b]0;owned\x07"
    finished = invoke("verify", report.save(tmp_path).name, cwd=tmp_path)
    assert finished.code == 1
    assert f"report.ndjson:{report.line_of(report.first('testCase'))}: dangling-reference: " in finished.out
    assert "\x1b" not in finished.out
    assert "\n✓" not in finished.out


def test_every_report_in_a_folder_is_checked_and_the_json_fits_its_schema(tmp_path):
    real_report().save(tmp_path, "a")
    coarse_report().save(tmp_path, "b")
    real_report().save(tmp_path, "c").with_suffix(".ndjson").write_text("{}\n")
    real_report().save(tmp_path, "d").with_suffix(".ndjson").unlink()
    real_report().save(tmp_path, "e").write_text('{"schemaVersion": "1", "tck": {}}')
    finished = invoke("verify", tmp_path, "--require", "object", "--format", "json")
    validator("verify").validate(finished.json)
    verdicts = [(report["verdict"], report["exit"]) for report in finished.json["reports"]]
    assert verdicts == [("sound", 0), ("cannot tell", 3), ("unsound", 1), ("unusable", 2), ("unsound", 1)]
    assert finished.code == finished.json["exit"] == 2
    assert "d.ndjson" in finished.err


@pytest.mark.parametrize("command", ["verify", "show"])
def test_checking_many_reports_shows_progress_on_stderr(tmp_path, monkeypatch, command):
    monkeypatch.setattr("tck.output.progress._SECONDS_BETWEEN_LINES", -1)
    paths = [real_report().save(tmp_path, name) for name in "ab"]
    assert invoke(command, *paths).err == "verify: 1 of 2 reports\nverify: 2 of 2 reports\n"
    assert invoke(command, paths[0]).err == ""


def test_unusable_input_exits_2_with_nothing_on_stdout():
    finished = invoke("verify", real_report_path().with_suffix(".ndjson"))
    assert (finished.code, finished.out) == (2, "")
    assert "Give the envelope" in finished.err


def test_several_reports_end_with_a_count_of_their_verdicts(tmp_path):
    real_report().withhold("@variants").save(tmp_path, "a")
    real_report().save(tmp_path, "b", digest=False)
    real_report().save(tmp_path, "c").with_suffix(".ndjson").unlink()
    out = invoke("verify", tmp_path, "--require", "@variants").out
    assert f"Inconclusive: {tmp_path / 'b.json'} could not be fully checked" in out
    assert out.endswith("1 sound, 1 inconclusive, 1 unusable, 1 short of the requirements\n")


def test_a_scenario_that_was_run_again_is_noted(tmp_path):
    case = (report := real_report()).case("core/metadata")
    edit_attachment(next(a for a in case.all("attachment") if "scenario" in a["mediaType"]), repeatedBecause="a stall")
    finished = invoke("verify", report.save(tmp_path))
    assert finished.code == 0 and f"a stall or another provider caused: {case.id}." in finished.out


def test_a_run_does_not_wait_for_jsonschema_to_load(tmp_path):
    run = ["run", "tck.reference:in_process", "--suite", "core", "--report-dir", tmp_path]
    command = [sys.executable, "-X", "importtime", "-m", "tck", *run]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "tck.report.envelope" in imports and "jsonschema" not in imports
