Feature: Found by tck explore
  Quality: a generated scenario, within what the provider declares.

  @context-attributes
  Scenario: A rule on false does not match 0
    Given a backend that holds only these flags
      | key     | variants         | serves | rules                  |
      | "ruled" | {"a": 3, "b": 2} | "a"    | [["beta", false, "b"]] |
    And a stable provider
    Then these answers should pass their checks
      | key     | type    | default | attributes  | asked        | checks |
      | "ruled" | Integer | 7       | {"beta": 0} | with details | value  |

  @events @configuration-change
  Scenario: A change from true to 1 is named
    Given a backend that holds only these flags
      | key       | variants    | serves |
      | "retyped" | {"a": true} | "a"    |
    And a stable provider
    When the events so far are set aside
    And these flags are changed together
      | key       | variants | serves |
      | "retyped" | {"a": 1} | "a"    |
    Then these flags should be announced as changed
      | key       |
      | "retyped" |
