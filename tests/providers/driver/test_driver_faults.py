"""Drivers that are missing, die, hang or talk nonsense, and whose fault that is."""

import sys
from functools import partial

import pytest

from tck.core.adoption import Driver
from tck.core.errors import AdoptionError, Hang, ProviderFault, SetupError
from tck.core.observations import Request
from tck.providers.driver import protocol

from support import is_running, wait_until
from support.drivers import (
    FLAGS,
    begin,
    endpoint,
    harness_for,
    node_module,
    node_provider,
    python_provider,
    started,
    tampered,
)

STRING = Request("string-flag", "string", "fallback")
HELLO = {"version": 1, "language": "go", "sdk": {"name": "go-sdk", "version": "1.0"}}


def shell(script):
    return Driver(["sh", "-c", script])


def refusal(driver, **options):
    with pytest.raises(SetupError) as caught, harness_for(driver, **options) as harness:
        harness.runtime()
    return caught.value


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Driver("node driver.mjs"), "takes a list"),
        (lambda: Driver([]), "takes a list"),
        (lambda: Driver([""]), "program is empty"),
        (lambda: Driver(["node", 1]), "must be text or a path, not a int"),
        (lambda: Driver(["node"], env=["A=1"]), "takes a dict"),
        (lambda: Driver(["node"], env={"PORT": 80}), "variable PORT must be text"),
        (lambda: Driver(["node"], env={"A=B": ""}), "cannot name a variable"),
        (lambda: Driver.node("a\0"), "NUL"),
        (lambda: Driver.python("python", "provider.py"), "names no function"),
    ],
)
def test_a_driver_that_is_written_wrongly_is_refused_at_once(make, message):
    with pytest.raises(AdoptionError, match=message):
        make()


@pytest.mark.parametrize(
    ("driver", "message"),
    [
        (Driver(["no-such-driver"]), "no-such-driver is not on PATH"),
        (Driver(["./no-such-driver"]), "there is no program"),
        (Driver([__file__]), "Permission denied"),
        (Driver(["sh"], cwd="nowhere"), "nowhere, which is no folder"),
        (Driver.node("provider.mjs", env={"PATH": "/nowhere"}), "Install Node.js"),
        (Driver.node("nowhere.mjs", executable="sh"), "nowhere.mjs is not a file"),
        (Driver.python(".venvs/nowhere/bin/python", "a.py:f"), "Name an interpreter or a virtual environment"),
        (Driver.python(sys.executable, "nowhere.py:f"), "nowhere.py is not a file"),
    ],
)
def test_a_missing_driver_is_named(driver, message):
    assert message in str(refusal(driver))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 0", 'exited with status 0 before it answered "hello"'),
        ("kill -SEGV $$", "was ended by signal 11"),
        ("exec sleep 60", 'did not answer "hello" within 0.3 s'),
        ("echo Starting up; exec sleep 60", 'this line is not JSON: "Starting up"'),
        (r"printf '\377\n'", "this line is not JSON"),
        ("""printf '{"id": 1, "res'""", "this line is not JSON"),
        ("""echo '{"id": 1, "result": NaN}'""", "this line is not JSON"),
        ("""echo '{"level": "info"}'""", "this line is not a reply"),
        ("""echo '{"id": 7, "result": null}'""", '"id" is 7'),
        ("""echo '{"id": 1, "error": "no"}'""", '"error" is malformed'),
        ("""while echo '{"id": 1, "progress": true}'; do sleep 1; done""", "may report progress"),
        ("""echo '{"id": 1, "result": {"version": 2}}'""", "it speaks version 2"),
    ],
)
def test_a_driver_that_does_not_greet_is_a_set_up_error_with_its_stderr(script, message):
    limits = {"ready": 0.3, "scale": 0.01} if "did not answer" in message else {}
    error = refusal(shell(f"echo the last words, hunter2 >&2; {script}"), secrets=["hunter2"], **limits)
    assert message in error.message
    assert error.detail.startswith("the last words, [redacted]")


