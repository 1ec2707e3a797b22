Feature: Resolving flags
  A flag that exists, asked for as its own type, gives the value that the backend holds.
  Every default differs from the expected value, so that falling back to it cannot pass.

  Background:
    Given a stable provider

  Scenario Outline: A flag resolves to its value
    Situation: everyday
    Spec: 2.2.2.1, 2.2.3, 2.2.6, 2.3.2

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the resolved details value should be "<value>"
    And the error-code should be ""
    And the error message should be empty

    Examples: One of each scalar type
      | key          | type    | default  | value |
      | boolean-flag | Boolean | false    | true  |
      | string-flag  | String  | fallback | hi    |
      | integer-flag | Integer | 7        | 10    |
      | float-flag   | Float   | 7.5      | 0.5   |

    Examples: Values that look like no value
      | key               | type    | default  | value |
      | boolean-zero-flag | Boolean | true     | false |
      | integer-zero-flag | Integer | 7        | 0     |
      | string-zero-flag  | String  | fallback |       |

    Examples: The largest 32-bit integer
      | key                | type    | default | value      |
      | large-integer-flag | Integer | 7       | 2147483647 |

  @large-integers
  Scenario: The largest safe integer is exact
    Situation: edge-case
    Spec: 2.2.3
    Quality: the spec does not say how large a number can be, but ids and timestamps need this one.

    Given an Integer-flag with key "huge-integer-flag" and a default value "7"
    When the flag was evaluated with details
    Then the resolved details value should be "9007199254740991"
    And the error-code should be ""

  @object
  Scenario: A structure resolves with its members
    Situation: everyday
    Spec: 2.2.2.1, 2.2.3, 2.2.6, 2.3.2

    Given an Object-flag with key "object-flag" and a default value "{}"
    When the flag was evaluated with details
    Then the resolved object value should contain
      | key           | type    | value                 |
      | showImages    | Boolean | true                  |
      | title         | String  | Check out these pics! |
      | imagesPerPage | Integer | 100                   |
    And the error-code should be ""
    And the error message should be empty

  @variants
  Scenario Outline: The variant is named
    Situation: everyday
    Spec: 2.2.4
    Quality: the spec asks only for some identifier. The backend's own name is the one that people look for.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the variant should be "<variant>"

    Examples:
      | key                | type    | default  | variant   |
      | boolean-flag       | Boolean | false    | on        |
      | string-flag        | String  | fallback | greeting  |
      | integer-flag       | Integer | 7        | ten       |
      | float-flag         | Float   | 7.5      | half      |
      | boolean-zero-flag  | Boolean | true     | zero      |
      | integer-zero-flag  | Integer | 7        | zero      |
      | string-zero-flag   | String  | fallback | zero      |
      | large-integer-flag | Integer | 7        | max-int32 |

  @disabled-flags
  Scenario Outline: A disabled flag gives the code default
    Situation: everyday
    Quality: the spec has no disabled flags. Switching one off must be safe, and no error.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the resolved details value should be "<default>"
    And the error-code should be ""

    Examples:
      | key                   | type    | default  |
      | disabled-boolean-flag | Boolean | false    |
      | disabled-string-flag  | String  | fallback |
      | disabled-integer-flag | Integer | 7        |
      | disabled-float-flag   | Float   | 7.5      |
