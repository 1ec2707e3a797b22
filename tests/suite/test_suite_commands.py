import re

import pytest

from tck.files.documents import canonical_flags
from tck.output.document import Items
from tck.suite.command import Scope, check_suite
from tck.suite.compiling import parse_feature
from tck.suite.loading import load_suite
from tck.suite.mutation import ScenarioTrial, judge_mutation
from tck.suite.render import mutation_document

from support import tck, write
from support.adoptions import TWO_FLAGS, suite_folder
from support.commands import invoke
from support.schemas import conforming

MISTAKES = """
Feature: Mistakes
  Background:
    Given a stable provider
  Scenario: undefined
    Spec: 2.2.3
    Then something unheard of
  Scenario: ambiguous
    Spec: 2.2.3
    Then the connection is lost
  @caching @objct
  Scenario: tags
    Spec: 9.9
    Then the provider metadata name should not be empty
  Scenario: missing flag
    Spec: 2.2.3
    Given the flag "strng-flag"
    Then the answer should be right
  Scenario: twin
    Spec: 2.2.3
    When the provider is shut down
  Scenario: twin
    Given a Boolean-flag with key "boolean-flag" and a default value "true"
    When the flag was evaluated with details
    Then the resolved details value should be "true"
    And the error-code should be ""
  Scenario Outline: idle tag
    Spec: 2.2.4
    When the flag was modified
    Then the client should be in <state> state
    Examples:
      | state |
      | ready |
    @variants
    Examples:
      | state |
"""
STEPS = """
from behave import then
then("the connection is {state}")(lambda context, state: None)
then("nobody says this")(lambda context: None)
"""
DEFECTS = """
from tck.reference import ReferenceProvider
class Shouts(ReferenceProvider):
    "Serves text in capitals."
    def convert(self, value, type):
        return value.upper() if type == "string" else value
class Subtle(ReferenceProvider):
    pass
class NeverStarts(ReferenceProvider):
    def initialize(self, context):
        raise OSError
"""


def judged(name, *arguments):
    """Step modules change the process that imports them, so a command with --steps gets its own."""
    finished = (tck if "--steps" in arguments else invoke)("suite", name, *arguments, "--format", "json")
    conforming(finished.json, f"suite-{name}")
    assert finished.json.get("exit", 0) == finished.code
    return finished.json


@pytest.mark.parametrize("name", ["core", "full"])
def test_our_own_suites_have_no_mistakes(name):
    assert [found for found in check_suite(Scope(name)).diagnostics if found.code != "draft"] == []


def test_check_names_each_mistake_with_its_file_and_line(tmp_path):
    write(tmp_path / "steps/own.py", STEPS)
    result = judged("check", suite_folder(tmp_path, MISTAKES), "--steps", tmp_path / "steps")
    found = {(r["code"], r["file"].rpartition("/")[2], r["line"], r["severity"]) for r in result["remarks"]}
    assert {item for item in found if item[0] != "unused-flag"} == {
        ("undefined-step", "two.feature", 6, "problem"),
        ("ambiguous-step", "two.feature", 9, "problem"),
        ("reserved-tag", "two.feature", 11, "problem"),
        ("unknown-tag", "two.feature", 11, "warning"),
        ("unknown-requirement", "two.feature", 11, "warning"),
        ("missing-flag", "two.feature", 16, "problem"),
        ("duplicate-id", "two.feature", 18, "problem"),
        ("no-assertion", "two.feature", 18, "problem"),
        ("duplicate-id", "two.feature", 21, "problem"),
        ("no-ground", "two.feature", 21, "warning"),
        ("expects-default", "two.feature", 24, "problem"),
        ("ungated-need", "two.feature", 28, "warning"),
        ("mandatory-without-must", "two.feature", 32, "warning"),
        ("idle-capability", "two.feature", 33, "problem"),
        ("no-rows", "two.feature", 34, "problem"),
        ("unused-step", "own.py", 3, "problem"),
        *(("no-situation", "two.feature", line, "warning") for line in (4, 7, 11, 14, 18, 21, 32)),
    }
    [unused] = [r for r in result["remarks"] if r["message"] == "no scenario asks for wrong-flag"]
    assert (
        '"wrong-flag"' in (tmp_path / "assets/flags/canonical-flags.json").read_text().split("\n")[unused["line"] - 1]
    )
    assert result["exit"] == 1


def test_warnings_alone_do_not_fail_a_folder_of_extensions(tmp_path):
    write(tmp_path / "mine.feature", "@smoke\n" + TWO_FLAGS)
    result = judged("check", tmp_path)
    assert (result["exit"], [remark["code"] for remark in result["remarks"]]) == (0, ["no-ground", "no-situation"] * 2)


