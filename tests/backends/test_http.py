import base64
import os
import socket

import pytest

from tck import SetupError
from tck.backends import Http
from tck.backends.network import bypass_proxies
from tck.backends.protocol import Fault
from tck.core.capabilities import Need

from support.adoptions import outcomes, run_one, suite_folder
from support.testbeds import CANONICAL, adoption, ask, changed, changing_value, is_refused, opened

START = "/start?config=default"


def http(testbed, **options):
    return opened(Http(testbed.url, {"ofrep": testbed.port}, **options))


def test_a_stock_testbed_can_change_and_stop_and_no_more(stock):
    with http(stock()) as backend:
        assert backend._tck_testbed.abilities(opened=True) == {Need.CHANGE, Need.OUTAGE, Need.DEAD}
        with pytest.raises(SetupError, match="can change only changing-flag"):
            backend.change(CANONICAL.without(["wrong-flag"]), ["wrong-flag"])


def test_scenarios_are_reset_and_after_a_stop_started(stock):
    with http(testbed := stock()) as backend:
        backend.seed(CANONICAL)
        backend.stop()
        backend.seed(CANONICAL)
        backend.seed(CANONICAL)
    assert testbed.calls == ["/healthz", "/additions", START, "/reset", "/stop", START, "/reset"]


def test_a_steps_configuration_lasts_through_an_outage_and_until_the_next_scenario(stock, tmp_path):
    feature = """
        Feature: f
          Scenario: named
            Given a stable provider with "metadata" configuration
            When the connection is lost
            And the connection is restored
          Scenario: next
            Given a stable provider
    """
    testbed = stock("any-config")
    target = adoption(tmp_path, f"Http({testbed.url!r}, {{'ofrep': {testbed.port}}})")
    run = run_one(target, suite=suite_folder(tmp_path, feature))
    assert list(outcomes(run).values()) == ["passed"] * 2
    named = "/start?config=metadata"
    assert [call for call in testbed.calls if call.startswith("/st")] == [START, named, "/stop", named, START]


def test_the_lack_of_reset_is_remembered_and_that_of_healthz_counts_as_ready(stock):
    with http(testbed := stock("lacks/reset", "lacks/healthz", "fails/additions")) as backend:
        backend.seed(CANONICAL)
        backend.seed(CANONICAL)
        backend._tck_testbed.confirm()
    assert testbed.calls[3:] == ["/reset", START, START, "/healthz"]


@pytest.mark.parametrize(("before", "during", "value"), [(1, 1, "foo"), (1, 0, "bar"), (0, 1, "bar"), (0, 0, "foo")])
def test_after_an_outage_a_stock_testbed_serves_the_latest_change(stock, before, during, value):
    with http(testbed := stock()) as backend:
        backend.seed(flags := CANONICAL)
        if before:
            backend.change(flags := changed(flags), ["changing-flag"])
        backend.stop()
        if during:
            backend.change(changed(flags), ["changing-flag"])
        assert is_refused(testbed.port)
        backend._tck_testbed.confirm()
        backend.start()
        assert changing_value(testbed.port) == value


def test_a_testbed_is_handed_back_running_its_own_flags(server):
    port = server.ports()["ofrep"]
    with opened(Http(server._tck_testbed.api.url, {"ofrep": port})) as backend:
        backend.seed(CANONICAL.without(["string-flag"]))
        backend._tck_testbed.inject(Fault("status", 500))
        backend.stop()
    assert ask(port, "string-flag").json()["value"] == "hi"


def test_a_port_that_closes_by_itself_is_the_backends_fault(stock):
    with http(testbed := stock("lacks/healthz")) as backend:
        testbed.stop()
        with pytest.raises(SetupError, match="no longer listens on its port 'ofrep'"):
            backend._tck_testbed.confirm()


@pytest.mark.parametrize(("quirk", "words"), [("evaluations-fail", "with 500"), ("evaluations-stall", "within 2 s")])
def test_an_ofrep_server_that_fails_behind_a_healthy_control_api_is_the_backends_fault(stock, quirk, words):
    with http(testbed := stock(), startup_timeout=2) as backend:
        backend._tck_testbed.confirm()
        testbed.quirks.add(quirk)
        with pytest.raises(SetupError, match=f"{words} on its OFREP port"):
            backend._tck_testbed.confirm()


@pytest.mark.parametrize(
    ("quirk", "words"),
    [
        ("fails/start", "answered POST /start with 500: cannot do that"),
        ("fails/healthz", "answered GET /healthz with 500"),
        ("stalls/start", "did not answer POST /start within 1 s"),
        ("stalls/healthz", "was not ready within 1 s: it did not answer GET /healthz"),
    ],
)
def test_a_testbed_that_fails_or_stalls_is_a_setup_error(stock, quirk, words):
    with pytest.raises(SetupError, match=words), http(stock(quirk), startup_timeout=1):
        pass


def test_a_testbed_that_is_not_there_is_a_setup_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match=r"was not ready within 0\.2 s.*refused"):
            Http(f"http://127.0.0.1:{closed.getsockname()[1]}", startup_timeout=0.2).open()


def test_credentials_reach_the_testbed_and_no_message(stock):
    testbed = stock("fails/start")
    url = testbed.url.replace("//", "//robot:p%40ss@") + "?token=t0k3n"
    with pytest.raises(SetupError) as caught:
        Http(url, headers={"X-Key": "k3y-k3y"}).open()
    token = base64.b64encode(b"robot:p@ss").decode()
    assert (testbed.headers[-1]["Authorization"], testbed.headers[-1]["X-Key"]) == (f"Basic {token}", "k3y-k3y")
    assert testbed.calls[-1] == "/start?token=t0k3n&config=default"
    assert "cannot do that for [redacted]" in str(caught.value)
    assert not [secret for secret in ("robot", "p%40ss", "p@ss", token, "t0k3n") if secret in str(caught.value)]


@pytest.mark.parametrize(
    "url",
    ["me:hunter2@localhost", "http://me:hunter2@", "http://me:1/hunter2@localhost", "ftp://me:hunter2@localhost:1", 5],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(SetupError, match="not an http or https URL") as caught:
        Http(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ports": [8016]}, "ports= maps"),
        ({"ports": {"ofrep": "8016"}}, "not a port number"),
        ({"headers": {"X-Key": "line\nbreak"}}, "on one line"),
        ({"headers": {"X-Key": None}}, "as text"),
        ({"startup_timeout": 0}, "positive number"),
        ({"backend_configuration": ""}, "name of a configuration"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(SetupError, match=words):
        Http("http://localhost:1", **options)


def test_every_spelling_of_a_control_url_is_one_testbed():
    same = ["http://localhost:80/", "http://a:b@127.0.0.1", "HTTP://LOCALHOST?x=1"]
    assert len({Http(url)._tck_testbed.exclusive_key for url in same}) == 1
    assert (
        len({Http(url)._tck_testbed.exclusive_key for url in (same[0], "http://localhost:81", "http://localhost/b")})
        == 3
    )


@pytest.mark.parametrize(
    ("before", "after"), [("", "localhost,127.0.0.1,::1"), ("a.test", "a.test,localhost,127.0.0.1,::1"), ("*", "*")]
)
def test_loopback_joins_the_users_own_exemptions_from_a_proxy(monkeypatch, before, after):
    monkeypatch.setattr(os, "environ", {"HTTP_PROXY": "http://127.0.0.1:9", "NO_PROXY": before})
    bypass_proxies("testbed.test")
    assert {os.environ[name] for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy")} == {after}
