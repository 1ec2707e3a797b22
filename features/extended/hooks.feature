@hooks
Feature: Provider hooks
  A provider need not have hooks. If it has, they run on every evaluation in the application.

  Background:
    Given a stable provider

  Scenario: Hooks do what the spec asks of them
    Situation: everyday
    Spec: 2.3.1, 4.1.3, 4.3.1, 4.3.2.1, 4.5.3

    Given a String-flag with key "string-flag" and a default value "fallback"
    Then the provider's hooks should meet the spec for this flag
    Given a String-flag with key "missing-flag" and a default value "fallback"
    Then the provider's hooks should meet the spec for this flag

  Scenario Outline: Hooks keep the rules
    Situation: everyday
    Spec: 2.3.1, 4.1.3, 4.3.1, 4.3.2.1, 4.5.3
    Quality: the spec lets a hook raise, and leaves it to the SDK to guard the context. Either way applications suffer.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    Then the provider's hooks should keep the rules for this flag
    Given a context containing a targeting key with value "user-1"
    And the String attribute "plan" is "pro"
    Then the provider's hooks should keep the rules for this flag

    Examples:
      | key               | type    | default  |
      | boolean-zero-flag | Boolean | true     |
      | string-flag       | String  | fallback |
      | missing-flag      | String  | fallback |

    Examples:
      Situation: edge-case
      | key         | type    | default |
      | string-flag | Integer | 7       |

    @object
    Examples:
      | key         | type   | default |
      | object-flag | Object | {}      |
