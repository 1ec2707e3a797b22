@multiple-providers
Feature: Two providers at once
  The SDK starts a new provider before it shuts the old one down, and each domain may have its own.
  Quality: the spec does not say that instances are independent, but whoever builds two expects it.

  Background:
    Given a stable provider
    And the flag "changing-flag"
    And the flag was evaluated with details

  Scenario: The newer one outlives the older
    Situation: edge-case
    Given a second stable provider
    When the other provider takes its turn
    And the provider is shut down
    And the other provider takes its turn
    Then the answer should be right 2 times in a row with details

  Scenario: The older one outlives the newer
    Situation: edge-case
    Given a second stable provider
    When the provider is shut down
    And the other provider takes its turn
    Then the answer should be right 2 times in a row with details
    And the client should be in ready state

  @live-updates
  Scenario: Changes still arrive when the older one has gone
    Situation: edge-case
    Given a second stable provider
    When the other provider takes its turn
    And the provider is shut down
    And the other provider takes its turn
    And the flag was modified
    Then the answer should be right in the end

  @events @configuration-change
  Scenario: The newer one announces a change itself
    Situation: edge-case
    Given a second stable provider
    And a change event handler that evaluates the flag
    When the flag was modified
    Then that handler should get the right answer

  @backend-faults
  Scenario: Each keeps to its own backend
    Situation: edge-case
    Given a second provider whose backend is dead
    When the other provider takes its turn
    And the flag "targeting-key-flag"
    Then the answer should be right 2 times in a row with details
    And the client should be in ready state