def test_the_full_suite_covers_all_31_requirements_and_the_core_shows_its_gaps():
    full, core = judged("coverage"), judged("coverage", "core")
    assert (full["exit"], len(full["requirements"]), full["gaps"]) == (0, 31, [])
    assert (core["exit"], "2.7.1" in core["gaps"], "2.2.3" in core["gaps"]) == (1, True, False)


def test_list_and_steps_show_ids_and_the_vocabulary():
    listed = judged("list", "core", "--tags", "@large-integers")["scenarios"]
    assert [scenario["id"] for scenario in listed] == ["core/evaluation/the-largest-safe-integer-is-exact"]
    definitions = Scope().definitions()
    for step in judged("steps")["steps"]:
        if step["uri"] in ("steps/other_suites.py", "steps/generated.py"):  # No scenario of ours gives them an example.
            continue
        [binding] = definitions.bindings(step["example"], "step")
        assert binding.definition.line == step["line"]


def test_an_export_of_the_core_is_a_suite_folder_and_overwrites_nothing(tmp_path):
    assert invoke("suite", "export", "core", "--out", tmp_path).code == 0
    exported = load_suite(str(tmp_path))
    assert [s.fingerprint for s in exported.scenarios] == [s.fingerprint for s in load_suite("core").scenarios]
    assert exported.flags == canonical_flags()
    assert (tmp_path / "schemas/control-api.openapi.json").is_file()
    write(tmp_path / "flags/canonical-flags.json", "edited")
    assert "is there already" in invoke("suite", "export", "core", "--out", tmp_path).err


def test_mutate_tells_which_scenario_catches_which_and_what_is_useless(tmp_path):
    suite = suite_folder(
        tmp_path,
        unfair="Feature: f\n Scenario: s\n  Given a stable provider\n  Then the client should be in stale state",
    )
    result = judged("mutate", suite, "--defects", write(tmp_path / "mine.py", DEFECTS), "--own-defects-only")
    assert result["defects"][0] == {
        "name": "mine:shouts",
        "summary": "Serves text in capitals.",
        "caughtBy": ["gherkin/two/string"],
    }
    assert (result["exit"], result["survivors"], result["idle"]) == (1, ["mine:subtle"], ["gherkin/two/boolean"])
    assert [unfair["id"] for unfair in result["unfair"]] == ["gherkin/unfair/s"]


def test_mutate_as_text_names_what_is_caught_what_survives_and_what_is_idle_or_unfair(tmp_path):
    unfair = "Feature: f\n Scenario: s\n  Given a stable provider\n  Then the client should be in stale state"
    defects = write(tmp_path / "mine.py", DEFECTS)
    done = invoke(
        "suite",
        "mutate",
        suite_folder(tmp_path, unfair=unfair),
        "--defects",
        defects,
        "--own-defects-only",
        "--redundant",
    )
    assert done.code == 1
    assert re.search(
        r"(?s)mine:shouts +1 +gherkin/two/string.*fail a correct provider.*gherkin/unfair/s.*that survive.*mine:subtle"
        r".*catch nothing.*gherkin/two/boolean.*another row does not \(0\)"
        r".*2 of 3 defects caught; 1 of 3 scenarios catch one",
        done.out,
    )


def test_the_other_commands_as_text(tmp_path):
    write(tmp_path / "mine.feature", "@object\n" + TWO_FLAGS)
    assert invoke("suite", "list", tmp_path).out.splitlines()[-1] == "extensions/mine/string @object"
    assert "as in: the client should be in ready state" in invoke("suite", "steps").out
    checked = invoke("suite", "check", tmp_path).out.splitlines()
    assert re.search(r"mine.feature:\d+: warning: no-ground: its description has no", checked[0])
    assert checked[-1] == "2 scenarios: 0 problems, 4 warnings."
    covered = invoke("suite", "coverage", tmp_path, "--suite", "core", "--verbose")
    assert covered.code == 3
    assert re.search(r"(?s)2\.7\.1 +MAY[^\n]*gap.*core/metadata/.*Gaps: .*2 scenarios cannot count", covered.out)


@pytest.mark.parametrize(
    ("scenario", "code", "is_warning"),
    [
        (
            "@stale\nScenario: s\nSituation: everyday\nSpec: 2.2.3\nThen the client should be in ready state",
            "missing-tag",
            True,
        ),
        (
            "Scenario: s\nSituation: everyday\nSpec: 2.2.3\n"
            'Given a Boolean-flag with key "boolean-flag" and a default value "maybe"\n'
            'Then the resolved details value should be "true"',
            "bad-value",
            False,
        ),
    ],
)
def test_check_finds_this_in_a_suite(tmp_path, scenario, code, is_warning):
    found = check_suite(Scope(str(suite_folder(tmp_path, f"Feature: f\n{scenario}")))).diagnostics
    assert [(one.code, one.is_warning) for one in found if one.code != "unused-flag"] == [(code, is_warning)]


