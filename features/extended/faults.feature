@backend-faults
Feature: A backend that misbehaves

  @reply-fields
  Scenario Outline: What is optional or unknown in a reply makes no difference
    Situation: edge-case
    Spec: 2.2.3, 2.2.7
    Quality: another server of the same protocol, or a newer one, answers like this.

    Given the backend answers with <reply>
    And a stable provider
    Then these should each be right, asked in turn with details
      | key               |
      | string-flag       |
      | boolean-zero-flag |
      | missing-flag      |

    Examples:
      | reply              |
      | no variant         |
      | no metadata        |
      | no error details   |
      | no optional fields |
      | unknown fields     |

  @reply-fields
  Scenario: A reply without a value means the code default
    Situation: edge-case
    Quality: this is how a server says that it has no opinion, and it is no error.

    Given the backend answers with no value
    And a stable provider
    And the flag "string-flag"
    When the flag was evaluated with details
    Then the answer should be right or the code default

  @reply-fields
  Scenario: An error without details keeps its code
    Situation: outage
    Spec: 2.2.7
    Quality: the details are optional, and the code is what an application acts on.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with an error code alone
    Then the answer should be right or an error, asked with details
    And the error-code should be "PARSE_ERROR" if there is one

  Scenario Outline: An error page is the backend's failure, and passes
    Situation: outage
    Spec: 2.2.7
    Quality: PARSE_ERROR would send people looking for a broken flag, when it is the server or the credentials.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with status <status>
    Then the answer should be right or an error, asked directly
    And the error-code should not be "PARSE_ERROR"
    When the backend answers properly again
    Then the answer should be right in the end

    Examples:
      | status |
      | 401    |
      | 404    |
      | 429    |
      | 500    |

  Scenario Outline: An error page does not say that the flag is gone
    Situation: outage
    Quality: FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with status <status>
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked with details

    Examples:
      | status |
      | 403    |
      | 500    |

  Scenario Outline: Nor does a body that holds no flags
    Situation: outage
    Quality: FLAG_NOT_FOUND tells an application that somebody deleted the flag.

    Given a stable provider
    And the flag "integer-flag"
    When the backend answers with <reply>
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked directly

    Examples:
      | reply         |
      | a broken body |
      | an empty body |

  @reply-fields @standard-errors
  Scenario Outline: The backend's error code is passed on
    Situation: outage
    Spec: 2.2.7
    Quality: the spec asks only for some error code. The backend's own tells an application what to mend.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with the error code <code>
    Then the answer should be right or an error, asked directly
    And the error-code should be the backend's own if there is one

    Examples:
      | code                  |
      | TARGETING_KEY_MISSING |
      | INVALID_CONTEXT       |

  @reply-fields
  Scenario: An unknown error code is still an error
    Situation: outage
    Spec: 2.2.7
    Quality: a newer server may have more codes.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with the error code SOME_FUTURE_CODE
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked directly

  Scenario Outline: A reply that is no use ends in an error code, and passes
    Situation: outage
    Spec: 2.2.7
    Quality: whatever comes back, or fails to, the application needs its default in good time.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with <reply>
    Then the answer should be right or an error, asked directly
    When the backend answers properly again
    Then the answer should be right in the end

    Examples:
      | reply          |
      | a broken body  |
      | nothing at all |

  Scenario Outline: A bad reply gets its error code from the provider
    Situation: outage
    Spec: 2.2.7

    Given a stable provider
    And the flag "string-flag"
    And a context containing a targeting key with value "user-1"
    When the backend answers with <reply>
    Then the answer should be right or an error, asked directly

    Examples:
      | reply         |
      | status 500    |
      | a broken body |

  @recovery
  Scenario Outline: A start against a faulty backend ends, and recovers
    Situation: outage
    Spec: 2.4.2.1
    Quality: an initialisation that never gives up keeps the application from starting, and one that is not tried again leaves it on defaults.

    Given the backend answers with <reply>
    And a provider that has tried to start
    And the flag "string-flag"
    When the backend answers properly again
    Then the answer should be right in the end

    Examples:
      | reply          |
      | status 500     |
      | a broken body  |
      | nothing at all |

  @live-updates
  Scenario Outline: One bad reply does not end the updates
    Situation: outage
    Quality: an exception in a polling thread ends it without a sound.

    Given a stable provider
    And the flag "changing-flag"
    And the flag was evaluated with details
    When the backend answers with <reply>
    And a quiet moment has passed
    And the backend answers properly again
    Then some later change to the flag should be served

    Examples:
      | reply         |
      | status 500    |
      | a broken body |
      | an empty body |

  Scenario: Retries are paced
    Situation: outage
    Quality: every instance retrying without a pause keeps a struggling backend down.

    Given a stable provider
    When the backend answers with status 503
    Then the provider should pause between its requests

  Scenario Outline: Retries are paced whatever went wrong
    Situation: outage
    Quality: every instance retrying without a pause keeps a struggling backend down, and a wrong key is wrong for long.

    Given a stable provider
    When the backend answers with <reply>
    Then the provider should pause between its requests

    Examples:
      | reply         |
      | status 401    |
      | status 429    |
      | status 500    |
      | a broken body |
      | an empty body |

  Scenario: Retries of a failed start are paced
    Situation: outage
    Quality: after a deployment, every instance is starting at once.

    Given the backend answers with status 500
    And a provider that has tried to start
    Then the provider should pause between its requests

  @malformed-flags
  Scenario Outline: One malformed flag does not take the others with it
    Situation: outage
    Quality: one team's slip, or a newer server's addition, must not put every flag on its default.

    Given the backend answers with <reply>
    And a provider that has tried to start
    And the flag "string-flag"
    Then the answer should be right 2 times in a row with details

    Examples:
      | reply                            |
      | a malformed rule in another flag |
      | another flag that is malformed   |

  @malformed-flags
  Scenario: A malformed flag is not a missing one, and asking for it harms no other
    Situation: outage
    Quality: FLAG_NOT_FOUND would send people looking for a wrong key, when it is the flag's definition.

    Given the backend answers with another flag that is malformed
    And a provider that has tried to start
    And the malformed flag
    When the flag was evaluated directly
    Then the error-code should not be "FLAG_NOT_FOUND"
    Given the flag "string-flag"
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked with details

  @malformed-flags
  Scenario: A flag with a malformed rule is an error, and the next flag is served
    Situation: outage
    Quality: FLAG_NOT_FOUND would send people looking for a wrong key, and no error would hide that the rule is not applied.

    Given the backend answers with a malformed rule in another flag
    And a provider that has tried to start
    And the malformed flag
    When the flag was evaluated directly
    Then there should be an error code
    And the error-code should not be "FLAG_NOT_FOUND"
    Given the flag "string-flag"
    Then the answer should be right 2 times in a row with details

  @async
  Scenario: An asynchronous evaluation that waits does not hold the event loop
    Situation: outage
    Quality: while the loop is held, the application serves nobody.

    Given a stable provider
    And the flag "string-flag"
    When the backend answers with nothing at all
    Then other tasks should get a turn while the flag is evaluated asynchronously
    When the backend answers properly again
    Then the answer should be right in the end

  @clean-shutdown
  Scenario Outline: Shutdown ends the requests that fail or wait
    Situation: outage
    Spec: 2.5.1, 2.5.2
    Quality: the spec sets no time limit. A reply that nobody closes keeps its connection open.

    Given a stable provider
    When the backend answers with <reply>
    And a quiet moment has passed
    And the provider is shut down
    Then no exception should have been thrown
    And the shutdown should have completed within 10000ms
    And nothing that the provider started should be left running

    Examples:
      | reply          |
      | status 500     |
      | nothing at all |
