"""No command that reads a report is green on an unsteady scenario. The reports are of real runs."""

import functools
import json
from xml.etree import ElementTree

import pytest

from tck import verify

from support import official_messages_schema, outcomes_by_cucumber_query, write
from support.commands import invoke
from support.gates import STRICT, budget, changes, verdicts
from support.reports import Forgery, real_report_path
from support.schemas import conforming
from support.showing import UNSTEADY, unsteady_report_path
from support.verifying import codes, edit_attachment

JSON = ("--format", "json")
ATTEMPTS = ("attempt 1: failed (wrong-value)", "only once", "attempt 2, alone: passed")


@pytest.fixture(scope="module")
def report():
    return unsteady_report_path()


def shows_both_attempts(text):
    return all(part in text for part in (UNSTEADY, *ATTEMPTS))


def test_verify_calls_it_sound_and_exits_3(report):
    done = invoke("verify", report)
    assert (done.code, shows_both_attempts(done.out), "✓" in done.out) == (3, True, False)
    [found] = conforming(invoke("verify", report, *JSON).json, "verify")["reports"]
    assert (found["verdict"], found["exit"], found["unsteady"]) == ("sound", 3, [UNSTEADY])
    assert (found["tally"]["unsteady"], found["tally"]["failed"]) == (1, 0)
    several = invoke("verify", report, real_report_path())
    assert (several.code, "2 sound, 1 with unsteady scenarios" in several.out) == (3, True)


def test_cucumbers_own_tools_read_one_failed_test_case(report):
    assert codes(verify(report, messages_schema=official_messages_schema())) == set()
    [seen] = outcomes_by_cucumber_query(report.with_suffix(".ndjson"))
    assert seen["counts"]["FAILED"] == 1


def _attempts(facts):
    return json.loads(facts["body"])["attempts"]


def _remove_attempts(forgery, facts):
    edit_attachment(facts, attempts=[])


def _remove_attachment(forgery, facts):
    forgery.remove(facts)


def _keep_only_the_pass(forgery, facts):
    edit_attachment(facts, attempts=_attempts(facts)[1:])


def _relabel(result, forgery, facts):
    first, second = _attempts(facts)
    edit_attachment(facts, attempts=[first | {"result": result}, second])


def _repaint(forgery, facts):
    for result in forgery.case(UNSTEADY).results:
        result["status"] = "PASSED"
    forgery.first("testRunFinished")["success"] = True


def _remove_failures(forgery, facts):
    edit_attachment(facts, failures=[])


def forged(report, folder, *edits):
    forgery = Forgery.of(report)
    facts = next(body for body in forgery.case(UNSTEADY).all("attachment") if "scenario" in body["mediaType"])
    for edit in edits:
        edit(forgery, facts)
    return forgery.save(folder)


@pytest.mark.parametrize("edit", [_remove_attempts, _remove_attachment, _keep_only_the_pass])
def test_without_its_attempts_it_is_a_failure(report, tmp_path, edit):
    verification = verify(forged(report, tmp_path, edit), require=["mandatory"])
    assert (verification.exit_code, codes(verification)) == (1, {"required-failed"})
    assert (verification.tally["failed"], verification.tally["unsteady"]) == (1, 0)


@pytest.mark.parametrize(
    "edits",
    [
        [functools.partial(_relabel, "passed")],
        [functools.partial(_relabel, "excused")],
        [_repaint],
        [_repaint, _remove_attempts],
        [_repaint, _remove_failures],
        [_repaint, _remove_failures, functools.partial(_relabel, "excused")],
        [_repaint, _remove_failures, functools.partial(_relabel, "passed")],
    ],
)
def test_a_recorded_failure_that_is_presented_as_a_pass_is_unsound(report, tmp_path, edits):
    verification = verify(forged(report, tmp_path, *edits))
    assert (verification.exit_code, codes(verification)) == (1, {"attachment-invalid"})


@pytest.mark.parametrize("tag", ["mandatory", "@object"])
def test_a_requirement_is_inconclusive(report, tag):
    done = invoke("verify", report, real_report_path(), "--require", tag)
    assert (done.code, f"? unsteady: inconclusive. Unsteady: {UNSTEADY}." in done.out) == (3, True)
    assert verify(report, require=[tag]).requirements == 3


