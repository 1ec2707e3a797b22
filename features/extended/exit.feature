@clean-exit
Feature: Exiting without a shutdown

  Scenario: Nothing keeps the process from exiting
    Situation: everyday
    Quality: a script that never shuts its provider down would hang, and so would one that does it in an exit handler.

    Given a stable provider
    And the flag "string-flag"
    When the flag was evaluated with details
    Then nothing that the provider started should keep the process from exiting
