"""An adopter's own scenarios, and the ways in which stock behave would mislead about them."""

import pytest

import tck as library

from support import write
from support.adoptions import TWO_FLAGS, adoption, failures, outcomes, run_one, suite_folder

STEPS = """
import sys, time
from behave import given, then, when
from behave.api.pending_step import StepNotImplementedError

@then('the client gives "{value}" for {key}')
def client_gives(context, value, key):
    assert context.tck.client.get_string_value(key, "none") == value, f"{key} is not {value}"

@then("the last value has {int} letters")
def last_value(context, count):
    assert len(context.tck.last.value) == count

@then("I can reach everything")
def reach(context):
    assert context.tck.provider.get_metadata().name == "provider-tck reference"
    assert context.tck.endpoint.flags["string-flag"].value == "hi"
    assert not list(context.tck.endpoint.tmp_path.iterdir())
    assert (context.table[0]["a"], context.scenario.name) == ("1", "reach")
    assert not hasattr(context, "left_over")

@when("the string flag is evaluated by other steps")
def nested(context):
    context.left_over = True
    context.execute_steps('Given the flag "string-flag"\\nWhen the flag was evaluated with details')

@when("I do: {code}")
def do(context, code):
    exec(code)
"""
FEATURE = """
@smoke
Feature: Mine
  Background:
    Given a stable provider
  Scenario: client
    Then the client gives "hi" for string-flag
  Scenario: wrong
    Then the client gives "bye" for string-flag
  Scenario: last
    When the string flag is evaluated by other steps
    Then the last value has 2 letters
  Scenario: reach
    Then I can reach everything
      | a |
      | 1 |
  @variants
  Scenario: gated
    When I do: 1 / 0
  @tracking
  Scenario: declared
    When I do: pass
  Scenario: exits
    When I do: sys.exit(0)
  Scenario: hangs
    When I do: time.sleep(999)
  @wip
  Scenario: pending
    When I do: raise StepNotImplementedError
  Scenario: cleanup
    When I do: context.add_cleanup(lambda: 1 / 0)
  Scenario: skips
    When I do: context.scenario.skip()
    And I do: 1 / 0
  Scenario: unbound
    When I do: import openfeature.api as a, openfeature.provider.no_op_provider as n; a.set_provider(n.NoOpProvider(), context.tck.client.domain)
    And the flag "disabled-string-flag"
    And the flag was evaluated with details
"""  # noqa: E501


def with_extensions(folder, feature=FEATURE, name="mine.feature", steps=STEPS, **arguments):
    write(folder / "more" / name, feature)
    write(folder / "more/steps/mine.py", steps)
    return adoption(folder, extensions='"more"', **arguments)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    target = with_extensions(folder, capabilities='{"@tracking"}', timeouts="Timeouts(1, 1, 1)")
    return run_one(target, suite=suite_folder(folder))


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("client", "passed"), ("last", "passed"), ("reach", "passed"), ("gated", "declined"), ("skips", "skipped")],
)
def test_their_steps_reach_the_provider_and_only_capabilities_gate_them(run, name, outcome):
    assert outcomes(run)[f"extensions/mine/{name}"] == outcome, failures(run)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("wrong", "string-flag is not bye"),
        ("exits", "SystemExit"),
        ("hangs", "did not return"),
        ("pending", "StepNotImplementedError"),
        ("cleanup", "A cleanup failed"),
        ("unbound", "no longer bound to the provider under test"),
    ],
)
def test_what_stock_behave_would_let_pass_fails(run, name, said):
    assert said in failures(run)[f"extensions/mine/{name}"]


def test_an_extension_is_no_evidence_for_a_capability(run):
    assert outcomes(run)["extensions/mine/declared"] == "passed"
    assert run.report.envelope.declaration.declared == ()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"name": "errors.feature"}, "would shadow the suite's core/errors.feature"),
        ({"name": "gherkin/mine.feature"}, "would shadow the suite's files"),
        ({"feature": "Feature: empty"}, "has no scenario"),
        ({"feature": "@caching\n" + TWO_FLAGS}, "@caching is reserved"),
        ({"steps": STEPS + "given('a stable {thing}')(do)"}, "ambiguous step: a stable provider"),
        ({"steps": "import absent_module"}, "mine.py does not import"),
        ({"secrets": '["by other steps"]'}, "holds one of the adoption's secrets"),
    ],
)
def test_extensions_that_could_mislead_are_refused(tmp_path, arguments, said):
    with pytest.raises(library.SetupError) as raised:
        library.run(with_extensions(tmp_path, **arguments), suite="core")
    assert said in str(raised.value)


def test_steps_do_not_leak_from_one_adoption_to_another(tmp_path):
    write(tmp_path / "bare/other.feature", "Feature: f\n Scenario: s\n  When I do: pass")
    target = with_extensions(tmp_path)
    target.write_text(target.read_text() + 'other = Adoption("other", InProcess(), lambda _: 0, extensions="bare")')
    with pytest.raises(library.SetupError, match="undefined step: I do: pass"):
        library.run(target, suite="core")


def test_a_suite_scenario_that_skips_itself_breaks_the_guard(tmp_path):
    suite = suite_folder(tmp_path, own="Feature: f\n Scenario: s\n  When I do: context.scenario.skip()")
    write(tmp_path / "steps/mine.py", STEPS)
    run = run_one(adoption(tmp_path), suite=suite, steps=tmp_path / "steps", report_dir=tmp_path / "out")
    assert (run.exit_code, run.envelope_path) == (1, None)
    assert run.verdict.gaps == ("gherkin/own/s was skipped, and not by the capability gate.",)