@pytest.mark.parametrize(
    "policy",
    [
        'slice = "mandatory"',
        'slice = "@object"',
        'slice = "all"\nmax_harm = "wrong-value"',
        'slice = "all"\n[[waiver]]\nscenarios = ["*"]\nreason = "Anything goes."\nuntil = 2999-01-01',
    ],
)
def test_no_rule_tolerates_it_and_no_waiver_excuses_it(report, tmp_path, policy):
    file = write(tmp_path / "policy.toml", f'suites = ["core"]\n[[rule]]\n{policy}\n')
    done = invoke("verify", report, "--policy", file, *JSON)
    found = conforming(done.json, "verify")["reports"][0]["policy"]
    assert (done.code, found["verdict"]) == (3, "cannot tell")
    assert [(each["kind"], each["proven"], each["scenarios"]) for each in found["shortfalls"]] == [
        ("unsteady", False, [UNSTEADY])
    ]
    text = invoke("verify", report, "--policy", file).out
    assert shows_both_attempts(text) and "met by 0 of 1" in text


def test_a_baseline_refuses_it_and_keeps_the_earlier_file(report, tmp_path):
    baseline = tmp_path / "baseline.json"
    assert invoke("baseline", real_report_path(), "-o", baseline).code == 0
    before = baseline.read_bytes()
    done = invoke("baseline", report, "-o", baseline)
    assert (done.code, baseline.read_bytes()) == (2, before)
    assert all(part in " ".join(done.err.split()) for part in ("unsteady", UNSTEADY, "intermittent=True"))


@pytest.mark.parametrize("failed_before", [False, True])
@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (STRICT, {"all": "INCONCLUSIVE"}),
        (budget(("all", 9)), {"all": "INCONCLUSIVE"}),
        (budget(("@object", 0)), {"@object": "PASS"}),
    ],
)
def test_a_gate_is_inconclusive_whatever_the_budget(report, tmp_path, failed_before, rules, expected):
    before = Forgery.of(real_report_path())
    before = (before.fail(UNSTEADY) if failed_before else before).save(tmp_path, "unsteady")
    assert invoke("baseline", before, "-o", tmp_path / "baseline.json").code == 0
    gate = ("gate", report, "--baseline", tmp_path / "baseline.json", "--budget", write(tmp_path / "b.toml", rules))
    done = invoke(*gate, *JSON)
    assert (done.code, verdicts(done)) == (3, expected | {"unsteady": "INCONCLUSIVE"})
    assert changes(done) == {UNSTEADY: "unsteady"}
    assert shows_both_attempts(invoke(*gate).out)


@pytest.mark.parametrize("options", [(), ("--outcomes-only",)])
@pytest.mark.parametrize("other", ["passed", "failed", "unsteady"])
def test_a_comparison_is_inconclusive(report, tmp_path, other, options):
    left = report if other == "unsteady" else real_report_path()
    left = Forgery.of(left).fail(UNSTEADY).save(tmp_path) if other == "failed" else left
    done = invoke("compare", left, report, *options, *JSON)
    assert (done.code, conforming(done.json, "compare")["unsteady"]) == (3, [UNSTEADY])
    assert [(f["type"], f["left"], f["right"]) for f in done.json["findings"] if f["category"] != "setup"] == [
        ("unknown", {"scenario": other}, {"scenario": "unsteady"})
    ]
    assert f"{UNSTEADY} is unsteady on the" in " ".join(invoke("compare", left, report, *options).out.split())


@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize("alone", [True, False])
def test_show_prints_both_attempts(report, format, alone):
    done = invoke("show", report, *[real_report_path()] * (not alone), "--format", format)
    assert (done.code, done.err, "1 unsteady" in done.out, shows_both_attempts(done.out)) == (0, "", True, True)


def test_the_json_of_show_has_both_attempts(report):
    shown = conforming(invoke("show", report, *JSON).json, "show")
    [own] = shown["reports"]
    [scenario] = [each for each in own["scenarios"] if each["outcome"] == "unsteady"]
    assert (own["verification"], scenario["id"], own["assessment"]["meetsEveryMust"]) == ("verified", UNSTEADY, None)
    assert [(each["result"], "only once" in (each["message"] or "")) for each in scenario["attempts"]] == [
        ("failed", True),
        ("passed", False),
    ]
    assert shown["capabilities"][0]["cells"][0]["state"] == "unsteady"
    assert [row["cells"][0]["state"] for row in shown["scenarios"] if row["id"] == UNSTEADY] == ["unsteady"]


def test_junit_has_an_error_with_both_attempts(report):
    root = ElementTree.fromstring(invoke("show", report, "--format", "junit").out)
    [error] = root.iter("error")
    assert (root.get("errors"), error.get("type")) == ("1", "unsteady")
    assert all(part in error.text for part in ATTEMPTS)


def test_the_badge_names_it_and_has_no_green(report):
    badge = invoke("show", report, "--format", "badge").out
    assert ("#1a7f45" in badge, "everyday: unsteady" in badge) == (False, True)
