import json
import re
import subprocess
import sys

import pytest

from support import ROOT, write
from support.commands import invoke
from support.gates import STRICT, budget, changes, gate_in, verdicts
from support.reports import coarse_report, foreign_suite, real_report, real_report_path
from support.schemas import conforming

MISSING_FLAG = "core/errors/a-flag-that-does-not-exist-is-not-found"


@pytest.fixture
def gate(tmp_path):
    return gate_in(tmp_path)


def test_a_baseline_has_a_line_for_each_scenario_and_its_schema(tmp_path):
    finished = invoke("baseline", real_report_path(), "-o", tmp_path / "b.json", "--format", "json")
    text = (tmp_path / "b.json").read_text(encoding="utf-8")
    scenarios = conforming(json.loads(text), "baseline")["scenarios"]
    assert set(scenarios) == {case.id for case in real_report().cases()}
    assert len(re.findall(r'^    "core/.*},?$', text, re.MULTILINE)) == len(scenarios)
    assert sum(conforming(finished.json, "baseline-summary")["outcomes"].values()) == len(scenarios)
    assert "FLAG_NOT_FOUND" in scenarios[MISSING_FLAG]["observations"][-1]


def test_a_report_passes_against_its_own_baseline_even_with_failures(gate):
    red = real_report().fail("core/errors")
    finished = gate(red, before=red)
    assert (finished.code, verdicts(finished), changes(finished)) == (0, {"all": "PASS"}, {})


@pytest.mark.parametrize(
    ("slice", "verdict"),
    [
        ("all", "BLOCK"),
        ("mandatory", "BLOCK"),
        ("@object", "PASS"),
        ("not @object and not @events", "BLOCK"),
        ("feature:errors", "BLOCK"),
        ("feature:core/errors.feature", "BLOCK"),
        ("feature:core", "BLOCK"),
        ("feature:evaluation", "PASS"),
        ("feature:isolation", "UNTESTED"),
        ("spec:2.2.7", "BLOCK"),
        ("spec:2.2", "BLOCK"),
        ("spec:2.2.3", "PASS"),
        ("spec:2.7", "UNTESTED"),
        ("type:String", "BLOCK"),
        ("type:float", "PASS"),
    ],
)
def test_a_regression_counts_in_the_slices_that_hold_it(gate, slice, verdict):
    assert verdicts(gate(real_report().fail(MISSING_FLAG), budget((slice, 0)))) == {slice: verdict}


@pytest.mark.parametrize(
    ("slice", "said"),
    [
        ("feature:error", "Did you mean feature:errors?"),
        ("spec:2.22", "no scenario"),
        ("@stale and not @events", "no s"),
    ],
)
def test_a_slice_that_no_suite_has_is_a_mistake_in_the_budget(gate, slice, said):
    finished = gate(real_report().fail(MISSING_FLAG), budget(("all", 0), (slice, 0)), "--format", "text")
    assert finished.code == 2 and "rule #2" in finished.err and said in " ".join(finished.err.split())


def test_a_feature_can_be_named_by_its_title(gate):
    report = real_report().fail(MISSING_FLAG)
    assert gate(report, budget((f"feature:{report.case(MISSING_FLAG).scenario.feature}", 0))).code == 1


def test_the_breakdown_names_every_slice_of_a_regression(gate):
    groups = gate(real_report().fail(MISSING_FLAG)).json["breakdown"]
    hit = [group["slice"] for group in groups if group["regressions"] == group["changes"]["regressed"] == 1]
    assert hit == ["all", "mandatory", "feature:core/errors", "spec:2.2.7", "type:string"]


def test_an_improvement_pays_for_no_regression_and_the_worst_rule_decides(gate):
    before, after = real_report().fail("core/metadata"), real_report().fail(MISSING_FLAG)
    finished = gate(after, budget(("all", 1), ("mandatory", 0), ("@tracking", 0)), before=before)
    assert (finished.code, verdicts(finished)) == (1, {"all": "PASS", "mandatory": "BLOCK", "@tracking": "UNTESTED"})
    assert set(changes(finished).values()) == {"improved", "regressed"}


