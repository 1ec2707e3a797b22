@clean-shutdown
Feature: Shutting down
  A process that cannot exit, or takes a polling interval to, holds up every deployment.

  Scenario: Shutdown is prompt and leaves nothing running
    Situation: everyday
    Spec: 2.5.1, 2.5.2
    Quality: the spec sets no time limit. A deployment waits for this.

    Given a stable provider
    And the flag "string-flag"
    And the flag was evaluated with details
    When the provider is shut down
    Then no exception should have been thrown
    And the shutdown should have completed within 2000ms
    And nothing that the provider started should be left running

  Scenario: Shutting down again does nothing
    Situation: edge-case
    Spec: 2.5.3

    Given a stable provider
    When the provider is shut down
    And the provider is shut down
    And the provider is shut down
    Then no exception should have been thrown

  Scenario: A provider that was never initialised can be shut down
    Situation: edge-case
    Spec: 2.5.3
    Quality: the SDK shuts down a provider that is replaced while it starts.

    Given a provider that has not been initialized
    When the provider is shut down
    Then no exception should have been thrown
    And nothing that the provider started should be left running

  @lifecycle @unavailable
  Scenario: Shutdown ends the retries of a failed start
    Situation: outage
    Spec: 2.5.1, 2.5.2

    Given an unavailable provider
    When the provider is shut down
    Then no exception should have been thrown
    And nothing that the provider started should be left running

  @recovery
  Scenario: Shutdown does not wait for an outage to end
    Situation: outage
    Spec: 2.5.1
    Quality: the spec sets no time limit. A deployment waits for this.

    Given a stable provider
    When the connection is lost
    And a quiet moment has passed
    And the provider is shut down
    Then no exception should have been thrown
    And the shutdown should have completed within 10000ms
    And nothing that the provider started should be left running

  @events @stale
  Scenario: Shutdown ends the retries of an outage
    Situation: outage
    Spec: 2.5.1, 2.5.2
    Quality: the spec does not ask for STALE in an outage, which shows here that the retries have begun.

    Given a stable provider
    And a stale event handler
    When the connection is lost
    And a stale event was fired
    And the provider is shut down
    Then nothing that the provider started should be left running

  @lifecycle @reinitialization
  Scenario: A second life ends as cleanly as the first
    Situation: edge-case
    Spec: 2.5.2
    Quality: the spec does not say that a provider can start again, but an application may set the same one twice.

    Given a stable provider
    When the provider is shut down
    And the provider is initialized again
    And the provider is shut down
    Then nothing that the provider started should be left running

  @tracking
  Scenario: Tracking leaves nothing running
    Situation: everyday
    Spec: 2.5.1, 2.7.1

    Given a stable provider
    And a context containing a targeting key with value "user-1"
    When an event carrying a value was tracked with details
    And the provider is shut down
    Then nothing that the provider started should be left running

  @async
  Scenario: Asynchronous evaluations leave nothing running
    Situation: everyday
    Spec: 2.5.1, 2.5.2
    Quality: the spec does not say what is to be released. A task or a session that stays is never cleared up.

    Given a stable provider
    And the flag "string-flag"
    And the flag was evaluated asynchronously
    When the provider is shut down
    Then nothing that the provider started should be left running

  @events @configuration-change
  Scenario: A provider that is shut down no longer listens
    Situation: everyday
    Spec: 2.5.2

    Given a stable provider
    When the provider is shut down
    And nothing that the provider started should be left running
    And the events so far are set aside
    And the flag was modified
    And a quiet moment has passed
    Then there should have been no change event

  @backend-faults
  Scenario: A provider that is shut down no longer polls
    Situation: everyday
    Spec: 2.5.2

    Given a stable provider
    When the provider is shut down
    Then the provider should make no more requests

  Scenario: One provider after another leaves nothing behind
    Situation: edge-case
    Spec: 2.5.2
    Quality: tests and reloading servers start many providers in one process, and use up whatever those share.

    Given the flag "string-flag"
    Then one new provider after another should start, and leave nothing running
    Given a stable provider
    Then the answer should be right 2 times in a row with details

  Scenario: An interrupted caller's shutdown leaves nothing running
    Situation: edge-case
    Spec: 2.5.2
    Quality: a thread that was told to stop is often the one that shuts everything down.

    Given a stable provider
    When the provider is shut down by an interrupted caller
    Then nothing that the provider started should be left running

  Scenario: An evaluation after the shutdown does not say that the flag is gone
    Situation: edge-case
    Quality: requests are still under way when a provider is replaced. FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given a stable provider
    And the flag "string-flag"
    When the provider is shut down
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked with details

  @recovery
  Scenario: Shutdown after a long outage leaves nothing running
    Situation: outage
    Spec: 2.5.2
    Quality: the spec does not say what is to be released. Work that has run out of retries is easily forgotten.

    Given a stable provider
    When the connection is lost
    And a long time has passed
    And the provider is shut down
    Then nothing that the provider started should be left running
