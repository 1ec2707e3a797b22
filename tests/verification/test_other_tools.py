"""Other tools' reports: the streams of the real Cucumber runners, and the official JavaScript tool's coarse one."""

import json
import uuid
from xml.etree import ElementTree

import pytest

from tck.report.protocol import RUN_MEDIA_TYPE
from tck.verification.verifying import verify

from support import official_messages_schema, outcomes_by_cucumber_query
from support.commands import invoke
from support.gates import changes, gate_in, verdicts
from support.reports import coarse_report, foreign_envelope, foreign_suite, real_report, real_report_path
from support.runners import FAILING, LANGUAGES, runner_report
from support.schemas import conforming
from support.verifying import codes

TOOLS = (*LANGUAGES, "coarse")
NOT_FOUND = "gherkin/errors/a-flag-that-does-not-exist-is-not-found"
MANDATORY = "gherkin/metadata"
NO_STEPS = "could not be checked that every step ran"


def about_the_missing_flag(scenario):
    return any(FAILING in step.text for step in scenario.steps)


def report_by(tool, *, green=False):
    if tool != "coarse":
        return runner_report(tool, green=green)
    return coarse_report(foreign_envelope("javascript", None, "@variants"), None if green else FAILING)


@pytest.fixture
def verified(tmp_path):
    return lambda report, **options: verify(report.save(tmp_path), suites=[foreign_suite()], **options)


def command(*arguments):
    return invoke(*arguments, "--suite", foreign_suite())


def collapse(report, case, status="PASSED"):
    """Give a scenario the coarse shape, and leave no trace of its steps."""
    step = str(uuid.uuid4())
    finished, *others = case.all("testStepFinished")
    report.remove(*others, *case.all("testStepStarted"), *case.all("attachment"))
    case.test_case["testSteps"] = [{"id": step}]
    finished |= {"testStepId": step, "testStepResult": {"status": status}}


@pytest.mark.parametrize(("language", "messages"), [("go", "21."), ("javascript", "24."), ("java", "30.")])
def test_each_runner_writes_the_version_of_messages_that_the_official_tool_does(language, messages):
    assert runner_report(language).first("meta")["protocolVersion"].startswith(messages)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_green_report_is_sound_once_its_suite_is_known_and_meets_what_it_declares(tool, verified, tmp_path):
    report = report_by(tool, green=True)
    [problem] = verify(report.save(tmp_path)).problems
    assert (problem.code, problem.is_proven, "--suite DIR" in problem.hint) == ("unknown-suite", False, True)
    verification = verified(report, require=report.declared)
    assert (verification.exit_code, verification.problems, verification.unexamined) == (0, (), ())
    assert "@large-integers" in report.declared
    assert any(NO_STEPS in note for note in verification.notes) == (tool == "coarse")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_red_report_is_sound_and_each_scenario_has_the_outcome_that_it_was_given(tool, verified):
    def given(scenario):
        if "@numeric-coercion" in scenario.tags and tool in ("javascript", "coarse"):
            return "inexpressible"
        return (
            "declined" if "@variants" in scenario.tags else "failed" if about_the_missing_flag(scenario) else "passed"
        )

    expected = {case.id.replace("core/", "gherkin/"): given(case.scenario) for case in real_report().cases()}
    if tool != "coarse":
        own = {"passing": "passed", "skipping": "skipped", "pending": "failed", "undefined": "failed"}
        expected |= {f"extensions/own/{name}": outcome for name, outcome in (own | {"declined": "declined"}).items()}
    verification = verified(report_by(tool), require=["mandatory"])
    assert (verification.soundness, codes(verification)) == (0, {"required-failed"})
    results = {result.id: result for result in verification.report.results}
    assert {id: result.outcome for id, result in results.items()} == expected
    assert "it went wrong on purpose" in results[NOT_FOUND].message


def test_the_streams_that_are_not_wholly_a_runners_fit_cucumbers_schema_and_reader(verified):
    for tool in ("coarse", "go"):
        verification = verified(report_by(tool), messages_schema=official_messages_schema())
        assert verification.problems == ()
        [theirs] = outcomes_by_cucumber_query(verification.stream_path)
        ours = {result.scenario.pickle_id: result.status.name for result in verification.report.results}
        assert {case["pickle"]: case["status"] for case in theirs["cases"]} == ours


@pytest.mark.parametrize("tool", TOOLS)
def test_show_has_the_failure_in_every_format(tool, tmp_path):
    path = report_by(tool).save(tmp_path)

    def shown(format):
        finished = command("show", path, "--format", format)
        assert finished.code == 0, finished.err
        return finished.out

    for format in ("text", "markdown", "html"):
        output = " ".join(shown(format).split())
        assert "it went wrong on purpose" in output
        assert (NO_STEPS in output) == (tool == "coarse")
        assert "step: None" not in output
    assert conforming(json.loads(shown("json")), "show")["reports"][0]["verification"] == "verified"
    failure = ElementTree.fromstring(shown("junit")).find(f".//testcase[@name='{NOT_FOUND}']/failure")
    assert f'Given a String-flag with key "{FAILING}"' in failure.text
    assert "failed" in shown("badge")