def test_withdrawing_a_capability_counts_against_the_budget(gate):
    withheld = real_report().withhold("@variants")
    lost = {case.id: "newly unavailable" for case in withheld.cases("@variants")}
    finished = gate(withheld, budget(("@variants", len(lost) - 1)))
    assert (finished.code, changes(finished)) == (1, lost)
    assert gate(withheld, before=real_report().fail("@variants")).code == 0
    assert set(changes(gate(before=withheld)).values()) == {"newly evaluable"}
    assert verdicts(gate(withheld, budget(("all", 0), ("@variants", 0)), before=withheld))["@variants"] == "UNTESTED"


def test_other_behaviour_with_the_same_outcome_is_shown_and_passes(gate):
    report = real_report()
    for attachment in report.case(MISSING_FLAG).all("attachment"):
        attachment["body"] = attachment["body"].replace('"ERROR"', '"DEFAULT"')
    finished = gate(report, STRICT, "--format", "text")
    assert finished.code == 0 and re.search(r"- string .* reason ERROR.*\n +\+ string .* reason DEFAULT", finished.out)


@pytest.mark.parametrize("off", [None, "", "calibrated = true", STRICT.replace("true", "false"), STRICT[18:]])
def test_a_gate_that_is_off_is_untested_and_says_how_to_switch_it_on(gate, off):
    regressed = real_report().fail(MISSING_FLAG)
    finished = gate(regressed, off)
    assert (finished.code, verdicts(finished)) == (3, {"budget": "UNTESTED"})
    assert changes(finished) == {MISSING_FLAG: "regressed"}
    assert gate(regressed, finished.json["suggestedBudget"]).code == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STRICT.replace("[[rule]]", "[[rules]]"), "unknown key rules. Did you mean rule?"),
        (STRICT.replace("max_regressions", "max_regression"), "Did you mean max_regressions?"),
        (STRICT.replace("true", '"false"'), "calibrated"),
        (STRICT.replace("= 0", "= -1"), "max_regressions"),
        (STRICT.replace("= 0", "= true"), "max_regressions"),
        (STRICT.replace("max_regressions = 0", ""), "max_regressions is missing"),
        (budget(("not @objekt", 0)), "Did you mean @object?"),
        (budget(("@object and", 0)), "not a tag expression"),
        (budget(("mandatry", 0)), "Did you mean mandatory?"),
        (budget(("", 0)), "is not a slice"),
        (budget(("type:bool", 0)), "Did you mean boolean?"),
        ("calibrated: true", "not TOML"),
    ],
)
def test_a_typo_in_a_budget_is_an_error(gate, text, cause):
    finished = gate(None, text)
    assert finished.code == 2 and "budget.toml" in finished.err and cause in finished.err


def test_a_budget_as_windows_saves_it_reads_the_same(gate):
    assert gate(None, STRICT.replace("\n", "\r\n").encode("utf-8-sig")).code == 0


@pytest.mark.parametrize(("member", "rule"), [("name", "provider"), ("configuration", "configuration")])
def test_another_provider_is_inconclusive_and_a_regression_still_blocks(gate, member, rule):
    report = real_report()
    report.envelope["provider"][member] = "other"
    assert verdicts(gate(report)) == {"all": "PASS", rule: "INCONCLUSIVE"}
    assert gate(report.fail(MISSING_FLAG)).code == 1


def test_versions_are_expected_to_differ(gate):
    report = real_report()
    report.envelope["provider"]["version"] = report.envelope["sdk"]["version"] = "99.0"
    assert gate(report).code == 0


