"""HttpStub, as a provider's HTTP client and an author's whole run meet it."""

import contextlib
import json
import os
import pickle
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tck.backends import HttpStub
from tck.backends.protocol import Fault
from tck.core.errors import AdoptionError, SetupError
from tck.core.flags import Flag, FlagSet, Rule

from support import EXAMPLES, messages, tck, wait_until, write
from support.adoptions import adoption, suite_folder
from support.commands import invoke
from support.reports import real_run
from support.testbeds import CANONICAL

PATIENT = {"TCK_TIMEOUT_SCALE": "3"}
STUB = "HttpStub(lambda flags, request: flags.to_flagd())"
POLLING = """
import json, urllib.request
from tck import FlagSet
from tck.backends import HttpStub

class Provider(ReferenceProvider):
    survives = Exception

    def __init__(self, url):
        super().__init__(Store())
        self.url, self.poller = url, None

    def poll(self):
        try:
            with urllib.request.urlopen(self.url, timeout=1) as reply:
                self.on_flags(FlagSet.from_flagd(json.load(reply)))
        except self.survives:
            self.on_outage()

    def keep_polling(self):
        while not self.ended.wait(0.02):
            self.poll()

    def initialize(self, context):
        self.poll()
        self.ended, self.poller = threading.Event(), threading.Thread(target=self.keep_polling, daemon=True)
        self.poller.start()
        if self.flags is None:
            self.fail_to_start()

    def shutdown(self):
        if self.poller:
            self.ended.set()
            self.poller.join()
        super().shutdown()
"""


@contextlib.contextmanager
def serving(render, **options):
    stub = HttpStub(render, **options)
    stub.open()
    try:
        stub.seed(CANONICAL)
        with httpx.Client(base_url=f"http://127.0.0.1:{stub.ports()['http']}", verify=False, timeout=30) as client:
            yield stub, client
    finally:
        stub.close()


def polling(folder, backend=STUB, more="", **arguments):
    provider = 'lambda endpoint: Provider(endpoint.url("http"))'
    return adoption(folder, POLLING + more, backend=backend, provider=provider, **arguments)


@pytest.mark.parametrize(
    ("returned", "status", "content_type", "body"),
    [
        ({"ten": 10.0, "ü": [None]}, 200, "application/json", b'{"ten": 10.0, "\\u00fc": [null]}'),
        ([], 200, "application/json", b"[]"),
        ("ü", 200, "text/plain; charset=utf-8", "ü".encode()),
        (b"\xff", 200, "application/octet-stream", b"\xff"),
        (None, 404, None, b""),
        ((None, 202), 202, "text/plain; charset=utf-8", b""),
        (({}, 400), 400, "application/json", b"{}"),
        (("a: 1", 200, {"Content-Type": "text/yaml", "Content-Length": 1}), 200, "text/yaml", b"a: 1"),
    ],
)
def test_what_render_returns_is_the_reply(returned, status, content_type, body):
    with serving(lambda flags, request: returned) as (_, client):
        reply = client.get("/")
    assert (reply.status_code, reply.content) == (status, body)
    assert content_type in (None, reply.headers.get("content-type"))


def test_render_gets_the_request_and_the_log_keeps_it_until_the_next_scenario():
    def render(flags, request):
        return [request.method, request.path, dict(request.query), request.headers["x-key"], request.json()]

    with serving(render) as (stub, client):
        reply = client.post("/flags/a%2Fb%20%2525?q=%C3%BC&blank=", headers={"X-Key": "k"}, json={"n": 1})
        assert reply.json() == ["POST", "/flags/a/b %25", {"q": "ü", "blank": ""}, "k", {"n": 1}]
        assert client.get("/", headers={"X-Key": "k"}).json()[-1] is None
        assert client.head("/", headers={"X-Key": "k"}).content == b""
        assert [request.method for request in stub.requests] == ["POST", "GET", "HEAD"]
        stub.seed(CANONICAL)
        assert stub.requests == []


def test_render_gets_exactly_the_flags_that_are_served():
    flags = FlagSet([Flag("ten", value=10.0, rules=[Rule("seats", 0, "default")]), Flag("off", value=1, enabled=False)])
    with serving(lambda flags, _: pickle.dumps(flags), missing_flags={"object-flag": "too deep"}) as (stub, client):
        seen = [pickle.loads(client.get("/").content)]
        stub.change(flags, list(flags))
        seen.append(pickle.loads(client.get("/").content))
    assert seen == [CANONICAL.without(["object-flag"]), flags]
    assert (seen[1]["ten"].type, seen[1]["ten"].rules) == ("float", flags["ten"].rules)


