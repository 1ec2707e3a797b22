@json-logic
Feature: Rules in JSONLogic
  These flags have a `targeting` that is more than a list of equalities.

  Background:
    Given a stable provider
    And a context containing a targeting key with value "user-1"

  Scenario Outline: A rule looks into a list or a structure
    Situation: everyday
    Spec: 2.2.3, 3.1.2
    Quality: the spec lets a provider refuse a structure, but one that it takes must reach the rule.

    Given the flag "<key>"
    And the Object attribute "<name>" is "<other>"
    When the flag was evaluated with details
    Then the resolved details value should be "miss"
    Given the Object attribute "<name>" is "<value>"
    When the flag was evaluated with details
    Then the resolved details value should be "hit"

    Examples:
      | key                 | name    | value                                   | other                                   |
      | logic-on-list       | roles   | ["staff", "admin"]                      | ["staff", "administrator"]              |
      | logic-on-numbers    | shops   | [3, 7]                                  | [3, 77]                                 |
      | logic-on-structure  | account | {"plan": "pro", "limits": {"seats": 0}} | {"plan": "pro", "limits": {"seats": 1}} |
      | logic-on-structures | teams   | [{"name": "web"}, {"name": "core"}]     | [{"name": "web"}]                       |

  Scenario: Comparing a list with a list raises nothing
    Situation: edge-case
    Quality: whether two lists are equal is the backend's affair, but in some languages asking that crashes.

    Given the flag "logic-comparing-lists"
    And the Object attribute "roles" is "["admin"]"
    When the flag was evaluated directly
    Then no exception should have been thrown

  Scenario Outline: A broken rule is an error of its own flag
    Situation: outage
    Spec: 2.2.7
    Quality: these two codes would send people looking for a mistake in their code, and no error would hide that the rule is not applied.

    Given the flag "<key>"
    And the String attribute "plan" is "pro"
    When the flag was evaluated directly
    Then there should be an error code
    And the error-code should not be "FLAG_NOT_FOUND"
    And the error-code should not be "TYPE_MISMATCH"
    Given the flag "string-flag"
    Then the answer should be right 2 times in a row with details

    Examples:
      | key                         |
      | logic-with-unknown-operator |
      | logic-with-unknown-variant  |

  Scenario: A flag without a default variant gives the code default unless a rule matches
    Situation: edge-case
    Quality: this is how a flag says that it has no opinion. An error code is allowed, since flagd once gave one.

    Given the flag "logic-without-default"
    Then the answer should be right or an error, asked directly
    Given the String attribute "plan" is "pro"
    Then the answer should be right 2 times in a row with details

  @standard-reasons
  Scenario: An empty rule is no rule
    Situation: edge-case
    Spec: 2.2.5
    Quality: the spec allows any reason. flagd's tools write an empty rule for a flag that has none.

    Given the flag "logic-that-is-empty"
    When the flag was evaluated with details
    Then the answer should be right
    And the reason should be "STATIC" unless it is cached
