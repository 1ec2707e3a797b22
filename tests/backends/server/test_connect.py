import json
import socket
import subprocess

import pytest
from connectrpc.client import ConnectClientSync
from connectrpc.code import Code
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.protocol import ProtocolType
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2 as v2

from tck.backends import Embedded
from tck.backends.protocol import Fault
from tck.core.errors import SetupError

from support import ROOT, require_node, write
from support.testbeds import HTTP, ask, changed, opened

SERVICE = "flagd.evaluation.v2.Service"
JSON = {"Content-Type": "application/json"}


def url_of(server, path=f"{SERVICE}/ResolveString"):
    return f"http://127.0.0.1:{server.ports()['flagd-rpc']}/{path}"


def method(name, stream_type=StreamType.UNARY):
    return MethodInfo(
        name=name,
        service_name=SERVICE,
        input=getattr(v2, f"{name}Request"),
        output=getattr(v2, f"{name}Response"),
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=stream_type,
    )


@pytest.fixture(
    params=[
        (ProtocolType.CONNECT, google_protobuf_binary_codec),
        (ProtocolType.CONNECT, google_protobuf_json_codec),
        (ProtocolType.GRPC_WEB, google_protobuf_binary_codec),
    ],
    ids=["binary", "json", "grpc-web"],
)
def client(server, request):
    protocol, codec = request.param
    with ConnectClientSync(url_of(server, "").rstrip("/"), protocol=protocol, codec=codec()) as opened_client:
        yield opened_client


def resolve(client, key="string-flag"):
    return client.execute_unary(request=v2.ResolveStringRequest(flag_key=key), method=method("ResolveString"))


def events_of(client):
    stream = method("EventStream", StreamType.SERVER_STREAM)
    return client.execute_server_stream(request=v2.EventStreamRequest(), method=stream)


def code_of(call):
    with pytest.raises(ConnectError) as caught:
        call()
    return caught.value.code


def test_values_errors_and_events_arrive(server, client):
    events = events_of(client)
    assert (next(events).type, resolve(client).value) == ("provider_ready", "hi")
    assert code_of(lambda: resolve(client, "missing-flag")) == Code.NOT_FOUND
    server.change(changed(), ["changing-flag"])
    assert list(next(events).data["flags"]) == ["changing-flag"]


def test_faults_and_outages_reach_calls_and_open_streams(server, client):
    inject = server._tck_testbed.inject
    inject(Fault("unknown-fields"))
    assert (resolve(client).value, resolve(client).reason) == ("hi", "SOME_FUTURE_REASON")
    inject(Fault("broken-body"))
    code_of(lambda: resolve(client))
    inject(None)
    first, second = events_of(client), events_of(client)
    next(first)
    inject(Fault("status", 401))
    assert code_of(lambda: next(first)) == code_of(lambda: resolve(client)) == Code.UNAUTHENTICATED
    inject(None)
    next(second)
    server.stop()
    code_of(lambda: next(second))
    server._tck_testbed.confirm()


def test_a_stall_lasts_until_the_clients_deadline(server):
    server._tck_testbed.inject(Fault("stall"))
    reply = HTTP.post(url_of(server), content="{}", headers=JSON | {"Connect-Timeout-Ms": "20"})
    assert reply.json()["code"] == "deadline_exceeded"


@pytest.mark.parametrize(
    ("path", "headers", "content", "status"),
    [
        ("ResolveString", {"Content-Type": "application/proto"}, b"\x0a\x7f", 400),
        ("ResolveString", JSON, b"\xff", 400),
        ("ResolveString", JSON | {"Content-Encoding": "gzip"}, b"zzzz", 400),
        ("ResolveString", JSON | {"Connect-Timeout-Ms": "soon"}, b"{}", 400),
        ("ResolveString", JSON | {"X-Name": b"\xff"}, b'{"flagKey": "string-flag"}', 200),
        ("ResolveString", JSON, b" " * 5_000_000, 413),
        ("ResolveString", {"Content-Type": "text/plain"}, b"", 415),
        ("ResolveString", {"Content-Type": "application/grpc"}, b"", 505),
        ("ResolveAll", JSON, b"{}", 404),
        ("EventStream", {"Content-Type": "application/connect+json"}, b"\0\0\0", 200),
    ],
    ids=range(10),
)
def test_an_odd_request_is_answered_and_the_server_goes_on(server, path, headers, content, status):
    assert HTTP.post(url_of(server, f"{SERVICE}/{path}"), content=content, headers=headers).status_code == status
    server._tck_testbed.confirm()


def test_a_request_may_arrive_a_byte_at_a_time(server):
    request = f"POST /{SERVICE}/ResolveString HTTP/1.1\r\nHost: x\r\nContent-Type: application/proto\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.ports()["flagd-rpc"])) as connection:
        connection.sendall(request[:1].encode())
        ask(server.ports()["ofrep"], "string-flag")  # By now the server has read that byte.
        connection.sendall(request[1:].encode())
        assert connection.recv(100).split()[1] == b"404"


def test_without_the_library_the_backend_takes_the_blame(tmp_path, monkeypatch):
    write(tmp_path / "connectrpc.py", "raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with opened(Embedded()) as server:
        assert HTTP.post(url_of(server), json={}).status_code == 500
        with pytest.raises(SetupError, match="Connect needs provider-tck's flagd extra"):
            server._tck_testbed.confirm()


def test_the_published_web_provider_reads_flags_and_hears_of_a_change(server):
    script = ROOT / "tests/servers/flagd-web.mjs"
    command = [require_node(script.parent), script, str(server.ports()["flagd-rpc"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as node:
        try:
            assert json.loads(node.stdout.readline()) == [True, "hit", 2**53 - 1, 0.5, 100, "foo"]
            server.change(changed(), ["changing-flag"])
            assert json.loads(node.stdout.readline())[-1] == "bar"
        finally:
            node.kill()
