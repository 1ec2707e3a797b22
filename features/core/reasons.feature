@standard-reasons
Feature: Reasons
  The spec lets a provider give any reason. These are for one that says it uses the standard ones.
  Quality: the spec allows any reason. Hooks and dashboards know the standard ones.

  Background:
    Given a stable provider

  Scenario Outline: The reason says how the value came about
    Situation: everyday
    Spec: 2.2.5

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the reason should be "<reason>"

    Examples: A flag without rules
      | key          | type    | default  | reason |
      | boolean-flag | Boolean | false    | STATIC |
      | string-flag  | String  | fallback | STATIC |
      | integer-flag | Integer | 7        | STATIC |
      | float-flag   | Float   | 7.5      | STATIC |

    Examples: A missing flag
      | key          | type   | default  | reason |
      | missing-flag | String | fallback | ERROR  |

    Examples: A mismatch
      Situation: edge-case
      | key         | type    | default | reason |
      | string-flag | Boolean | false   | ERROR  |

    @disabled-flags
    Examples: A disabled flag
      | key                   | type    | default | reason   |
      | disabled-boolean-flag | Boolean | false   | DISABLED |

  @targeting
  Scenario Outline: The reason says whether a rule matched
    Situation: everyday
    Spec: 2.2.5

    Given a String-flag with key "targeting-key-flag" and a default value "fallback"
    And a context containing a targeting key with value "<targeting key>"
    When the flag was evaluated with details
    Then the reason should be "<reason>"

    Examples:
      | reason          | targeting key                        |
      | TARGETING_MATCH | 5c3d8535-f81a-4478-a6d3-afaa4d51199e |
      | DEFAULT         | someone-else                         |