def test_a_driver_behind_a_script_is_ended_with_it(tmp_path):
    refusal(shell(f"sleep 60 & echo $! > {tmp_path}/pid; echo garbage; wait"))
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())), 20)


@pytest.mark.parametrize(
    ("read", "result", "said"),
    [
        (protocol.read_handshake, HELLO | {"language": "cobol"}, '"language"'),
        (protocol.read_handshake, HELLO | {"version": True}, "version true"),
        (protocol.read_handshake, HELLO | {"sdk": {"name": "go-sdk", "version": " "}}, '"sdk"'),
        (protocol.read_handshake, HELLO | {"inexpressible": {"@nonsense": "why"}}, '"inexpressible"'),
        (protocol.read_handshake, HELLO | {"inexpressible": ["@async"]}, '"inexpressible"'),
        (protocol.read_handshake, HELLO | {"exports": ["reset"]}, '"exports"'),
        (protocol.read_status, "READY", "one of not-ready"),
        (protocol.read_version, 1, "a version or null"),
        (protocol.read_nothing, {}, "must be null"),
        (partial(protocol.read_answers, [STRING]), [], "0 answers for 1"),
        (partial(protocol.read_answers, [STRING]), [None], "expected an object"),
        (partial(protocol.read_answers, [STRING]), [{"raised": ""}], '"raised"'),
        (partial(protocol.read_answers, [STRING]), [{"value": {"$float": "ten"}}], "ten"),
        (partial(protocol.read_events, 1), [{"kind": "ready", "source": "sdk", "sequence": 0}], '"sequence"'),
        (partial(protocol.read_events, 0), [{"kind": "ready", "source": "replay", "sequence": 0}], '"source"'),
        (partial(protocol.read_call, "shutdown"), {"seconds": -1}, '"seconds"'),
        (partial(protocol.read_call, "leaks"), {"seconds": 0}, "list of names"),
        (partial(protocol.read_call, "leaks"), {"seconds": 0, "raised": "not implemented"}, "list of names"),
        (partial(protocol.read_call, "track"), {"seconds": 0, "result": False}, "list of names"),
        (partial(protocol.read_call, "hooks"), {"seconds": 0, "result": [{"name": "Hook"}]}, "list of hooks"),
    ],
)
def test_a_gap_in_a_result_is_never_read_as_good_behaviour(read, result, said):
    with pytest.raises(ValueError, match=said):
        read(result)


def test_a_driver_that_has_never_built_a_provider_is_not_its_providers_fault(tmp_path):
    driver = tampered(tmp_path, 'if op == "build": sys.exit("no such request")')
    with harness_for(driver) as harness, pytest.raises(SetupError, match='1 before it answered "build"') as caught:
        harness.build(endpoint(tmp_path))
    assert caught.value.detail == "no such request"


def test_garbage_in_a_scenario_is_a_set_up_error_too(tmp_path):
    driver = tampered(tmp_path, 'if op == "evaluate": print("evaluating")')
    with started(driver, tmp_path) as harness, pytest.raises(SetupError, match='"evaluate": this line is not JSON'):
        harness.evaluate([STRING])


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        ("process.exit(0)", "the driver exited with status 0"),
        ("process.kill(process.pid, 'SIGKILL')", "the driver was ended by signal 9"),
        ("setImmediate(() => { throw new Error('late'); })", "Uncaught Error: late\n    at .*\\(provider.mjs:"),
        ("Promise.reject(new Error('unhandled'))", "Uncaught Error: unhandled"),
        ("", "An evaluation did not return within 1 s"),
        ("for (;;);", "An evaluation did not return within 1 s"),
    ],
)
def test_a_provider_that_takes_its_driver_down_fails_and_the_next_gets_a_fresh_one(tmp_path, deed, message):
    members = f"resolveBooleanEvaluation() {{ {deed}; return new Promise(() => {{}}); }}"
    with started(node_provider(tmp_path, members), tmp_path, call=1 if "within" in message else 30) as harness:
        with pytest.raises(Hang if "within" in message else ProviderFault, match=message):
            harness.evaluate([Request("boolean-flag", "boolean", False)])
        assert (harness.events(0), harness.release()) == ([], None)
        # Nobody seeds here, so the fresh driver has its flags from the link.
        harness.build(endpoint(tmp_path))
        harness.register()
        assert harness.evaluate([STRING])[0].value == "hi"


