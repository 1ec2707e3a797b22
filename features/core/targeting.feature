Feature: The targeting key

  Background:
    Given a stable provider

  Scenario: A targeting key does not disturb a flag without rules
    Situation: everyday
    Spec: 2.2.1, 2.2.3

    Given a String-flag with key "string-flag" and a default value "fallback"
    And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
    When the flag was evaluated with details
    Then the resolved details value should be "hi"
    And the error-code should be ""

  @targeting
  Rule: A rule on the targeting key decides

    Background:
      Given a String-flag with key "targeting-key-flag" and a default value "fallback"

    Scenario: The matching key is a hit
      Situation: everyday
      Spec: 2.2.3

      Given a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
      When the flag was evaluated with details
      Then the resolved details value should be "hit"
      And the error-code should be ""

    Scenario: Another key is a miss
      Situation: everyday
      Spec: 2.2.3

      Given a context containing a targeting key with value "someone-else"
      When the flag was evaluated with details
      Then the resolved details value should be "miss"
      And the error-code should be ""

    Scenario: No context is a miss
      Situation: everyday
      Spec: 2.2.1, 2.2.3

      When the flag was evaluated with details
      Then the resolved details value should be "miss"
      And the error-code should be ""
