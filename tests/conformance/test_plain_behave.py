"""A checkout is a behave project: the same steps, gate and stream as `tck run`, and no envelope."""

import json
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from tck.files.lines import read_lines
from tck.report.accounts import Accounts
from tck.report.problems import Problems
from tck.report.stream import Stream

from support import ROOT, messages, official_messages_schema, outcomes_by_cucumber_query, write
from support.adoptions import adoption, run_one

FAULTY = """
class Provider(ReferenceProvider):
    def resolve_float_details(self, *arguments, **named):
        return replace(super().resolve_float_details(*arguments, **named), value=-1.0)
    def shutdown(self):
        assert not os.environ.get("BAD_SHUTDOWN")
"""


def behave(folder, *arguments):
    """The exit status, what was printed, and the stream, which accounts for all that is in it."""
    stream = folder / "results.ndjson"
    command = [sys.executable, "-m", "behave", "-f", "tck:Formatter", "-o", stream, "-f", "plain", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if not stream.exists():
        return done.returncode, done.stdout + done.stderr, {}
    accounts = Accounts(Stream(read_lines(stream.read_text().splitlines(), stream), Problems()))
    assert list(accounts.stream.problems) == []
    assert accounts.stream.facts.body.partial
    return done.returncode, done.stdout + done.stderr, {e.scenario.id: e.status.name for e in accounts.executions}


def statuses(run):
    return {result.id: result.status.name for result in run.report.results}


def test_with_no_arguments_it_runs_the_whole_suite_on_the_reference_provider_as_tck_run_does(tmp_path):
    status, printed, found = behave(tmp_path)
    assert (status, found) == (0, statuses(run_one("tck.reference:in_process"))), printed[-2000:]
    assert [path.name for path in tmp_path.iterdir()] == ["results.ndjson"]


def test_a_target_is_gated_and_fails_as_in_tck_run_and_cucumbers_tools_read_the_stream(tmp_path):
    target = adoption(tmp_path, FAULTY, capabilities="Capability.declarable_except('@object')")
    status, printed, found = behave(tmp_path, "features/core", "-D", f"target={target}")
    assert (status, found) == (1, statuses(run_one(target, suite="core")))
    assert set(found.values()) == {"PASSED", "FAILED", "SKIPPED"}
    assert "observed: -1.0" in printed

    validator = Draft202012Validator(json.loads(official_messages_schema().read_text()))
    for message in messages(tmp_path / "results.ndjson")[::5]:
        validator.validate(message)
    [theirs] = outcomes_by_cucumber_query(tmp_path / "results.ndjson")
    assert {name: count for name, count in theirs["counts"].items() if count} == {
        name: list(found.values()).count(name) for name in set(found.values())
    }


@pytest.mark.parametrize("choice", [["features/core/metadata.feature:3"], ["--name", "The provider has a name"]])
def test_one_scenario_can_be_picked(tmp_path, choice):
    status, _, found = behave(tmp_path, *choice)
    assert (status, found) == (0, {"core/metadata/the-provider-has-a-name": "PASSED"})


def test_a_networked_target_gets_its_backend(tmp_path):
    status, _, found = behave(tmp_path, "features/core/events.feature", "-D", "target=tck.reference:networked")
    assert (status, set(found.values())) == (0, {"PASSED"})


def test_a_provider_that_cannot_be_released_fails_its_scenario(tmp_path, monkeypatch):
    monkeypatch.setenv("BAD_SHUTDOWN", "1")
    status, _, found = behave(tmp_path, "features/core/metadata.feature", "-D", f"target={adoption(tmp_path, FAULTY)}")
    assert (status, list(found.values())) == (1, ["FAILED"])


def test_a_provider_that_hangs_fails_its_scenario_and_behave_ends(tmp_path):
    code = "class Provider(ReferenceProvider):\n    def initialize(self, context): time.sleep(600)"
    target = adoption(tmp_path, code, timeouts="Timeouts(ready=0.2)")
    status, printed, _ = behave(tmp_path, "features/core/metadata.feature", "-D", f"target={target}")
    assert (status, "did not return within 0.2 s" in printed) == (1, True)


@pytest.mark.parametrize("function", ["seed", "stop"])
def test_a_backend_that_fails_ends_the_run(tmp_path, function):
    parts = {"seed": "store.seed", "stop": "store.stop", "start": "store.start"} | {function: "lambda *_: 1 / 0"}
    target = adoption(tmp_path, backend=f"InProcess({', '.join(parts.values())})")
    status, printed, found = behave(tmp_path, "features/core", "-D", f"target={target}")
    assert (status, f"The backend's {function} failed" in printed) == (1, True)
    assert (list(found.values()).count("FAILED"), list(found.values())[-1]) == (1, "FAILED")


def test_an_extension_runs_with_its_own_steps_and_a_plain_assert_fails_it(tmp_path):
    feature = "Feature: Mine\n  Scenario: Mine\n    Given a stable provider\n    Then it has {} flags\n"
    write(tmp_path / "extensions/mine.feature", feature.format(0))
    steps = """
    from behave import then
    @then("it has {int} flags")
    def count(context, number):
        assert len(context.tck.endpoint.flags) == number, "it has more"
    """
    write(tmp_path / "extensions/mine.py", steps)
    target = adoption(tmp_path, extensions="'extensions'")
    paths = ["features/core/metadata.feature", tmp_path / "extensions"]
    status, printed, found = behave(tmp_path, *paths, "-D", f"target={target}")
    assert (status, found["extensions/mine/mine"], "it has more" in printed) == (1, "FAILED", True)
    status, printed, _ = behave(tmp_path, *paths)
    assert (status, "neither the installed suite nor" in printed) == (1, True)


def test_a_target_with_several_adoptions_is_refused(tmp_path):
    status, printed, found = behave(tmp_path, "-D", "target=tck.reference")
    assert (status, "Pick one" in printed, found) == (1, True, {})
