@flag-metadata
Feature: Flag metadata

  Background:
    Given a stable provider

  Scenario: A flag with metadata comes with some
    Situation: everyday
    Spec: 2.2.9

    Given the flag "string-with-metadata"
    When the flag was evaluated with details
    Then the answer should have some flag metadata

  Scenario Outline: A flag's metadata comes with its value, each time
    Situation: everyday
    Spec: 2.2.9, 2.2.10
    Quality: the spec does not say what flag metadata holds. Hooks look for the flag's own, under its names.

    Given the flag "<key>"
    When the flag was evaluated with details
    Then the flag metadata should be the flag's
    And the flag metadata should be flat
    When the flag was evaluated with details
    Then the flag metadata should be the flag's

    Examples:
      | key                   |
      | boolean-with-metadata |
      | string-with-metadata  |
      | integer-with-metadata |
      | float-with-metadata   |
      | falsy-metadata        |
      | other-metadata        |

    @object
    Examples:
      | key                  |
      | object-with-metadata |

  @context-attributes
  Scenario: Metadata comes with a rule's value too
    Situation: everyday
    Spec: 2.2.9
    Quality: the spec does not say what flag metadata holds. Hooks look for the flag's own, under its names.

    Given the flag "targeted-with-metadata"
    And the String attribute "plan" is "pro"
    When the flag was evaluated with details
    Then the flag metadata should be the flag's

  @async
  Scenario: Metadata comes with an asynchronous answer
    Situation: everyday
    Spec: 2.2.9
    Quality: the spec does not say what flag metadata holds. Hooks look for the flag's own, under its names.

    Given the flag "string-with-metadata"
    When the flag was evaluated asynchronously
    Then the flag metadata should be the flag's

  Scenario: One flag's metadata does not turn up on another
    Situation: everyday
    Spec: 2.2.9
    Quality: the spec does not say what flag metadata holds. Hooks look for the flag's own, under its names.

    Given the flag "string-with-metadata"
    And the flag was evaluated with details
    And the flag "other-metadata"
    When the flag was evaluated with details
    Then the flag metadata should have no "owner"
    Given the flag "string-flag"
    When the flag was evaluated with details
    Then the flag metadata should have no "ticket"
