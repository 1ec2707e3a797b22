import json
import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from openapi_spec_validator import validate

from tck import SetupError
from tck.backends import Command, Embedded
from tck.backends.catalog import Catalog
from tck.backends.server.control_api import ControlApi
from tck.backends.server.state import State

from support import ROOT, wait_until
from support.testbeds import CANONICAL, HTTP, ask, changed, changing_value, descendants, is_refused, opened

DOCUMENT = json.loads((ROOT / "schemas/control-api.openapi.json").read_bytes())
FLAG = {"state": "ENABLED", "variants": {"a": 1}, "defaultVariant": "a"}


@pytest.fixture
def call(server):
    """Every reply is checked against the OpenAPI document."""

    def call(method, path, **options):
        reply = HTTP.request(method, server._tck_testbed.api.url + path, **options)
        described = DOCUMENT["paths"][path.partition("?")[0]][method.lower()]["responses"][str(reply.status_code)]
        if "content" in described:
            schema = described["content"]["application/json"]["schema"]
            jsonschema.validate(reply.json(), schema | {"components": DOCUMENT["components"]})
        return reply

    return call


@pytest.fixture
def port(server):
    return server.ports()["ofrep"]


def test_the_document_is_valid_and_describes_exactly_the_routes():
    validate(DOCUMENT)
    routes = {(route.path, route.method.lower()) for route in ControlApi(State(Catalog(CANONICAL)), []).routes()}
    assert routes == {(path, method) for path, methods in DOCUMENT["paths"].items() for method in methods}


def test_one_call_lists_the_additions(call):
    additions = ["flags", "fault", "traffic", "received", "malformed", "overtake", "deliveries", "streams"]
    additions += ["variations"]
    assert call("GET", "/additions").json() == {"version": 1, "additions": additions}


def test_traffic_counts_providers_requests_and_no_control_call(call, port):
    before = call("GET", "/additions/traffic").json()["requests"]
    for _ in range(3):
        ask(port, "string-flag")
    call("GET", "/healthz")
    assert call("GET", "/additions/traffic").json() == {"requests": before + 3}


def test_a_stop_closes_listeners_and_connections_and_a_start_reopens_the_same_ports(server, call):
    ports = list(server.ports().values())
    for _ in range(10):
        connections = [socket.create_connection(("127.0.0.1", port), 30) for port in ports]
        ask(ports[0], "string-flag")
        assert [call("POST", "/stop").status_code for _ in range(2)] == [200, 200]
        assert all(map(is_refused, ports))
        for connection in connections:
            with connection, pytest.raises(ConnectionError):
                while connection.recv(1000):
                    pass
                raise ConnectionError
        assert call("GET", "/healthz").status_code == call("POST", "/start").status_code == 200
        assert not any(map(is_refused, ports))


def test_nobody_can_take_a_port_during_an_outage(call, port):
    call("POST", "/stop")
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(("127.0.0.1", port))


@pytest.mark.parametrize("path", ["/start", "/start?config=default", "/reset"])
def test_the_baseline_returns_whatever_was_changed_uploaded_or_injected(call, port, path):
    call("PUT", "/additions/flags", json=changed().without(["string-flag"]).to_flagd())
    call("PUT", "/additions/fault", json={"kind": "status", "status": 500})
    assert call("POST", path).status_code == 200
    assert (changing_value(port), ask(port, "string-flag").status_code) == ("foo", 200)


def test_each_change_is_served_when_the_call_returns(call, port):
    assert [call("POST", "/change") and changing_value(port) for _ in range(3)] == ["bar", "foo", "bar"]


def test_a_restart_is_an_outage_that_keeps_the_flags(call, port):
    call("POST", "/change")
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        changing_value(port)
        assert call("POST", "/restart?seconds=0.01").status_code == 200
        assert connection.recv(1) == b""
    assert changing_value(port) == "bar"


def test_a_stop_during_a_restart_has_the_last_word(call, port):
    with ThreadPoolExecutor() as pool:
        pool.submit(call, "POST", "/restart?seconds=0.5")
        wait_until(lambda: is_refused(port))
        call("POST", "/stop")
    assert is_refused(port)


