"""Streams and TLS, on HttpStub and on the embedded server: on the wire, and in whole runs."""

import contextlib
import json
import socket
import ssl
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from tck.backends import HttpStub, Stream, evaluate
from tck.backends.protocol import Fault
from tck.core.capabilities import DECLARABLE
from tck.core.errors import AdoptionError, SetupError
from tck.core.flags import Flag, FlagSet, Rule
from tck.reference.subscriptions import EventSubscription, WebSocketSubscription

from support import wait_until, write
from support.adoptions import adoption, suite_folder
from support.commands import invoke
from support.drivers import node_project, web_project
from support.testbeds import CANONICAL, opened

EDITED = CANONICAL.with_flags([CANONICAL["changing-flag"].with_next_variant()])
BOTH = pytest.mark.parametrize("kind", [EventSubscription, WebSocketSubscription])
STREAMS = "extended/streams/no-change-is-lost-to-a-fault-of-the-stream"
REFERENCE = """
from tck.backends import Embedded, HttpStub
from tck.reference.defects.streams import *
from tck.reference.networked import NetworkedProvider
from tck.reference.streaming import StreamingProvider, flag_service
from tck.reference.subscriptions import WebSocketSubscription
import ssl
"""


def keys_that_changed(flags, request):
    return Stream(lambda flags, changed: [{"changed": changed}]) if request.path == "/stream" else {}


@contextlib.contextmanager
def serving(render=keys_that_changed, **options):
    with opened(HttpStub(render, **options)) as stub:
        stub.seed(CANONICAL)
        yield stub, stub._tck_testbed


def url_of(stub, path="/stream"):
    return f"http://127.0.0.1:{stub.ports()['http']}{path}"


def subscribed(kind, stub):
    ca_file = stub._tck_testbed.ca_file
    return kind(url_of(stub), ca_file and ssl.create_default_context(cafile=ca_file), 30).messages()


def rest_of(messages):
    """The messages until the stream ends, however it does."""
    received = []
    with contextlib.suppress(OSError):
        received.extend(messages)
    return received


@BOTH
@pytest.mark.parametrize("tls", [False, True])
def test_a_stream_opens_tells_of_each_change_and_ends_with_an_outage(kind, tls):
    with serving(tls=tls) as (stub, testbed):
        messages = subscribed(kind, stub)
        assert json.loads(next(messages)) == {"changed": None}
        stub.change(CANONICAL, [])
        stub.change(EDITED.without(["wrong-flag"]).with_flags([Flag("new", value=1)]), [])
        assert sorted(json.loads(next(messages))["changed"]) == ["changing-flag", "new", "wrong-flag"]
        stub.stop()
        assert rest_of(messages) == []
        stub.start()
        assert json.loads(next(subscribed(kind, stub))) == {"changed": None}
        assert (testbed.deliveries().streams, testbed.deliveries().faulty) == (2, 0)


def test_each_kind_of_message_is_one_event():
    sent = ["a\r\nb\n", "", b"\xc3\xbc", [1.0], None, ("put", {"a": "\n"})]
    with serving(lambda *_: (Stream(lambda *_: sent), 200, {"X-Env": "test"})) as (stub, _):
        expected = (
            'data: a\ndata: b\ndata: \n\ndata: \n\ndata: ü\n\ndata: [1.0]\n\ndata: null\n\n'
            'event: put\ndata: {"a": "\\n"}\n\n'
        )  # fmt: skip
        with httpx.stream("GET", url_of(stub)) as reply:
            text, parts = "", reply.iter_text()
            while len(text) < len(expected):
                text += next(parts)
    assert (text, reply.headers["content-type"], reply.headers["x-env"]) == (expected, "text/event-stream", "test")


@BOTH
@pytest.mark.parametrize("fault", [Fault("stream-refused"), Fault("status", 503)])
def test_a_refusal_ends_an_open_stream_and_is_delivered_when_the_client_tries_again(kind, fault):
    with serving() as (stub, testbed):
        next(messages := subscribed(kind, stub))
        testbed.inject(fault)
        assert (list(messages), testbed.deliveries().faulty) == ([], 0)
        with pytest.raises(ConnectionRefusedError, match="503"):
            next(subscribed(kind, stub))
        assert testbed.deliveries().faulty == 1
        assert httpx.get(url_of(stub, "/other")).status_code == (fault.status or 200)


