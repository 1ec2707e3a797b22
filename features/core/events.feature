@events
Feature: Events

  Background:
    Given a stable provider

  @configuration-change
  Scenario: A change is announced and then served
    Situation: everyday
    Spec: 5.1.1
    Quality: the spec only gives the means. An application that listens needs the event, and the flag's key in it.

    Given a String-flag with key "changing-flag" and a default value "fallback"
    And a change event handler
    And the flag was evaluated with details
    And the resolved value is remembered
    When the flag was modified
    Then the change event handler should have been executed
    And the flag should be part of the event payload
    When the flag was evaluated with details
    Then the resolved details value should have changed
    And the error-code should be ""

  @stale
  Scenario: An outage makes the provider stale until it ends
    Situation: outage
    Spec: 2.8.1, 5.1.1
    Quality: the spec also allows ERROR. STALE tells an application that flags are still served.

    Given a stale event handler
    When the connection is lost
    Then the stale event handler should have been executed
    And the client should be in stale state
    Given a ready event handler
    When the connection is restored
    Then the ready event handler should have been executed
    And the client should be in ready state
