@numeric-coercion
Feature: Integers and floats

  Background:
    Given a stable provider

  Scenario: A fraction is not an integer
    Situation: edge-case
    Quality: dropping the fraction would give the application a number that nobody configured.

    Given an Integer-flag with key "float-flag" and a default value "7"
    When the flag was evaluated with details
    Then the error-code should be "TYPE_MISMATCH"
    And the resolved details value should be "7"

  Scenario Outline: A whole number converts
    Situation: edge-case
    Quality: many backends have one number type, so 10 and 10.0 must serve either accessor.

    Given a <type>-flag with key "<key>" and a default value "7"
    When the flag was evaluated with details
    Then the resolved details value should be "10"
    And the error-code should be ""

    Examples:
      | key                 | type    |
      | integral-float-flag | Integer |
      | integer-flag        | Float   |
