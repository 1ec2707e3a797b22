"""What Gherkin accepts and would not run is reported by `tck suite check`, and refused by a run."""

import pytest
from cucumber_compatibility_kit import CompatibilityKit

from tck.core.errors import SetupError
from tck.suite.command import Scope, check_suite, list_scenarios
from tck.suite.compiling import parse_feature
from tck.suite.loading import load_suite
from tck.suite.mistakes import mistakes_in

from support import tck, write
from support.adoptions import adoption, suite_folder

STEPS = "Given a stable provider\nThen the provider metadata name should not be empty\n"
GOOD = f"Scenario: good\n{STEPS}"
OUTLINE = "Scenario Outline: o\nGiven a stable provider\nThen the client should be in <state> state\n"
FRENCH = "# language: fr\nFonctionnalité: f\n"
FRENCH_STEPS = "Soit a stable provider\nAlors the provider metadata name should not be empty\n"


def problems(folder, text):
    write(folder / "good.feature", f"Feature: g\n{GOOD}")
    write(folder / "mine.feature", text)
    return [
        (r.code, r.line) for r in check_suite(Scope("core", extensions=str(folder))).diagnostics if not r.is_warning
    ]


@pytest.mark.parametrize(
    "heading",
    [
        *("Scenario : s", "scenario: s", "SCENARIO: s", "Senario: s", "Scenario; s"),
        *("Scenario outline: s", "ScenarioOutline: s", "Exmaple: s"),
        *("Backgroud:", "background:"),
    ],
)
@pytest.mark.parametrize("steps", [STEPS, "Given something\nThen something else\n"], ids=["known", "unknown"])
def test_a_mistyped_heading_is_named_with_its_line(tmp_path, heading, steps):
    assert problems(tmp_path, f"Feature: f\nProse.\n# note\n\n{heading}\n{steps}{GOOD}") == [("mistyped-keyword", 5)]


@pytest.mark.parametrize(
    "step",
    [
        *(f"{word} a stable provider" for word in ("given", "GIVEN", "Gven", "Giben", "Given:", "and", "-", "Assume")),
        *("a stable provider", "Givena stable provider", "Given\ta stable provider"),
    ],
)
@pytest.mark.parametrize("above", ["Spec: 2.2.3", "Some prose."])
def test_a_mistyped_first_step_is_named_with_its_line(tmp_path, step, above):
    assert problems(tmp_path, f"Feature: f\nScenario: s\n{above}\n{step}\n{STEPS}") == [("mistyped-keyword", 4)]


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (f"Feature: f\n{STEPS}{GOOD}", "mistyped-keyword", 2),
        (f"Feature: f\nTest: s\n{STEPS}{GOOD}", "mistyped-keyword", 3),
        (f"Feature: f\nRule: r\nSenario: s\n{STEPS}{GOOD}", "mistyped-keyword", 3),
        (f"Feature: f\nRlue: r\n{GOOD}", "mistyped-keyword", 2),
        *((f"Feature: f\n{line}\n{STEPS}{GOOD}", "mistyped-keyword", 3)
          for line in ("Scenario s", "Scenario Outline s", "Scenarios: s", "Background")),
        (f"Feature: f\nScenario Outline: o\nThne the client should be in <state> state\n{STEPS}"
         "Examples:\n|state|\n|ready|\n", "mistyped-keyword", 3),
        (f"Feature: f\nBackground:\nSenario: s\n{STEPS}{GOOD}", "mistyped-keyword", 3),
        (f"Feature: f\nBackground:\ngiven a stable provider\n{GOOD}", "mistyped-keyword", 3),
        (f"Feature: f\nScenario: s\nQuality: no full stop\nGven a stable provider\n{STEPS}", "mistyped-keyword", 4),
        (f"{FRENCH}Scenario: s\n{FRENCH_STEPS}Scénario: t\n{FRENCH_STEPS}", "mistyped-keyword", 3),
        (f"{FRENCH}Scénario : s\n{FRENCH_STEPS}Scénario: t\n{FRENCH_STEPS}", "mistyped-keyword", 3),
        (f"{FRENCH}Scénario: t\nGiven a stable provider\n{FRENCH_STEPS}", "mistyped-keyword", 4),
        (f"{FRENCH}Plan du scénario: t\n{FRENCH_STEPS}", "no-rows", 3),
        (f"Feature: f\nScenario Outline: o\n{STEPS}", "no-rows", 2),
        (f"Feature: f\n{OUTLINE}Examples:\n| state |\n", "no-rows", 5),
        (f"Feature: f\n{OUTLINE}Examples:\n| state |\n| ready |\nExamples:\n", "no-rows", 8),
        (f"Feature: f\n{OUTLINE}Examples:\n| state | state |\n| ready | stale |\n", "bad-placeholder", 6),
        (f'Feature: f\nScenario Outline: o\n{STEPS}And a context containing a targeting key with value "<kye>"\n'
         "Examples:\n| key |\n| a |\n", "bad-placeholder", 5),
        (f"Feature: f\nBackground:\n{STEPS}Scenario: hollow\n", "no-assertion", 5),
        ("Feature: f\nOnly prose.\n", "no-scenario", 1),
        ("", "no-scenario", 1),
    ],
)  # fmt: skip
def test_what_would_not_run_is_named_with_its_line(tmp_path, text, code, line):
    assert problems(tmp_path, text) == [(code, line)]


