Feature: The provider's metadata

  Scenario: The provider has a name
    Situation: everyday
    Spec: 2.1.1

    Given a stable provider
    Then the provider metadata name should not be empty
