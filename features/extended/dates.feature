@date-rules
Feature: A rule that compares dates
  The flag is a hit for a "since" that is later than noon UTC on 1 March 2024.

  Scenario Outline: A datetime is compared as the instant that it is
    Situation: everyday
    Spec: 2.2.3, 3.1.2
    Quality: the spec lets a provider refuse a datetime, but one that it takes must reach the rule.

    Given a stable provider
    And a context containing a targeting key with value "user-1"
    And the flag "rule-on-date"
    And the datetime attribute "since" is "<earlier>"
    When the flag was evaluated with details
    Then the resolved details value should be "miss"
    Given the datetime attribute "since" is "<later>"
    When the flag was evaluated with details
    Then the resolved details value should be "hit"

    Examples:
      | earlier                   | later                     |
      | 2024-03-01T11:00:00Z      | 2024-03-01T13:00:00Z      |
      | 2024-03-01T13:00:00+02:00 | 2024-03-01T11:00:00-02:00 |
