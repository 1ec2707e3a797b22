@object @nested-values
Feature: Values that a wire format can mangle

  Background:
    Given a stable provider

  Scenario Outline: A structure arrives whole, as plain values
    Situation: everyday
    Spec: 2.2.3
    Quality: the spec does not say what a structure may hold. A list may be refused, since OFREP and flagd carry none.

    Given the flag "<key>"
    Then the answer should be right 2 times in a row with details

    Examples:
      | key                       |
      | nested-object             |
      | object-with-nulls         |
      | object-with-falsy-members |
      | empty-object              |

    Examples:
      Situation: edge-case
      | key                    |
      | object-with-lookalikes |
      | object-with-odd-keys   |
      | list                   |
      | empty-list             |

    @large-integers
    Examples:
      Situation: edge-case
      | key                      |
      | object-with-huge-integer |

    @disabled-flags
    Examples:
      | key             |
      | disabled-object |

  @integers-in-structures
  Scenario: An integer in a structure stays an integer
    Situation: everyday
    Spec: 2.2.3
    Quality: JSON and the spec know one kind of number, but 100.0 is no index, count or id.

    Given the flag "nested-object"
    When the flag was evaluated with details
    Then each integer in the structure should still be an integer

  Scenario Outline: A scalar arrives exactly
    Situation: everyday
    Spec: 2.2.3

    Given the flag "<key>"
    Then the answer should be right 2 times in a row with details

    Examples: Numbers
      | key              |
      | negative-integer |
      | negative-float   |

    Examples:
      Quality: the spec lets a provider keep integers and floats apart, and many backends write 0.0 as 0.
      | key        |
      | zero-float |

    Examples:
      Situation: edge-case
      Quality: the spec does not say how precise a number is, but one that is rounded is not the one that was configured.
      | key           |
      | precise-float |
      | tiny-float    |

    Examples: Text in other scripts
      | key          |
      | text-unicode |

    Examples: Text that looks like something else
      Situation: edge-case
      | key         |
      | text-true   |
      | text-digits |
      | text-json   |
      | text-null   |
      | text-padded |

  @string-typing
  Scenario Outline: Text is not what it looks like
    Situation: edge-case
    Spec: 2.2.7
    Quality: the spec allows a conversion, but text that happens to read as a number is still text.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the wrong type should be refused

    Examples:
      | key         | type    | default |
      | text-true   | Boolean | false   |
      | text-digits | Integer | 7       |

    @fully-typed-values
    Examples:
      | key       | type   | default |
      | text-json | Object | {}      |
