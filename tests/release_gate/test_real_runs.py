"""The gate on real runs of small suites."""

import sys

import pytest

from tck import verify
from tck.files.documents import canonical_flags

from support import ROOT, require, write
from support.adoptions import TWO_FLAGS, adoption, run_one, suite_folder
from support.commands import invoke
from support.gates import STRICT, changes, gate_in, verdicts

WRONG_STRING = """
class Provider(ReferenceProvider):
    def resolve_string_details(self, *arguments, **options):
        raise OSError(f"no answer from 127.0.0.1:{os.getpid()} at {time.time()}")
"""
STRING = "gherkin/two/string"


@pytest.fixture
def gate(tmp_path):
    return gate_in(tmp_path)


def run(folder, code="", text=TWO_FLAGS, flags=None, **arguments):
    suite = suite_folder(folder, text, flags)
    return run_one(adoption(folder, code, **arguments), suite=suite, report_dir=folder).envelope_path, suite


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return run(tmp_path_factory.mktemp("first"))


@pytest.fixture
def against(gate, tmp_path):
    def gate_run(before, *arguments, budget=STRICT, **options):
        report, suite = run(tmp_path / "second", *arguments, **options)
        return gate(report, budget, before=before[0], suites=[before[1], suite])

    return gate_run


def test_comments_and_the_order_of_scenarios_are_no_content(against, first):
    head, boolean, string = TWO_FLAGS.split("  Scenario")
    finished = against(first, text=f"# A remark.{head}  Scenario{string}\n  Scenario{boolean}")
    assert (finished.code, changes(finished)) == (0, {})


def test_other_flags_are_inconclusive(against, first):
    flags = canonical_flags().to_flagd()
    flags["flags"]["float-flag"]["variants"]["half"] = 0.75
    finished = against(first, flags=flags)
    assert finished.code == 3 and "other flags" in finished.json["rules"][-1]["reason"]


def test_a_scenario_with_other_steps_is_not_counted(against, first):
    finished = against(first, text=TWO_FLAGS.replace('"hi"', '"hello"'))
    assert (verdicts(finished), changes(finished)) == ({"all": "PASS", "suite": "INCONCLUSIVE"}, {STRING: "regressed"})


def test_a_regression_blocks_though_the_rest_of_the_suite_changed(against, first):
    finished = against(first, WRONG_STRING, text=TWO_FLAGS.replace("Scenario: boolean", "Scenario: new"))
    assert verdicts(finished) == {"all": "BLOCK", "suite": "INCONCLUSIVE"}
    assert changes(finished) == {"gherkin/two/boolean": "removed", "gherkin/two/new": "added", STRING: "regressed"}


def test_a_pass_that_can_no_longer_be_tested_blames_nobody_and_is_no_pass(against, first):
    backend = 'InProcess(store.seed, missing_flags={"string-flag": "not on this plan"})'
    finished = against(first, backend=backend)
    assert (verdicts(finished), changes(finished)) == ({"all": "INCONCLUSIVE"}, {STRING: "newly unavailable"})


def test_an_intermittent_deviation_counts_once_and_never_flaps(gate, first, tmp_path):
    deviations = f'[KnownDeviation("Flaky", scenarios=["{STRING}"], intermittent=True)]'
    (lucky, suite), (unlucky, _) = (
        run(tmp_path / name, code, known_deviations=deviations) for name, code in (("a", ""), ("b", WRONG_STRING))
    )
    assert changes(gate(lucky, before=first[0], suites=[suite])) == {STRING: "regressed"}
    frozen = set()
    for before, after in ((lucky, unlucky), (unlucky, lucky)):
        finished = gate(after, STRICT, "--format", "text", before=before, suites=[suite])
        assert finished.code == 0 and f"Still intermittent, so not compared (1)\n  - {STRING}" in finished.out
        frozen.add((tmp_path / "baseline.json").read_bytes())
    assert len(frozen) == 1


