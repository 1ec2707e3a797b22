Feature: Errors
  What cannot be resolved gives the code default and an error code, and never an exception.

  Background:
    Given a stable provider

  Scenario: A flag that does not exist is not found
    Situation: everyday
    Spec: 2.2.7
    Quality: the spec asks only for some error code. This one tells an application that the key is wrong.

    Given a String-flag with key "missing-flag" and a default value "fallback"
    When the flag was evaluated with details
    Then the error-code should be "FLAG_NOT_FOUND"
    And the resolved details value should be "fallback"
    And no exception should have been thrown

  Scenario Outline: The wrong type is a mismatch
    Situation: edge-case
    Spec: 2.2.7
    Quality: the spec asks only for some error code, and leaves the check of the type to the client (1.3.4).

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the error-code should be "TYPE_MISMATCH"
    And the resolved details value should be "<default>"
    And no exception should have been thrown

    Examples: Text is not a boolean or a number
      | key         | type    | default |
      | string-flag | Boolean | false   |
      | string-flag | Integer | 7       |
      | string-flag | Float   | 7.5     |
      | wrong-flag  | Boolean | false   |

    Examples: Booleans and numbers are not each other
      | key          | type    | default |
      | boolean-flag | Integer | 7       |
      | boolean-flag | Float   | 7.5     |
      | integer-flag | Boolean | false   |
      | float-flag   | Boolean | false   |

    @object
    Examples: A structure is not a boolean or a number
      | key         | type    | default |
      | object-flag | Boolean | false   |
      | object-flag | Integer | 7       |
      | object-flag | Float   | 7.5     |

    @string-typing
    Examples: A boolean or an integer is not text
      | key          | type   | default  |
      | boolean-flag | String | fallback |
      | integer-flag | String | fallback |

    @string-typing @fully-typed-values
    Examples: Nor is a float
      | key        | type   | default  |
      | float-flag | String | fallback |

    @string-typing @fully-typed-values @object
    Examples: Nor is a structure
      | key         | type   | default  |
      | object-flag | String | fallback |
