@tracking
Feature: Tracking
  Whether an event reaches the backend cannot be seen from here. Whether the call is safe can.

  Background:
    Given a stable provider

  Scenario Outline: Details are optional, and so is each part of them
    Situation: everyday
    Spec: 2.7.1
    Quality: the spec makes tracking optional, and the client lets its exceptions reach the application.

    Given a context containing a targeting key with value "user-1"
    When an event carrying <details> was tracked with details
    Then no exception should have been thrown

    Examples:
      | details                 |
      | nothing                 |
      | empty details           |
      | a value                 |
      | a zero                  |
      | attributes              |
      | a value and a structure |

  Scenario Outline: The context is optional
    Situation: everyday
    Spec: 2.7.1
    Quality: the spec makes tracking optional, and the client lets its exceptions reach the application.

    When an event carrying <details> was tracked <how>
    Then no exception should have been thrown

    Examples:
      | details | how                    |
      | a value | with details           |
      | a value | directly               |
      | nothing | with minimal arguments |

  @context-attributes
  Scenario: Any attribute can go with an event
    Situation: edge-case
    Spec: 2.7.1, 3.1.2
    Quality: the spec makes tracking optional, and the client lets its exceptions reach the application.

    Given a context containing a targeting key with value "user-1"
    And the context also holds a datetime in a structure
    When an event carrying a value was tracked with details
    Then no exception should have been thrown

  @recovery
  Scenario: An outage does not make tracking raise
    Situation: outage
    Spec: 2.7.1
    Quality: the spec makes tracking optional, and the client lets its exceptions reach the application.

    Given a context containing a targeting key with value "user-1"
    When the connection is lost
    And an event carrying a value was tracked with details
    Then no exception should have been thrown

  @targeting
  Scenario: An event's context does not stick to later evaluations
    Situation: everyday
    Spec: 2.2.3, 2.7.1

    Given a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
    And an event carrying a value was tracked with details
    And no context
    And the flag "targeting-key-flag"
    When the flag was evaluated with details
    Then the answer should be right
