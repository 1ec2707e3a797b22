@isolation
Feature: The caller's objects and the provider's stay apart

  Background:
    Given a stable provider

  Scenario Outline: The context is left as it was
    Situation: everyday
    Quality: applications reuse one context for many flags, and pass it on to other code.

    Given a <type>-flag with key "<key>" and a default value "<default>"
    And a context containing a targeting key with value "user-1"
    And the String attribute "plan" is "pro"
    And the context also holds a nested structure
    When the flag was evaluated <how>
    Then the arguments should be untouched

    Examples:
      | key                | type    | default  | how      |
      | boolean-flag       | Boolean | false    | directly |
      | float-flag         | Float   | 7.5      | directly |
      | targeting-key-flag | String  | fallback | directly |
      | missing-flag       | String  | fallback | directly |

    @async
    Examples:
      | key         | type   | default  | how                         |
      | string-flag | String | fallback | directly and asynchronously |

  Scenario Outline: Attributes are not converted in place
    Situation: everyday
    Quality: making a context fit for the wire must not change the application's own copy.

    Given the flag "string-flag"
    And the context also holds <attribute>
    When the flag was evaluated directly
    Then the arguments should be untouched

    Examples:
      | attribute                 |
      | a null                    |
      | a datetime                |
      | a datetime in a structure |

  @object
  Scenario Outline: The default is left as it was
    Situation: everyday
    Quality: a default is often a constant that the whole application shares.

    Given an Object-flag with key "<key>" and a default value "{"title": "none", "tags": ["b", "a"]}"
    And a context containing a targeting key with value "user-1"
    When the flag was evaluated directly
    Then the arguments should be untouched

    Examples:
      | key          |
      | object-flag  |
      | missing-flag |

  @object
  Scenario Outline: Changing a returned structure does not change the flag
    Situation: edge-case
    Quality: one caller's edit would otherwise reach every later caller.

    Given the flag "<key>"
    When the caller changed the structure that it got <how>
    And the caller changed the structure that it got <how>
    And the flag was evaluated <how>
    Then the answer should be right

    Examples:
      | how          | key         |
      | with details | object-flag |

    @nested-values
    Examples:
      | how          | key           |
      | with details | nested-object |
      | with details | list          |

    @async
    Examples:
      | how            | key         |
      | asynchronously | object-flag |

  @tracking
  Scenario: Tracking leaves its arguments as they were
    Situation: everyday
    Quality: the same context and details are often used for the next event.

    Given a context containing a targeting key with value "user-1"
    And the String attribute "plan" is "pro"
    When an event carrying a value and a structure was tracked directly
    Then the tracking arguments should be untouched
