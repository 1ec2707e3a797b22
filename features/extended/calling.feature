Feature: Calling conventions
  The client hides wrong types, exceptions and a missing context, so these ask the provider itself.

  Background:
    Given a stable provider

  Scenario Outline: A resolver takes its arguments by name and by position
    Situation: everyday
    Spec: 2.2.1, 2.2.2.1, 2.2.3, 2.2.6
    Quality: the SDK always passes a context, but a test or a provider that wraps this one may pass none.

    Given the flag "<key>"
    When the flag was evaluated directly
    Then the answer should be right
    When the flag was evaluated with minimal arguments
    Then the answer should be right
    Given a context containing a targeting key with value "user-1"
    When the flag was evaluated with minimal arguments
    Then the answer should be right

    Examples:
      | key               |
      | boolean-flag      |
      | string-flag       |
      | integer-flag      |
      | float-flag        |
      | boolean-zero-flag |
      | integer-zero-flag |
      | string-zero-flag  |

    @object
    Examples:
      | key         |
      | object-flag |

  Scenario Outline: A context with or without a targeting key is accepted
    Situation: everyday
    Spec: 2.2.1, 2.2.3

    Given the flag "<key>"
    And an empty context
    When the flag was evaluated directly
    Then the answer should be right
    Given the String attribute "plan" is "pro"
    When the flag was evaluated with details
    Then the answer should be right
    Given a context containing a targeting key with value "user-1"
    When the flag was evaluated with details
    Then the answer should be right

    Examples:
      | key          |
      | boolean-flag |
      | string-flag  |
      | float-flag   |

    @object
    Examples:
      | key         |
      | object-flag |

  Scenario Outline: The default has no say in the value
    Situation: everyday
    Spec: 2.2.3, 2.2.6

    Given the flag "<key>"
    When the flag was evaluated with details
    Then the answer should be right
    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the answer should be right

    Examples: A default that is the flag's value
      | key               | type    | default |
      | boolean-flag      | Boolean | true    |
      | boolean-zero-flag | Boolean | false   |
      | string-flag       | String  | hi      |
      | integer-flag      | Integer | 10      |

    Examples: A default that looks like none
      | key          | type    | default |
      | string-flag  | String  |         |
      | integer-flag | Integer | 0       |
      | float-flag   | Float   | 0.0     |

    @object
    Examples: A default of another shape
      Situation: edge-case
      Quality: the spec does not say that a list is a structure, but the SDKs take one as a default.
      | key         | type   | default |
      | object-flag | Object | []      |

  Scenario Outline: Whatever flag metadata there is, is flat
    Situation: everyday
    Spec: 2.2.10
    Quality: the SDK always passes a context, but a test or a provider that wraps this one may pass none.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated directly
    Then the flag metadata should be flat

    Examples:
      | key                | type    | default  |
      | boolean-flag       | Boolean | false    |
      | targeting-key-flag | String  | fallback |
      | missing-flag       | String  | fallback |

  Scenario Outline: Flag metadata holds only booleans, strings and numbers
    Situation: everyday
    Spec: 2.2.10

    Given a String-flag with key "<key>" and a default value "fallback"
    And a context containing a targeting key with value "user-1"
    When the flag was evaluated directly
    Then the flag metadata should be flat

    Examples:
      | key                |
      | targeting-key-flag |
      | missing-flag       |

    @flag-metadata
    Examples:
      | key                  |
      | string-with-metadata |

  Scenario: A missing flag gets its error code from the provider
    Situation: everyday
    Spec: 2.2.7

    Given a String-flag with key "missing-flag" and a default value "fallback"
    And a context containing a targeting key with value "user-1"
    When the flag was evaluated directly
    Then there should be an error code

  @disabled-flags
  Scenario Outline: A disabled flag gives whichever default it was asked with
    Situation: everyday
    Quality: the spec has no disabled flags. Switching one off must be safe, and no error.

    Given the flag "<key>"
    When the flag was evaluated directly
    Then the answer should be right
    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated directly
    Then the answer should be right

    Examples:
      | key                   | type    | default |
      | disabled-boolean-flag | Boolean | true    |
      | disabled-string-flag  | String  |         |
      | disabled-integer-flag | Integer | 0       |
      | disabled-float-flag   | Float   | 0.0     |
