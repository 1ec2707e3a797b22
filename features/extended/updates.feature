@live-updates
Feature: Changes are served in the end
  With or without an event, and however the provider caches or polls.
  Quality: the spec does not say when a change must be served, but flags are there to be changed.

  Background:
    Given a stable provider

  Scenario Outline: One change after another is served
    Situation: everyday
    Spec: 2.2.3

    Given the flag "changing-flag"
    And a context containing a targeting key with value "user-1"
    And the flag was evaluated <how>
    When the flag was modified
    Then the answer should go from the last one straight to the right one
    When the flag was modified
    Then the answer should go from the last one straight to the right one

    Examples:
      | how          |
      | with details |

    @async
    Examples:
      | how            |
      | asynchronously |

  Scenario: A burst of changes does not end the updates
    Situation: edge-case
    Quality: a script changes many things at once, and a queue that is full must neither block nor drop the last.

    Given the flag "changing-flag"
    And the flag was evaluated with details
    When the flag was modified many times in a row
    Then the answer should be right in the end
    When the flag was modified
    Then the answer should be right in the end

  @context-attributes
  Scenario: A large set of flags arrives whole
    Situation: everyday
    Quality: real sets outgrow a read buffer or a limit on a line, and a buffer may end inside a character.

    Given the flag "changing-flag"
    When the bulky flags are added
    And the flag was modified
    Then the answer should be right in the end
    And these should each be right: the bulky flags

  Scenario: A change reaches every caller
    Situation: everyday
    Quality: a cache that is kept for each context must forget them all.

    Given the flag "changing-flag"
    And the flag was evaluated with details
    And a context containing a targeting key with value "user-1"
    And the flag was evaluated with details
    When the flag was modified
    Then the answer should be right in the end
    Given no context
    Then the answer should be right in the end

  Scenario: The other flags come through a change unharmed
    Situation: everyday
    Spec: 2.2.3

    Given the flag "changing-flag"
    When the flag was modified
    And the answer should be right in the end
    Then these should each be right, asked in turn with details
      | key               |
      | boolean-flag      |
      | string-flag       |
      | integer-zero-flag |

  Scenario: A new instance does not inherit the old one's answers
    Situation: everyday
    Quality: a cache on the class or the module outlives its provider.

    Given the flag "changing-flag"
    And the answer should be right in the end
    And the provider is shut down
    When the flag was modified
    And a stable provider
    Then the answer should be right in the end

  @lifecycle @reinitialization
  Scenario: A restarted provider catches up and keeps up
    Situation: edge-case
    Spec: 2.5.2

    Given the flag "changing-flag"
    And the flag was evaluated with details
    When the provider is shut down
    And the flag was modified
    And the provider is initialized again
    Then the answer should be right in the end
    When the flag was modified
    Then the answer should be right in the end

  @context-attributes
  Rule: Any part of a flag with rules can change

    Background:
      Given a context containing a targeting key with value "user-1"
      And the String attribute "plan" is "team"

    Scenario Outline: A value that looks like none replaces one that does not
      Situation: everyday
      Spec: 2.2.3

      Given the flag "<key>"
      And the flag was evaluated with details
      When the flag is switched to its variant "hit"
      Then the answer should be right in the end

      Examples:
        | key              |
        | targeted-boolean |
        | targeted-integer |

    Scenario: An edited value is served under its variant's old name
      Situation: everyday
      Spec: 2.2.3

      Given the flag "rule-on-text"
      And the flag was evaluated with details
      When the value that the flag serves is edited to "edited"
      Then the answer should be right in the end

    Scenario: A changed rule is applied
      Situation: everyday
      Spec: 2.2.3

      Given the flag "rule-on-text"
      And the flag was evaluated with details
      When the flag's rules are changed to match "team"
      Then the answer should be right in the end

    Scenario: A deleted flag goes, and a new one comes
      Situation: everyday
      Spec: 2.2.3, 2.2.7

      Given the flag "rule-on-text"
      And the flag was evaluated with details
      When the flag is deleted
      Then the answer should be right in the end
      When every change is undone
      Then the answer should be right in the end

    @disabled-flags
    Scenario: A flag can be switched off and on
      Situation: everyday
      Spec: 2.2.3

      Given the flag "rule-on-text"
      And the flag was evaluated with details
      When the flag is disabled
      Then the answer should be right in the end
      When every change is undone
      Then the answer should be right in the end

  Rule: So can structures and metadata

    @object @nested-values
    Scenario: A new structure replaces the old one whole
      Situation: everyday
      Spec: 2.2.3

      Given the flag "nested-object"
      And the flag was evaluated with details
      When the flag is switched to its variant "second"
      Then the answer should be right in the end

    @flag-metadata
    Scenario: New metadata is served
      Situation: everyday
      Spec: 2.2.9

      Given the flag "string-with-metadata"
      And the flag was evaluated with details
      When the flag's metadata "owner" is changed to "search"
      Then the flag metadata should be the flag's in the end