@pytest.mark.parametrize(
    ("headers", "ending"),
    [
        ("", b'data: {"changed": ["c\r\n'),
        (
            "Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n",
            b'\x81\x1e{"changed": ["',
        ),
    ],
)
def test_a_cut_stream_ends_in_the_middle_of_a_message(headers, ending):
    with serving() as (stub, testbed), socket.create_connection(("127.0.0.1", stub.ports()["http"]), 30) as client:
        client.sendall(f"GET /stream HTTP/1.1\r\nHost: stub\r\n{headers}\r\n".encode())
        wait_until(lambda: testbed.deliveries().streams)
        testbed.inject(Fault("stream-cut"))
        assert client.makefile("rb").read()[-len(ending) :] == ending
        assert testbed.deliveries().faulty == 1


@BOTH
@pytest.mark.parametrize(
    ("fault", "sent"),
    [
        ("stream-silent", []),
        ("stall", []),
        ("stream-broken", ['{"changed": ["c']),
        ("broken-body", ['{"changed": ["c']),
    ],
)
def test_a_change_during_silence_or_after_a_broken_message_is_sent_when_the_fault_is_lifted(kind, fault, sent):
    with serving() as (stub, testbed):
        next(messages := subscribed(kind, stub))
        testbed.inject(Fault(fault))
        stub.change(EDITED, [])
        stub.change(EDITED.without(["wrong-flag"]), [])
        wait_until(lambda: testbed.deliveries().faulty)
        testbed.inject(None)
        assert [next(messages) for _ in range(len(sent) + 1)] == [*sent, '{"changed": ["changing-flag", "wrong-flag"]}']


def test_a_fault_of_streams_is_not_delivered_by_other_responses():
    with serving() as (stub, testbed):
        for kind in ("stream-refused", "stream-cut", "stream-silent", "stream-broken"):
            testbed.inject(Fault(kind))
            assert httpx.get(url_of(stub, "/other")).json() == {}
        assert testbed.deliveries().faulty == 0


@pytest.mark.parametrize(
    ("kind", "messages", "words"),
    [
        (EventSubscription, lambda flags, changed: 1 / 0, r"(?s)Stream failed on GET /stream.*ZeroDivisionError"),
        (EventSubscription, lambda flags, changed: {}, "a dict in place of a list"),
        (EventSubscription, lambda flags, changed: [flags], "a FlagSet that cannot be sent"),
        (EventSubscription, lambda flags, changed: [("a\nb", 1)], "not an event's name, on one line"),
        (WebSocketSubscription, lambda flags, changed: [("put", 1)], "a tuple for a WebSocket"),
    ],
)
def test_a_mistake_in_a_streams_function_ends_the_stream_and_is_a_set_up_error(kind, messages, words):
    with pytest.raises(SetupError, match=words), serving(lambda *_: Stream(messages)) as (stub, _):
        assert rest_of(subscribed(kind, stub)) == []


def test_arguments_of_the_wrong_kind_are_refused_at_once():
    with pytest.raises(AdoptionError, match="Stream takes a function, and was given a list"):
        Stream(["hello"])
    with pytest.raises(AdoptionError, match="makes its own certificate"):
        HttpStub(keys_that_changed, tls="cert.pem")


def test_the_certificate_lasts_as_long_as_the_stub():
    with serving(tls=True) as (_, testbed):
        assert Path(testbed.ca_file).is_file()
    assert not Path(testbed.ca_file).exists()


def test_a_page_may_read_every_response_and_its_preflight_reaches_neither_render_nor_a_fault():
    origin = {"Origin": "http://page.test"}
    asking = origin | {"Access-Control-Request-Method": "REPORT", "Access-Control-Request-Headers": "authorization"}
    replies = {"/own": ({}, 200, {"Access-Control-Allow-Origin": "*"}), "/text": "10", "/stream": Stream(lambda *_: [])}
    with serving(lambda flags, request: replies.get(request.path)) as (stub, testbed):

        def allowed(path):
            with httpx.stream("GET", url_of(stub, path), headers=origin) as reply:
                return reply.headers["access-control-allow-origin"]

        assert allowed("/own") == "*"
        for fault in (None, Fault("broken-body"), Fault("stream-refused"), Fault("status", 500)):
            testbed.inject(fault)
            assert {allowed(path) for path in ("/text", "/missing", "/stream")} == {"http://page.test"}
        preflight = httpx.options(url_of(stub), headers=asking)
        granted = [preflight.headers[f"access-control-allow-{name}"] for name in ("methods", "headers", "credentials")]
        assert (preflight.status_code, granted) == (204, ["REPORT", "authorization", "true"])
        assert {request.method for request in stub.requests} == {"GET"}


