"""A failure that was seen is never a pass, and a stall of ours blames nobody."""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support import TCK, messages, tck, wait_until
from support.adoptions import adoption, outcomes, run_one, suite_folder
from support.commands import invoke
from support.stock_testbed import StockTestbed

SCENARIOS = 6
SUITE = f"""
Feature: Strings
  Scenario Outline: string
    Given a stable provider
    And a String-flag with key "string-flag" and a default value "<default>"
    When the flag was evaluated with details
    Then the resolved details value should be "hi"
    And the error-code should be ""

    Examples:
      | default |
{"".join(f"      | d{number} |{chr(10)}" for number in range(SCENARIOS))}"""

# Calls are numbered across all processes, so the fault comes exactly once.
FAULTY = """
import itertools, json, urllib.request
from pathlib import Path
from openfeature.contrib.provider.ofrep import OFREPProvider
from tck import FlagSet
from tck.backends import Embedded, Http, HttpStub
HERE = Path(__file__).parent

def is_due(method):
    for number in itertools.count() if method == {method!r} else ():
        try:
            (HERE / f"call-{{number}}").touch(exist_ok=False)
            return number == {number}
        except FileExistsError:
            pass

def crash_in_a_thread():
    (thread := threading.Thread(target=lambda: 1 / 0)).start()
    thread.join()

class Faulty:
    def call(self, method, *arguments, **named):
        details = getattr(super(), method)(*arguments, **named)
        if is_due(method):
            {fault}
        return details
    def initialize(self, context): self.call("initialize", context)
    def shutdown(self): self.call("shutdown")
    def resolve_string_details(self, *arguments, **named):
        return self.call("resolve_string_details", *arguments, **named)

class Provider(Faulty, ReferenceProvider): pass
class Ofrep(Faulty, OFREPProvider): pass
class Own(Backend):
    def seed(self, flags): store.seed(flags)

def fetching(endpoint):
    store.seed(FlagSet.from_flagd(json.load(urllib.request.urlopen(endpoint.url("http")))))
    return Provider(store)
"""
EVALUATION = "resolve_string_details"
FAULTS = {
    "exception": "raise OSError('no')",
    "hang": "time.sleep(999)",
    "exit": "sys.exit(0)",
    "death": "os._exit(0)",
    "thread": "crash_in_a_thread()",
}
WRONG_ANSWERS = {
    "wrong value": "details = replace(details, value='ho')",
    "wrong type": "details = replace(details, value=7)",
    "error code": "from openfeature.exception import FlagNotFoundError; raise FlagNotFoundError('no')",
}
OFREP = 'lambda endpoint: Ofrep(endpoint.url("ofrep"))'
BACKENDS = {
    "in process": {"parallel": "True"},
    "own": {"backend": "Own()"},
    "embedded": {"backend": "Embedded()", "provider": OFREP},
    "stub": {"backend": "HttpStub(lambda flags, request: flags.to_flagd())", "provider": "fetching"},
    "testbed": {"backend": 'Http("{url}", ports={{"ofrep": {port}}})', "provider": OFREP},
}


def faulty(folder, fault, method=EVALUATION, number=0, **arguments):
    code = FAULTY.format(method=method, number=number, fault=(FAULTS | WRONG_ANSWERS).get(fault, fault))
    return adoption(folder, code, **{"timeouts": "Timeouts(ready=1, call=1)", "capabilities": "set()"} | arguments)


@settings(max_examples=10)
@given(
    place=st.tuples(st.sampled_from(sorted(FAULTS)), st.sampled_from(["initialize", EVALUATION, "shutdown"]))
    | st.tuples(st.sampled_from(sorted(WRONG_ANSWERS)), st.just(EVALUATION)),
    number=st.integers(0, SCENARIOS - 1),
    workers=st.none() | st.integers(1, 4),
    backend=st.sampled_from(sorted(BACKENDS)),
)
@example(("exception", EVALUATION), 2, 1, "own")
@example(("hang", EVALUATION), 5, 3, "embedded")
@example(("wrong value", EVALUATION), 4, 2, "stub")
@example(("exception", "initialize"), 1, None, "testbed")
def test_one_failure_of_any_kind_at_any_place_never_exits_0(place, number, workers, backend):
    testbed = StockTestbed()
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            arguments = {
                key: text.format(url=testbed.url, port=testbed.port) for key, text in BACKENDS[backend].items()
            }
            suite = suite_folder(folder, SUITE)
            run = run_one(faulty(folder, *place, number, **arguments), suite=suite, workers=workers, report_dir=folder)
            assert (run.exit_code, sorted(outcomes(run).values())) == (3, ["passed"] * (SCENARIOS - 1) + ["unsteady"])
            assert [end["success"] for end in messages(run.stream_path, "testRunFinished")] == [False]
    finally:
        testbed.close()


