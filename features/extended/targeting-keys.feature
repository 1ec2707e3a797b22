@targeting
Feature: Targeting keys, one after another

  Background:
    Given a stable provider

  Scenario Outline: Each caller gets their own answer
    Situation: everyday
    Spec: 2.2.1, 2.2.3

    Then these should each be right, asked in turn <how>
      | key                | targeting key                        | attributes      |
      | targeting-key-flag | someone-else                         |                 |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e |                 |
      | targeting-key-flag |                                      |                 |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e | {"plan": "pro"} |
      | targeting-key-flag | someone-else                         | {"plan": "pro"} |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e |                 |

    Examples:
      | how          |
      | with details |

    Examples:
      Quality: the SDK always passes a context, but a test or a provider that wraps this one may pass none.
      | how      |
      | directly |

    @async
    Examples:
      | how            |
      | asynchronously |

  Scenario: Only the exact key matches
    Situation: edge-case
    Spec: 2.2.3
    Quality: a vendor may match keys in its own way, but then one user is served what was meant for another.

    Then these should each be right, asked in turn with details
      | key                | targeting key                          |
      | targeting-key-flag | 5C3D8535-F81A-4478-A6D3-AFAA4D51199E   |
      | targeting-key-flag | 5c3d8535                               |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e#1 |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e   |

  Scenario: A targeting key is not trimmed
    Situation: edge-case
    Spec: 2.2.3
    Quality: a vendor may match keys in its own way, but then one user is served what was meant for another.

    Given the flag "targeting-key-flag"
    And a context containing a targeting key with value " 5c3d8535-f81a-4478-a6d3-afaa4d51199e "
    When the flag was evaluated with details
    Then the answer should be right

  @context-attributes
  Scenario: An attribute does not stand in for the targeting key
    Situation: edge-case
    Spec: 2.2.3
    Quality: many vendors call their own targeting key "key", "id" or "userId", and so do applications' attributes.

    Given the flag "targeting-key-flag"
    And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
    And the String attribute "key" is "other"
    And the String attribute "id" is "other"
    And the String attribute "userId" is "other"
    When the flag was evaluated with details
    Then the answer should be right

  Scenario: Any text can be a targeting key
    Situation: everyday
    Spec: 2.2.3

    Then these should each be right, asked in turn with details
      | key                | targeting key     |
      | targeting-key-flag | ann+1@example.com |
      | targeting-key-flag | team/a b?c&d%e    |
      | targeting-key-flag | Zoë 山田          |
      | targeting-key-flag | 0                 |

  @variants
  Scenario: The variant follows the rule
    Situation: everyday
    Spec: 2.2.4
    Quality: the spec asks only for some identifier. The backend's own name is the one that people look for.

    Given the flag "targeting-key-flag"
    And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
    When the flag was evaluated with details
    Then the variant should be "hit"
    Given a context containing a targeting key with value "someone-else"
    When the flag was evaluated with details
    Then the variant should be "miss"
