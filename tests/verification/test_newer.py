"""What a newer suite or tool may write is inconclusive. The same from a known one is unsound."""

import json

import pytest

from tck.report.protocol import OBSERVATION_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.verification.verifying import verify

from support.reports import real_report
from support.verifying import codes, edit_run_facts


def newer_suite(report):
    report.first("source")["data"] += "# A later thought\n"
    report.envelope["tck"] |= {"specRevision": "core-0123456789ab", "specRelease": "core 99.0"}
    return report


def restate(report, media_type, **members):
    for attachment in report.all("attachment", mediaType=media_type):
        attachment["body"] = json.dumps(json.loads(attachment["body"]) | members)


def in_javascript(report):
    report.envelope["provider"]["language"] = "javascript"


NOVELTIES = {
    "a kind of observation": lambda report: restate(report, OBSERVATION_MEDIA_TYPE, record="request"),
    "a level": lambda report: restate(report, SCENARIO_MEDIA_TYPE, level="may"),
    "a harm": lambda report: edit_run_facts(report, deviations=[{"harm": "slow"}]),
    "a member": lambda report: report.envelope["tck"].update(seed="1"),
    "a language": lambda report: report.envelope["provider"].update(language="zig"),
    "a format": lambda report: report.envelope["results"].update(format="parquet"),
    "a deviation": lambda report: report.envelope.update(knownDeviations=[{"summary": "s", "capability": "@caching"}]),
    "what an SDK can do": in_javascript,
}


@pytest.mark.parametrize("novelty", NOVELTIES)
def test_what_is_new_is_not_held_against_a_newer_suite(novelty, tmp_path):
    NOVELTIES[novelty](report := real_report())
    assert verify(report.save(tmp_path)).exit_code == 1
    verification = verify(newer_suite(report).save(tmp_path))
    assert (verification.exit_code, [p.code for p in verification.problems].count("newer-format")) == (3, 1)
    assert all(problem.hint.endswith("Upgrade provider-tck.") for problem in verification.problems)


@pytest.mark.parametrize(("version", "status"), [("99.0", 3), ("0.0.1", 1), ("latest", 1)])
def test_a_newer_tool_may_run_a_known_suite(version, status, tmp_path):
    NOVELTIES["a member"](report := real_report())
    report.envelope["tck"]["version"] = version
    [problem] = (verification := verify(report.save(tmp_path))).problems
    assert (verification.exit_code, "provider-tck to 99.0" in (problem.hint or "")) == (status, status == 3)


def test_a_newer_suite_may_differ_in_its_flags_alone(tmp_path):
    (report := real_report()).envelope["tck"] |= {"specRevision": "core-0123456789ab", "specRelease": "core 99.0"}
    assert codes(verify(report.save(tmp_path))) == {"unknown-suite"}


def test_nobody_is_told_to_upgrade_for_a_draft(tmp_path):
    (report := newer_suite(real_report())).envelope["tck"]["specRelease"] = "core-0123456789ab (draft)"
    [problem] = verify(report.save(tmp_path)).problems
    assert problem.hint.startswith("It is a draft, which no release will know. Run `tck suite export core")


def test_a_reserved_tag_is_no_proof_against_results_that_were_not_read(tmp_path):
    (report := newer_suite(real_report())).declared.append("@caching")
    report.envelope["results"]["format"] = "junit-xml"
    assert codes(verify(report.save(tmp_path))) == {"lossy-format", "newer-format"}


def test_a_newer_suite_excuses_no_claim_without_evidence(tmp_path):
    (report := newer_suite(real_report())).declared.append("@caching")
    report.case("@object").skip("not today")
    assert codes(verify(report.save(tmp_path))) == {"unknown-suite", "reserved-capability", "skip-unexplained"}