@pytest.mark.parametrize("tool", TOOLS)
def test_compare_finds_the_failures_and_does_not_vouch_for_what_was_not_observed(tool, tmp_path):
    green, red = report_by(tool, green=True).save(tmp_path, "green"), report_by(tool).save(tmp_path, "red")
    found = command("compare", green, red, "--format", "json")
    different = [f["id"] for f in conforming(found.json, "compare")["findings"] if f["type"] == "different"]
    assert (found.code, len(different)) == (1, 2)
    coarse = coarse_report(report_by(tool, green=True).envelope).save(tmp_path, "coarse")
    assert [command("compare", green, coarse, *how).code for how in ([], ["--outcomes-only"])] == [3, 0]
    with_ours = command("compare", real_report_path(), green, "--outcomes-only", "--format", "json")
    gaps = [f["id"] for f in with_ours.json["findings"] if f["type"] == "capability-gap"]
    assert (with_ours.code, len(gaps), "@variants" in gaps[0]) == (1, 1, True)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_baseline_is_made_and_the_gate_blocks_a_regression(tool, tmp_path):
    gate, green, worse = gate_in(tmp_path), report_by(tool, green=True), report_by(tool, green=True)
    assert gate(green, before=green, suites=[foreign_suite()]).code == 0
    worse.case(MANDATORY).results[-1]["status"] = "FAILED"
    worse.first("testRunFinished")["success"] = False
    blocked = gate(worse, before=green, suites=[foreign_suite()])
    assert (blocked.code, verdicts(blocked), len(changes(blocked))) == (1, {"all": "BLOCK"}, 1)


@pytest.mark.parametrize(
    ("which", "status", "expected"),
    [
        (MANDATORY, "SKIPPED", {"skip-unexplained"}),
        ("@object", "SKIPPED", {"skip-unexplained"}),
        ("@numeric-coercion", "PASSED", {"undeclared-ran"}),
        ("@numeric-coercion", "FAILED", {"undeclared-ran", "success-mismatch"}),
        (MANDATORY, "FAILED", {"success-mismatch"}),
        (MANDATORY, "PENDING", {"success-mismatch"}),
        (MANDATORY, "UNKNOWN", {"result-missing", "success-mismatch"}),
    ],
)
def test_a_coarse_result_is_held_to_the_declaration_and_the_runs_success(which, status, expected, verified):
    (report := coarse_report()).case(which).results[0]["status"] = status
    assert codes(verified(report)) == expected


def test_a_coarse_stream_must_still_account_for_every_scenario_once(verified):
    (report := coarse_report()).remove(*report.case(MANDATORY).all("testStepFinished"))
    assert codes(verified(report)) == {"result-missing", "success-mismatch"}
    (report := coarse_report()).remove(*(case := report.case(MANDATORY)).execution, case.test_case, case.pickle)
    assert codes(verified(report)) == {"pickle-missing"}
    [finished] = (report := coarse_report()).case(MANDATORY).all("testStepFinished")
    for step, code in ((finished["testStepId"], "result-repeated"), ("its-second-step", "dangling-reference")):
        failure = finished | {"testStepId": step, "testStepResult": {"status": "FAILED"}}
        report.messages.insert(report.line_of(finished) - 1, {"testStepFinished": failure})
        assert code in codes(verified(report))


@pytest.mark.parametrize("steps", [[], [{"id": "a"}, {"id": "b"}], [{"id": "a", "stepDefinitionIds": ["d"]}]])
def test_what_only_resembles_the_coarse_shape_is_not_it(steps, verified):
    for case in (report := coarse_report()).all("testCase"):
        case["testSteps"] = steps
    assert "steps-differ" in codes(verified(report))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_stream_with_results_of_steps_cannot_hide_a_failure_in_a_coarse_scenario(language, verified):
    report = runner_report(language)
    collapse(report, case := report.case(NOT_FOUND))
    [problem] = verified(report).problems
    assert (problem.code, problem.line) == ("steps-differ", report.line_of(case.test_case))


def test_one_scenario_with_results_of_steps_shows_that_the_others_lack_theirs(verified):
    report = coarse_report()
    case = report.case(MANDATORY)
    case.test_case["testSteps"][0]["pickleStepId"] = case.pickle["steps"][0]["id"]
    assert [problem.code for problem in verified(report).problems] == ["steps-differ"] * len(report.cases())


@pytest.fixture(scope="module")
def ours_collapsed():
    report = real_report()
    for case in report.cases():
        collapse(report, case)
    return report


@pytest.mark.parametrize("sign", ["envelope", "meta", "attachment"])
def test_a_stream_of_ours_is_never_coarse_whichever_sign_of_us_is_left(sign, ours_collapsed, verified):
    report = ours_collapsed.copy()
    if sign != "envelope":
        report.envelope["tck"]["implementation"] = "javascript-tck"
    if sign != "meta":
        report.first("meta")["implementation"]["name"] = "javascript-tck"
    if sign != "attachment":
        report.remove(report.first("attachment", mediaType=RUN_MEDIA_TYPE))
    verification = verified(report)
    assert (verification.exit_code, codes(verification)) == (1, {"steps-differ"})
