Feature: Found by tck explore
  Quality: a generated scenario, within what the provider declares.

  @object @nested-values
  Scenario: A member may have the name of the prototype
    Given a backend that holds only these flags
      | key      | variants                             | serves |
      | "nested" | {"a": {"inner": {"__proto__": 3.5}}} | "a"    |
    And a stable provider
    Then these answers should pass their checks
      | key      | type   | default | asked        | checks |
      | "nested" | Object | {}      | with details | value  |
