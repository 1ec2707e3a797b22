"""A real run's files, read without any of our own code."""

import hashlib
import json
import subprocess
from collections import Counter

import jsonschema
import pytest

from support import SEVERITY, messages, official_messages_schema, outcomes_by_cucumber_query, tck
from support.adoptions import adoption, suite_folder
from support.schemas import conforming

TAGGED = """
Feature: Tags at every level
  Background:
    Given a stable provider

  Scenario Outline: rows share a name
    Given a <type>-flag with key "<key>" and a default value "<default>"
    When the flag was evaluated with details
    Then the resolved details value should be "<value>"
    And the error-code should be ""

    Examples: plain
      | type    | key          | default | value |
      | Boolean | boolean-flag | false   | true  |
      | String  | string-flag  |         | wrong |

    @large-integers
    Examples: gated
      | type    | key               | default | value            |
      | Integer | huge-integer-flag | 1       | 9007199254740991 |

  @targeting
  Scenario: on a scenario
    Then the provider metadata name should not be empty

  @object
  Rule: on a rule
    Scenario: declared
      Then the provider metadata name should not be empty

    @variants
    Scenario: one of two declared
      Then the provider metadata name should not be empty
"""
ON_FEATURE = "\ufeff@events\r\nFeature: Grüße\u2028\r\n  Scenario: on a feature\r\n    Given a stable provider\r\n"
CI = {
    "GITHUB_SERVER_URL": "https://example.com",
    "GITHUB_REPOSITORY": "o/r",
    "GITHUB_RUN_ID": "7",
    "GITHUB_SHA": "abc1234",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def finished(folder):
    deviation = '[KnownDeviation("It is wrong", issue="https://example.com/1", scenarios=["gherkin/two/*/String,*"])]'
    target = adoption(folder, capabilities='{"@object", "@tracking"}', known_deviations=deviation, version='"1.2"')
    suite = suite_folder(folder, TAGGED, windows=ON_FEATURE)
    return tck("run", target, "--suite", suite, env={"TCK_REPORT_DIR": str(folder / "out"), **CI})


@pytest.fixture(scope="module")
def stream(finished, folder):
    return folder / "out/mine.ndjson"


@pytest.fixture(scope="module")
def envelope(finished, folder):
    return json.loads((folder / "out/mine.json").read_text())


def results_by_pickle(stream):
    """Each pickle with the results of its planned steps, in order."""
    pickles = {pickle["id"]: pickle for pickle in messages(stream, "pickle")}
    finished = {step["testStepId"]: step["testStepResult"] for step in messages(stream, "testStepFinished")}
    return [(pickles[c["pickleId"]], [finished[s["id"]] for s in c["testSteps"]]) for c in messages(stream, "testCase")]


def worst(results):
    return max((result["status"] for result in results), key=SEVERITY.index)


def test_every_line_is_valid_by_the_official_schema(stream):
    validator = jsonschema.Draft202012Validator(json.loads(official_messages_schema().read_text()))
    for message in messages(stream):
        validator.validate(message)


def test_cucumber_query_counts_what_we_count(stream, finished):
    [outcome] = outcomes_by_cucumber_query(stream)
    assert +Counter(outcome["counts"]) == {"PASSED": 2, "FAILED": 1, "SKIPPED": 4}
    assert "mine: 2 passed, 1 failed (1 known deviation), 4 declined." in finished.out


def test_sha256sum_gives_the_digest(stream, envelope):
    printed = subprocess.run(["sha256sum", stream], capture_output=True, text=True, check=True).stdout
    assert envelope["results"]["digest"] == f"sha256:{printed.split()[0]}"
    assert envelope["results"]["location"] == "mine.ndjson"


def test_a_skip_names_the_missing_tag_wherever_it_stands(stream):
    skipped = {p["name"]: results for p, results in results_by_pickle(stream) if worst(results) == "SKIPPED"}
    assert {name: results[0]["message"] for name, results in skipped.items()} == {
        "rows share a name": "@large-integers is not declared",
        "on a scenario": "@targeting is not declared",
        "one of two declared": "@variants is not declared",
        "on a feature": "@events is not declared",
    }
    assert {result["status"] for results in skipped.values() for result in results} == {"SKIPPED"}


def test_steps_after_a_failure_have_results_too(stream):
    [failed] = [results for _, results in results_by_pickle(stream) if worst(results) == "FAILED"]
    assert [r["status"] for r in failed] == [*["PASSED"] * 4, "FAILED", "PASSED", "PASSED"]
    assert [run["success"] for run in messages(stream, "testRunFinished")] == [False]


def test_rows_that_share_a_name_have_their_own_ids(stream):
    facts = [json.loads(a["body"]) for a in messages(stream, "attachment") if ".scenario." in a["mediaType"]]
    assert [fact["id"] for fact in facts[:2]] == [
        "gherkin/two/rows-share-a-name/Boolean,boolean-flag,false,true",
        "gherkin/two/rows-share-a-name/String,string-flag,,wrong",
    ]


def test_sources_are_carried_byte_for_byte(stream, folder):
    for source in messages(stream, "source"):
        assert source["data"].encode() == (folder / "assets" / source["uri"]).read_bytes()


def test_an_observation_is_attached_to_its_step(stream):
    bodies = [json.loads(a["body"]) for a in messages(stream, "attachment") if a.get("testStepId")]
    first = next(body for body in bodies if body.get("record") == "evaluation")
    assert (first["request"]["flag"], first["value"], first["variant"]) == ("boolean-flag", True, "on")


def test_timestamps_are_live(stream):
    times = [(m["timestamp"]["seconds"], m["timestamp"]["nanos"]) for m in messages(stream, "testStepFinished")]
    assert times == sorted(set(times))


def test_the_envelope_says_what_was_examined_and_no_more(envelope):
    assert envelope["declaration"] == {"declared": ["@object"]}
    assert envelope["provider"] == {
        "name": "provider-tck reference",
        "language": "python",
        "version": "1.2",
        "configuration": "mine",
    }
    assert envelope["knownDeviations"] == [{"summary": "It is wrong", "issue": "https://example.com/1"}]
    assert envelope["tck"]["specRevision"].startswith("dir-")
    assert "specRelease" not in envelope["tck"]
    assert envelope["provenance"]["runUrl"] == "https://example.com/o/r/actions/runs/7"
    assert envelope["provenance"]["commit"] == "abc1234"


def test_the_stream_says_which_scenarios_a_deviation_covers(stream, finished):
    [facts] = [json.loads(a["body"]) for a in messages(stream, "attachment") if ".run." in a["mediaType"]]
    assert facts["deviations"][0]["ids"] == ["gherkin/two/rows-share-a-name/String,string-flag,,wrong"]
    assert finished.code == 1


def test_the_summary_gives_a_command_that_repeats_the_failure(finished, folder, envelope):
    assert 'asked:    string "string-flag", default ""' in finished.out
    assert 'expected: value "wrong"' in finished.out
    assert 'observed: "hi", variant greeting' in finished.out
    assert "Dormant, because this suite has no scenario for them: @tracking" in finished.out
    command = next(line for line in finished.out.splitlines() if "repeat:" in line).split()[2:]
    again = tck(*command, "--format", "json", "--report-dir", folder / "out")
    conforming(again.json, "run")
    assert (again.code, again.json["partial"], len(again.json["runs"][0]["scenarios"])) == (1, True, 1)
    digest = hashlib.sha256((folder / "out/mine.ndjson").read_bytes()).hexdigest()
    assert envelope["results"]["digest"] == f"sha256:{digest}", "a partial run must leave the complete report alone"


def test_without_deviations_or_ci_the_envelope_is_silent_on_both(tmp_path):
    finished = tck("run", adoption(tmp_path), "--suite", suite_folder(tmp_path), "--report-dir", tmp_path / "out")
    assert finished.code == 0
    assert not {"knownDeviations", "provenance"} & json.loads((tmp_path / "out/mine.json").read_text()).keys()
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["mine.json", "mine.ndjson"]
