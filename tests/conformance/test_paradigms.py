"""Each provider is held to the scenarios of its own paradigm, and every reader of a report tells which that was."""

import json
import shutil

import pytest

from support import ROOT, write
from support.adoptions import adoption, outcomes, run_one, suite_folder
from support.commands import invoke

CLIENT = """
from tck import Adoption
from tck.backends import Embedded
from tck.reference.client import ClientProvider, client_factory
client = Adoption("client", Embedded(), client_factory(ClientProvider, 5), capabilities={"@targeting"}, parallel=False)
"""
SCENARIOS = """
Feature: Paradigms
  Background:
    Given a stable provider
    And the flag "targeting-key-flag"
    And a context containing a targeting key with value "5c3d8535-f81a-4478-a6d3-afaa4d51199e"

  @targeting
  Scenario: either
    Spec: 2.2.3
    Then the answer should be right in the end

  @async
  Scenario: server
    Spec: 2.2.3
    Then the answer should be right 2 times in a row asynchronously

  @client-side @targeting
  Scenario: client
    Spec: 2.2.3
    When the context is changed
    Then the answer should be right in the end
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paradigms")
    suite = suite_folder(folder, paradigms=SCENARIOS)
    targets = {"mine": adoption(folder), "client": write(folder / "client.py", CLIENT)}
    found = {name: run_one(target, suite=suite, report_dir=folder / "reports") for name, target in targets.items()}
    return folder, found


def verify(folder, name, *options):
    return invoke("verify", folder / f"reports/{name}.json", "--suite", folder / "assets", *options)


def test_the_paradigm_decides_what_runs_and_nobody_has_declined_the_rest(runs):
    def of(name):
        return [outcomes(runs[1][name])[f"gherkin/paradigms/{id}"] for id in ("either", "server", "client")]

    assert of("mine") == ["passed", "passed", "inexpressible"]
    assert of("client") == ["passed", "inexpressible", "passed"]


def test_the_matrix_marks_the_client_and_finds_nothing_lacking_in_the_server(runs):
    arguments = ("show", runs[0] / "reports", "--suite", runs[0] / "assets")
    shown = invoke(*arguments, "--format", "json").json
    assert {report["name"]: report["clientSide"] for report in shown["reports"]} == {"client": True, "mine": False}
    cells = {row["name"]: row["cells"] for row in shown["capabilities"]}
    assert [cell["state"] for cell in cells["@client-side"]] == ["passed", "inexpressible"]
    # The client's cell takes in the client-side scenario that needs @targeting. The server's lacks nothing without it.
    tallies = [{outcome: count for outcome, count in cell["tally"].items() if count} for cell in cells["@targeting"]]
    assert tallies == [{"passed": 2}, {"passed": 1}]
    assert "1 of 2" not in invoke(*arguments).out.partition("@targeting")[2].partition("\n")[0]
    assert "python, client-side" in invoke(*arguments, "--format", "html").out


def test_a_policy_asks_a_server_side_provider_for_client_side_scenarios_only_by_name(runs, tmp_path):
    def judged(name, slice):
        suite = runs[1][name].report.envelope.tck.spec_revision
        policy = write(tmp_path / "policy.toml", f'suites = ["{suite}"]\n[[rule]]\nslice = "{slice}"\n')
        return verify(runs[0], name, "--policy", policy)

    assert [judged("mine", "all").code, judged("client", "@client-side").code] == [0, 0]
    for name, slice, side in (("mine", "@client-side", "server"), ("client", "all", "client")):
        refused = judged(name, slice)
        assert (refused.code, f"a {side}-side provider is not asked about" in refused.out) == (1, True), refused.out


@pytest.mark.parametrize(
    ("name", "declared", "problem"),
    [
        ("mine", ["@client-side", "@targeting"], "inexpressible-declared"),
        ("client", ["@targeting"], "undeclared-ran"),
        ("client", ["@async", "@client-side", "@targeting"], "inexpressible-declared"),
    ],
)
def test_an_edited_envelope_does_not_change_the_paradigm(runs, tmp_path, name, declared, problem):
    assert verify(runs[0], name).code == 0
    folder = shutil.copytree(runs[0], tmp_path / "copy")
    envelope = json.loads((path := folder / f"reports/{name}.json").read_text())
    path.write_text(json.dumps(envelope | {"declaration": {"declared": declared}}))
    refused = verify(folder, name, "--format", "json")
    assert (refused.code, f'"{problem}"' in refused.out) == (1, True), refused.out


def test_a_comparison_puts_the_gaps_down_to_the_paradigms(runs):
    reports = (runs[0] / f"reports/{name}.json" for name in ("mine", "client"))
    findings = invoke("compare", *reports, "--suite", runs[0] / "assets", "--format", "json").json["findings"]
    assert {finding["id"].rpartition(":")[0] for finding in findings} == {
        "capability:scope-gap:@async",
        "capability:scope-gap:@client-side",
        "setup:different:control-path",
        "setup:different:language",
    }


def test_a_client_side_provider_gives_the_same_answers_as_a_server_side_one_for_each_context(runs, tmp_path):
    stacks, fixtures = (runs[0] / "conformance.py", runs[0] / "client.py"), ROOT / "examples/equivalence/fixtures"
    done = invoke("equivalence", *stacks, "--fixtures", fixtures / "regions.json", "--out", tmp_path)
    assert (done.code, "8 of 8 cases were really compared" in done.out) == (0, True), done.out + done.err
