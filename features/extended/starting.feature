Feature: Starting

  Scenario: The name is known before initialisation
    Situation: edge-case
    Spec: 2.1.1

    Given a provider that has not been initialized
    Then the provider metadata name should not be empty

  @lifecycle @unavailable
  Scenario Outline: Without a backend, the default comes with an error code
    Situation: outage
    Spec: 2.2.7

    Given an unavailable provider
    And the flag "<key>"
    Then the answer should be right or an error, asked with details

    Examples:
      | key          |
      | boolean-flag |
      | string-flag  |

  @lifecycle @reinitialization
  Scenario: The provider can be restarted more than once
    Situation: edge-case
    Spec: 2.4.1, 2.5.2
    Quality: the spec does not say that a provider can start again, but an application may set the same one twice.

    Given a stable provider
    And the flag "string-flag"
    When the provider is shut down
    And the provider is initialized again
    And the provider is shut down
    And the provider is initialized again
    And the flag was evaluated with details
    Then no exception should have been thrown
    And the answer should be right

  @lifecycle
  Rule: A second initialisation does no harm

    Background:
      Given a stable provider
      And the flag "changing-flag"
      And the provider is initialized with no shutdown before

    @live-updates
    Scenario: Changes are served after it
      Situation: edge-case
      Spec: 2.4.1
      Quality: the spec leaves a second call open, but an application that sets its provider twice may cause one.

      Then the answer should be right in the end
      When the flag was modified
      Then the answer should be right in the end

    @clean-shutdown
    Scenario: One shutdown ends all that both calls started
      Situation: edge-case
      Spec: 2.4.1, 2.5.2
      Quality: the spec leaves a second call open, but an application that sets its provider twice may cause one.

      When the provider is shut down
      Then nothing that the provider started should be left running

  @events @self-signalling
  Rule: The provider signals the end of its own initialisation

    Scenario: It emits READY itself
      Situation: everyday
      Spec: 2.8.2

      Given a stable provider
      Then the provider itself should have emitted ready before its initialization ended

    @lifecycle @unavailable
    Scenario: It says itself how a start without a backend ended
      Situation: outage
      Spec: 2.8.2, 2.8.3

      Given an unavailable provider
      Then the provider itself should have announced the outcome before its initialization ended

    @lifecycle @unavailable
    Scenario: It emits ERROR itself
      Situation: outage
      Spec: 2.8.3
      Quality: the spec lets a provider start without its backend, but an application should hear that it is dead.

      Given an unavailable provider
      Then the provider itself should have emitted error before its initialization ended
      And there should have been no ready event

    @lifecycle @reinitialization
    Scenario: It emits READY again when it is restarted
      Situation: edge-case
      Spec: 2.8.2
      Quality: the spec does not say that a provider can start again, but an application may set the same one twice.

      Given a stable provider
      When the provider is shut down
      And the provider is initialized again
      Then the provider itself should have emitted ready before its initialization ended
