Feature: One scenario for each outcome that `tested` has

  Scenario Outline: A flag resolves
    Spec: 2.2.3

    Given a stable provider
    And a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the resolved details value should be "<value>"

    Examples:
      | key          | type    | default | value |
      | boolean-flag | Boolean | false   | true  |
      | string-flag  | String  | none    | hi    |
      | float-flag   | Float   | 7.5     | 0.5   |
      | wrong-flag   | String  | none    | uno   |

  @object
  Scenario: A provider of structures has a name
    Spec: 2.1.1

    Given a stable provider
    Then the provider metadata name should not be empty
