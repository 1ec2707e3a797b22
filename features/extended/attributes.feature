@context-attributes
Feature: Context attributes
  Each flag here has one equality rule, so its value shows whether the attribute arrived intact.

  Background:
    Given a stable provider
    And a context containing a targeting key with value "user-1"

  Scenario Outline: An attribute arrives with its type and value
    Situation: everyday
    Spec: 2.2.1, 2.2.3, 3.1.2

    Given the flag "<key>"
    And the <type> attribute "<name>" is "<other>"
    When the flag was evaluated with details
    Then the resolved details value should be "miss"
    Given the <type> attribute "<name>" is "<value>"
    When the flag was evaluated with details
    Then the resolved details value should be "hit"

    Examples: Ordinary values
      | key              | type    | name    | value | other |
      | rule-on-text     | String  | plan    | pro   | free  |
      | rule-on-true     | Boolean | beta    | true  | false |
      | rule-on-negative | Integer | balance | -5    | 5     |

    Examples:
      Quality: the spec does not say how precise a number is, but one that is rounded is not the one that was configured.
      | key           | type  | name  | value | other |
      | rule-on-float | Float | score | 0.1   | 0.2   |

    Examples: Values that look like none
      | key                | type    | name   | value | other |
      | rule-on-false      | Boolean | beta   | false | true  |
      | rule-on-zero       | Integer | seats  | 0     | 1     |
      | rule-on-empty-text | String  | coupon |       | SALE  |

    Examples: Text that is easily mangled
      | key                 | type   | name        | value               | other  |
      | rule-on-digits      | String | postcode    | 01234               | 99999  |
      | rule-on-mixed-case  | String | accountTier | Gold                | Silver |
      | rule-on-unicode     | String | city        | Zürich 東京         | Zurich |
      | rule-on-punctuation | String | referrer    | a+b@example.com&c/d | a      |

    Examples: Names that vendors have fields for
      Quality: a vendor may keep these names for itself, but they are what applications target most.
      | key             | type   | name    | value           | other           |
      | rule-on-email   | String | email   | ann@example.com | bob@example.com |
      | rule-on-country | String | country | NZ              | AU              |

    Examples: A letter that Turkish folds in its own way
      Situation: edge-case
      | key               | type   | name     | value  | other  |
      | rule-on-capital-i | String | ClientID | INDIGO | VIOLET |

    @large-integers
    Examples:
      Situation: edge-case
      Quality: the spec does not say how large a number can be, but ids and timestamps need this one.
      | key                  | type    | name    | value            | other            |
      | rule-on-huge-integer | Integer | account | 9007199254740991 | 9007199254740990 |

  Scenario Outline: Attributes decide a flag of any type
    Situation: everyday
    Spec: 2.2.1, 2.2.3

    Then these should each be right, asked in turn <how>
      | key   | attributes       |
      | <key> | {"plan": "free"} |
      | <key> | {"plan": "pro"}  |
      | <key> |                  |
      | <key> | {"plan": "pro"}  |

    Examples: The rule serves a value that looks like none
      | key              | how          |
      | targeted-boolean | with details |
      | targeted-string  | with details |
      | targeted-integer | with details |

    Examples:
      Quality: the spec lets a provider keep integers and floats apart, and many backends write 0.0 as 0.
      | key            | how          |
      | targeted-float | with details |

    @object
    Examples:
      | key             | how          |
      | targeted-object | with details |

    @async
    Examples:
      | key              | how            |
      | targeted-boolean | asynchronously |
      | targeted-string  | asynchronously |
      | targeted-integer | asynchronously |

    @async
    Examples:
      Quality: the spec lets a provider keep integers and floats apart, and many backends write 0.0 as 0.
      | key            | how            |
      | targeted-float | asynchronously |

    @async @object
    Examples:
      | key             | how            |
      | targeted-object | asynchronously |

  Scenario: Attributes count without a targeting key
    Situation: everyday
    Spec: 2.2.1, 2.2.3
    Quality: the spec lets a backend apply rules only to a known subject, but applications also target anonymous users.

    Given no context
    Then these should each be right, asked in turn with details
      | key          | attributes       |
      | rule-on-text | {"plan": "pro"}  |
      | rule-on-text | {"plan": "free"} |

  Scenario: Every attribute counts, by its name
    Situation: edge-case
    Spec: 2.2.3
    Quality: the spec lets a provider refuse a structure among the attributes, but applications pass them.

    Then these should each be right, asked in turn with details
      | key       | attributes                        |
      | two-rules | {"plan": "free", "region": "us"}  |
      | two-rules | {"plan": "free", "region": "eu"}  |
      | two-rules | {"plan": "eu", "region": "free"}  |
      | two-rules | {"plan": "pro", "region": "us"}   |
      | two-rules | {"region": "pro", "plan": "us"}   |
      | two-rules | {"other": {"plan": "pro"}}        |
      | two-rules | {"plan": "p", "region": "rous"}   |

  Scenario Outline: A lookalike of another type is not remembered in its place
    Situation: edge-case
    Quality: 1, true and "1" collide in a careless cache key. What the lookalike itself gets is the backend's affair.

    Given the flag "<key>"
    And the <first type> attribute "<name>" is "<first>"
    And the flag was evaluated with details
    And the <type> attribute "<name>" is "<value>"
    When the flag was evaluated with details
    Then the resolved details value should be "hit"

    Examples:
      | key             | name  | first type | first | type    | value |
      | rule-on-true    | beta  | Integer    | 1     | Boolean | true  |
      | rule-on-zero    | seats | Boolean    | false | Integer | 0     |
      | rule-on-integer | seats | String     | 42    | Integer | 42    |

  Scenario Outline: An attribute that no rule reads does no harm
    Situation: everyday
    Spec: 2.2.3, 3.1.2
    Quality: the spec does not list null, but applications pass it.

    Given the flag "rule-on-text"
    And the context also holds <bystander>
    And the String attribute "plan" is "pro"
    Then the answer should be right 2 times in a row with details

    Examples:
      | bystander          |
      | a null             |
      | a datetime         |
      | a list             |
      | a nested structure |
      | everyday names     |

    Examples:
      Situation: edge-case
      | bystander                    |
      | a datetime without a zone    |
      | a mixed list                 |
      | empty structures             |
      | a datetime in a structure    |
      | a long text                  |
      | names with punctuation       |
      | fifty attributes             |
      | everyday names with no value |

  Scenario: An attribute of a type that the rule does not expect raises nothing
    Situation: edge-case
    Quality: what a list gets from a rule on text is the backend's affair, but it must not crash, or spoil the next answer.

    Given the flag "rule-on-text"
    And the Object attribute "plan" is "["free", "team"]"
    And the flag was evaluated directly
    And the Object attribute "plan" is "{"name": "free"}"
    And the flag was evaluated directly
    And the Float attribute "plan" is "1.5"
    And the flag was evaluated directly
    Then no exception should have been thrown
    Given the String attribute "plan" is "pro"
    Then the answer should be right 2 times in a row with details

  @disabled-flags
  Scenario: A rule does not switch a disabled flag on
    Situation: everyday
    Quality: the spec has no disabled flags. Switching one off must be safe, and no error.

    Given the flag "disabled-rule"
    And the String attribute "plan" is "pro"
    When the flag was evaluated with details
    Then the answer should be right

  @standard-reasons
  Scenario: A match is a match even if its value is false
    Situation: everyday
    Spec: 2.2.5
    Quality: the spec allows any reason. Hooks and dashboards know the standard ones.

    Given the String attribute "plan" is "pro"
    And the flag "targeted-boolean"
    When the flag was evaluated with details
    Then the reason should be "TARGETING_MATCH"
