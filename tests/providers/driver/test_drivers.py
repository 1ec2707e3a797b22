"""Whole runs through a driver."""

import json
import os
import signal
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from tck.core.adoption import Driver

from support import TCK, is_running, messages, require_node, wait_until, write
from support.commands import invoke
from support.drivers import node_module, node_provider, python_provider, small_suite, tampered, target
from support.schemas import validator

TWO_SCENARIOS = """
Scenario: A boolean
  Given a stable provider
  And a Boolean-flag with key "boolean-flag" and a default value "false"
  When the flag was evaluated with details
  Then the resolved details value should be "true"

Scenario: A string
  Given a stable provider
  And a String-flag with key "string-flag" and a default value "fallback"
  When the flag was evaluated with details
  Then the resolved details value should be "hi"
"""
# It passes both streams on, and keeps a copy.
RECORDED = """#!/bin/sh
tee -a "$LOG.requests" | {} "$@" | tee -a "$LOG.replies"
"""


def results(stream):
    return [step["testStepResult"] for step in messages(stream, "testStepFinished")]


def recorded(folder, name, program):
    script = write(folder / f"{name}.sh", RECORDED.format(program))
    script.chmod(0o755)
    return script


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The full suite has run there on the correct JavaScript provider."""
    folder = tmp_path_factory.mktemp("javascript")
    node_provider(folder)
    script = recorded(folder, "node", require_node())
    driver = f"Driver.node('provider.mjs', executable={str(script)!r}, env={{'LOG': 'node'}})"
    done = invoke("run", target(folder, js=f"{driver}, timeouts=Timeouts(quiet=0.05)"), "--report-dir", folder)
    assert done.code == 0, done.out + done.err
    return folder


def test_a_correct_javascript_provider_passes_all_that_its_language_and_backend_can_ask(folder):
    envelope = json.loads((folder / "js.json").read_text())
    assert envelope["provider"] == {"name": "correct", "language": "javascript", "configuration": "js"}
    assert envelope["sdk"] == {"name": "@openfeature/server-sdk", "version": "1.23.0"}
    carried = {tag["name"] for pickle in messages(folder / "js.ndjson", "pickle") for tag in pickle["tags"]}
    undeclared = carried - set(envelope["declaration"]["declared"])
    assert undeclared == {
        *("@numeric-coercion", "@integers-in-structures", "@async", "@clean-exit"),
        *("@backend-faults", "@reply-fields", "@malformed-flags", "@json-logic", "@streaming", "@retries"),
        *("@context-delivery", "@tracking-delivery", "@date-rules", "@client-side", "@overlapping-changes"),
    }
    assert {result["status"] for result in results(folder / "js.ndjson")} == {"PASSED", "SKIPPED"}


def test_the_skips_say_that_the_limit_is_the_languages_and_readers_understand_them(folder):
    skips = {result["message"] for result in results(folder / "js.ndjson") if "message" in result}
    reasons = {reason for skip in skips for reason in skip.split("; ")}
    for tag in ("@numeric-coercion", "@async"):
        [reason] = [reason for reason in reasons if reason.startswith(tag)]
        assert reason.startswith(f"{tag} is beyond the language") and "JavaScript" in reason
    for command in ("verify", "show"):
        done = invoke(command, folder / "js.json")
        assert (done.code, "inexpressible" in done.out) == (0, True)


def test_a_capability_beyond_the_language_cannot_be_declared(folder, tmp_path):
    done = invoke("run", target(tmp_path, js=f"{Driver.node(folder / 'provider.mjs')!r}, capabilities={{'@async'}}"))
    assert done.code == 2
    assert "@async cannot be declared: the JavaScript SDK" in done.err


def assert_follows_the_schema(log):
    schema = validator("driver-protocol").schema
    requests, replies = (messages(f"{log}.{side}") for side in ("requests", "replies"))
    replies = [reply for reply in replies if "progress" not in reply]
    # One of each shape, since validation is slow.
    shapes = {
        (request["op"], str(sorted(request)), len(str(reply)) // 40): (request, reply)
        for request, reply in zip(requests, replies, strict=True)
        if request["op"] != "from-a-later-release" and "fromALaterRelease" not in request
    }
    for request, reply in shapes.values():
        for part, value in (("request", request), ("reply", reply), (f"{request['op']}Result", reply["result"])):
            Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{part}"}).validate(value)
    return {op for op, _, _ in shapes}, {
        form["properties"]["op"]["const"] for form in schema["$defs"]["request"]["oneOf"]
    }


def test_all_that_passes_to_and_from_the_node_driver_follows_the_schema(folder):
    used, described = assert_follows_the_schema(folder / "node")
    assert used == described - {"echo", "blockers", "endLoop", "holdsLoop", "setContext", "startUp", "debug"}


def test_so_does_all_that_passes_to_and_from_the_python_driver(tmp_path):
    python_provider(tmp_path)
    script = recorded(tmp_path, "python", sys.executable)
    driver = f"Driver.python({str(script)!r}, 'odd.py:factory', env={{'LOG': 'python'}})"
    assert invoke("driver", "check", target(tmp_path, py=driver)).code == 0
    optional = ("extended/instances/the-newer-one-outlives-*", "extended/exit", "extended/async/*second-event-loop")
    assert invoke("run", target(tmp_path, py=driver), "--partial", *(f"--only={glob}" for glob in optional)).code == 0
    used, described = assert_follows_the_schema(tmp_path / "python")
    assert used == described - {"stop", "start", "setContext", "startUp", "debug"}


def test_a_provider_that_kills_its_driver_fails_that_scenario_alone(tmp_path):
    members = "resolveBooleanEvaluation() { console.error('giving up, key hunter2'); process.exit(0); }"
    conformance = target(tmp_path, js=f"{node_provider(tmp_path, members)!r}, secrets=['hunter2']")
    done = invoke("run", conformance, "--suite", small_suite(tmp_path, TWO_SCENARIOS), "--report-dir", tmp_path)
    assert done.code == 1
    assert "1 passed, 1 failed" in done.out
    [failure] = [result["message"] for result in results(tmp_path / "js.ndjson") if result["status"] == "FAILED"]
    assert "the driver exited with status 0" in failure
    assert failure.endswith("giving up, key [redacted]")


def test_a_scenario_that_looks_at_what_is_left_running_gets_a_fresh_driver(tmp_path):
    # The second provider in a process leaks, as if it shared a connection with the first.
    members = "async onClose() { if (closed++) setInterval(() => {}, 1000); return super.onClose(); }"
    leak_check = """
