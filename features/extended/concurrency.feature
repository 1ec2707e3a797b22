@concurrency
Feature: Overlapping evaluations

  Background:
    Given a stable provider

  Scenario: Overlapping calls each get their own flag
    Situation: everyday
    Quality: a server evaluates flags for many requests at once.

    Then these should each be right, asked all at once with details
      | key               |
      | boolean-flag      |
      | boolean-zero-flag |
      | string-flag       |
      | wrong-flag        |
      | integer-flag      |
      | float-flag        |

  @targeting
  Scenario Outline: Overlapping calls each keep their own targeting key
    Situation: everyday
    Quality: one user must never be served another's variant.

    Then these should each be right, asked all at once <how>
      | key                | targeting key                        |
      | targeting-key-flag | 5c3d8535-f81a-4478-a6d3-afaa4d51199e |
      | targeting-key-flag | someone-else                         |
      | targeting-key-flag |                                      |

    Examples:
      | how          |
      | with details |

    @async
    Examples:
      | how            |
      | asynchronously |

  @context-attributes
  Scenario: Overlapping calls each keep their own attributes
    Situation: everyday
    Quality: one user must never be served another's variant.

    Then these should each be right, asked all at once with details
      | key       | targeting key | attributes       |
      | two-rules | user-1        | {"plan": "pro"}  |
      | two-rules | user-1        | {"region": "eu"} |
      | two-rules | user-1        | {"plan": "free"} |

  @live-updates
  Scenario: An evaluation never meets a store that is being reloaded
    Situation: everyday
    Quality: a store that is emptied and filled again gives FLAG_NOT_FOUND to whoever asks in between.

    Given the flag "string-flag"
    Then the answer should stay right while another flag changes

  Scenario: An interrupted caller does not spoil the next one's answer
    Situation: edge-case
    Quality: callers share a connection or a cache, and a request that is cancelled must not close or fill it.

    Given the flag "string-flag"
    When the flag was evaluated by an interrupted caller
    Then the answer should be right 2 times in a row with details
