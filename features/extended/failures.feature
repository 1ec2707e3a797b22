Feature: Failures of every type

  Background:
    Given a stable provider

  Scenario Outline: A missing flag is an error as any type
    Situation: everyday
    Spec: 2.2.7

    Given a <type>-flag with key "missing-flag" and a default value "<default>"
    When the flag was evaluated with details
    Then there should be an error code
    And the resolved details value should be "<default>"
    Given the flag "string-flag"
    When the flag was evaluated with details
    Then the answer should be right

    Examples:
      | type    | default  |
      | Boolean | true     |
      | String  | fallback |
      | Integer | 0        |
      | Float   | 7.5      |

    @object
    Examples:
      | type   | default |
      | Object | {}      |

  @standard-errors
  Scenario Outline: A missing flag is not found as any type
    Situation: everyday
    Spec: 2.2.7, 2.3.3
    Quality: the spec asks only for some error code. This one tells an application that the key is wrong.

    Given a <type>-flag with key "missing-flag" and a default value "<default>"
    When the flag was evaluated directly
    Then the error-code should be "FLAG_NOT_FOUND"
    And the error message should be text or absent
    Given a <type>-flag with key "missing-flag" and a default value "<other default>"
    When the flag was evaluated with details
    Then the error-code should be "FLAG_NOT_FOUND"
    And the resolved details value should be "<other default>"

    Examples:
      | type    | default  | other default |
      | Boolean | true     | false         |
      | String  | fallback |               |
      | Integer | 7        | 0             |
      | Float   | 7.5      | 0.0           |

    @object
    Examples:
      | type   | default | other default |
      | Object | {}      | []            |

  @type-checks
  Scenario Outline: The provider itself refuses the wrong type
    Situation: edge-case
    Quality: the spec leaves this to the client (1.3.4), but a provider that wraps another has no client in between.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated directly
    Then the wrong type should be refused

    Examples:
      | key          | type    | default |
      | string-flag  | Boolean | false   |
      | string-flag  | Integer | 7       |
      | string-flag  | Float   | 7.5     |
      | boolean-flag | Integer | 7       |

    @string-typing
    Examples:
      | key          | type   | default  |
      | integer-flag | String | fallback |

  @standard-errors
  Scenario Outline: A value that looks like none still has its type
    Situation: edge-case
    Spec: 2.2.7
    Quality: the spec asks only for some error code. This one tells an application that it used the wrong accessor.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the answer should be a mismatch, or left to the client

    Examples:
      | key               | type    | default |
      | boolean-zero-flag | Integer | 7       |
      | boolean-zero-flag | Float   | 7.5     |
      | integer-zero-flag | Boolean | true    |
      | string-zero-flag  | Boolean | true    |
      | string-zero-flag  | Integer | 7       |

    @string-typing
    Examples:
      | key               | type   | default  |
      | boolean-zero-flag | String | fallback |
      | integer-zero-flag | String | fallback |

  @object @type-checks
  Scenario Outline: A scalar is not a structure
    Situation: edge-case
    Quality: the spec leaves this to the client (1.3.4), but a provider that wraps another has no client in between.

    Given an Object-flag with key "<key>" and a default value "{}"
    When the flag was evaluated directly
    Then the wrong type should be refused

    Examples:
      | key              |
      | boolean-flag     |
      | integer-flag     |
      | string-flag      |
      | string-zero-flag |

  @numeric-coercion
  Scenario Outline: Zero and a large integer convert too
    Situation: edge-case
    Quality: zero and the largest integers are where a conversion goes wrong.

    Given a <type>-flag with key "<key>" and a default value "7"
    When the flag was evaluated with details
    Then the answer should be right

    Examples:
      | key                | type  |
      | integer-zero-flag  | Float |
      | large-integer-flag | Float |

  Scenario: A failure leaves no trace on the next evaluation
    Situation: edge-case
    Spec: 2.2.3, 2.2.6, 2.2.7, 2.3.2

    Then these should each be right, asked in turn with details
      | key          |
      | missing-flag |
      | string-flag  |
      | missing-flag |
      | boolean-flag |
