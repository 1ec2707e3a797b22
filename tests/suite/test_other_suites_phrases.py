"""The phrases of OpenFeature's other suites, which adopters' extensions use."""

import json

import pytest

from tck.core.observations import Evaluation
from tck.files.documents import canonical_flags

from support import write
from support.adoptions import adoption, failures, outcomes, run_one, suite_folder
from support.commands import invoke

FEATURE = """
Feature: Phrases
  Background:
    Given a stable provider

  Scenario: a fallback value
    Given an Integer-flag with key "missing-flag" and a fallback value "7"
    When the flag was evaluated with details
    Then the resolved details value should be "7"

  Scenario: a typed attribute
    Given a String-flag with key "by-seats" and an fallback value ""
    And a context containing a key "seats", with type "Integer" and with value "42"
    When the flag was evaluated with details
    Then the resolved details value should be "hit"

  Scenario: a null attribute
    Given a String-flag with key "by-seats" and a fallback value ""
    And a context containing a key "seats", with type "Integer" and with value "42"
    And a context containing a key "seats" with null value
    When the flag was evaluated with details
    Then the resolved details value should be "miss"

  Scenario: a whole context
    Given a String-flag with key "string-flag" and a fallback value ""
    And a context containing a targeting key with value "me"
    And a context containing a key "beta", with type "Boolean" and with value "false"
    And a context containing a key "score", with type "Float" and with value "2"
    And a context containing a key "coupon", with type "String" and with value ""
    And a context containing a key "tags", with type "Object" and with value "{"a": [1]}"
    And a context containing a key "nothing" with null value
    And a context containing a nested property with outer key "user" and inner key "name", with value "Ann"
    And a context containing a nested property with outer key "user" and inner key "age", with value "7"
    When the flag was evaluated with details
    Then the resolved details value should be "hi"

  Scenario: metadata
    Given a String-flag with key "described" and a fallback value ""
    When the flag was evaluated with details
    Then the resolved metadata should contain
      | key      | metadata_type | value    |
      | owner    | String        | checkout |
      | revision | Integer       | 1        |
      | weight   | Float         | 0.25     |
      | audited  | Boolean       | true     |

  Scenario: no metadata
    Given a String-flag with key "string-flag" and a fallback value ""
    When the flag was evaluated with details
    Then the resolved metadata is empty
"""
METADATA = {"owner": "checkout", "revision": 1, "weight": 0.25, "audited": True, "unlisted": 0}

DEFECTIVE = """
    class Provider(ReferenceProvider):
        def resolve_integer_details(self, flag_key, default_value, evaluation_context=None):
            return replace(super().resolve_integer_details("integer-flag", 0), value=0)

        def resolve_string_details(self, flag_key, default_value, evaluation_context=None):
            given = evaluation_context.attributes
            if given.get("seats", 0) is None:
                raise TypeError("it cannot send a null")
            if isinstance(given.get("user"), dict):
                raise TypeError("it cannot send a structure")
            as_text = EvaluationContext(attributes={name: str(value) for name, value in given.items()})
            details = super().resolve_string_details(flag_key, default_value, as_text)
            return replace(details, flag_metadata={**details.flag_metadata, "revision": True})
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    flag = {"state": "ENABLED", "variants": {"miss": "miss", "hit": "hit"}, "defaultVariant": "miss"}
    flags = canonical_flags().to_flagd()
    flags["flags"] |= {
        "by-seats": flag | {"targeting": {"if": [{"===": [{"var": "seats"}, 42]}, "hit", None]}},
        "described": flag | {"metadata": METADATA},
    }
    return suite_folder(tmp_path_factory.mktemp("suite"), FEATURE, flags)


def test_each_phrase_holds_of_a_correct_provider_and_the_context_has_its_types(suite, tmp_path):
    run = run_one(adoption(tmp_path), suite=suite)
    assert list(outcomes(run).values()) == ["passed"] * 6, failures(run)
    [whole] = [result for result in run.report.results if result.id.endswith("a-whole-context")]
    [context] = [seen.request.context for seen in whole.observations if isinstance(seen, Evaluation)]
    attributes = {"beta": False, "score": 2.0, "coupon": "", "tags": {"a": [1]}, "nothing": None}
    assert json.dumps(context.attributes) == json.dumps(attributes | {"user": {"name": "Ann", "age": "7"}})
    assert context.targeting_key == "me"


def test_each_phrase_catches_a_provider_that_is_wrong_about_it(suite, tmp_path):
    found = {
        id.rpartition("/")[2]: why for id, why in failures(run_one(adoption(tmp_path, DEFECTIVE), suite=suite)).items()
    }
    causes = {
        "a-fallback-value": "7",
        "a-typed-attribute": '"miss"',
        "a-null-attribute": "it cannot send a null",
        "a-whole-context": "it cannot send a structure",
        "metadata": '{"revision": 1}',
        "no-metadata": "no flag metadata",
    }
    assert {name: cause for name, cause in causes.items() if cause in found.get(name, "")} == causes, found


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ('a context containing a key "k", with type "Integer" and with value "ten"', '"ten" is not of type integer'),
        ('a stable provider with "ssl" configuration', "this backend has no configurations"),
        (
            "the resolved metadata should contain\n | key | type | value |\n | a | String | b |",
            "key, metadata_type, value",
        ),
    ],
)
def test_a_step_that_is_written_wrongly_is_not_the_providers_failure(step, said, tmp_path):
    run = run_one(adoption(tmp_path), suite=suite_folder(tmp_path, f"Feature: f\n Scenario: s\n  Given {step}"))
    assert (run.exit_code, said in run.error.message) == (2, True), run.error


def test_an_event_that_must_not_come_first_fails_only_if_it_does(tmp_path):
    def scenario(forbidden):
        return f"""
          Scenario: no {forbidden}
            Given a stable provider with "default" configuration
            And a ready event handler
            And a {forbidden} event handler
            And a ready event was fired
            When the connection is lost
            And the connection is restored
            Then the ready event handler should have been executed with no {forbidden} event before it
        """

    run = run_one(
        adoption(tmp_path), suite=suite_folder(tmp_path, f"Feature: f\n{scenario('error')}{scenario('stale')}")
    )
    assert list(outcomes(run).values()) == ["passed", "failed"]
    assert "no stale event before the ready event" in next(iter(failures(run).values()))


def test_an_adopter_who_has_defined_one_of_them_keeps_that_definition(tmp_path):
    write(tmp_path / "own/own.feature", "Feature: f\n Scenario: s\n  Then the resolved metadata is empty")
    steps = """
        from behave import then

        @then("the resolved metadata is empty")
        def mine(context):
            assert False, "the adopter's own"
    """
    write(tmp_path / "own/steps/mine.py", steps)
    run = run_one(adoption(tmp_path, extensions='"own"'), suite=suite_folder(tmp_path))
    assert "the adopter's own" in failures(run)["extensions/own/s"]


def test_the_suites_check_does_not_call_them_unused():
    assert "unused-step" not in invoke("suite", "check", "full").out
