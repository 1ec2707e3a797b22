@backend-faults
Feature: Faults that pass
  One or two replies fail, as when a server is replaced, and then the backend is well.

  Background:
    Given a stable provider

  @live-updates
  Scenario Outline: A fault that has passed leaves no trace
    Situation: outage
    Quality: a failed poll must not empty the store, end the polling or leave the status on an error.

    Given the flag "changing-flag"
    And the flag was evaluated with details
    When the backend answers with <reply>
    Then the answer should be right or an error other than FLAG_NOT_FOUND, asked with details
    When the backend answers properly again
    Then the answer should be right in the end
    And the client should be in ready state in the end
    And some later change to the flag should be served

    Examples:
      | reply                             |
      | status 429 once                   |
      | status 500 once                   |
      | status 503 twice                  |
      | status 429 and a date to retry at |

  @retries
  Scenario: A single 503 does not reach the caller
    Situation: outage
    Quality: every deployment of the backend refuses a few requests, which a second attempt would get through.

    Given the flag "targeting-key-flag"
    Then the answer should be right although the next reply has status 503
