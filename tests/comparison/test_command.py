from concurrent.futures import ThreadPoolExecutor

import pytest

from tck.comparison.command import compare
from tck.core.errors import SetupError
from tck.verification.verifying import verify

from support import EXAMPLES, tck
from support.commands import invoke
from support.differences import kinds, pasted
from support.reports import Forgery, coarse_report, foreign_envelope, foreign_suite, real_report_path
from support.schemas import conforming

RPC = str(EXAMPLES / "flagd_rpc.py")


@pytest.fixture(scope="module")
def reference():
    return real_report_path()


def test_flagds_resolvers_differ_until_the_offered_entries_are_pasted(tmp_path):
    with ThreadPoolExecutor() as threads:  # Most of each run is spent waiting.
        rpc, in_process = threads.map(real_report_path, (RPC, str(EXAMPLES / "flagd_in_process.py")))
    finished = tck("compare", rpc, in_process, "--format", "json")
    findings = conforming(finished.json, "compare")["findings"]
    assert finished.code == 1
    [as_float] = [f for f in findings if "boolean-flag,Float" in f["id"]]
    assert (as_float["left"]["errorCode"], as_float["right"]["value"]) == ("TYPE_MISMATCH", {"$float": "1.0"})
    [failure] = as_float["failures"]
    assert (failure["side"], failure["harm"], failure["level"]) == ("right", "wrong-value", "quality")
    [cause] = [cause for cause in finished.json["causes"] if as_float["id"] in cause["findings"]]
    assert (cause["cause"], cause["harm"]) == (f"the right side fails: {failure['cause']}", "wrong-value")
    assert f"{failure['cause']}: wrong-value, quality, 1 scenario" in invoke("compare", rpc, in_process).out
    assert finished.json["left"]["purl"].startswith("pkg:pypi/openfeature-provider-flagd@")
    allow = pasted(tmp_path / "allow.toml", "\n".join(f["allowEntry"] or "" for f in findings))
    assert compare(rpc, in_process, allow=allow).summary.entities["scenario"]["divergent"] == 0


def test_two_runs_of_a_networked_provider_have_no_difference(tmp_path):
    with ThreadPoolExecutor() as threads:
        threads.submit(tck, "run", RPC, "--suite", "core", "--report-dir", tmp_path)
        rpc = real_report_path(RPC)
    finished = invoke("compare", rpc, tmp_path / rpc.name)
    assert finished.code == 0, finished.out
    assert "no difference in" in finished.out
    assert "interchangeable" not in finished.out


def test_another_tcks_report_is_compared_by_outcome(reference, tmp_path):
    foreign = coarse_report(foreign_envelope("go")).save(tmp_path)
    comparison = compare(reference, foreign, suites=[foreign_suite()])
    assert (comparison.exit_code, kinds(comparison.findings)) == (3, [("case", "unknown")])
    finished = invoke("compare", reference, foreign, "--outcomes-only", "--format", "markdown")
    assert finished.code == 0
    assert "right report could not be fully checked" in finished.out
    assert "suites differ" in finished.out


def test_verified_reports_need_no_files_and_unsound_ones_are_refused(reference, tmp_path):
    path = Forgery.of(reference).save(tmp_path)
    sound = verify(path)
    stream = path.with_suffix(".ndjson")
    stream.write_text(stream.read_text().replace("PASSED", "FAILED", 1))
    assert compare(sound, verify(reference)).exit_code == 0
    with pytest.raises(SetupError, match="not a dict"):
        compare(sound, {})
    assert compare(sound.report, sound).exit_code == 0
    for unsound in (path, verify(path)):
        with pytest.raises(SetupError, match="fails verification"):
            compare(reference, unsound)
