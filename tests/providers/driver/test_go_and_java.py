"""What the Go and Java drivers report of a provider, with the real SDKs."""

import contextlib
import http.server
import re
import threading
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tck.core.errors import SetupError
from tck.core.observations import Context, Request
from tck.core.values import same

from support import write
from support.commands import invoke
from support.drivers import begin, endpoint, harness_for, small_suite, started
from support.languages import LANGUAGES, correct_driver, flawed_target

STRING, MISSING = Request("string-flag", "string", "fallback"), Request("missing-flag", "string", "fallback")


@pytest.fixture(scope="module", params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def flawed(language, tmp_path_factory):
    """One driver for the tests of a language. It gives the harness, which will next build a provider with that flaw."""
    folder = tmp_path_factory.mktemp(language)
    with harness_for(correct_driver(language, folder / "flaw")) as harness:

        def flawed(flaw, *, start=True):
            write(folder / "flaw", flaw)
            harness.release()
            return begin(harness, folder) if start else harness

        yield flawed


moments = st.datetimes(datetime(1900, 1, 1), timezones=st.sampled_from([UTC, timezone(timedelta(hours=-7))]))
leaves = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text()
values = st.recursive(
    leaves | moments.filter(lambda moment: moment.year < 9999),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text() | st.just("$float"), inner, max_size=3),
    max_leaves=8,
)


def test_an_attribute_comes_back_as_it_went_with_its_type(flawed):
    harness = flawed("Echoes")

    @given(values)
    def check(value):
        [answer] = harness.evaluate([Request("any", "object", {}, Context("u", {"it": value}), "provider")])
        assert same(answer.value["it"], value, one_number_type=False)

    check()


@pytest.mark.parametrize("via", ["client", "provider"])
def test_a_change_deep_in_the_callers_context_is_named(flawed, via):
    request = Request("string-flag", "string", "", Context("u", {"nested": {}}), via)
    assert flawed("ChangesANestedAttribute").evaluate([request])[0].altered == ("context",)


def test_frames_are_the_providers_own_outermost_first_without_this_machines_folders(flawed, language):
    harness = flawed("MissingFlagRaisesKeyError")
    direct, through_client = harness.evaluate([Request("missing-flag", "string", "", via="provider"), MISSING])
    expected = {
        "go": ["correct/provider.go in (*Provider).StringEvaluation", "correct/provider.go in resolve[...]"],
        "java": [
            "correct/CorrectProvider.java in CorrectProvider.getStringEvaluation",
            "correct/FlawedProvider.java in FlawedProvider.resolve",
            "correct/FlawedProvider.java in FlawedProvider.misbehave",
        ],
    }[language]
    assert direct.raised == {"go": "panic: missing-flag", "java": "NoSuchElementException: missing-flag"}[language]
    # Go's client lets a panic through, and Java's swallows the exception.
    assert (through_client.raised, through_client.error_code) == (
        (direct.raised, None) if language == "go" else (None, "GENERAL")
    )
    for answer in (direct, through_client):
        assert [re.sub(r":[1-9]\d* in ", " in ", frame) for frame in answer.frames] == expected
    assert not harness.evaluate([STRING])[0].frames


def test_a_hooks_stage_has_frames_too(flawed):
    [hook] = flawed("ErrorHookRaises").hooks(MISSING).result
    assert [(run["stage"], len(run.get("frames", ()))) for run in hook["ran"]] == [
        ("before", 0),
        ("error", 1),
        ("finally", 0),
    ]


def test_a_constructors_failure_is_the_providers_and_the_factorys_is_not(flawed, tmp_path):
    call = flawed("ConstructorRaises", start=False).build(endpoint(tmp_path))
    assert call.raised.endswith(": no key") and call.frames[0].startswith("correct/")
    with pytest.raises(SetupError, match=r"(?s)The provider factory failed.*no key"):
        flawed("FactoryFails", start=False).build(endpoint(tmp_path))
    with pytest.raises(SetupError, match=r"returned (nil|null), not a provider"):
        flawed("FactoryGivesNothing", start=False).build(endpoint(tmp_path))


def test_a_leak_is_named_and_is_not_laid_on_the_next_provider(flawed, language):
    harness = flawed("ThreadOutlivesTheShutdown")
    harness.shutdown()
    assert harness.leaks(0.1).result == [{"go": "goroutine correct.poll", "java": "thread poller"}[language]]
    flawed("").shutdown()
    assert harness.leaks(30).result == []


@contextlib.contextmanager
def keep_alive_server():
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response(204)
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_idle_connection_of_the_runtimes_http_client_is_no_leak(flawed):
    harness = flawed("KeepsAnIdleConnection")
    with keep_alive_server() as url:
        assert harness.evaluate([Request(url, "string", "")])[0].error_code == "FLAG_NOT_FOUND"
        harness.shutdown()
        assert harness.leaks(30).result == []


def test_the_providers_events_keep_their_order_and_the_status_keeps_up(flawed):
    harness = flawed("")
    for _ in range(20):
        harness.link.stop()
        assert harness.status() == "stale"
        harness.link.start()
    assert [(event.kind, event.source) for event in harness.events(0)] == [
        ("ready", "provider"),
        ("ready", "sdk"),
        *[("stale", "provider"), ("ready", "provider")] * 20,
    ]


def test_no_kind_of_output_or_input_reaches_the_protocol(language, tmp_path, capfd):
    with started(correct_driver(language, write(tmp_path / "flaw", "Chatters")), tmp_path) as harness:
        assert [answer.value for answer in harness.evaluate([STRING] * 2)] == ["hi", "hi"]
    assert capfd.readouterr().err.count('{"id": 4, "result": null}from a child') == 2


def test_a_crash_in_the_background_fails_its_scenario_and_the_run_goes_on(language, tmp_path):
    scenario = 'Scenario: {0}\nGiven a stable provider\nAnd the flag "{0}"\nWhen the flag was evaluated with details\n'
    keys = ("boolean-flag", "string-flag", "float-flag")
    suite = small_suite(tmp_path, "".join(scenario.format(key) + "Then the answer should be right\n" for key in keys))
    done = invoke("run", flawed_target(tmp_path, language, "RaisesInTheBackground"), "--suite", suite, "-v")
    assert (done.code, "2 passed, 1 failed" in done.out, "out of sight" in done.out) == (1, True, True), done.out