WRONG_VALUE = """
class Wrong(ReferenceProvider):
    def resolve_string_details(self, *arguments, **options):
        self.was_wrong = True
        return replace(super().resolve_string_details(*arguments, **options), value="wrong")
class Provider(Wrong): pass
"""
ENDS_THE_PROCESS = """
class Provider(ReferenceProvider):
    def resolve_string_details(self, *arguments, **options):
        os._exit(7)
"""
THEN_ENDS_THE_PROCESS = f"""{WRONG_VALUE}
class Provider(Wrong):
    def shutdown(self):
        return os._exit(7) if hasattr(self, "was_wrong") else super().shutdown()
"""


@pytest.fixture(scope="module")
def wrong(tmp_path_factory):
    return run(tmp_path_factory.mktemp("wrong"), WRONG_VALUE)


@pytest.mark.parametrize("code", [ENDS_THE_PROCESS, THEN_ENDS_THE_PROCESS], ids=["instead", "as well"])
def test_a_new_crash_is_worse_than_a_wrong_value_and_counts_once(gate, wrong, tmp_path, code):
    crashing, suite = run(tmp_path / "crashing", code)
    finished = gate(crashing, before=wrong[0], suites=[suite])
    assert (verdicts(finished), changes(finished)) == ({"all": "BLOCK"}, {STRING: "regressed"})
    assert changes(gate(crashing, before=crashing, suites=[suite])) == {}
    reports = {"wrong": wrong[0], "crashing": crashing}
    waiver = f'[[rule]]\nslice = "all"\n[[waiver]]\nscenarios = ["{STRING}"]\nreason = "Unused."\nuntil = 2999-01-01\n'
    policy = write(tmp_path / "policy.toml", waiver)
    uses = {name: verify(path, suites=suite, policy=policy).acceptance.waivers[0] for name, path in reports.items()}
    assert (uses["wrong"].crashes, uses["crashing"].crashes) == ([], [STRING])


def test_a_crash_is_worse_than_an_intermittent_deviation_that_names_no_harm(against, tmp_path):
    deviations = f'[KnownDeviation("Flaky", scenarios=["{STRING}"], intermittent=True)]'
    finished = against(run(tmp_path, known_deviations=deviations), ENDS_THE_PROCESS, known_deviations=deviations)
    assert (verdicts(finished), changes(finished)) == ({"all": "BLOCK"}, {STRING: "regressed"})


ODD_REPLIES = """
Feature: Replies
  @backend-faults
  Scenario Outline: odd
    Given a stable provider
    And a String-flag with key "string-flag" and a default value "fallback"
    And the backend answers with <reply>
    When the flag was evaluated with details
    Then the resolved details value should be "<value>"

    Examples:
      | reply       | value    |
      | no metadata | hi       |
      | status 500  | fallback |
"""
OFREP = """
from openfeature.contrib.provider.ofrep import OFREPProvider

def make(endpoint):
    return OFREPProvider(endpoint.url("ofrep"))
"""


def test_a_downgrade_of_the_ofrep_provider_is_blocked_and_a_rerun_changes_no_byte(gate, tmp_path):
    older = ROOT / ".venvs/ofrep-0.1.1/bin/python"
    require(older.exists(), "the environment ofrep-0.1.1")
    factory = write(tmp_path / "factory.py", OFREP)
    (current, suite), (again, _), (downgraded, _) = (
        run(
            tmp_path / name,
            "from tck import Driver\nfrom tck.backends import Embedded",
            ODD_REPLIES,
            backend="Embedded()",
            provider=f"Driver.python({str(python)!r}, {f'{factory}:make'!r})",
        )
        for name, python in (("a", sys.executable), ("b", sys.executable), ("c", older))
    )
    finished = gate(downgraded, STRICT, "--format", "text", before=current, suites=[suite])
    assert finished.code == 1 and "Protocol Provider 0.1.1" in finished.out
    assert "Regressed (1)\n    gherkin/two/odd/no_metadata,hi: passed → failed" in finished.out
    assert "expected: " in finished.out
    invoke("baseline", again, "-o", tmp_path / "again.json", "--suite", suite)
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "baseline.json").read_bytes()
