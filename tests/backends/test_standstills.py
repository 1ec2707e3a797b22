"""A measured stall of the backend excuses a timeout. A backend that was serving excuses nothing."""

import json
import textwrap

import pytest

from support import write
from support.adoptions import outcomes, run_one
from support.commands import invoke

# `pause` stops the servers that this worker started, and lets them go on a moment later.
PRELUDE = """
import os, signal, subprocess, sys, threading, time
from pathlib import Path
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.exception import GeneralError
from openfeature.flag_evaluation import FlagResolutionDetails as Wrong
from support.testbeds import descendants, stock_command
from tck import Adoption, Timeouts
from tck.backends import Backend, Command, Embedded, Unmanaged

paused = []
def pause():
    if paused:
        return
    paused.extend(descendants(os.getpid()))
    for pid in paused:
        os.kill(pid, signal.SIGSTOP)
    threading.Timer(2.5, resume).start()

def resume():
    pids, paused[:] = list(paused), []
    for pid in pids:
        os.kill(pid, signal.SIGCONT)

def fail():
    raise GeneralError("a slip of the provider's own")

class Own(Backend):
    def __init__(self):
        self.server = Command(stock_command())
        self.open, self.close, self.ports = self.server.open, self.server.close, self.server.ports

class Live(Own, Unmanaged): pass

def once():
    is_first = not Path("troubled").exists()
    Path("troubled").touch()
    return is_first

asked = []
class Provider(OFREPProvider):
    def resolve_string_details(self, flag_key, default_value, evaluation_context=None):
        asked.append(flag_key)
        if flag_key == "string-flag" and WHEN(asked.count(flag_key)):
            TROUBLE()
        return super().resolve_string_details(flag_key, default_value, evaluation_context)
"""
ONLY = {"suite": "core", "partial": True, "only": "core/evaluation/a-flag-*/string-flag*"}
PLAN = """
[population]
size = 200
[[rollout]]
flag = "string-flag"
type = "string"
default = "none"
weights = { hi = 1 }
"""


@pytest.fixture
def target(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"))

    def make(backend, trouble="pause", when="once()", gives_up=0.5, call=15):
        provider = f"lambda e: Provider(e.url('ofrep'), timeout={gives_up})"
        adoption = f"Adoption('acme', {backend}, {provider}, capabilities=(), timeouts=Timeouts(call={call}))"
        return write(tmp_path / "a.py", f"{PRELUDE}\nTROUBLE, WHEN = {trouble}, lambda n: {when}\nacme = {adoption}\n")

    return make


@pytest.mark.parametrize("backend", ["Embedded()", "Command(stock_command())", "Own()"])
@pytest.mark.parametrize("limits", [{}, {"gives_up": 5, "call": 1}], ids=["the provider's limit", "ours"])
def test_a_scenario_that_timed_out_in_a_stall_is_repeated_and_says_why(target, backend, limits):
    run = run_one(target(backend, **limits), **ONLY)
    [result] = run.report.results
    assert (run.exit_code, [attempt.result for attempt in result.attempts]) == (0, ["excused", "passed"])
    assert "backend" in result.excused_because


@pytest.mark.parametrize("backend", ["Embedded()", "Command(stock_command())", "Own()"])
def test_an_error_beside_a_server_that_was_serving_is_not_excused(target, backend):
    run = run_one(target(backend, "fail"), **ONLY)
    assert (run.exit_code, list(outcomes(run).values())) == (3, ["unsteady"])


def test_an_error_that_comes_again_is_the_providers(target):
    assert run_one(target("Own()", "fail", when="True"), **ONLY).exit_code == 1


def test_a_stall_does_not_excuse_a_wrong_value(target):
    wrong = "lambda: (pause(), time.sleep(3), setattr(OFREPProvider, 'resolve_string_details', lambda *_: Wrong('no')))"
    run = run_one(target("Embedded()", wrong), **ONLY)
    assert (run.exit_code, list(outcomes(run).values())) == (3, ["unsteady"])


def test_a_server_that_stalls_in_every_attempt_ends_the_run(target):
    run = run_one(target("Embedded()", when="True"), **ONLY)
    assert run.exit_code == 2, [(result.outcome, result.failures) for result in run.report.results]
    assert "stalled in each of 3 attempts" in run.error.message


def test_a_backend_of_the_users_own_that_dies_ends_the_run(target):
    run = run_one(target("(own := Own())", "lambda: own.close()"), **ONLY)
    assert (run.exit_code, "no longer listens" in run.error.message) == (2, True)


@pytest.mark.parametrize("backend", ["Embedded()", "Live()"])
@pytest.mark.parametrize("limits", [{}, {"gives_up": 5, "call": 1}], ids=["the provider's limit", "ours"])
def test_parity_asks_again_after_a_standstill(target, tmp_path, backend, limits):
    done = invoke("parity", target(backend, when="n == 100", **limits), "--plan", write(tmp_path / "plan.toml", PLAN))
    assert done.code == 0, done.out + done.err


def test_parity_blocks_on_a_slip_beside_a_server_that_was_serving(target, tmp_path):
    plan = write(tmp_path / "plan.toml", PLAN)
    assert invoke("parity", target("Embedded()", "fail", when="n == 100"), "--plan", plan).code == 1


def test_a_capture_holds_the_answer_and_not_the_standstill(target, tmp_path):
    case = {"id": "c", "flag": "string-flag", "type": "string", "default": "none"}
    fixture = write(tmp_path / "fixture.json", json.dumps({"cases": [case]}))
    assert invoke("capture", target("Live()"), "--fixtures", fixture, "-o", "capture.json").code == 0
    assert json.loads((tmp_path / "capture.json").read_text())["fixtures"][0]["cases"][0]["value"] == "hi"


def test_what_a_provider_still_held_during_a_standstill_is_asked_again(tmp_path, target):
    code = """
    from dataclasses import replace
    from tck.reference import ReferenceProvider, Store
    class Stale(ReferenceProvider):
        def resolve(self, *arguments):
            asked.append(arguments)
            if len(asked) == 1:
                pause()
                time.sleep(3)
                return replace(super().resolve(*arguments), reason="STALE")
            return super().resolve(*arguments)
    store = Store()
    acme = Adoption("acme", Embedded(), lambda endpoint: store.seed(endpoint.flags) or Stale(store))
    """
    write(tmp_path / "a.py", PRELUDE + textwrap.dedent(code))
    case = {"id": "c", "flag": "string-flag", "type": "string", "default": "none"}
    fixture = write(tmp_path / "fixture.json", json.dumps({"cases": [case]}))
    assert invoke("equivalence", "a.py", "tck.reference:in_process", "--fixtures", fixture, "--out", "out").code == 0
