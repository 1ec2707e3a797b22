Feature: What arrives at the backend
  No equality rule can read these, so the backend's own record is consulted.

  Background:
    Given a stable provider
    And a context containing a targeting key with value "user-1"

  @context-delivery
  Scenario Outline: An attribute arrives as it was given
    Situation: everyday
    Spec: 3.1.2
    Quality: the spec lets a provider refuse these, but one that drops or changes them makes a rule miss in silence.

    Given the flag "string-flag"
    And the context also holds <attribute>
    When the flag was evaluated with details
    Then the answer should be right
    And each attribute should have reached the backend

    Examples:
      | attribute          |
      | a datetime         |
      | a list             |
      | a nested structure |

    Examples:
      Situation: edge-case
      | attribute                 |
      | a long text               |
      | a mixed list              |
      | empty structures          |
      | a datetime in a structure |

  @tracking @tracking-delivery
  Scenario Outline: A tracking event arrives whole, at the latest with the shutdown
    Situation: everyday
    Spec: 2.7.1
    Quality: the spec makes tracking optional, but an experiment that loses events gives a wrong result.

    When an event carrying <details> was tracked with details
    And the provider is shut down
    Then the tracked event should have reached the backend

    Examples:
      | details                 |
      | nothing                 |
      | a zero                  |
      | attributes              |
      | a value and a structure |
