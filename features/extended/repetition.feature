Feature: Asking again
  A provider may cache, so long as nobody can tell from the values.

  Background:
    Given a stable provider

  Scenario Outline: A flag gives the same value each time
    Situation: everyday
    Spec: 2.2.3, 2.2.6

    Given the flag "<key>"
    Then the answer should be right 3 times in a row with details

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

    @large-integers
    Examples:
      Situation: edge-case
      Quality: the spec does not say how large a number can be, but ids and timestamps need this one.
      | key               |
      | huge-integer-flag |

  Scenario: One flag never answers for another
    Situation: everyday
    Spec: 2.2.3

    Given a context containing a targeting key with value "user-1"
    Then these should each be right, asked in turn with details
      | key                |
      | boolean-flag       |
      | boolean-zero-flag  |
      | string-flag        |
      | wrong-flag         |
      | integer-flag       |
      | large-integer-flag |
      | float-flag         |
      | boolean-flag       |
      | string-flag        |
      | integer-flag       |

  Scenario: A flag is still served after it was asked for as the wrong type
    Situation: edge-case
    Spec: 2.2.3

    Given a Boolean-flag with key "string-flag" and a default value "false"
    And the flag was evaluated with details
    And the flag "string-flag"
    When the flag was evaluated with details
    Then the answer should be right

  @type-checks
  Scenario Outline: Asking as one type has no effect on another
    Situation: edge-case
    Quality: the spec leaves types to the client (1.3.4), but a check that a cache bypasses protects nobody.

    Given a <other type>-flag with key "<key>" and a default value "<default>"
    And the flag was evaluated directly
    And the resolved value is remembered
    And the flag "<key>"
    When the flag was evaluated with details
    Then the answer should be right
    Given a <other type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated directly
    Then the answer should be like the remembered one

    Examples:
      | key          | other type | default  |
      | boolean-flag | Integer    | 7        |
      | string-flag  | Boolean    | false    |
      | integer-flag | String     | fallback |
      | float-flag   | Integer    | 7        |

  @numeric-coercion
  Scenario: A number converts also after it was served as its own type
    Situation: edge-case
    Quality: a cache that forgets the requested type hands an integer to the float accessor.

    Given the flag "integer-flag"
    And the flag was evaluated with details
    And a Float-flag with key "integer-flag" and a default value "7.5"
    When the flag was evaluated with details
    Then the answer should be right

  @variants
  Scenario: Some variant is named each time
    Situation: everyday
    Spec: 2.2.4

    Given the flag "string-flag"
    When the flag was evaluated with details
    Then the answer should have some variant
    When the flag was evaluated with details
    Then the answer should have some variant

  @variants
  Scenario Outline: The variant is named each time
    Situation: everyday
    Spec: 2.2.4
    Quality: the spec asks only for some identifier. The backend's own name is the one that people look for.

    Given the flag "<key>"
    And the flag was evaluated with details
    When the flag was evaluated with details
    Then the variant should be "<variant>"

    Examples:
      | key               | variant  |
      | string-flag       | greeting |
      | boolean-zero-flag | zero     |

    @object
    Examples:
      | key         | variant  |
      | object-flag | template |

  @standard-reasons
  Scenario: Some reason is given each time
    Situation: everyday
    Spec: 2.2.5

    Given the flag "string-flag"
    When the flag was evaluated with details
    Then the answer should have some reason
    When the flag was evaluated with details
    Then the answer should have some reason

  @standard-reasons
  Scenario Outline: The reason stays true or becomes CACHED
    Situation: everyday
    Spec: 2.2.5
    Quality: the spec allows any reason. Hooks and dashboards know the standard ones.

    Given the flag "<key>"
    And the flag was evaluated with details
    When the flag was evaluated with details
    Then the reason should be "<reason>" unless it is cached

    Examples:
      | key               | reason |
      | boolean-zero-flag | STATIC |
      | integer-zero-flag | STATIC |
      | string-zero-flag  | STATIC |

    @object
    Examples:
      | key         | reason |
      | object-flag | STATIC |

    @disabled-flags
    Examples:
      | key                  | reason   |
      | disabled-string-flag | DISABLED |
