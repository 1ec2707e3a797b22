"""`tck gate` with a report as its baseline, and against baselines of earlier releases of the tool."""

import gzip
import json
import tarfile

import pytest

from support import ROOT, write
from support.adoptions import adoption, run_one
from support.commands import invoke
from support.gates import changes, verdicts
from support.reports import real_report, real_report_path

RELEASED = ROOT / "tests/released"
NO_REGRESSIONS = ("--no-regressions", "--format", "json")


def provider(*, floats=None, objects=None):
    return f"""
    class Provider(ReferenceProvider):
        def resolve_float_details(self, *asked, **named):
            details = super().resolve_float_details(*asked, **named)
            return {floats or "details"}

        def resolve_object_details(self, *asked, **named):
            details = super().resolve_object_details(*asked, **named)
            return {objects or "details"}
    """


DOUBLED, RAISES = "replace(details, value=details.value * 2)", "1 / 0"


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    def run(version, **defects):
        folder = tmp_path_factory.mktemp("release")
        target = adoption(folder, provider(**defects), version=repr(version))
        return run_one(target, suite="core", report_dir=folder).envelope_path

    return run("1.0", floats=DOUBLED, objects=RAISES), run("1.1", objects=RAISES)


def test_a_release_that_only_improved_passes_though_it_still_has_a_failure_with_no_answer(releases):
    old, new = releases
    finished = invoke("gate", new, "--baseline", old, *NO_REGRESSIONS)
    assert (finished.code, verdicts(finished)) == (0, {"all": "PASS"})
    assert "improved" in changes(finished).values() and "regressed" not in changes(finished).values()
    assert invoke("gate", old, "--baseline", new, *NO_REGRESSIONS).code == 1


def test_with_no_rule_it_is_untested_and_says_what_to_give(releases, tmp_path):
    gate = ("gate", releases[1], "--baseline", releases[0])
    finished = invoke(*gate, "--format", "json")
    assert (finished.code, finished.json["verdict"]) == (3, "UNTESTED")
    assert "Give --no-regressions, or --budget FILE." in invoke(*gate).out
    refused = invoke(*gate, "--no-regressions", "--budget", write(tmp_path / "budget.toml", ""))
    assert (refused.code, "cannot go with --budget" in refused.err) == (2, True)


def test_a_baseline_report_is_verified_like_the_other(tmp_path):
    def gate(baseline):
        return invoke("gate", real_report_path(), "--baseline", baseline, "--no-regressions")

    unchecked = gate(real_report().save(tmp_path / "a", digest=False))
    assert (unchecked.code, "The baseline could not be fully verified" in unchecked.out) == (3, True)
    assert gate(real_report().save(tmp_path / "b", "renamed", identity=False)).code == 2


def stored_baseline(commit):
    if commit == "69a3456":
        return gzip.decompress((RELEASED / "69a3456/written/reference.json.gz").read_bytes())
    with tarfile.open(RELEASED / "export.tar.gz") as archive:
        return archive.extractfile("full.json").read()


@pytest.mark.parametrize("commit", ["6debaa7", "69a3456"])
def test_an_unchanged_provider_is_not_blocked_by_the_baseline_of_an_earlier_tool(commit, tmp_path):
    (baseline := tmp_path / "baseline.json").write_bytes(stored_baseline(commit))
    declared = set(json.loads(baseline.read_bytes())["manifest"]["declared"])
    report = run_one(adoption(tmp_path, capabilities=repr(declared)), suite="full", report_dir=tmp_path).envelope_path
    finished = invoke("gate", report, "--baseline", baseline, *NO_REGRESSIONS)
    assert (finished.code, [case["id"] for case in finished.json["cases"] if case["countsAgainstBudget"]]) == (3, [])
    assert "Run the earlier release with the same provider-tck" in finished.json["rules"][-1]["reason"]
    if commit == "6debaa7":  # Some of its scenarios have since moved behind tags that it did not have.
        assert any(case["mayBeOurs"] for case in finished.json["cases"])


@pytest.mark.parametrize("commit", ["6debaa7", "69a3456"])
def test_another_answer_or_a_withdrawn_capability_still_blocks_against_it(commit, releases, tmp_path):
    (baseline := tmp_path / "baseline.json").write_bytes(stored_baseline(commit))
    less = run_one(adoption(tmp_path, capabilities="set()"), suite="core", report_dir=tmp_path).envelope_path
    assert [invoke("gate", it, "--baseline", baseline, "--no-regressions").code for it in (releases[0], less)] == [1, 1]


def test_the_same_answers_judged_more_strictly_by_another_tool_do_not_block(tmp_path):
    assert invoke("baseline", real_report_path(), "-o", tmp_path / "baseline.json").code == 0
    report = real_report().fail("core/metadata/the-provider-has-a-name", "a new witness saw more").save(tmp_path)
    gate = ("gate", report, "--baseline", tmp_path / "baseline.json", "--no-regressions")
    assert invoke(*gate).code == 1
    frozen = json.loads((tmp_path / "baseline.json").read_bytes())
    frozen["manifest"]["tck"]["version"] = "0.2.0"
    write(tmp_path / "baseline.json", json.dumps(frozen))
    assert invoke(*gate).code == 3