def test_an_author_can_ask_what_each_flag_gives_for_a_context():
    variants = {"variants": {"a": 1, "b": 2}, "default_variant": "a"}
    flags = FlagSet(
        [
            Flag("ruled", **variants, rules=[Rule("targetingKey", "me", "b")]),
            Flag("logic", **variants, targeting={"if": [{">": [{"var": "age"}, 17]}, "b", "a"]}),
            Flag("off", **variants, enabled=False),
        ]
    )

    def answers(**context):
        return [(answer.variant, answer.value, answer.reason) for answer in evaluate(flags, context).values()]

    assert answers(targetingKey="me", age=18) == [*[("b", 2, "TARGETING_MATCH")] * 2, (None, None, "DISABLED")]
    assert answers(age=17)[:2] == [("a", 1, "DEFAULT"), ("a", 1, "TARGETING_MATCH")]


def test_ofreps_stream_tells_of_a_change_also_if_it_came_before_the_opening(server):
    base, refetch = f"http://127.0.0.1:{server.ports()['ofrep']}", 'data: {"type": "refetchEvaluation"}'
    [stream] = httpx.post(f"{base}/ofrep/v1/evaluate/flags").json()["eventStreams"]
    assert stream["type"] == "sse"

    def events_after(act):
        with httpx.stream("GET", base + stream["endpoint"]["requestUri"]) as reply:
            act()
            server._tck_testbed.inject(Fault("stream-refused"))
            events = [line for line in reply.iter_lines() if line.startswith("data")]
        server._tck_testbed.inject(None)
        return events

    assert events_after(lambda: None) == []
    assert events_after(lambda: server.change(EDITED, [])) == [refetch]
    assert events_after(lambda: None) == [refetch]


def run_streams(folder, provider, backend="HttpStub(flag_service)", more="", only="extended/streams", **arguments):
    arguments = {
        "capabilities": 'Capability.declarable() | {"@streaming"}',
        "timeouts": "Timeouts(event=2)",
    } | arguments
    target = adoption(folder, REFERENCE + more, backend=backend, provider=provider, **arguments)
    done = invoke("run", target, "--partial", "--only", only, "--workers", "1", "--format", "json")
    assert done.code != 2, done.err
    return {scenario["id"].rpartition("/")[2]: scenario["outcome"] for scenario in done.json["runs"][0]["scenarios"]}


@pytest.mark.parametrize("name", ["sse", "websocket", "tls"])
def test_the_streaming_reference_passes_the_full_suite(name):
    done = invoke("run", f"tck.reference.streaming:{name}", "--format", "json")
    outcomes = {scenario["id"]: scenario["outcome"] for scenario in done.json["runs"][0]["scenarios"]}
    assert (done.code, set(outcomes.values())) == (0, {"passed", "declined", "inexpressible"}), done.out
    assert outcomes[f"{STREAMS}/a_broken_message"] == "passed"


@pytest.mark.parametrize(
    ("defect", "fault"),
    [
        ("StreamIsOnlyReadAtItsOpening", "a_silent_stream"),
        ("StreamIsNotReopened", "a_stream_that_is_cut_in_a_message"),
        ("ChangeIsLostInTheGap", "a_refused_stream"),
        ("OneBrokenMessageEndsTheStream", "a_broken_message"),
    ],
)
def test_a_defect_is_caught_on_a_websocket_over_tls(tmp_path, defect, fault):
    more = f"{defect}.subscription_class = WebSocketSubscription"
    backend = "HttpStub(flag_service, tls=True)"
    assert run_streams(tmp_path, f"lambda e: {defect}(e)", backend, more, f"{STREAMS}/{fault}") == {fault: "failed"}


def test_a_refusal_that_the_provider_never_meets_is_not_tested(tmp_path):
    found = run_streams(tmp_path, "lambda e: StreamIsNotReopened(e)", only=f"{STREAMS}/a_refused_stream")
    assert found == {"a_refused_stream": "not tested"}


@pytest.mark.parametrize(
    ("capabilities", "outcome"),
    [("Capability.declarable()", "declined"), ('Capability.declarable() | {"@streaming"}', "not tested")],
)
def test_a_provider_that_ignores_ofreps_stream_neither_passes_nor_fails(tmp_path, capabilities, outcome):
    poller = 'lambda endpoint: NetworkedProvider(endpoint.url("ofrep"))'
    found = run_streams(tmp_path, poller, "Embedded()", capabilities=capabilities, timeouts="Timeouts(quiet=0.05)")
    assert set(found.values()) == {outcome}


