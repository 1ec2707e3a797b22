@client-side
Feature: One context at a time
  A client-side provider fetches its answers ahead, for the context that the application has set.

  Background:
    Given a stable provider

  @targeting
  Rule: Another user signs in

    Background:
      Given the flag "targeting-key-flag"
      And a context containing a targeting key with value "someone-else"
      And the context is changed
      And the answer should be right in the end
      And the resolved value is remembered
      And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"

    Scenario: The new context's values are served
      Situation: everyday
      Spec: 2.2.3, 2.6.1
      When the context is changed
      Then the answer should be right in the end
      Given no context
      When the context is changed
      Then the answer should be right in the end

    Scenario: A page that is no secure context is served too
      Situation: edge-case
      Quality: a page over plain HTTP, as on an intranet, lacks crypto.subtle, crypto.randomUUID and more.
      When the application is opened again on a page that is no secure context
      Then the answer should be right in the end
      Given a context containing a targeting key with value "someone-else"
      When the context is changed
      Then the answer should be right in the end

    Scenario: The old user's value is gone when the change is announced
      Situation: everyday
      Spec: 2.6.1, 5.3.4.2
      Quality: the spec does not say what is served then, but an application draws its page again at this event.
      Given a context-changed event handler that evaluates the flag
      When the context is changed
      Then that handler's last answer should be right or an error

    Scenario: A change is announced in order, and ends ready
      Situation: everyday
      Spec: 2.6.1, 5.3.4.1, 5.3.4.2
      Quality: the SDK emits these events, and one of the provider's own that is out of turn leaves a spinner on the page.
      Given the events so far are set aside
      When the context is changed
      And a quiet moment has passed
      Then the change should have been announced in order
      And the client should be in ready state

    @events @self-signalling
    Scenario: The provider itself announces the new context
      Situation: everyday
      Spec: 2.8.4
      Given the events so far are set aside
      When the context is changed
      Then the provider itself should announce how the change ended

    @events @self-signalling @backend-faults
    Scenario: The provider itself announces how a change with a bad reply ended
      Situation: outage
      Spec: 2.8.4
      When the backend answers with status 500
      And the events so far are set aside
      And the context starts to change
      And the change has had time to end
      And the backend answers properly again
      Then the provider itself should announce how the change ended

    @live-updates
    Scenario: A refetch uses the current context
      Situation: everyday
      Spec: 2.2.3, 2.6.1
      Quality: the spec asks for no refetch, but one with an earlier context gives a user another's flags.
      When the context is changed
      Then the answer should be right in the end
      Given the flag "changing-flag"
      When the flag was modified
      Then the answer should be right in the end
      Given the flag "targeting-key-flag"
      When the flag was evaluated with details
      Then the answer should be right

    @backend-faults
    Scenario: A change is not over before its values have come
      Situation: outage
      Spec: 2.6.1, 5.3.4.1
      Quality: while the status is ready, an application takes what it gets for the new user's.
      Given a context-changed event handler that evaluates the flag
      When the backend answers with nothing at all
      And the context starts to change
      And a quiet moment has passed
      Then the remembered value should not pass for this context's
      When the backend answers properly again
      Then the answer should be right in the end

    @backend-faults
    Scenario: A change that fails does not pass for a success
      Situation: outage
      Spec: 2.6.1, 5.3.4.3
      Quality: the spec leaves it to the provider what a failure is. Unless it says so, one user has another's flags.
      Given a context-changed event handler that evaluates the flag
      When the backend answers with status 500
      And the context starts to change
      And the change has had time to end
      Then the remembered value should not pass for this context's

    @backend-faults
    Scenario: A change that failed can be made again
      Situation: outage
      Spec: 2.6.1
      Quality: setting the context once more is all that an application can do about it.
      When the backend answers with status 500
      And the context starts to change
      And the change has had time to end
      And the backend answers properly again
      And the context is changed
      Then the answer should be right in the end

    @recovery
    Scenario: A change during an outage takes effect after it
      Situation: outage
      Spec: 2.6.1
      Quality: the spec asks for no second try, but a user who signs in on a train would keep the last one's flags.
      When the connection is lost
      And the context starts to change
      And the change has had time to end
      And the connection is restored
      Then the answer should be right in the end

    @backend-faults @overlapping-changes
    Scenario: The later of two changes wins when its reply comes first
      Situation: outage
      Spec: 2.2.3, 2.6.1, 5.3.4.2
      Quality: the spec lets changes overlap, and does not say which one wins. An application means the later one.
      Given a context-changed event handler that evaluates the flag
      And a context containing a targeting key with value "a-third-user"
      When the backend answers with nothing at all
      And the context starts to change
      And a quiet moment has passed
      And the backend answers new requests before those that are waiting
      And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
      And the context starts to change
      And the right answer has had time to arrive
      And the backend answers properly again
      And every change has ended
      Then that handler's last answer should be right or an error
      And the answer should be right in the end

    @clean-shutdown
    Scenario: Shutdown ends what the changes started
      Situation: everyday
      Spec: 2.5.2, 2.6.1
      When the context is changed
      And the provider is shut down
      Then nothing that the provider started should be left running

    @clean-shutdown @backend-faults
    Scenario: A change that is under way at shutdown starts no polling
      Situation: outage
      Spec: 2.5.2, 2.6.1
      When the backend answers with nothing at all
      And the context starts to change
      And a quiet moment has passed
      And the provider is shut down
      And the backend answers properly again
      And the change has had time to end
      Then nothing that the provider started should be left running

  @targeting
  Rule: Another user opens the application

    Background:
      Given the flag "targeting-key-flag"
      And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
      And the context is changed
      And the answer should be right in the end
      And the resolved value is remembered
      And the provider is shut down
      And a context containing a targeting key with value "someone-else"

    Scenario: What was stored for one user is not served to the next
      Situation: everyday
      Spec: 2.2.3
      Quality: the spec says nothing of stored answers, but people share devices.
      When the application is opened again
      Then the remembered value should not be served
      And the answer should be right in the end

    @lifecycle @unavailable @recovery
    Scenario: Nor is it served to the next user in an outage
      Situation: outage
      Spec: 2.2.3
      Quality: the spec says nothing of stored answers, but people share devices.
      When the connection is lost
      And the application is opened again
      Then the remembered value should not be served

  Rule: The same user goes on

    @context-attributes
    Scenario: The old attributes' value is gone when the change is announced
      Situation: everyday
      Spec: 2.6.1, 5.3.4.2
      Quality: the spec does not say what is served then, but a user who has just paid expects the new plan's flags.
      Given the flag "rule-on-text"
      And a context containing a targeting key with value "user-1"
      And the String attribute "plan" is "free"
      And the context is changed
      And the answer should be right in the end
      And a context-changed event handler that evaluates the flag
      And the String attribute "plan" is "pro"
      When the context is changed
      Then that handler's last answer should be right or an error

    @live-updates
    Scenario: A stored value does not outlive the flag's change
      Situation: everyday
      Spec: 2.2.3
      Quality: the spec does not say when a change must be served, but flags are there to be changed.
      Given the flag "changing-flag"
      And the answer should be right in the end
      And the provider is shut down
      When the flag was modified
      And the application is opened again
      Then the answer should be right in the end

    @live-updates
    Scenario: An evaluation never meets answers that are being fetched again
      Situation: everyday
      Quality: a store that is emptied for a refetch gives FLAG_NOT_FOUND to whoever asks in between.
      Given the flag "string-flag"
      Then the answer should stay right while another flag changes
