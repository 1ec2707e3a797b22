"""A failure breaks a requirement only if it contradicts it."""

import json

import pytest

from tck.core.symptoms import Symptom
from tck.report.assessment import assess
from tck.suite.contradictions import CONTRADICTIONS
from tck.suite.loading import load_suite
from tck.suite.requirements import REQUIREMENTS, cited_at
from tck.verification.verifying import verify

from support import ROOT, write
from support.adoptions import adoption, run_one, suite_folder
from support.commands import invoke

FLAT = "extended/calling/flag-metadata-holds-only-booleans-strings-and-numbers/targeting-key-flag"
RESOLVES = "core/evaluation/a-flag-resolves-to-its-value/string-flag,*"
CANNOT_EVALUATE = """
class Provider(ReferenceProvider):
    def choose(self, flag, context):
        if flag.rules:
            raise RuntimeError("no rules engine")
        return super().choose(flag, context)
"""
POLICY = """
[[rule]]
slice = "all"
max_harm = "wrong-value"
tolerated_levels = {}
"""
OUTLINE = """
Feature: f
  Scenario Outline: s
    Spec: 2.2.3
    Given a stable provider
    And the flag "<key>"
    When the flag was evaluated with details
    Then the answer should be right

    Examples:
      | key         |
      | string-flag |

    Examples:
      Quality: more than that.
      | key          |
      | boolean-flag |

    Examples:
      Spec: 2.2.4
      | key        |
      | float-flag |
"""


def reference(name):
    module, _, provider = name.rpartition(".")
    return f"from tck.reference.{module} import {provider} as Provider"


def test_each_symptom_says_what_it_contradicts():
    assert set(CONTRADICTIONS) == set(Symptom)
    assert {number for conditions in CONTRADICTIONS.values() for number in conditions} <= REQUIREMENTS.keys()


def test_each_must_and_should_scenario_cites_something_that_a_symptom_can_contradict():
    known = {n for symptom, numbers in CONTRADICTIONS.items() if symptom is not Symptom.UNCLASSIFIED for n in numbers}
    grounds = {s.id: cited_at(s.level, s.requirements) for s in load_suite("full").scenarios if s.level != "quality"}
    assert [id for id, cited in grounds.items() if known.isdisjoint(cited)] == []


@pytest.mark.parametrize(
    ("provider", "scenario", "level", "contradicted"),
    [
        ("defects.details.MessageOnSuccess", RESOLVES, "must", ("2.3.2",)),
        ("defects.details.NestedMetadata", FLAT, "must", ("2.2.10",)),
        ("defects.details.MissingFlagRaisesKeyError", "extended/calling/a-missing-flag-gets-*", "must", ("2.2.7",)),
        ("defects.details.OutageRaisesConnectionError", "extended/recovery/an-outage-gets-*", "must", ("2.2.7",)),
        ("defects.details.VariantIsDropped", "extended/repetition/some-variant-*", "should", ("2.2.4",)),
        ("defects.calling.HookHasNoStage", "extended/hooks/hooks-do-what-*", "must", ("4.3.1",)),
        ("freedoms.LeavesReadyToTheSdk", "extended/starting/it-emits-ready-itself", "must", ("2.8.2",)),
        ("freedoms.HasNoLifecycle", "extended/starting/it-emits-ready-itself", "quality", ()),
        ("freedoms.NumbersHave32Bits", "extended/values/a-scalar-*/precise-float", "quality", ()),
    ],
)
def test_a_failure_names_only_what_it_contradicts(tmp_path, provider, scenario, level, contradicted):
    report = run_one(adoption(tmp_path, reference(provider)), partial=True, only=[scenario]).report
    [result] = report.results
    assert (result.outcome, result.failure_level, result.contradicted) == ("failed", level, contradicted)
    assert assess(report).broken == (level == "must")


def test_a_flag_that_cannot_be_evaluated_leaves_its_metadata_undecided(tmp_path):
    only = [f"--only={glob}" for glob in (FLAT, "core/evaluation/a-flag-resolves-*")]
    done = invoke("run", adoption(tmp_path, CANNOT_EVALUATE), "--partial", *only, "--report-dir", tmp_path / "out")
    assert "level:    unknown: the scenario checks spec 2.2.10, which this failure leaves undecided" in done.out
    assert "MUSTs asked, 1 inconclusive" in done.out


def test_a_policy_is_inconclusive_about_a_failure_that_leaves_a_must_undecided(tmp_path):
    folder = suite_folder(tmp_path, OUTLINE.replace("2.2.3", "2.2.10").replace("string-flag", "targeting-key-flag"))
    invoke("run", adoption(tmp_path, CANNOT_EVALUATE), "--suite", folder, "--report-dir", tmp_path / "out")
    suite = json.loads((tmp_path / "out/mine.json").read_text())["tck"]["specRevision"]
    for levels, exit_code in ((["quality"], 3), (["must"], 0)):
        policy = write(tmp_path / "policy.toml", f'suites = ["{suite}"]{POLICY.format(levels)}')
        assert invoke("verify", tmp_path / "out", "--policy", policy, "--suite", folder).code == exit_code


def test_examples_can_have_grounds_of_their_own(tmp_path):
    scenarios = load_suite(str(suite_folder(tmp_path, OUTLINE))).scenarios
    grounds = [(s.level, s.requirements) for s in scenarios]
    assert grounds == [("must", ("2.2.3",)), ("quality", ("2.2.3",)), ("should", ("2.2.4",))]


def test_a_stored_scenario_whose_steps_are_unchanged_gets_todays_level(tmp_path):
    text = (ROOT / "features/core/evaluation.feature").read_text()
    older = "".join(line for line in text.splitlines(keepends=True) if "Quality: the spec does not say how" not in line)
    folder = suite_folder(tmp_path, evaluation=older)
    [stored] = [s for s in load_suite(str(folder)).scenarios if "largest-safe" in s.id]
    target = adoption(tmp_path, reference("freedoms.NumbersHave32Bits"))
    invoke("run", target, "--suite", folder, "--report-dir", tmp_path / "out")
    [failed] = [r for r in verify(tmp_path / "out/mine.json").report.results if r.outcome.is_failure]
    assert (stored.level, failed.id, failed.level, failed.contradicted) == ("must", stored.id, "quality", ())


@pytest.mark.parametrize(
    ("refused", "exit_code"), [("not context.targeting_key", 2), ("context.attributes", 1)], ids=["key", "attribute"]
)
def test_an_invalid_context_asks_for_a_base_context_only_if_a_key_helps(tmp_path, refused, exit_code):
    code = f"""
    from openfeature.exception import InvalidContextError
    class Provider(ReferenceProvider):
        def attributes(self, context):
            if {refused}:
                raise InvalidContextError("no")
            return super().attributes(context)
    """
    done = invoke("run", adoption(tmp_path, code), "--partial", "--only=extended/attributes/attributes-count-*")
    assert (done.code, "context=" in done.err) == (exit_code, exit_code == 2)