def test_an_outage_ends_every_connection_and_the_same_port_serves_after_it():
    with serving(lambda flags, request: list(flags)) as (stub, client):
        with socket.create_connection(("127.0.0.1", stub.ports()["http"]), 30) as held:
            held.sendall(b"HEAD / HTTP/1.1\r\nHost: stub\r\n\r\n")
            assert held.recv(4096).startswith(b"HTTP/1.1 200")
            stub.stop()
            with contextlib.suppress(ConnectionResetError):
                assert held.recv(1) == b""
        with pytest.raises(httpx.ConnectError):
            client.get("/")
        stub.change(FlagSet([Flag("new", value=1)]), ["new"])
        stub.start()
        assert client.get("/").json() == ["new"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", stub.ports()["http"]))


def test_faults_take_the_place_of_the_reply_and_are_counted():
    replies = {"/json": ({"flags": [1, 2]}, 200, {"ETag": '"1"'}), "/text": "10", "/none": None}
    with serving(lambda flags, request: replies[request.path]) as (stub, client), ThreadPoolExecutor(1) as pool:
        testbed = stub._tck_testbed
        testbed.inject(Fault("status", 429))
        assert (client.get("/json").status_code, client.get("/json").headers["retry-after"]) == (429, "1")
        testbed.inject(Fault("broken-body"))
        reply = client.get("/json")
        assert (reply.status_code, reply.text, "etag" in reply.headers) == (200, '{"flags"', False)
        for path in ("/text", "/none"):
            with pytest.raises(httpx.RemoteProtocolError, match="without sending complete message body"):
                client.get(path)
        testbed.inject(Fault("stall"))
        held = pool.submit(client.get, "/text")
        wait_until(lambda: testbed.traffic() == 6)
        assert not held.done()
        testbed.inject(None)
        assert held.result().text == "10"


@pytest.mark.parametrize("kind", ["omit-optional", "unknown-fields", "bare-error"])
def test_a_fault_that_needs_a_known_protocol_is_refused_and_not_ignored(kind):
    with serving(lambda flags, request: {}) as (stub, _), pytest.raises(SetupError, match="status, stall, broken-body"):
        stub._tck_testbed.inject(Fault(kind))


@pytest.mark.parametrize(
    ("render", "words"),
    [
        (lambda flags, request: flags["nope"], r"(?s)failed on GET /a\\n.*test_stub.py.*KeyError: 'nope'"),
        (lambda flags, request: sys.exit(), "SystemExit"),
        (lambda flags, request: flags, "returned a body of type FlagSet"),
        (lambda flags, request: 204, "returned a body of type int"),
        (lambda flags, request: dict(flags), "a dict that cannot be sent .*Flag is not JSON"),
        (lambda flags, request: [float("nan")], "a list that cannot be sent"),
        (lambda flags, request: (200, {}), r"(?s)a tuple of int, dict.*\(body, status\)"),
        (lambda flags, request: ({}, 99), "the status 99"),
        (lambda flags, request: ({}, 200, {"X": "a\r\nb"}), "the header 'X'"),
    ],
)
def test_a_mistake_in_render_is_a_set_up_error_at_every_later_call(render, words):
    with pytest.raises(SetupError, match=words), serving(render) as (stub, client):
        assert client.get("/a%0A").status_code == 500
        for call in (stub._tck_testbed.confirm, lambda: stub.seed(CANONICAL)):
            try:
                call()
            except SetupError as error:
                assert "render" in error.message
            else:
                pytest.fail("the mistake went unnoticed")


def test_a_stub_whose_process_ends_is_a_set_up_error():
    with serving(lambda flags, request: os._exit(1)) as (stub, client):
        with pytest.raises(httpx.TransportError):
            client.get("/")
        with pytest.raises(SetupError, match="has exited"):
            stub.seed(CANONICAL)


async def asynchronous(flags, request):
    return {}


@pytest.mark.parametrize(
    ("render", "words"), [({}, "was given a dict"), (lambda flags: {}, "two arguments"), (asynchronous, "not an async")]
)
def test_what_is_no_such_function_is_refused_at_once(render, words):
    with pytest.raises(AdoptionError, match=words):
        HttpStub(render)


@pytest.mark.parametrize("then", ['the error-code should be ""', 'the resolved details value should be "fallback"'])
def test_an_exception_in_render_ends_the_run_whether_or_not_the_scenario_passes(tmp_path, then):
    scenario = f"""
    Feature: One
      Scenario: one
        Given a provider that has tried to start
        And a String-flag with key "string-flag" and a default value "fallback"
        When the flag was evaluated with details
        Then {then}
    """
    target = polling(tmp_path, "HttpStub(lambda flags, request: 1 / 0)")
    done = invoke("run", target, "--suite", suite_folder(tmp_path, scenario), "--report-dir", tmp_path / "out")
    assert done.code == 2, done.out
    assert [words for words in ("render failed on GET /", "conformance.py", "1 / 0") if words not in done.err] == []
    assert list((tmp_path / "out").glob("*.json")) == []
    steps = [step for stream in (tmp_path / "out").iterdir() for step in messages(stream, "testStepFinished")]
    assert "FAILED" not in [step["testStepResult"]["status"] for step in steps]


def outcomes(target, *patterns):
    only = [word for pattern in patterns for word in ("--only", pattern)]
    done = invoke("run", target, "--partial", *only, "--format", "json", env=PATIENT)
    return {scenario["id"]: scenario["outcome"] for scenario in done.json["runs"][0]["scenarios"]}


def test_a_correct_provider_passes_outages_and_faults_and_is_not_asked_about_fields(tmp_path):
    found = outcomes(polling(tmp_path), "core/events/*", "extended/recovery/*", "extended/faults/*")
    skipped = {id.split("/")[2] for id, outcome in found.items() if outcome != "passed"}
    assert set(found.values()) == {"passed", "declined"}
    assert skipped == {
        "what-is-optional-or-unknown-in-a-reply-makes-no-difference",
        "a-reply-without-a-value-means-the-code-default",
        "an-error-without-details-keeps-its-code",
        "the-backends-error-code-is-passed-on",
        "an-unknown-error-code-is-still-an-error",
        "one-malformed-flag-does-not-take-the-others-with-it",
        "a-flag-with-a-malformed-rule-is-an-error-and-the-next-flag-is-served",
        "a-malformed-flag-is-not-a-missing-one-and-asking-for-it-harms-no-other",
    }


def test_a_poller_that_dies_of_a_broken_body_is_caught(tmp_path):
    target = polling(tmp_path, more="Provider.survives = OSError", timeouts="Timeouts(event=1)")
    found = outcomes(target, "extended/faults/one-bad-reply-*")
    assert {id.split("/")[-1]: outcome for id, outcome in found.items()} == {
        "status_500": "passed",
        "a_broken_body": "failed",
        "an_empty_body": "failed",
    }


def test_a_poller_in_the_same_process_that_never_pauses_is_caught(tmp_path):
    more = "Provider.keep_polling = lambda self: [self.poll() for _ in iter(self.ended.is_set, True)]"
    assert outcomes(polling(tmp_path, more=more), "extended/faults/retries-are-paced") == {
        "extended/faults/retries-are-paced": "failed"
    }


def test_the_backend_check_holds(tmp_path):
    done = invoke("backend", "check", polling(tmp_path), env=PATIENT)
    assert done.code == 0, done.out + done.err
    assert "absent" not in done.out


def test_a_provider_behind_a_driver_reaches_it_and_the_output_names_its_request_once(tmp_path):
    polling(tmp_path, more='def factory(endpoint): return Provider(endpoint.url("http") + "/all")', file="factory.py")
    driver = f"Driver.python({sys.executable!r}, 'factory.py:factory')"
    text = f"from tck import *\nfrom tck.backends import HttpStub\nmine = Adoption('mine', {STUB}, {driver})"
    done = tck("run", write(tmp_path / "driven.py", text), "--suite", suite_folder(tmp_path), "--show-output")
    assert done.code == 0, done.out + done.err
    assert (done.out + done.err).count("HttpStub: GET /all -> 200") == 1


@pytest.mark.parametrize(
    ("vendor", "version"), [("configcat", "1.1.0"), ("featbit", "0.1.0"), ("growthbook", "0.0.6"), ("unleash", "0.1.0")]
)
def test_a_vendors_example_fails_only_where_it_says_so_and_the_report_names_the_stub(vendor, version):
    done, envelope = real_run(str(EXAMPLES / f"{vendor}_stub.py"))
    assert done.code == 0, done.out
    report = json.loads(envelope.read_bytes())
    assert report["provider"]["version"] == version
    assert "not any vendor's server" in report["backend"]["description"]