@pytest.mark.parametrize(
    "prose",
    [
        "As an operator\nI want flags\nSo that I can sleep",
        "The provider must not crash",
        "Gives the default",
        "Scenarios here need a backend.\nBackground tasks are stopped.\nRule evaluation is the backend's job",
        "Rules:\n- one\n- two",
        "This holds for a provider\nwhen the backend is down\nand after that",
        "when the backend is down, the provider\nserves what it has.",
        "Note: a stable provider is assumed\nRole: operator",
    ],
)
def test_prose_is_no_mistake(tmp_path, prose):
    assert problems(tmp_path, f"Feature: f\n{prose}\n\nScenario: s\n{prose}\n\n{STEPS}") == []


@pytest.mark.parametrize(
    "text",
    [
        "Test: s\n* a stable provider\n* the provider metadata name should not be empty\nScenario: t",
        'Scenario: s\nGiving a context containing a targeting key with value "x"',
        'Scenario: s\na context containing a targeting key with value "x"',
    ],
)
def test_listing_refuses_a_lost_step_that_only_its_phrase_gives_away(tmp_path, text):
    assert problems(tmp_path, f"Feature: f\n{text}\n{STEPS}") == [("mistyped-keyword", 3)]
    with pytest.raises(SetupError, match=r"mine\.feature:3: .* is only description"):
        list_scenarios(Scope("core", extensions=str(tmp_path)), None)


def test_prose_above_the_scenarios_may_begin_like_a_step(tmp_path):
    prose = "When a provider fails it says so\nAnd it recovers.\nGiven that, we ask little.\n* a point\nExamples: a, b"
    assert problems(tmp_path, f"Feature: f\n{prose}\n{GOOD}") == []


def test_cucumbers_own_samples_have_no_mistyped_keyword():
    paths = list(CompatibilityKit().feature_code_for("minimal").parent.rglob("*.feature"))
    assert len(paths) > 30
    assert {m.code for path in paths for m in mistakes_in(parse_feature(path.read_text(), path.name))} == {
        "no-assertion"
    }


@pytest.mark.parametrize("name", ["b.features", "b.feature.txt", "b.featur", "deep/b"])
def test_gherkin_under_another_suffix_is_reported_and_refused(tmp_path, name):
    write(tmp_path / name, f"Feature: f\n{GOOD}")
    write(tmp_path / "README.md", f"Feature: f\n{GOOD}")
    assert problems(tmp_path, f"Feature: f\n{GOOD}") == [("unread-file", 1)]
    with pytest.raises(SetupError, match=f"{name}: this file would not be read"):
        Scope("core", extensions=str(tmp_path)).scenarios()


def test_scenarios_and_steps_behind_a_link_are_read_once(tmp_path):
    write(tmp_path / "shared/b.feature", "Feature: f\nScenario: s\nThen it is linked")
    write(tmp_path / "shared/steps.py", "from behave import then\nthen('it is linked')(lambda context: None)")
    (folder := tmp_path / "mine").mkdir()
    (folder / "linked").symlink_to(tmp_path / "shared")
    (folder / "up").symlink_to(tmp_path)
    result = check_suite(Scope("core", extensions=str(folder)))
    assert (result.scenarios, result.exit_code) == (1, 0)


def test_a_run_refuses_a_suite_that_still_loads_for_verifying(tmp_path):
    suite = suite_folder(tmp_path, f"Feature: f\nScenario : s\n{STEPS}{GOOD}")
    assert [scenario.name for scenario in load_suite(str(suite)).scenarios] == ["good"]
    finished = tck("run", adoption(tmp_path), "--suite", suite, cwd=tmp_path)
    assert (finished.code, "two.feature:2:" in finished.err) == (2, True)


@pytest.mark.parametrize(
    "expression",
    [
        " or ".join(["@object"] * 3000),
        " and ".join(["@object"] * 3000),
        "not " * 3000 + "@object",
        "(@object and " * 3000 + "@object" + ")" * 3000,
    ],
    ids=["or", "and", "not", "nested"],
)
def test_a_tag_expression_may_have_thousands_of_terms(expression):
    assert list_scenarios(Scope("core"), expression) == list_scenarios(Scope("core"), "@object") != []
