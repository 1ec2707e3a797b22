@events
Feature: Events, again and in order
  Quality: the spec does not say which events must come or how often, but applications act on each one.

  @configuration-change
  Scenario: Every change is announced
    Situation: everyday
    Spec: 5.1.1

    Given a stable provider
    And the flag "changing-flag"
    And a change event handler
    When the flag was modified
    Then a change event was fired
    And the answer should be right in the end
    Given a change event handler
    When the flag was modified
    Then a change event was fired
    And the flag should be part of the event payload

  @configuration-change
  Scenario: A handler of a change event is served the new value
    Situation: everyday
    Spec: 5.1.1
    Quality: a handler that reads the old value has no second event to correct it.

    Given a stable provider
    And the flag "changing-flag"
    And the flag was evaluated with details
    And a change event handler that evaluates the flag
    When the flag was modified
    Then that handler should get the right answer

  @configuration-change @context-attributes
  Scenario: Each change names all of its own flags
    Situation: everyday
    Spec: 5.1.1

    Given a stable provider
    And a change event handler
    And the flag was modified
    And a change event was fired
    And the events so far are set aside
    When the flags "rule-on-text" and "rule-on-true" are modified together
    Then the flag "rule-on-text" should be announced as changed
    And the flag "rule-on-true" should be announced as changed

  @configuration-change @context-attributes
  Scenario Outline: Any kind of change names its flag
    Situation: everyday
    Spec: 5.1.1

    Given a stable provider
    And the flag "rule-on-text"
    # Each change alters this context's answer, which is all that a client-side provider can see of it.
    And the String attribute "plan" is "team"
    And the flag was evaluated with details
    And a change event handler
    When <change>
    Then a change event was fired
    And the flag should be part of the event payload

    Examples:
      | change                                            |
      | the flag is deleted                               |
      | the flag's rules are changed to match "team"      |
      | the value that the flag serves is edited to "new" |

  @stale
  Scenario: Every outage is announced
    Situation: outage
    Spec: 2.8.1

    Given a stable provider
    And a stale event handler
    When the connection is lost
    Then a stale event was fired
    When the connection is restored
    Then the client should be in ready state in the end
    Given a stale event handler
    When the connection is lost
    Then a stale event was fired
    When the connection is restored
    Then the client should be in ready state in the end

  @stale @configuration-change
  Scenario: A change during an outage is announced after it
    Situation: outage
    Spec: 5.1.1
    Quality: an application that reads its flags at each change event would keep the old value.

    Given a stable provider
    And the flag "changing-flag"
    And a change event handler that evaluates the flag
    And the flag was modified
    And that handler should get the right answer
    And a stale event handler
    When the connection is lost
    And a stale event was fired
    And a change event handler
    And every change is undone
    And the connection is restored
    Then a change event was fired

  @orderly-events
  Rule: An event means that something changed

    Scenario: A healthy start announces nothing before READY
      Situation: everyday
      Spec: 2.8.1
      Quality: a handler that reacts to a change would evaluate flags on a provider that is not ready.

      Given a stable provider
      Then no change event should have come before the provider was ready
      And there should have been no error event
      And there should have been no stale event

    Scenario: Nothing is announced while nothing happens
      Situation: everyday
      Spec: 2.8.1
      Quality: neither a poll nor a failed evaluation is news. The first load may count as one change.

      Given a stable provider
      And a String-flag with key "missing-flag" and a default value "fallback"
      When the flag was evaluated with details
      And a quiet moment has passed
      Then there should have been no error event
      And there should have been no stale event
      And there should have been at most one change event
      And no status should have been announced twice in a row

    @configuration-change
    Scenario: A change is announced as a change and nothing else
      Situation: everyday
      Spec: 2.8.1, 5.1.1

      Given a stable provider
      And a change event handler
      When the flag was modified
      And a change event was fired
      Then there should have been no stale event
      And there should have been no error event
      And no status should have been announced twice in a row
      And every event should be complete

    @stale
    Scenario: An outage is announced once
      Situation: outage
      Spec: 2.8.1, 5.1.4, 5.1.5

      Given a stable provider
      And a stale event handler
      When the connection is lost
      And a stale event was fired
      And a quiet moment has passed
      Then there should have been at most one stale event
      When the connection is restored
      Then the client should be in ready state in the end
      And no status should have been announced twice in a row
      And every event should be complete

    @stale @configuration-change
    Scenario: A reconnect does not double the change events
      Situation: outage
      Quality: a subscription that is made again, with the old one kept, repeats every event from then on.

      Given a stable provider
      And the flag "changing-flag"
      And a stale event handler
      And the connection is lost
      And a stale event was fired
      And the connection is restored
      And the client should be in ready state in the end
      And a change event handler that evaluates the flag
      And the flag was modified
      And that handler should get the right answer
      And the events so far are set aside
      And a change event handler
      When the flag was modified
      And a change event was fired
      Then there should have been at most one change event

    @lifecycle @unavailable
    Scenario: A failed start is announced once, with a message and a code
      Situation: outage
      Spec: 2.8.1, 5.1.4, 5.1.5

      Given an unavailable provider
      When a quiet moment has passed
      Then every event should be complete
      And no status should have been announced twice in a row
      And there should have been no ready event