def test_discovery_finds_that_a_poller_opens_no_stream(tmp_path):
    poller = 'lambda endpoint: NetworkedProvider(endpoint.url("ofrep"))'
    target = adoption(tmp_path, REFERENCE, backend="Embedded()", provider=poller, declaration='"mine.toml"')
    others = DECLARABLE.keys() - {"@streaming", "@live-updates", "@client-side"}
    write(
        tmp_path / "mine.toml",
        "version = 1\ncapabilities = []\n[declined]\n" + "".join(f'"{t}" = "no"\n' for t in others),
    )
    assert invoke("run", target, "--discover", "--write").code == 0
    declaration = tomllib.loads((tmp_path / "mine.toml").read_text())
    assert (declaration["capabilities"], "deviation" in declaration) == (["@live-updates"], False)
    assert declaration["absent"]["@streaming"] == "it opens no SSE or WebSocket stream"


def test_a_provider_that_does_not_trust_the_certificate_is_told_so_and_not_blamed(tmp_path):
    provider = "lambda endpoint: (setattr(p := StreamingProvider(endpoint), 'tls', ssl.create_default_context()), p)[1]"
    target = adoption(tmp_path, REFERENCE, backend="HttpStub(flag_service, tls=True)", provider=provider)
    done = invoke("run", target, "--suite", suite_folder(tmp_path))
    assert (done.code, "a failed TLS handshake" in done.err, "endpoint.ca_file" in done.err) == (2, True, True)


HOLDS_THE_GIL = """
import ctypes, json, socket
from tck import FlagSet
from tck.backends import HttpStub

def holding_the_gil(endpoint):
    '''Sends a request and waits for the response without releasing the lock, as a native SDK may.'''
    libc, request, reply = ctypes.PyDLL(None), b"GET / HTTP/1.0\\r\\n\\r\\n", ctypes.create_string_buffer(1 << 16)
    with socket.create_connection((endpoint.host, endpoint.port("http"))) as connection:
        libc.send(connection.fileno(), request, len(request), 0)
        libc.recv(connection.fileno(), reply, len(reply) - 1, socket.MSG_WAITALL)
    store.seed(FlagSet.from_flagd(json.loads(reply.value.partition(b"\\r\\n\\r\\n")[2])))
    return Provider(store)
"""


def test_the_stub_answers_while_the_provider_holds_the_gil(tmp_path):
    backend = "HttpStub(lambda flags, request: flags.to_flagd())"
    target = adoption(tmp_path, HOLDS_THE_GIL, backend=backend, provider="holding_the_gil")
    done = invoke("run", target, "--suite", suite_folder(tmp_path))
    assert "mine: 2 passed, 0 failed" in done.out, done.out + done.err


IN_MEMORY = """
const inMemory = ({ flags }) =>
  new InMemoryProvider(Object.fromEntries(Object.entries(flags).map(([k, f]) => [k, { ...f, disabled: false }])));
"""
OVER_TLS = {
    "python": "from tck.reference.streaming import StreamingProvider\ndef factory(e): return StreamingProvider(e)",
    "node": """
import { InMemoryProvider } from "@openfeature/server-sdk";
import { readFileSync } from "node:fs";
import https from "node:https";
import { json } from "node:stream/consumers";

export default async ({ urls, caFile }) => {
  https.globalAgent.options.ca = readFileSync(caFile);
  return inMemory(await json(await new Promise((resolve) => https.get(`${urls.http}/all`, resolve))));
};""",
    "browser": """
import { InMemoryProvider } from "@openfeature/web-sdk";

export default async ({ urls }) => {
  const socket = new WebSocket(`${urls.http.replace("http", "ws")}/flags`, ["v1", "v2"]);
  await new Promise((resolve, reject) => Object.assign(socket, { onmessage: resolve, onerror: reject }));
  socket.close();
  return inMemory(await (await fetch(`${urls.http}/all`, { method: "PUT", credentials: "include" })).json());
};""",
}


@pytest.mark.parametrize("runtime", OVER_TLS)
def test_a_provider_behind_a_driver_can_trust_the_certificate(tmp_path, runtime):
    if runtime == "python":
        write(tmp_path / "factory.py", OVER_TLS[runtime])
        driver = f"Driver.python({sys.executable!r}, 'factory.py:factory')"
    else:
        project = node_project if runtime == "node" else web_project
        write(project(tmp_path) / "provider.mjs", OVER_TLS[runtime] + IN_MEMORY)
        driver = f"Driver.{runtime}('provider.mjs')"
    backend = "HttpStub(lambda flags, request: flag_service(flags, request) or flags.to_flagd(), tls=True)"
    target = adoption(tmp_path, REFERENCE + "from tck import Driver", backend=backend, provider=driver)
    done = invoke("run", target, "--suite", suite_folder(tmp_path))
    assert "mine: 2 passed, 0 failed" in done.out, done.out + done.err
