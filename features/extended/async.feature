@async
Feature: The asynchronous twin

  Background:
    Given a stable provider

  Scenario Outline: An asynchronous answer is the synchronous one
    Situation: everyday
    Spec: 2.2.1, 2.2.3
    Quality: an application that moves to asyncio must see no other difference.

    Given the flag "<key>"
    When the flag was evaluated asynchronously
    Then the answer should be right
    Given the resolved value is remembered
    When the flag was evaluated directly and asynchronously
    Then the answer should be right
    When the flag was evaluated with details
    Then the answer should be like the remembered one

    Examples:
      | key               |
      | boolean-flag      |
      | string-flag       |
      | integer-flag      |
      | float-flag        |
      | boolean-zero-flag |
      | integer-zero-flag |
      | string-zero-flag  |

    @object
    Examples:
      | key         |
      | object-flag |

    @object @nested-values
    Examples:
      | key           |
      | nested-object |

    @disabled-flags
    Examples:
      | key                  |
      | disabled-string-flag |

    @special-keys
    Examples:
      Situation: edge-case
      | key               |
      | string-flag?query |

  Scenario Outline: An asynchronous failure is the synchronous one
    Situation: everyday
    Spec: 2.2.7
    Quality: the value is not checked, because up to 0.10 the SDK's own asynchronous accessors keep a wrong one.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    And the flag was evaluated directly
    And the resolved value is remembered
    When the flag was evaluated directly and asynchronously
    Then the answer should be like the remembered one

    Examples:
      | key          | type    | default  |
      | missing-flag | String  | fallback |
      | missing-flag | Boolean | true     |

    Examples:
      Situation: edge-case
      | key          | type    | default |
      | string-flag  | Boolean | false   |
      | boolean-flag | Integer | 7       |
      | string-flag  | Float   | 7.5     |
      | float-flag   | Integer | 7       |

  Scenario Outline: A synchronous call works while an event loop runs
    Situation: everyday
    Quality: web frameworks call synchronous code from coroutines all the time.

    Given the flag "<key>"
    When the flag was evaluated inside an event loop
    Then the answer should be right
    When the flag was evaluated with details
    Then the answer should be right

    Examples:
      | key          |
      | boolean-flag |
      | string-flag  |

  Scenario: Synchronous calls go on working after the event loop has ended
    Situation: edge-case
    Quality: scripts and tests mix the two. asyncio.run leaves its thread without a loop.

    Given the flag "string-flag"
    When the flag was evaluated asynchronously
    Then the answer should be right 3 times in a row with details

  Scenario: Asynchronous calls go on working on a second event loop
    Situation: edge-case
    Quality: each asyncio.run has a loop of its own, and so has each test or each invocation of a function.

    Given the flag "string-flag"
    And the flag was evaluated asynchronously
    When the event loop has ended
    Then the answer should be right 2 times in a row asynchronously
