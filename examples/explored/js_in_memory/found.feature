Feature: Found by tck explore
  Quality: a generated scenario, within what the provider declares.

  @special-keys @standard-errors
  Scenario: An inherited name is not found
    Given a stable provider
    Then these answers should pass their checks
      | key        | type    | default | asked        | checks      |
      | "toString" | Boolean | false   | with details | value, code |
