Feature: Starting

  Scenario: The name is known before initialisation
    Situation: edge-case
    Spec: 2.1.1

    Given a provider that has not been initialized
    Then the provider metadata name should not be empty

  Scenario: The name is the provider's own
    Situation: everyday
    Spec: 2.1.1
    Quality: a name that comes from a base class is still a name, but logs and traces then blame another provider.

    Given a stable provider
    Then the provider metadata name should be its own

  @targeting
  Scenario: The targeting key of the initialisation does not override a call's
    Situation: everyday
    Spec: 2.2.1, 2.2.3

    Given a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
    And a stable provider that was initialized with that context
    Then these should each be right, asked in turn with details
      | key                | targeting key                        |
      | targeting-key-flag | someone-else                         |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e |

  @context-attributes
  Scenario: The attributes of the initialisation do not override a call's
    Situation: everyday
    Spec: 2.2.1, 2.2.3

    Given a context containing a targeting key with value "user-1"
    And the String attribute "plan" is "pro"
    And a stable provider that was initialized with that context
    Then these should each be right, asked in turn with details
      | key          | attributes       |
      | rule-on-text | {"plan": "free"} |
      | rule-on-text | {"plan": "pro"}  |

  @lifecycle @standard-errors
  Scenario: A provider that has not started does not say that its flags are gone
    Situation: edge-case
    Quality: the SDK does not ask it yet, but a provider that wraps it may. FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given a provider that has not been initialized
    And the flag "string-flag"
    And an empty context
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked directly

  @lifecycle @unavailable
  Scenario: Nor does one that could not start
    Situation: outage
    Quality: FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given an unavailable provider
    And the flag "string-flag"
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked with details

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

  @lifecycle @reinitialization
  Rule: Nothing builds up over many restarts

    Background:
      Given a stable provider
      And the flag "changing-flag"

    @clean-shutdown
    Scenario: One shutdown ends all that they started
      Situation: edge-case
      Spec: 2.5.2
      Quality: the spec does not say that a provider can start again, but tests and reloading servers make it do so.

      When the provider is restarted again and again
      Then the answer should be right 2 times in a row with details
      When the provider is shut down
      Then nothing that the provider started should be left running

    @events @orderly-events @configuration-change
    Scenario: A change is still announced once
      Situation: edge-case
      Quality: a handler that each start adds, and no shutdown removes, repeats every event.

      When the provider is restarted again and again
      And the events so far are set aside
      And a change event handler
      And the flag was modified
      Then a change event was fired
      And there should have been at most one change event

    @hooks
    Scenario: There are no more hooks than before
      Situation: edge-case
      Quality: a hook that each start adds runs once more on every evaluation.

      Given the provider's hooks should keep the rules for this flag
      When the provider is restarted again and again
      Then the provider's hooks should keep the rules for this flag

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
