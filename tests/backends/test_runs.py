"""Whole runs on networked backends: whose fault a failure is, and what is left afterwards."""

import json
import os
import signal
import subprocess

import pytest

from tck.conformance.judge import CANONICAL_KEYS

from support import TCK, is_running, messages, tck, wait_until
from support.commands import invoke
from support.testbeds import CANONICAL, adoption, descendants, recorded_pids, stand_in_docker, stock_command

CORE = ("--suite", "core", "--expect-deviations")
COMPOSE = 'Compose("compose.json", [8016])'
KILL_THE_SERVER = """(
    __import__("os").killpg(endpoint.backend._tck_testbed.child._guardian.pid, 15),
    endpoint.backend._tck_testbed.child.wait(60),
    OFREPProvider(endpoint.url("ofrep")),
)[-1]""".replace("\n", "")


def failed_steps(folder):
    finished = [step for stream in folder.glob("*.ndjson*") for step in messages(stream, "testStepFinished")]
    return [step["testStepResult"] for step in finished if step["testStepResult"]["status"] == "FAILED"]


@pytest.mark.parametrize(
    ("backend", "options", "words"),
    [
        (f"Command({stock_command('dies-on/string-flag')})", {}, ["exited with status 7", "out of memory"]),
        (f"Command({stock_command('fails/reset')})", {}, ["answered POST /reset with 500", "the disk is full"]),
        (f"Command({stock_command('stalls/reset')}, startup_timeout=4)", {}, ["did not answer POST /reset"]),
        ("Embedded()", {"provider": KILL_THE_SERVER}, ["The backend at http://127.0.0.1", "exited with status 0"]),
    ],
    ids=["dies", "answers 500", "stalls", "is ended"],
)
def test_a_backend_that_fails_ends_the_run_and_no_provider_is_blamed(tmp_path, backend, options, words):
    done = invoke("run", adoption(tmp_path, backend, **options), *CORE, "--report-dir", tmp_path / "out")
    assert done.code == 2
    assert [phrase for phrase in words if phrase not in done.err] == []
    assert list((tmp_path / "out").glob("*.json")) == failed_steps(tmp_path / "out") == []


@pytest.mark.parametrize(
    ("backend", "victim", "how"),
    [
        ("Embedded()", "parent", signal.SIGKILL),
        (f"Command({stock_command()})", "parent", signal.SIGINT),
        (COMPOSE, "parent", signal.SIGKILL),
        (COMPOSE, "worker", signal.SIGKILL),
    ],
    ids=["Embedded, killed", "Command, interrupted", "Compose, killed", "Compose, worker killed"],
)
def test_nothing_outlives_a_run(tmp_path, backend, victim, how):
    env = os.environ | {"PATH": stand_in_docker(tmp_path)}
    command = [*TCK, "run", adoption(tmp_path, backend, "hang()"), *CORE]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as parent:
        wait_until((tmp_path / "hanging").exists)
        started = [*descendants(parent.pid), *recorded_pids(tmp_path)]
        assert len(started) >= 3
        os.kill(parent.pid if victim == "parent" else started[0], how)
        try:
            wait_until(lambda: not any(map(is_running, started)))
        finally:
            parent.send_signal(signal.SIGINT)  # After the death of a worker the run would go on.


def test_adoptions_that_share_a_testbed_take_turns_past_a_proxy_and_keep_its_credentials(tmp_path, stock):
    testbed, proxy = stock(), stock()
    url = testbed.url.replace("//", "//robot:hunter2@")
    targets = [
        adoption(tmp_path, f"Http({url!r}, {{'ofrep': {testbed.port}}}, {{'X-Who': {name!r}}})", name=name)
        for name in ("one", "other")
    ]
    env = dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), proxy.url) | {"no_proxy": "", "NO_PROXY": ""}
    done = tck("run", *targets, *CORE, "--jobs", 2, "--report-dir", tmp_path / "out", env=env)
    assert (done.code, proxy.calls) == (0, [])
    callers = [headers["X-Who"] for headers in testbed.headers]
    assert callers == sorted(callers, key=callers.index)
    assert len(set(callers)) == 2
    assert json.loads((tmp_path / "out/one.json").read_bytes())["backend"] == {"controlApi": "http"}
    assert "hunter2" not in done.out + done.err + "".join(path.read_text() for path in (tmp_path / "out").iterdir())


def test_a_flag_that_only_the_testbed_lacks_is_pointed_out_with_a_line_that_works(tmp_path, stock):
    testbed = stock("lacks/large-integer-flag")
    backend = f"Http({testbed.url!r}, {{'ofrep': {testbed.port}}}"
    done = invoke("run", adoption(tmp_path, f"{backend})"), *CORE)
    assert done.code == 1
    assert "The testbed may be at fault" in done.out
    (line,) = (line.strip() for line in done.out.splitlines() if "missing_flags=" in line)
    assert line == 'missing_flags={"large-integer-flag": "the testbed does not serve it"}'
    done = invoke("run", adoption(tmp_path, f"{backend}, {line})"), *CORE)
    assert (done.code, "may be at fault" in done.out) == (3, False)


def test_a_provider_that_finds_no_flag_at_all_gets_no_such_excuse(tmp_path, stock):
    testbed = stock(*(f"lacks/{key}" for key in CANONICAL))
    done = invoke("run", adoption(tmp_path, f"Http({testbed.url!r}, {{'ofrep': {testbed.port}}})"), *CORE)
    assert (done.code, "may be at fault" in done.out) == (1, False)


def test_the_hint_knows_exactly_the_canonical_flags():
    assert sorted(CANONICAL_KEYS) == sorted(CANONICAL)
