"""Flagd(), on the flagd that FLAGD names, or else on the stand-in."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tck import Flag, FlagSet, Rule
from tck.backends import Flagd, relay
from tck.core.errors import AdoptionError, SetupError

from support import EXAMPLES, TCK, is_running, wait_until, write
from support.adoptions import TWO_FLAGS, run_one, suite_folder
from support.commands import invoke
from support.drivers import web_project
from support.questions import FLAGD_FLAGS, channel_to
from support.servers import flagd, flagd_program
from support.testbeds import CANONICAL, adoption, ask, changed, changing_value, descendants, is_refused, opened


@pytest.fixture
def backend():
    with opened(flagd()) as opened_backend:
        opened_backend.seed(CANONICAL)
        yield opened_backend


def backend_code(program):
    return f"__import__('tck.backends').backends.Flagd({program!r})"


def target(folder, *provider):
    return adoption(folder, backend_code(flagd_program()), *provider)


def script(folder, text):
    (path := write(folder / "flagd", f"#!/bin/sh\n{text}\n")).chmod(0o755)
    return path


def test_each_change_is_served_when_the_call_returns(backend):
    port = backend.ports()["ofrep"]
    for number in range(15):
        # Only the rule differs, which no answer without a context shows.
        flag = Flag("f", variants={"miss": 0, "hit": 1}, default_variant="miss", rules=[Rule("n", number, "hit")])
        backend.change(CANONICAL.with_flags([flag]), ["f"])
        assert ask(port, "f", {"n": number}).json()["variant"] == "hit"
    backend.seed(FLAGD_FLAGS)
    assert ask(port, "shared-rule", {"referrer": "c/d"}).json()["value"] == "hit"
    backend.seed(FlagSet())
    assert ask(port, "string-flag").status_code == 404


REFERENCE = "__import__('tck.reference').reference.NetworkedProvider(endpoint.url('ofrep'), timeout=5)"
RPC = (
    "__import__('importlib').import_module('openfeature.contrib.provider.flagd')"
    ".FlagdProvider(host=endpoint.host, port=endpoint.port('flagd-rpc'), deadline_ms=10000)"
)
SLASH, FRACTION = "child", "a-fraction-is-not-an-integer"


@pytest.mark.parametrize(
    ("provider", "tags", "untested"),
    [
        (REFERENCE, {"@special-keys", "@numeric-coercion", "@date-rules"}, {SLASH: "slash", "date": "dates"}),
        (RPC, {"@special-keys", "@numeric-coercion"}, {FRACTION: "drops the fraction"}),
    ],
    ids=["ofrep", "rpc"],
)
def test_what_the_providers_port_cannot_carry_is_not_tested_and_the_rest_is(tmp_path, provider, tags, untested):
    path = target(tmp_path, provider)
    path.write_text(path.read_text().replace("capabilities=set()", f"capabilities={tags}"))
    only = [f"*/string-flag_{SLASH}+*", f"*/{FRACTION}", "*/with_space", *["extended/dates"] * ("@date-rules" in tags)]
    # A run is inconclusive if the backend rules out more than half of it.
    run = run_one(path, suite="full", partial=True, only=[*only, "core/evaluation/a-flag-resolves-to-its-value"])
    assert run.exit_code == 0
    assert {it.beyond for it in run.report.results} == {None, "backend"}
    for result in run.report.results:
        why = next((why for part, why in untested.items() if part in result.id), None)
        said = " ".join(step.message or "" for step in result.steps)
        assert (result.outcome, (why or "") in said) == ("not tested" if why else "passed", True), said


def test_a_flag_that_the_bulk_reply_leaves_out_is_not_held_against_a_client_side_provider(tmp_path, monkeypatch):
    web_project(tmp_path)
    monkeypatch.delenv("FLAGD", raising=False)
    only = ["extended/json-logic/a-flag-without-a-default-variant-*", "extended/json-logic/an-empty-rule-*"]
    run = run_one(EXAMPLES / "web_flagd.py", partial=True, only=only)
    assert [(it.outcome, it.beyond) for it in run.report.results] == [("not tested", "backend"), ("passed", None)]


def test_discovery_removes_a_deviation_for_what_the_backend_cannot_carry(tmp_path):
    slash = TWO_FLAGS.replace('"string-flag"', '"a/b"')
    suite = suite_folder(tmp_path, slash)
    write(tmp_path / "mine.toml", '[[deviation]]\nsummary = "No slash"\nscenarios = ["gherkin/two/string"]\n')
    code = f"""
    from tck import Adoption
    backend = {backend_code(flagd_program())}
    mine = Adoption(name="mine", backend=backend, provider=lambda endpoint: {REFERENCE}, declaration="mine.toml")
    """
    done = invoke("run", write(tmp_path / "mine.py", code), "--suite", suite, "--discover", "--write")
    assert 'Removed the deviation "No slash"' in done.out, done.out + done.err
    assert "[[deviation]]" not in (tmp_path / "mine.toml").read_text()


needs_namespaces = pytest.mark.skipif(
    subprocess.run([sys.executable, relay.__file__], capture_output=True).returncode != 0,
    reason="This system gives no network namespace.",
)


@needs_namespaces
def test_flagd_has_a_network_of_its_own_and_only_loopback_reaches_it(tmp_path):
    program = script(tmp_path, f'readlink /proc/self/ns/net >"{tmp_path}/ns"; exec "{flagd_program()}" "$@"')
    with opened(Flagd(program)) as backend:
        backend.seed(FlagSet([Flag("unreleased-product", value="secret")]))
        assert ask(backend.ports()["ofrep"], "unreleased-product").json()["value"] == "secret"
        for port in backend.ports().values():
            with socket.socket() as probe:  # A listener on every interface would accept this address too.
                assert probe.connect_ex(("127.0.0.2", port)) != 0
    assert (tmp_path / "ns").read_text().strip() != str(Path("/proc/self/ns/net").readlink())


def test_without_a_namespace_it_serves_only_the_suites_flags(monkeypatch):
    monkeypatch.setattr("tck.backends.flagd._RELAY", [sys.executable, "-c", "exit('Operation not permitted')"])
    with opened(flagd()) as backend:
        backend.seed(CANONICAL)
        backend.change(changed(), ["changing-flag"])
        for call, key in [
            (backend.seed, "mine"),
            (backend.seed, "string-flag"),
            (partial(backend.change, keys=[]), "mine"),
        ]:
            with pytest.raises(SetupError, match=f"serve the flag '{key}' on every interface"):
                call(CANONICAL.with_flags([Flag(key, value="secret")]))
        assert "secret" not in ask(backend.ports()["ofrep"], None).text


def test_a_change_is_one_event_and_the_same_flags_again_are_none(backend):
    with channel_to(backend, "flagd-rpc") as channel:
        events = channel.unary_stream("/flagd.evaluation.v1.Service/EventStream")(b"")
        assert b"provider_ready" in next(events)
        backend.seed(FlagSet(CANONICAL))
        backend.change(changed(), ["changing-flag"])
        event = next(events)
        assert [key for key in CANONICAL if key.encode() in event] == ["changing-flag"]


def test_an_outage_drops_connections_keeps_the_ports_and_takes_a_change(backend):
    ports = dict(backend.ports())
    with socket.create_connection(("127.0.0.1", ports["ofrep"])) as connection:
        ask(ports["ofrep"], "string-flag")  # By now it has been accepted.
        backend.stop()
        assert connection.recv(1) == b""
    assert all(map(is_refused, ports.values()))
    backend.change(changed(), ["changing-flag"])
    backend.start()
    assert (backend.ports(), changing_value(ports["ofrep"])) == (ports, "bar")
    assert sorted(ports) == ["flagd-rpc", "flagd-sync", "ofrep"]
    backend.stop()
    backend.seed(CANONICAL)
    assert changing_value(ports["ofrep"]) == "foo"


def test_two_run_side_by_side(backend):
    with opened(flagd()) as other:
        other.seed(changed())
        assert [changing_value(it.ports()["ofrep"]) for it in (backend, other)] == ["foo", "bar"]


def test_the_backend_check_holds_and_a_report_has_the_version(tmp_path):
    example = (EXAMPLES / "flagd_rpc.py").read_text()
    example = re.sub("(?m)^    backend=.*", f"    backend={backend_code(flagd_program())},", example)
    example = re.sub(
        "(?m)^    declaration=.*", f'    declaration="{EXAMPLES}/on_flagd/declarations/flagd-rpc.toml",', example
    )
    assert invoke("backend", "check", write(tmp_path / "checked.py", example)).code == 0
    invoke("run", target(tmp_path), "--suite", "core", "--report-dir", tmp_path / "out")
    description = json.loads((tmp_path / "out/tested.json").read_bytes())["backend"]["description"]
    assert description in subprocess.check_output([flagd_program(), "version"], text=True, stderr=subprocess.STDOUT)
    assert "v0." in description


@pytest.mark.parametrize(("victim", "how"), [("parent", signal.SIGINT), ("worker", signal.SIGKILL)])
def test_no_process_or_file_outlives_a_run(tmp_path, victim, how):
    (scratch := tmp_path / "scratch").mkdir()
    command, env = [*TCK, "run", target(tmp_path, "hang()"), "--suite", "core"], os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as parent:
        wait_until((tmp_path / "hanging").exists)
        started = descendants(parent.pid)
        assert len(started) >= 3 and list(scratch.glob("tck-flagd-*"))
        os.kill(parent.pid if victim == "parent" else started[0], how)
        try:
            wait_until(lambda: not any(map(is_running, started)))
        finally:
            parent.send_signal(signal.SIGINT)  # After the death of a worker the run would go on.
    wait_until(lambda: not list(scratch.glob("tck-flagd-*")))


def test_a_missing_program_is_a_set_up_error_with_advice(tmp_path):
    done = invoke("run", adoption(tmp_path, backend_code("flagd")), env={"PATH": str(tmp_path)})
    assert (done.code, "no program 'flagd'" in done.err, "Install a release" in done.err) == (2, True, True)


@pytest.mark.parametrize(
    ("text", "message", "detail"),
    [
        ("echo something else", "did not name flagd", "something else"),
        ("echo flagd; exit 4", "version` exited with status 4", "flagd"),
        ('echo flagd; [ "$1" = version ] || { echo "no: $FLAGD_SOURCES."; exit 3; }', "status 3", "no: ."),
        ('echo flagd; [ "$1" = version ] || exec sleep 600', "its port 'flagd-sync' does not answer", "flagd"),
    ],
    ids=["another program", "no version", "ends", "never serves"],
)
def test_a_program_that_does_not_work_is_a_set_up_error_with_its_log(tmp_path, monkeypatch, text, message, detail):
    monkeypatch.setenv("FLAGD_SOURCES", "the provider's")
    if "sleep" in text:
        monkeypatch.setattr("tck.backends.flagd._SERVING_SECONDS", 3)
    with pytest.raises(SetupError, match=message) as caught:
        Flagd(script(tmp_path, text)).open()
    assert detail in caught.value.detail


def test_a_flagd_that_has_died_is_noticed_even_when_the_flags_are_the_same(tmp_path):
    program = script(tmp_path, f'echo $$ >"{tmp_path}/pid"; exec "{flagd_program()}" "$@"')
    with opened(Flagd(program, description="mine")) as backend:
        assert backend.description.startswith("mine, on ")
        backend.seed(CANONICAL)
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        with pytest.raises(SetupError, match="flagd was ended by signal 9"):
            wait_until(lambda: backend.seed(CANONICAL))


def test_the_program_is_a_name_or_a_path():
    with pytest.raises(AdoptionError, match="not a list"):
        Flagd([sys.executable])