def test_check_warns_of_an_extensions_misspelt_tag_and_of_a_flag_that_no_capability_promises(tmp_path):
    steps = 'Given the flag "nested-object"\nThen the answer should be right'
    write(tmp_path / "mine.feature", f"Feature: f\n@objekt\nScenario: s\nSituation: everyday\nSpec: 2.2.3\n{steps}\n")
    write(tmp_path / "other.feature", f"Feature: f\nScenario: s\nSituation: everyday\nSpec: 2.2.3\n{steps}\n")
    found = check_suite(Scope(extensions=str(tmp_path))).diagnostics
    assert [(one.code, one.is_warning) for one in found] == [("unknown-tag", True), ("ungated-need", True)]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("list", "core", "--suite", "full"), "given twice"),
        (("list", ".", "--extensions", "."), "and so does --extensions"),
        (("list", "cor"), "Did you mean core?"),
        (("list", "."), "has no scenario"),
        (("list", "--tags", "@object and"), "is not a tag expression"),
        (("list", "--tags", "@objct"), "Did you mean @object?"),
        (("mutate", "--own-defects-only"), "leaves nothing to try"),
    ],
)
def test_unusable_arguments_are_refused_with_their_cause(tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    done = invoke("suite", *arguments)
    assert (done.code, said in done.err) == (2, True)


def test_mutate_shows_the_rows_that_another_row_with_no_more_tags_stands_for():
    catches = {"a @variants": "xy", "b": "x", "c": "x", "d @object": "y", "e @variants @object": "y", "f": "z"}
    rows = "".join(f"{row[1:]}\nExamples:\n| n |\n| {row[0]} |\n" for row in catches)
    scenarios = parse_feature(f"Feature: f\nScenario Outline: s\nGiven <n>\n{rows}", "core/f.feature").scenarios
    trials = {
        defect: [ScenarioTrial(f"core/f/s/{row[0]}", "wrong", True) for row in catches if defect in catches[row]]
        for defect in "xyz"
    }
    mutation = judge_mutation(scenarios, {}, trials, dict.fromkeys(trials, ""))
    assert mutation.redundant == {"core/f/s/c": "core/f/s/b", "core/f/s/e": "core/f/s/a"}
    assert Items(["core/f/s/c: beside b", "core/f/s/e: beside a"]) in mutation_document(
        mutation, verbose=False, with_redundant=True
    )


FAILS_ONCE = """
import os
from tck.reference import ReferenceProvider
class SlipsOnce(ReferenceProvider):
    def convert(self, value, type):
        if type == "boolean" and not os.path.exists(__file__ + ".once"):
            open(__file__ + ".once", "w").close()
            return not value
        return value
"""


def test_a_catch_that_does_not_repeat_proves_neither_the_defect_nor_the_scenario(tmp_path):
    defects = write(tmp_path / "mine.py", FAILS_ONCE + DEFECTS.partition("class Subtle")[0])
    result = judged("mutate", suite_folder(tmp_path), "--defects", defects, "--own-defects-only")
    assert [defect["caughtBy"] for defect in result["defects"]] == [[], ["gherkin/two/string"]]
    assert [(one["id"], one["provider"]) for one in result["unsteadyCatches"]] == [
        ("gherkin/two/boolean", "mine:slips-once")
    ]
    assert (result["exit"], result["unproven"]) == (3, ["mine:slips-once", "gherkin/two/boolean"])


def test_a_scenario_that_is_unsteady_on_a_correct_provider_is_not_fair_and_catches_nothing(tmp_path):
    steps = """
    import os
    from behave import then
    @then("it fails once, and on each defect")
    def fails_once(context):
        is_first = type(context.tck.provider).__name__ == "ReferenceProvider" and not os.path.exists(__file__ + ".once")
        if is_first:
            open(__file__ + ".once", "w").close()
        assert not is_first and type(context.tck.provider).__name__ != "Subtle", "a slip"
    """
    write(tmp_path / "steps/own.py", steps)
    suite = suite_folder(
        tmp_path, "Feature: f\nScenario: s\nGiven a stable provider\nThen it fails once, and on each defect"
    )
    defects = write(
        tmp_path / "mine.py", "from tck.reference import ReferenceProvider\nclass Subtle(ReferenceProvider): ..."
    )
    result = judged("mutate", suite, "--steps", tmp_path / "steps", "--defects", defects, "--own-defects-only")
    assert result["unsteady"] == [{"id": "gherkin/two/s", "failure": "a slip", "provider": "reference"}]
    assert (result["exit"], result["unfair"], result["defects"][0]["caughtBy"]) == (3, [], [])