def test_the_limit_is_for_each_evaluation_and_not_for_the_batch(tmp_path):
    members = "async resolve(...a) { await new Promise((go) => setTimeout(go, 100)); return super.resolve(...a); }"
    with started(node_provider(tmp_path, members), tmp_path, call=1) as harness:
        assert {answer.value for answer in harness.evaluate([STRING] * 25)} == {"hi"}


def test_a_provider_that_dies_of_an_outage_is_blamed_even_if_no_step_asks_again(tmp_path):
    with started(node_provider(tmp_path, "onOutage() { process.exit(3); }"), tmp_path) as harness:
        harness.link.stop()
        with pytest.raises(ProviderFault, match=r"reaction to the backend's stop .* status 3"):
            harness.release()
        harness.build(endpoint(tmp_path))
        assert "cannot be reached" in harness.register().raised
        harness.release()
        harness.link.start()
        assert begin(harness, tmp_path).status() == "ready"


@pytest.mark.parametrize(
    ("deed", "message"),
    [("throw new Error('broken')", "The backend's stop failed"), ("process.exit(3)", 'before it answered "stop"')],
)
def test_a_fault_in_the_modules_backend_is_never_the_providers(tmp_path, deed, message):
    module = f'export {{ default, seed, start }} from "./correct.mjs";\nexport function stop() {{ {deed}; }}'
    with started(node_module(tmp_path, module), tmp_path) as harness, pytest.raises(SetupError, match=message):
        harness.link.stop()


def test_a_second_driver_can_hold_the_unavailable_provider(tmp_path):
    dead = node_provider(tmp_path, "metadata = { name: 'dead' };", name="dead.mjs")
    with started(node_provider(tmp_path), tmp_path, unavailable=dead) as harness:
        harness.build(endpoint(tmp_path, FLAGS), unavailable=True)
        assert harness.metadata().result == "dead"
        assert begin(harness, tmp_path).metadata().result == "correct"


def test_a_driver_and_a_function_cannot_share_an_adoption():
    assert "both be a Driver" in refusal(Driver(["sh"]), unavailable=lambda endpoint: None).message


HUGE_IN_NODE = """async resolveStringEvaluation(key) {
    if (key === "raises") throw new Error("x".repeat(35e6));
    return { value: key === "huge" ? "x".repeat(35e6) : key, variant: "v" };
}"""
HUGE_IN_PYTHON = """
def resolve(self, type, key, default, context):
    if key == "raises":
        raise OSError("x" * 35_000_000)
    return FlagResolutionDetails("x" * 35_000_000 if key == "huge" else key, variant="v")
"""


@pytest.mark.parametrize("language", ["node", "python"])
def test_what_a_provider_says_beyond_the_limit_of_a_line_is_left_out_and_breaks_no_protocol(tmp_path, language):
    if language == "node":
        driver = node_provider(tmp_path, HUGE_IN_NODE)
    else:
        driver = python_provider(
            tmp_path, HUGE_IN_PYTHON, "from openfeature.flag_evaluation import FlagResolutionDetails"
        )
    with started(driver, tmp_path, call=60) as harness:
        requests = [Request(key, "string", "", via="provider") for key in ("raises", "huge", "small")]
        raises, huge, small = harness.evaluate(requests)
    assert raises.raised == "(too long to record)"
    assert (huge.value.text, huge.variant, small.value) == ("too long to record", "v", "small")
