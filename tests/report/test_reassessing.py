"""A reader works the harm out again, so an edit of the recorded failures cannot make a report look milder."""

import inspect
import json
import re

import pytest

import tck as library
from tck.report.phrases import Replay, demand_of
from tck.report.protocol import RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.suite.definitions import Definitions
from tck.suite.loading import load_suite

from support import ROOT, tck, write
from support.adoptions import adoption, run_one, suite_folder
from support.reports import Forgery

QUICK = "Timeouts(event=0.05, quiet=0.05, call=0.5)"
FLAWED = """
from tck.reference.defects import caches, values
class Provider(caches.CacheIsNeverCleared):
    def resolve(self, type, key, default, context):
        if key == "large-integer-flag" and type == "integer":
            raise RuntimeError("too large")
        details = super().resolve(type, key, default, context)
        return replace(details, value="oops") if details.value == "hi" else details
    def emit_provider_configuration_changed(self, details): pass
"""
DEVIATIONS = '[KnownDeviation("Wrong text", scenarios=["*string-flag*"], issue="https://example.com/1")]'


def published(folder, code, *options, **arguments):
    tck("run", adoption(folder, code, timeouts=QUICK, **arguments), "--report-dir", folder / "out", *options)
    return folder / "out/mine.json"


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    return published(tmp_path_factory.mktemp("flawed"), FLAWED, "--suite", "core", known_deviations=DEVIATIONS)


def edited(path, edit, folder, media_type=SCENARIO_MEDIA_TYPE):
    report = Forgery.of(path)
    for attachment in report.all("attachment", mediaType=media_type):
        facts = json.loads(attachment["body"])
        if "harm" in facts or media_type == RUN_MEDIA_TYPE:
            edit(facts)
        attachment["body"] = json.dumps(facts)
    return report.save(folder, identity=False)


def harms(verification):
    return {result.id: str(result.harm) for result in verification.report.results if result.harm}


def each_failure(**members):
    def edit(facts):
        facts["harm"] = "signal"
        facts["failures"] = [failure | {"harm": "signal"} | members for failure in facts["failures"]]

    return edit


