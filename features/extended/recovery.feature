@recovery
Feature: Outages

  Scenario Outline: An outage never passes the default off as the flag's value
    Situation: outage
    Spec: 2.2.7

    Given a stable provider
    And the flag "<key>"
    When the connection is lost
    Then the answer should be right or an error, asked with details

    Examples:
      | key          |
      | boolean-flag |
      | string-flag  |

  Scenario: An outage gets its error code from the provider
    Situation: outage
    Spec: 2.2.7

    Given a stable provider
    And the flag "string-flag"
    And a context containing a targeting key with value "user-1"
    When the connection is lost
    Then the answer should be right or an error, asked directly

  @events @stale
  Scenario: A stale provider does not say that its flags are gone
    Situation: outage
    Quality: FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given a stable provider
    And the flag "string-flag"
    And a stale event handler
    When the connection is lost
    And a stale event was fired
    Then the answer should be right or an error, asked with details
    And the error-code should not be "FLAG_NOT_FOUND"

  Scenario: An outage does not say that the flag is gone
    Situation: outage
    Quality: FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given a stable provider
    And the flag "string-flag"
    When the connection is lost
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked with details

  @events @configuration-change
  Scenario: The status follows an outage, whether as STALE or as ERROR
    Situation: outage
    Spec: 2.8.1
    Quality: a provider that watches its backend should not stay ready while it serves nothing, nor stay failed afterwards.

    Given a stable provider
    And the flag "string-flag"
    When the connection is lost
    Then the answer should be right or an error, asked with details
    And the client should not stay ready if that answer was an error
    When the connection is restored
    Then the client should be in ready state in the end

  @events @orderly-events
  Scenario: An outage is announced at most once, whether as STALE or as ERROR
    Situation: outage
    Spec: 2.8.1, 5.1.4, 5.1.5
    Quality: the spec does not say how often an event may come, but applications act on each one.

    Given a stable provider
    When the connection is lost
    And a quiet moment has passed
    Then no status should have been announced twice in a row
    And every event should be complete

  Scenario: Flags are served again after each of several outages
    Situation: outage
    Quality: a reconnect that works once is a common bug.

    Given a stable provider
    And the flag "string-flag"
    When the connection is lost
    Then the answer should be right or an error, asked with details
    When the connection is restored
    Then the answer should be right in the end
    When the connection is lost
    Then the answer should be right or an error, asked with details
    When the connection is restored
    Then the answer should be right in the end

  Scenario: A failed start recovers when the backend comes up
    Situation: outage
    Quality: an application and its flag service often start in the wrong order.

    Given the connection is lost
    And a provider that has tried to start
    And the flag "string-flag"
    Then the answer should be right or an error, asked with details
    When the connection is restored
    Then the answer should be right in the end

  @events
  Scenario: The status follows when a failed start recovers
    Situation: outage
    Spec: 2.8.1
    Quality: the spec does not ask that a failed start recovers. If it does, the status must say so.

    Given the connection is lost
    And a provider that has tried to start
    And the flag "string-flag"
    When the connection is restored
    Then the answer should be right in the end
    And the client should be in ready state in the end

  @live-updates
  Rule: Nothing that changed is missed

    Background:
      Given a stable provider
      And the flag "changing-flag"

    Scenario: A change during a short outage is served after it
      Situation: outage
      Quality: what was cached before a reconnect can no longer be trusted.

      Given the flag was evaluated with details
      And the flag was modified
      And the answer should be right in the end
      When the connection is lost
      And every change is undone
      And the connection is restored
      Then the answer should be right in the end

    @events @stale
    Scenario: A change during an outage that was noticed is served after it
      Situation: outage
      Quality: what was cached before a reconnect can no longer be trusted.

      Given the flag was evaluated with details
      And the flag was modified
      And the answer should be right in the end
      And a stale event handler
      When the connection is lost
      And a stale event was fired
      And every change is undone
      And the connection is restored
      Then the answer should be right in the end

    Scenario: A change during a long outage is served after it
      Situation: outage
      Quality: a provider that runs out of retries stays on old values, or crashes.

      Given the flag was evaluated with details
      And the flag was modified
      And the answer should be right in the end
      When the connection is lost
      And a long time has passed
      And every change is undone
      And the connection is restored
      Then the answer should be right in the end
      And the client should be in ready state in the end

    Scenario: Changes still arrive after an outage
      Situation: outage
      Quality: one failed poll or one broken stream must not end the updates for good.

      When the connection is lost
      And a quiet moment has passed
      And the connection is restored
      And the answer should be right in the end
      And the flag was modified
      Then the answer should be right in the end