def test_another_tools_report_is_gated_once_it_can_be_verified(gate, tmp_path):
    report = coarse_report()
    assert gate(report, before=report, suites=[foreign_suite()]).code == 0
    path, files = (
        report.save(tmp_path),
        ("--baseline", tmp_path / "baseline.json", "--budget", tmp_path / "budget.toml"),
    )
    assert verdicts(invoke("gate", path, *files, "--format", "json")) == {"all": "PASS", "report": "INCONCLUSIVE"}
    refused = invoke("baseline", path, "-o", tmp_path / "none.json")
    assert refused.code == 2 and "verified, complete" in refused.err and not (tmp_path / "none.json").exists()


def test_the_text_names_what_was_withdrawn_and_all_that_counts_against_the_budget(gate):
    withheld = real_report().withhold("@variants")
    assert "No longer declared: @variants" in gate(withheld, STRICT, "--format", "text").out
    red = real_report().fail("core/")
    ids = [case.id for case in red.cases()]
    regressed, improved = (
        gate(red, STRICT, "--format", "text").out,
        gate(None, STRICT, "--format", "text", before=red).out,
    )
    assert [id for id in ids if f"{id}:" in regressed] == ids
    assert f"And {len(ids) - 25} more, which --format json lists." in improved


def test_a_scenario_whose_answer_is_redacted_is_named_as_one_that_may_hide_a_change(gate):
    report = real_report()
    for attachment in report.case(MISSING_FLAG).all("attachment"):
        attachment["body"] = attachment["body"].replace('"ERROR"', '"[redacted]"')
    out = gate(report, STRICT, "--format", "text", before=report).out
    assert re.search(rf"Partly redacted, so a change may not show \(1\)\s+- {MISSING_FLAG}", out)


def test_an_unsound_report_is_refused_and_the_baseline_stays(gate, tmp_path):
    report = real_report()
    report.remove(*report.case(MISSING_FLAG).execution)
    assert "fails verification" in gate(report).err
    before = (tmp_path / "baseline.json").read_bytes()
    assert invoke("baseline", report.save(tmp_path), "-o", tmp_path / "baseline.json").code == 2
    assert (tmp_path / "baseline.json").read_bytes() == before


def test_a_baseline_never_overwrites_its_report(tmp_path):
    path = real_report().save(tmp_path)
    assert "would overwrite" in invoke("baseline", path, "-o", path).err


@pytest.mark.parametrize(
    ("pattern", "new", "cause"),
    [
        (f'.*"{MISSING_FLAG}".*\n', "", "edited or badly merged"),
        ('"version": 1', '"version": 2', "reads version 1"),
        ('"passed"', '"pased"', "outcome"),
        ('  "cost"', '<<<<<<< HEAD\n  "cost"', "merge conflict"),
        (r"(?s).+", '{"schemaVersion": "1"}', "is not a report's envelope"),
    ],
)
def test_a_damaged_baseline_is_refused(tmp_path, pattern, new, cause):
    invoke("baseline", real_report_path(), "-o", path := tmp_path / "b.json")
    write(path, re.sub(pattern, new, path.read_text(encoding="utf-8"), count=1))
    finished = invoke("gate", real_report_path(), "--baseline", path)
    assert finished.code == 2 and cause in finished.err


def test_the_examples_gate_fails_without_a_baseline_and_on_a_regression(tmp_path):
    def script(action):
        code = "import sys, pathlib, benchmarks.reports as r; sys.exit(r.main(sys.argv[2:], pathlib.Path(sys.argv[1])))"
        command = [sys.executable, "-c", code, tmp_path, action, tmp_path / "run"]
        return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")

    write(tmp_path / "budget.toml", (ROOT / "reports/budget.toml").read_text())
    for name in ("in-memory", "ofrep"):
        real_report().save(tmp_path / "run", name)
    assert script("gate").returncode == 3
    assert script("write").returncode == 0
    real_report().fail(MISSING_FLAG).save(tmp_path / "run", "ofrep")
    done = script("gate")
    assert done.returncode == 1 and done.stdout.startswith("PASS in-memory\nBLOCK ofrep\n")