EDITS = {
    "the harm": each_failure(),
    "the symptom too": each_failure(symptom="detail-wrong", subject="variant"),
    "a symptom of no release": each_failure(symptom="harmless"),
    "every member": lambda facts: facts.update(failures=[{"symptom": "event-missing", "harm": "signal"}]),
    "only the first of several": lambda facts: facts.update(failures=[facts["failures"][0] | {"harm": "signal"}]),
    "like an older report": lambda facts: facts.update(failures=[], harm="signal"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_the_failures_changes_no_harm_and_meets_no_policy(flawed, tmp_path, edit):
    honest = library.verify(flawed)
    assert (honest.exit_code, honest.notes) == (0, ())
    assert set(harms(honest).values()) == {"wrong-value", "fallback"}
    [change] = [result for result in honest.report.results if len(result.failures) > 1]
    assert [failure.symptom.id for failure in change.failures] == ["event-missing", "old-answer"]

    policy = write(tmp_path / "policy.toml", '[[rule]]\nslice = "all"\nmax_harm = "fallback"\n')
    forged = library.verify(edited(flawed, EDITS[edit], tmp_path), policy=policy)
    assert (forged.exit_code, harms(forged)) == (1, harms(honest))
    assert "The recorded harm is milder than the stream shows" in forged.notes[0]


def test_an_edit_of_the_symptom_alone_hides_no_broken_must(flawed, tmp_path):
    def edit(facts):
        facts["failures"] = [failure | {"symptom": "hang"} for failure in facts["failures"]]

    honest, forged = library.verify(flawed), library.verify(edited(flawed, edit, tmp_path))
    broken = [[result.id for result in one.report.results if result.breaks_a_must] for one in (honest, forged)]
    assert broken[0] == broken[1] != []


def test_a_mild_symptom_cannot_be_swapped_for_one_that_breaks_no_must(tmp_path):
    code = """
    from openfeature.provider import Metadata
    class Provider(ReferenceProvider):
        def get_metadata(self): return Metadata(name=" ")
    """
    path = published(tmp_path, code, "--suite", "core", capabilities="set()")
    for one in (path, edited(path, each_failure(symptom="detail-varies"), tmp_path / "new")):
        assert [result.contradicted for result in library.verify(one).report.results if result.harm] == [("2.1.1",)]


@pytest.mark.parametrize("method", ["__init__", "initialize"])
def test_a_later_start_that_raises_cannot_be_edited_into_a_leak(tmp_path, method):
    code = f"""
    class Provider(ReferenceProvider):
        calls = 0
        def {method}(self, *arguments, **options):
            Provider.calls += 1
            if Provider.calls > 2:
                raise RuntimeError("the pool is exhausted")
            super().{method}(*arguments, **options)
    """
    text = """
    Feature: Many
      Scenario: starts
        Given the flag "string-flag"
        Then one new provider after another should start, and leave nothing running
    """
    suite = suite_folder(tmp_path, text)
    path = published(tmp_path, code, "--suite", suite, capabilities="set()")
    forged = edited(path, each_failure(symptom="left-running", harm="resource"), tmp_path / "new")
    for one in (path, forged):
        assert harms(library.verify(one, suites=[suite])) == {"gherkin/two/starts": "crash"}


@pytest.mark.parametrize(
    ("body", "symptom", "harm"),
    [("raise TypeError", "needless-error", "fallback"), ('return "some day"', "attribute-changed", "wrong-value")],
)
def test_a_refused_attribute_is_a_fallback_and_a_changed_one_a_wrong_value(tmp_path, body, symptom, harm):
    code = f"""
    from tck.backends import Embedded
    from tck.reference.networked import NetworkedProvider
    class Provider(NetworkedProvider):
        def plain(self, attribute): {body}
    """
    arguments = {"backend": "Embedded()", "provider": 'lambda endpoint: Provider(endpoint.url("ofrep"), 1)'}
    target = adoption(tmp_path, code, capabilities='{"@context-delivery"}', **arguments)
    results = run_one(target, partial=True, only="extended/delivery").report.results
    found = {(failure.symptom.id, str(failure.harm)) for result in results for failure in result.failures}
    assert found == {(symptom, harm)}


def test_a_requirement_on_a_method_binds_only_if_the_run_says_that_the_provider_has_it(tmp_path):
    code = """
    from openfeature.provider import AbstractProvider
    class Provider(ReferenceProvider):
        initialize = AbstractProvider.initialize
    """
    target = adoption(tmp_path, code, timeouts=QUICK)
    [result] = run_one(target, partial=True, only="extended/starting/it-emits-ready-itself").report.results
    assert (result.outcome, result.scenario.level, result.level) == ("failed", "must", "quality")


def test_a_failure_cannot_pass_for_a_question_that_was_not_put(flawed, tmp_path):
    path = edited(
        flawed, lambda facts: facts.update(failures=[], symptoms=[], attempts=[], lacksAWitness=True), tmp_path
    )
    assert {problem.code for problem in library.verify(path).problems} == {"attachment-invalid"}


def test_a_symptom_of_a_newer_release_is_kept_and_is_sound(flawed, tmp_path):
    def edit(facts):
        facts["failures"] = [failure | {"symptom": "newer-kind"} for failure in facts["failures"]]

    newer = library.verify(edited(flawed, edit, tmp_path))
    assert (newer.exit_code, newer.notes, harms(newer)) == (0, (), harms(library.verify(flawed)))
    assert {failure.text for result in newer.report.results for failure in result.failures} == {"newer-kind"}


@pytest.mark.parametrize("edit", EDITS)
def test_a_hang_is_found_although_it_leaves_no_observation(tmp_path, edit):
    path = ROOT / "tests/released/69a3456/written/reports/hanging.json"
    hung = [id for id, harm in harms(library.verify(path)).items() if harm == "crash"]

    def typed(facts):
        facts["failures"] = [{"symptom": "hang", "harm": "crash"}]
        EDITS[edit](facts)

    forged = harms(library.verify(edited(path, typed, tmp_path)))
    assert hung and {forged[id] for id in hung} <= {"crash", "unknown"}


def test_a_third_partys_suite_is_judged_by_its_own_flags(tmp_path):
    text = """
    Feature: Theirs
      Scenario: plan
        Given a stable provider
        And the flag "plan"
        When the flag was evaluated with details
        Then the answer should be right
    """
    flags = {"flags": {"plan": {"state": "ENABLED", "variants": {"a": "hi"}, "defaultVariant": "a"}}}
    suite = suite_folder(tmp_path, text, flags)
    path = edited(published(tmp_path, FLAWED, "--suite", suite, capabilities="set()"), each_failure(), tmp_path / "new")
    assert harms(library.verify(path, suites=[suite])) == {"gherkin/two/plan": "wrong-value"}
    assert library.verify(path).exit_code == 3


@pytest.mark.parametrize(("served", "harm"), [('"hi"', "signal"), ('"hunter2-and-more"', "wrong-value")])
def test_a_redacted_value_is_held_against_the_provider_only_if_it_cannot_be_the_right_one(tmp_path, served, harm):
    code = f"""
    class Provider(ReferenceProvider):
        def resolve(self, type, key, default, context):
            return replace(super().resolve(type, key, default, context), value={served}, variant="other")
    """
    text = """
    Feature: Theirs
      Scenario: plan
        Given a stable provider
        And the flag "plan"
        When the flag was evaluated with details
        Then the variant should be "a"
    """
    right = "token-hunter2"
    flags = {"flags": {"plan": {"state": "ENABLED", "variants": {"a": right}, "defaultVariant": "a"}}}
    suite = suite_folder(tmp_path, text, flags)
    path = published(
        tmp_path, code.replace('"hi"', repr(right)), "--suite", suite, capabilities="set()", secrets='["hunter2"]'
    )
    assert "[redacted]" in path.with_suffix(".ndjson").read_text()
    forged = library.verify(edited(path, each_failure(), tmp_path / "new"), suites=[suite])
    assert harms(forged) == {"gherkin/two/plan": harm}


def test_a_failure_cannot_claim_that_the_provider_lacks_a_method(tmp_path):
    code = "from tck.reference.defects import lifecycle\nProvider = lifecycle.ShutdownNeedsAConnection"
    path = published(tmp_path, code, "--suite", "core")
    edit = each_failure(circumstances=["with no shutdown method of its own"])
    reports = [library.verify(one).report for one in (path, edited(path, edit, tmp_path / "new"))]
    honest, forged = ({r.id: (r.level, r.harm) for r in report.results if r.harm} for report in reports)
    assert honest == forged and ("should", "crash") in honest.values()


@pytest.mark.parametrize(
    "deviations",
    [
        [],
        [{"summary": "It is fine", "issue": "https://example.com/1"}],
        [{"summary": "Wrong text"}],
        [{"summary": "Wrong text", "issue": "https://example.com/1", "capability": "@object"}],
        [{"summary": "Wrong text", "issue": "https://example.com/1"}] * 2,
    ],
)
def test_the_envelopes_deviations_must_be_the_streams(flawed, tmp_path, deviations):
    report = Forgery.of(flawed)
    report.envelope["knownDeviations"] = deviations
    verification = library.verify(report.save(tmp_path, identity=False))
    assert (verification.exit_code, {problem.code for problem in verification.problems}) == (1, {"deviations-differ"})


@pytest.mark.parametrize("name", ["ofrep", "in-memory"])
def test_a_stored_report_is_sound_and_its_harms_cannot_be_edited(tmp_path, name):
    path = ROOT / f"reports/samples/{name}.json"
    honest = library.verify(path)
    forged = library.verify(edited(path, lambda facts: facts.update(failures=[], harm="signal"), tmp_path))
    assert (honest.exit_code, harms(forged)) == (0, harms(honest))
    assert set(harms(honest).values()) - {"signal"}


ANSWER = """
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import FlagResolutionDetails as Details
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        return {answer} if key == "{key}" else super().resolve(type, key, default, context)
"""


@pytest.mark.parametrize(
    ("key", "type", "manner", "answer", "check", "harm"),
    [
        ("missing-flag", "String", "with details", "Details(default)", "there should be an error code", "signal"),
        ("missing-flag", "String", "directly", "Details(default)", "there should be an error code", "signal"),
        ("missing-flag", "String", "directly", 'Details("")', "there should be an error code", "wrong-value"),
        ("boolean-flag", "String", "directly", "Details(default)", "there should be an error code", "signal"),
        ("boolean-flag", "String", "directly", "Details(True)", "there should be an error code", "fallback"),
        ("string-flag", "String", "with details", "Details(default)", "the answer should be right", "wrong-value"),
        (
            "string-flag",
            "String",
            "directly",
            'Details("hi")',
            'the resolved details value should be "x"',
            "wrong-value",
        ),
        ("string-flag", "String", "directly", 'Details("hi")', 'the variant should be "greeting"', "signal"),
        (
            *("missing-flag", "String", "directly", 'Details("", error_code=ErrorCode.PARSE_ERROR)'),
            *('the error-code should be "FLAG_NOT_FOUND"', "wrong-value"),
        ),
    ],
)
def test_only_a_value_that_was_due_is_a_signal(tmp_path, key, type, manner, answer, check, harm):
    text = f"""
    Feature: One
      Scenario: one
        Given a stable provider
        And a {type}-flag with key "{key}" and a default value "fallback"
        When the flag was evaluated {manner}
        Then {check}
    """
    target = adoption(
        tmp_path,
        ANSWER.format(answer=answer, key=key),
        capabilities="set()",
        known_deviations='[KnownDeviation("x", scenarios=["*"])]',
    )
    [result] = run_one(target, suite=str(suite_folder(tmp_path, text))).report.results
    assert result.harm == harm


@pytest.mark.parametrize(
    ("provider", "check", "answer", "harm"),
    [
        ("an unavailable", "there should be an error code", "Details(default)", "signal"),
        ("a stable", "the answer should be right or an error, asked with details", "Details(default)", "wrong-value"),
        ("a stable", "the answer should be right", "Details(default, error_code=ErrorCode.GENERAL)", "fallback"),
    ],
)
def test_in_an_outage_the_default_is_due_only_if_the_provider_never_had_the_value(
    tmp_path, provider, check, answer, harm
):
    text = f"""
    Feature: One
      Scenario: one
        Given {provider} provider
        And the flag "string-flag"
        When the connection is lost
        And the flag was evaluated with details
        Then {check}
    """
    code = ANSWER.format(answer=answer, key="string-flag")
    target = adoption(
        tmp_path, code, capabilities="set()", timeouts=QUICK, known_deviations='[KnownDeviation("x", scenarios=["*"])]'
    )
    [result] = run_one(target, suite=str(suite_folder(tmp_path, text))).report.results
    assert result.harm == harm


def test_the_reader_can_follow_every_scenario_of_the_suite():
    from_the_steps = Definitions.load((), None)
    suite = load_suite("full")
    for scenario in suite.scenarios:
        replay = Replay(suite.flags_for(scenario), "python")
        for step in scenario.steps:
            before = replay.so_far
            replay.take(step.text)
            assert replay.so_far, (scenario.id, step.text)
            [binding] = from_the_steps.bindings(step.text, "then")
            source = inspect.getsource(binding.definition.function)
            if "change_flags(" in source or "_put(" in source:
                assert len(replay.so_far.earlier_flags) > len(before.earlier_flags), step.text
            if re.search(r"\b(expect|expect_members|_expect_right|_expect_text)\(", source):
                assert demand_of(step.text), step.text
