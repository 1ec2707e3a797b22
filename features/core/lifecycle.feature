@lifecycle
Feature: Starting and stopping

  Scenario: The provider is ready after initialisation
    Situation: everyday
    Spec: 2.4.1, 2.4.2.1

    Given a stable provider
    And a ready event handler
    Then the ready event handler should have been executed
    And the client should be in ready state
    Given a String-flag with key "string-flag" and a default value "fallback"
    When the flag was evaluated with details
    Then the resolved details value should be "hi"

  Scenario: A second shutdown is harmless
    Situation: edge-case
    Spec: 2.5.1, 2.5.3

    Given a stable provider
    When the provider is shut down
    And the provider is shut down
    Then no exception should have been thrown

  @reinitialization
  Scenario: The provider works again after a shutdown
    Situation: edge-case
    Spec: 2.5.2
    Quality: the spec does not say that a provider can start again, but an application may set the same one twice.

    Given a stable provider
    And a String-flag with key "string-flag" and a default value "fallback"
    When the provider is shut down
    And the provider is initialized again
    Then no exception should have been thrown
    When the flag was evaluated with details
    Then the resolved details value should be "hi"
    And the error-code should be ""

  @unavailable
  Rule: The backend is dead from the start

    Background:
      Given an unavailable provider

    Scenario: A dead backend is reported promptly
      Situation: outage
      Spec: 2.4.2.1, 2.8.3
      Quality: the spec sets no time limit. An application's start waits for this.

      Given an error event handler
      Then the initialization should have ended within 10000ms
      And the error event handler should have been executed within 10000ms

    Scenario: Code defaults are served without a backend
      Situation: outage
      Spec: 2.4.2.1
      Quality: an application must keep running on its defaults.

      Given a String-flag with key "string-flag" and a default value "fallback"
      When the flag was evaluated with details
      Then the resolved details value should be "fallback"
      And no exception should have been thrown

    Scenario: Shutdown ends promptly without a backend
      Situation: outage
      Spec: 2.5.1
      Quality: the spec sets no time limit. A deployment waits for this.

      When the provider is shut down
      Then the shutdown should have completed within 10000ms
      And no exception should have been thrown
