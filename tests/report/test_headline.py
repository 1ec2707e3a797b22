"""The headline: the worst harm in each situation, and nothing green for what was not asked."""

import re
from pathlib import Path

import pytest

from tck.report.assessment import assess
from tck.report.headline import headline, headline_parts
from tck.suite.loading import load_suite
from tck.verification.verifying import verify

from support import write
from support.adoptions import adoption, run_one, suite_folder
from support.commands import invoke

SOME_WRONG = """
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        details = super().resolve(type, key, default, context)
        return replace(details, value="wrong") if key == "100%" else replace(details, variant=None)
"""
OUTLINE = """
Feature: f
  Scenario Outline: s
    {line}
    Spec: 2.2.3
    Given a stable provider
    And the flag "<key>"
    When the flag was evaluated with details
    Then the answer should be right

    Examples:
      | key         |
      | string-flag |

    Examples:
      Situation: edge-case
      | key          |
      | boolean-flag |
"""


def parts(report):
    return [(part.text, part.tone) for part in headline_parts(assess(report))]


def test_each_situation_has_its_own_worst_harm(tmp_path):
    report = run_one(adoption(tmp_path, SOME_WRONG, capabilities='{"@variants", "@special-keys"}')).report
    pattern = (
        r"everyday: signal \(\d+ of \d+ asked\) · outage: not asked · edge cases: wrong-value .* MUSTs asked, 1 broken"
    )
    assert re.fullmatch(pattern, headline(assess(report)).text)


@pytest.mark.parametrize(
    ("capabilities", "options"),
    [
        ("set()", {}),
        ("Capability.declarable()", {"suite": "core"}),
        ("Capability.declarable()", {"partial": True, "only": "core/metadata"}),
    ],
)
def test_what_was_declined_or_not_run_counts_against_the_same_totals(tmp_path, capabilities, options):
    report = run_one(adoption(tmp_path, capabilities=capabilities), **options).report
    server_side = [scenario for scenario in load_suite("full").scenarios if "@client-side" not in scenario.tags]
    assessment = assess(report)
    assert sum(standing.total for standing in assessment.situations.values()) == len(server_side)
    assert assessment.musts.total == sum(scenario.level == "must" for scenario in server_side)
    assert "good" not in {tone for _, tone in parts(report)}


def test_another_suite_counts_only_its_own_scenarios_and_rows_take_their_blocks_situation(tmp_path):
    suite = suite_folder(tmp_path, OUTLINE.format(line="Situation: everyday"))
    assert parts(run_one(adoption(tmp_path), suite=suite).report) == [
        ("everyday: no failure", "good"),
        ("outage: not asked", "quiet"),
        ("edge cases: no failure", "good"),
        ("2 of 2 MUSTs asked, none broken", "good"),
    ]


def test_a_suite_that_does_not_say_has_an_unknown_situation(tmp_path):
    report = run_one(adoption(tmp_path), suite=suite_folder(tmp_path)).report
    assert [text for text, _ in parts(report)] == ["situation unknown: no failure", "MUSTs unknown"]


@pytest.mark.parametrize(
    ("line", "code", "status"), [("", "no-situation", 0), ("Situation: outtage", "unknown-situation", 1)]
)
def test_suite_check_asks_for_a_situation(tmp_path, line, code, status):
    write(tmp_path / "extensions/f.feature", OUTLINE.format(line=line))
    done = invoke("suite", "check", "--extensions", tmp_path / "extensions")
    assert (done.code, done.out.count(code)) == (status, 1)


@pytest.mark.parametrize("name", ["in-memory", "ofrep"])
def test_a_stored_report_gets_the_situation_of_each_scenario_whose_steps_are_unchanged(name):
    today = {(scenario.id, scenario.fingerprint): scenario.situation for scenario in load_suite("full").scenarios}
    results = verify(Path(__file__).parents[2] / f"reports/samples/{name}.json").report.results
    assert [r.situation for r in results] == [today.get((r.id, r.scenario.fingerprint), "unknown") for r in results]
    assert {"everyday", "outage", "edge-case"} <= {result.situation for result in results}
