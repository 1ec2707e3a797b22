@live-updates @streaming
Feature: Streams

  Background:
    Given a stable provider that opens a stream
    And the flag "changing-flag"
    And the flag was evaluated with details

  Scenario: A change is served while a stream is open
    Situation: everyday
    Quality: a provider that has opened a stream usually stops polling, so it has no other way to learn of a change.

    When the flag was modified
    Then the answer should be right in the end

  @backend-faults
  Scenario Outline: No change is lost to a fault of the stream
    Situation: outage
    Quality: proxies and deployments break streams every day, while the rest of the backend is healthy.

    When the backend answers with <fault>
    And the flag was modified
    And the backend answers properly again
    Then the answer should be right in the end
    When the flag was modified
    Then the answer should be right in the end

    Examples:
      | fault                             |
      | a refused stream                  |
      | a stream that is cut in a message |
      | a silent stream                   |
      | a broken message                  |
      | changes that cannot be read       |
