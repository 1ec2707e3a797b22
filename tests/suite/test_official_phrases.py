"""Every phrase that the official feature files use, in a folder of our own with their layout and habits."""

import pytest

from tck.files.documents import canonical_flags

from support.adoptions import adoption, failures, outcomes, run_one, suite_folder

RIGHT = """
# A comment, as they have.
Feature: Phrases
  Scenario Outline: evaluating
    Given an stable provider
    And a <type>-flag with key "<key>" and an default value "<default>"
    And a context containing a targeting key with value ""
    When the flag was evaluated with details
    Then the resolved details value should be "<value>"
    * the variant should be "<variant>"
    * the reason should be "STATIC"
    * the error-code should be ""
    * the error message should be empty
    * no exception should have been thrown

    Examples: one block
      | type   | key                 | default | value | variant |
      | Float  | integral-float-flag | 1       | 10    | ten     |
      | String | string-zero-flag    | x       |       | zero    |

    @brand-new
    Examples: another
      | type   | key      | default        | value    | variant |
      | Object | own-flag | {\\"a\\": "b"} | {"n": 1} | only    |

  Scenario: structures and names
    Given a stable provider
    And a Object-flag with key "object-flag" and a default value "{}"
    Given the flag was evaluated with details
    Then the resolved object value should contain
      | key           | type    | value |
      | imagesPerPage | Float   | 100.0 |
      | showImages    | Boolean | true  |
    And the provider metadata name should not be empty

  @events @stale @configuration-change
  Scenario: events wait their turn
    Given a stable provider
    And a ready event handler
    And a change event handler
    And a stale event handler
    And a String-flag with key "changing-flag" and a default value "x"
    And the flag was evaluated with details
    And the resolved value is remembered
    When the flag was modified
    And the connection is lost
    Then the stale event handler should have been executed within 500ms
    And the client should be in stale state
    When the connection is restored
    And a ready event was fired
    And the ready event handler should have been executed
    And a change event was fired
    Then the flag should be part of the event payload
    When the flag was evaluated with details
    Then the resolved details value should have changed

  @lifecycle @unavailable
  Scenario: a dead backend
    Given a unavailable provider
    And a error event handler
    Then the error event handler should have been executed within 500ms
    And the client should be in error state
    When the provider is shut down
    Then the shutdown should have completed within 5000ms
    And no exception should have been thrown

  @lifecycle @reinitialization
  Scenario: a second life
    Given a stable provider
    When the provider is shut down
    And the provider is initialized again
    Then no exception should have been thrown
"""
WRONG = """
Feature: Each must fail
  Background:
    Given a stable provider
    And a ready event handler
    And an Object-flag with key "object-flag" and a default value "{}"
    And the flag was evaluated with details
  Scenario: true is not 1
    Then the resolved object value should contain
      | key        | type    | value |
      | showImages | Integer | 1     |
  Scenario: an event is consumed once
    Then a ready event was fired
    And the ready event handler should have been executed within 10ms
  Scenario: a handler misses what came before it
    When the flag was modified
    Given a change event handler
    Then the change event handler should have been executed within 10ms
  Scenario: the payload names another flag
    Given a change event handler
    When the flag was modified
    And a change event was fired
    Then the flag should be part of the event payload
  Scenario: the state is another
    Then the client should be in fatal state
  Scenario: nothing changed
    Given the resolved value is remembered
    Then the resolved details value should have changed
"""


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    root = tmp_path_factory.mktemp("spec")
    flags = canonical_flags().to_flagd() | {"$comment": "at the top"}
    flags["flags"]["own-flag"] = {
        "$comment": "inside",
        "state": "ENABLED",
        "variants": {"only": {"n": 1}},
        "defaultVariant": "only",
    }
    (root / "specification/assets").mkdir(parents=True)
    suite_folder(root, RIGHT, flags, wrong=WRONG).rename(root / "specification/assets/provider-tck")
    return root


def test_each_phrase_holds_when_it_should_and_fails_when_it_should_not(spec, tmp_path):
    run = run_one(adoption(tmp_path, capabilities='Capability.declarable() | {"@brand-new"}'), suite=spec)
    by_file = {(id.split("/")[1], outcome) for id, outcome in outcomes(run).items()}
    assert by_file == {("two", "passed"), ("wrong", "failed")}, failures(run)
    assert "@brand-new" in run.report.envelope.declaration.declared


def test_a_tag_that_we_do_not_know_is_undeclared_until_it_is_named(spec, tmp_path):
    run = run_one(
        adoption(tmp_path), suite=spec / "specification/assets/provider-tck", partial=True, only="gherkin/two"
    )
    assert [result.missing for result in run.report.results if result.missing] == [("@brand-new",)]
    assert "must be named outright" in run.report.facts.left_out["@brand-new"]


def test_a_scenario_that_is_written_wrongly_is_not_the_providers_failure(tmp_path):
    feature = 'Feature: f\n Scenario: s\n  Given an Integer-flag with key "k" and a default value "ten"'
    run = run_one(adoption(tmp_path), suite=suite_folder(tmp_path, feature))
    assert run.exit_code == 2
    assert 'two.feature:3: "ten" is not of type integer' in run.error.message