@clean-shutdown
Scenario: Nothing is left
  Given a stable provider
  When the provider is shut down
  Then nothing that the provider started should be left running
"""
    conformance = target(tmp_path, js=node_provider(tmp_path, members, "let closed = 0;"))
    done = invoke("run", conformance, "--suite", small_suite(tmp_path, TWO_SCENARIOS + leak_check))
    assert (done.code, "3 passed" in done.out) == (0, True)


def test_a_driver_that_breaks_the_protocol_leaves_no_report(tmp_path):
    driver = tampered(tmp_path, 'if op == "evaluate": print("out of answers", file=sys.stderr); reply["result"] = []')
    suite = small_suite(tmp_path, TWO_SCENARIOS)
    done = invoke("run", target(tmp_path, odd=driver), "--suite", suite, "--report-dir", tmp_path)
    assert done.code == 2
    assert "it has 0 answers for 1 requests" in done.err
    assert "out of answers" in done.err
    assert not (tmp_path / "odd.json").exists()


def test_a_module_that_can_stop_must_be_able_to_start(tmp_path):
    done = invoke("run", target(tmp_path, js=node_module(tmp_path, 'export { default, stop } from "./correct.mjs";')))
    assert done.code == 2
    assert "must export both stop and start" in done.err


def test_the_exports_are_not_the_backend_if_the_adoption_has_its_own(tmp_path):
    before = "def seed(flags): raise SystemExit\nfrom tck.reference.provider import Store"
    members = "def __init__(self, store): super().__init__(store); store.seed(load_suite('core').flags)"
    driver = python_provider(tmp_path, members, f"{before}\nfrom tck.suite.loading import load_suite")
    conformance = target(tmp_path, own=driver)
    conformance.write_text(conformance.read_text().replace("InProcess(),", "InProcess(lambda flags: None),"))
    assert invoke("run", conformance, "--suite", small_suite(tmp_path, TWO_SCENARIOS)).code == 0


def test_no_driver_waits_for_an_adoption_that_its_worker_will_not_run(tmp_path):
    before = """
    import { appendFileSync } from "node:fs";
    const note = (what) => appendFileSync("diary", `${process.env.NAME} ${what}, `);
    note("starts");
    process.on("exit", () => note("ends"));
    """
    node_provider(tmp_path, "constructor() { super(); note('builds'); }", before)
    drivers = {name: f"Driver.node('provider.mjs', env={{'NAME': {name!r}}})" for name in "ab"}
    assert invoke("run", target(tmp_path, **drivers), "--suite", small_suite(tmp_path, TWO_SCENARIOS)).code == 0
    assert (tmp_path / "diary").read_text() == (
        "a starts, b starts, b ends, a builds, a builds, a ends, b starts, b builds, b builds, b ends, "
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_neither_a_busy_driver_nor_its_child_outlives_the_run(tmp_path, ending):
    before = 'import { spawn } from "node:child_process";\nimport { renameSync, writeFileSync } from "node:fs";'
    members = """resolveBooleanEvaluation() {
        writeFileSync("draft", `${process.pid} ${spawn("sleep", ["120"]).pid}`);
        renameSync("draft", "pids");
        for (const end = Date.now() + 120_000; Date.now() < end; );
    }"""
    conformance = target(tmp_path, js=f"{node_provider(tmp_path, members, before)!r}, timeouts=Timeouts(call=100)")
    command = [*TCK, "run", conformance, "--suite", small_suite(tmp_path, TWO_SCENARIOS)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        wait_until((tmp_path / "pids").exists)
        os.kill(run.pid, ending)
    pids = (tmp_path / "pids").read_text().split()
    wait_until(lambda: not any(map(is_running, pids)), 30)