def test_flags_that_come_in_an_outage_are_served_after_it(server, port):
    server.stop()
    server.change(changed(), ["changing-flag"])
    assert is_refused(port)
    server.start()
    assert changing_value(port) == "bar"


def test_a_change_needs_the_changing_flag(call):
    call("PUT", "/additions/flags", json={"flags": {}})
    assert call("POST", "/change").status_code == 409


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("POST", "/start?config=other", None, "no configuration 'other'"),
        ("POST", "/restart?seconds=soon", None, "seconds"),
        ("POST", "/restart?seconds=nan", None, "seconds"),
        ("POST", "/restart?seconds=-1", None, "seconds"),
        ("PUT", "/additions/flags", "{", "not JSON"),
        ("PUT", "/additions/flags", [], '"flags"'),
        ("PUT", "/additions/flags", {"flags": {"f": FLAG | {"defaultVariant": "b"}}}, "no variant 'b'"),
        ("PUT", "/additions/flags", {"flags": {"f": FLAG | {"targeting": 5}}}, "targeting"),
        ("PUT", "/additions/flags", {"flags": {"f": FLAG}, "metadata": 5}, "metadata"),
        ("PUT", "/additions/flags", '{"flags": {"f": {"state": "ENABLED", "variants": {"a": 1e999}}}}', "too large"),
        ("PUT", "/additions/fault", None, "kind"),
        ("PUT", "/additions/fault", {"kind": ["stall"]}, "kind"),
        ("PUT", "/additions/fault", {"kind": "status", "status": 200}, "400 to 599"),
        ("PUT", "/additions/fault", {"kind": "stall", "status": 500}, "takes no 'status'"),
        ("PUT", "/additions/fault", {"kind": "omit-optional", "member": "key"}, "member"),
    ],
)
def test_a_bad_call_is_refused_with_a_message_and_changes_nothing(server, call, port, method, path, body, words):
    reply = call(method, path, **{"content" if isinstance(body, str) else "json": body})
    assert (reply.status_code, changing_value(port)) == (400, "foo")
    assert words in reply.json()["message"]
    server._tck_testbed.confirm()


def test_an_oversized_flag_set_is_refused(call, port):
    assert call("PUT", "/additions/flags", content=b" " * (16 * 1024 * 1024 + 1)).status_code == 413
    assert changing_value(port) == "foo"


@pytest.mark.parametrize(("depth", "status"), [(31, 200), (32, 400)])
def test_a_value_may_be_nested_up_to_the_limit(call, depth, status):
    flag = FLAG | {"variants": {"a": json.loads("[" * depth + "]" * depth)}}
    assert call("PUT", "/additions/flags", json={"flags": {"f": flag}}).status_code == status


def test_healthz_says_when_the_latest_stall_ended_and_how_long_it_lasted():
    before = descendants(os.getpid())
    with opened(Embedded()) as backend:
        server_pid = [pid for pid in descendants(os.getpid()) if pid not in before][-1]
        os.kill(server_pid, signal.SIGSTOP)
        time.sleep(0.5)
        resumed = time.monotonic()
        os.kill(server_pid, signal.SIGCONT)
        health = HTTP.get(f"{backend._tck_testbed.api.url}/healthz").json()
    assert health["stalledSeconds"] >= 0.4
    assert 0 <= health["steadySeconds"] <= time.monotonic() - resumed


def test_a_bug_in_the_server_fails_its_health_check_so_that_no_provider_is_blamed():
    code = """
from tck.backends.catalog import Catalog
from tck.cli import main
evaluate = Catalog.evaluate
Catalog.evaluate = lambda self, key, context: 1 / 0 if key == "float-flag" else evaluate(self, key, context)
main()
"""
    argv = [sys.executable, "-c", code, "serve", "--control-port", "{control_port}", "--ofrep-port", "{ofrep_port}"]
    with opened(Command(argv)) as backend:
        backend._tck_testbed.confirm()
        assert ask(backend.ports()["ofrep"], "float-flag").status_code == 500
        with pytest.raises(SetupError, match=r"(?s)GET /healthz with 500.*ZeroDivisionError.*Traceback"):
            backend._tck_testbed.confirm()
