@special-keys
Feature: Unusual flag keys
  Most of these keys turn into a canonical flag's if they are put into a URL or a path unescaped, or normalised.

  Background:
    Given a stable provider

  Scenario Outline: A key reaches its own flag
    Situation: edge-case
    Spec: 2.2.1, 2.2.3

    Then these should each be right, asked in turn with details
      | key         |
      | string-flag |
      | <key>       |
      | string-flag |

    Examples:
      | key                  |
      | string-flag/child    |
      | string-flag?query    |
      | string-flag#fragment |
      | string%2Dflag        |
      | 100%                 |
      | with space           |
      | with+plus            |
      | with&ampersand       |
      | team:checkout        |
      | größe-旗              |

    Examples:
      Quality: the spec lets a backend ignore case, or give a separator a meaning. An application then gets another flag's value.
      | key               |
      | string-flag.child |
      | String-Flag       |
      | string_flag       |

  Scenario Outline: A key that is nearly a flag's is not found
    Situation: edge-case
    Spec: 2.2.7

    Given a String-flag with key "<key>" and a default value "fallback"
    When the flag was evaluated with details
    Then there should be an error code

    Examples:
      | key                 |
      | wrong-flag?x        |
      | wrong-flag/         |
      | other/../wrong-flag |
      | wrong               |

    Examples:
      Quality: the spec lets a backend ignore case, or give a separator a meaning. An application then gets another flag's value.
      | key               |
      | WRONG-FLAG        |
      | object-flag.title |

    Examples: Names that every JavaScript object has
      | key         |
      | constructor |
      | __proto__   |