@pytest.mark.parametrize(
    ("scenario", "number", "fault"),
    [
        ("core/evaluation/the-variant-is-named/string-flag,*", 0, "wrong value"),
        ("core/events/a-change-is-announced-and-then-served", 0, "exception"),
        ("core/events/a-change-is-announced-and-then-served", 1, "wrong value"),
    ],
)
def test_a_wrong_answer_that_no_step_asserts_on_is_no_pass(tmp_path, scenario, number, fault):
    target = faulty(tmp_path, fault, number=number, capabilities="Capability.declarable()")
    [result] = run_one(target, partial=True, only=scenario).report.results
    assert (result.outcome, "The steps passed, but this answer was wrong" in result.message) == ("unsteady", True)


@pytest.mark.parametrize(("number", "fault"), [(0, "exception"), *((number, "wrong value") for number in range(5))])
def test_a_wrong_answer_while_the_provider_is_timed_or_watched_is_no_pass(tmp_path, number, fault):
    target = faulty(tmp_path, fault, number=number, capabilities="Capability.declarable()")
    run = run_one(target, partial=True, only="extended/recovery/changes-still-arrive-after-an-outage")
    assert list(outcomes(run).values()) == ["unsteady"]


def test_an_unsteady_scenario_shows_both_attempts_and_what_to_try(tmp_path):
    options = ("--suite", suite_folder(tmp_path, SUITE), "--report-dir", tmp_path / "out")
    done = tck("run", faulty(tmp_path, "wrong value", number=3), *options, "--expect-deviations")
    assert done.code == 3
    wanted = ["attempt 1: failed (wrong-value)", 'observed: "ho"', "attempt 2, alone: passed", "1 unsteady"]
    assert [words for words in [*wanted, "intermittent=True", "parallel=False"] if words not in done.out] == []
    assert len(messages(tmp_path / "out/mine.ndjson", "testCaseStarted")) == SCENARIOS
    assert invoke("verify", tmp_path / "out", *options[:2], "--require", "mandatory").code == 3


@pytest.mark.parametrize(
    ("fault", "deviation", "status"),
    [
        ("wrong value", "intermittent=True", 0),
        ("hang", "intermittent=True", 3),
        ("death", 'intermittent=True, harm="wrong-value"', 3),
        ("hang", 'intermittent=True, harm="crash"', 0),
    ],
)
def test_a_race_can_be_declared_and_a_hang_or_crash_needs_that_harm(tmp_path, fault, deviation, status):
    known = f'[KnownDeviation("A race", scenarios=["gherkin"], {deviation})]'
    target = faulty(tmp_path, fault, known_deviations=known)
    assert run_one(target, suite=suite_folder(tmp_path, SUITE), expect_deviations=True).exit_code == status


@pytest.mark.parametrize(("fault", "outcome"), [("hang", "passed"), ("wrong value", "unsteady")])
def test_a_stall_of_the_machine_excuses_a_timeout_and_no_wrong_value(tmp_path, fault, outcome):
    waits = "(HERE / 'due').touch()\n            while not (HERE / 'go').exists(): time.sleep(0.01)\n            "
    target = faulty(tmp_path, waits + (FAULTS | WRONG_ANSWERS)[fault], timeouts="Timeouts(call=2)")
    command = [*TCK, "run", target, "--suite", suite_folder(tmp_path, SUITE), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        wait_until((tmp_path / "due").exists)
        # Only the parent measures the machine, so stopping it stands for stopping all.
        os.kill(run.pid, signal.SIGSTOP)
        time.sleep(1.5)
        os.kill(run.pid, signal.SIGCONT)
        (tmp_path / "go").touch()
        [first, *_] = json.load(run.stdout)["runs"][0]["scenarios"]
    assert first["outcome"] == outcome
    assert [one["result"] for one in first["attempts"]] == ["excused" if fault == "hang" else "failed", "passed"]
