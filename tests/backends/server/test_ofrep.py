import json
import socket
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tck import Flag, FlagSet, Rule
from tck.backends.protocol import Fault

from support import wait_until
from support.testbeds import CANONICAL, HTTP, ask, changed

HIT = {"targetingKey": "5c3d8535-f81a-4478-a6d3-afaa4d51199e"}


@pytest.fixture
def port(server):
    return server.ports()["ofrep"]


@pytest.mark.parametrize(
    ("key", "context", "reason", "variant", "text"),
    [
        ("integral-float-flag", {}, "STATIC", "ten", "10.0"),
        ("huge-integer-flag", {}, "STATIC", "max-safe", "9007199254740991"),
        ("boolean-zero-flag", HIT, "STATIC", "zero", "false"),
        ("targeting-key-flag", HIT, "TARGETING_MATCH", "hit", '"hit"'),
        ("targeting-key-flag", {}, "DEFAULT", "miss", '"miss"'),
    ],
)
def test_a_flag_is_served_with_its_exact_value(port, key, context, reason, variant, text):
    body = ask(port, key, context).json()
    assert (body["key"], body["reason"], body["variant"], json.dumps(body["value"])) == (key, reason, variant, text)


def test_a_disabled_flag_has_neither_value_nor_variant(port):
    assert ask(port, "disabled-string-flag").json() == {
        "key": "disabled-string-flag",
        "reason": "DISABLED",
        "metadata": {},
    }


def test_a_missing_flag_is_a_404_that_says_so(port):
    reply = ask(port, "missing-flag")
    assert (reply.status_code, reply.json()["errorCode"]) == (404, "FLAG_NOT_FOUND")


@pytest.mark.parametrize("content", [b"", b"{}", b'{"context": null}', b'{"context": {"targetingKey": null}}'])
def test_the_context_may_be_missing(port, content):
    assert ask(port, "string-flag", content=content).json()["value"] == "hi"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(key=st.text("/?#%+ .{}\n2Fé🚩", min_size=1).filter(lambda key: key.strip(".")))
def test_an_escaped_key_reaches_its_own_flag(server, port, key):
    server.seed(FlagSet([Flag(key, value=key)]))
    assert ask(port, quote(key, safe="")).json()["value"] == key


def test_a_percent_sign_that_escapes_nothing_is_refused(server, port):
    server.seed(FlagSet([Flag("100%", value=True)]))
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"POST /ofrep/v1/evaluate/flags/100% HTTP/1.1\r\nHost: x\r\n\r\n")
        assert connection.recv(100).split()[1] == b"400"


def test_a_bare_slash_is_not_part_of_a_key(server, port):
    server.seed(FlagSet([Flag("a/b", value=True), Flag("b", value=True)]))
    assert ask(port, "a/b").status_code == 404


@pytest.mark.parametrize(("attribute", "value"), [(0, "zero"), (0.0, "zero"), (False, "none"), ("0", "none")])
def test_rules_keep_types_apart(server, port, attribute, value):
    variants = {"zero": "zero", "none": "none"}
    server.seed(FlagSet([Flag("f", variants=variants, default_variant="none", rules=[Rule("n", 0, "zero")])]))
    assert ask(port, "f", {"n": attribute}).json()["value"] == value


def test_a_rule_beyond_equalities_is_evaluated_as_flagd_would(server, port):
    flag = {"state": "ENABLED", "variants": {"in": 1, "out": 0}, "defaultVariant": "out"}
    rules = {
        "mail": {"if": [{"$ref": "staff"}, "in", None]},
        "broken": {"if": [{"no-such-operator": []}, "in", None]},
    }
    shared = {"$evaluators": {"staff": {"ends_with": [{"var": "email"}, "@example.com"]}}, "metadata": {"set": 1}}
    server.seed(FlagSet.from_flagd(shared | {"flags": {key: flag | {"targeting": r} for key, r in rules.items()}}))
    staff = ask(port, "mail", {"email": "a@example.com"}).json()
    assert (staff["value"], staff["reason"], staff["metadata"]) == (1, "TARGETING_MATCH", {"set": 1})
    assert ask(port, "mail", {"email": "a@example.org"}).json()["reason"] == "DEFAULT"
    assert ask(port, "broken").json()["errorCode"] == "PARSE_ERROR"


def test_a_bulk_evaluation_is_not_modified_until_the_flags_or_the_answers_differ(server, port):
    first = ask(port, None)
    assert [flag["key"] for flag in first.json()["flags"]] == list(CANONICAL)
    held = {"If-None-Match": first.headers["ETag"]}
    assert ask(port, None, headers=held).status_code == 304
    assert ask(port, None, HIT, headers=held).status_code == 200
    server.change(changed(), ["changing-flag"])
    assert ask(port, None, headers=held).status_code == 200


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b"{", 400, "INVALID_CONTEXT"),
        (b"[]", 400, "INVALID_CONTEXT"),
        (b"\xff\xfe", 400, "INVALID_CONTEXT"),
        (b'{"context": {"n": NaN}}', 400, "INVALID_CONTEXT"),
        (b"[" * 100_000, 400, "INVALID_CONTEXT"),
        (b'{"context": 5}', 400, "INVALID_CONTEXT"),
        (b'{"context": {"targetingKey": 5}}', 400, "INVALID_CONTEXT"),
        (b" " * (4 * 1024 * 1024 + 1), 413, None),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("key", ["string-flag", None])
def test_a_bad_body_is_refused_and_the_server_goes_on(server, port, key, content, status, code):
    reply = ask(port, key, content=content)
    assert (reply.status_code, code and reply.json()["errorCode"]) == (status, code)
    assert ask(port, "string-flag").status_code == 200
    server._tck_testbed.confirm()


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"not http\r\n\r\n",
        b"POST /" + b"x" * 70_000 + b" HTTP/1.1\r\nHost: x\r\n\r\n",
        b"POST /ofrep/v1/evaluate/flags HTTP/1.1\r\nHost: x\r\nContent-Length: minus\r\n\r\n",
        b"POST /ofrep/v1/evaluate/flags HTTP/1.1\r\nHost: x\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\nzzzz",
        b"POST /ofrep/v1/evaluate/flags/\xff%ff HTTP/1.1\r\nHost: x\r\n\r\n",
        b"GET /ofrep/v1/evaluate/flags HTTP/1.1\r\nHost: x\r\n\r\n",
    ],
    ids=range(6),
)
def test_a_malformed_request_is_refused_and_the_server_goes_on(server, port, request_bytes):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(request_bytes)
        assert connection.recv(100).split()[1].startswith(b"4")
    assert ask(port, "string-flag").status_code == 200
    server._tck_testbed.confirm()


def test_a_status_fault_answers_with_a_page_and_is_counted(server, port):
    before = server._tck_testbed.traffic()
    server._tck_testbed.inject(Fault("status", 429))
    reply = ask(port, "string-flag")
    assert (reply.status_code, reply.headers["Retry-After"], reply.text[:6]) == (429, "1", "<html>")
    assert server._tck_testbed.traffic() == before + 1


def test_lifting_a_stall_releases_its_calls(server, port):
    before = server._tck_testbed.traffic()
    server._tck_testbed.inject(Fault("stall"))
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, port, "string-flag")
        wait_until(lambda: server._tck_testbed.traffic() > before)
        server._tck_testbed.confirm()
        assert not reply.done()
        server._tck_testbed.inject(None)
        assert reply.result().json()["value"] == "hi"


def test_a_broken_body_is_not_json_even_for_a_client_that_holds_the_tag(server, port):
    server._tck_testbed.inject(Fault("broken-body"))
    reply = ask(port, None, headers={"If-None-Match": ask(port, None).headers["ETag"]})
    assert reply.status_code == 200
    with pytest.raises(json.JSONDecodeError):
        reply.json()


@pytest.mark.parametrize(
    ("member", "served", "missing"),
    [
        (None, "key reason value", "errorCode key"),
        ("variant", "key metadata reason value", "errorCode errorDetails key"),
        ("value", "key metadata reason variant", "errorCode errorDetails key"),
        ("errorDetails", "key metadata reason value variant", "errorCode key"),
    ],
)
def test_optional_members_can_be_left_out(server, port, member, served, missing):
    server._tck_testbed.inject(Fault("omit-optional", member=member))
    assert [" ".join(sorted(ask(port, key).json())) for key in ("string-flag", "missing-flag")] == [served, missing]


def test_unknown_members_come_with_a_reason_that_ofrep_lists_and_the_right_value(server, port):
    server._tck_testbed.inject(Fault("unknown-fields"))
    body = ask(port, "string-flag").json()
    assert (body["value"], body["reason"]) == ("hi", "STATIC")
    assert "someFutureField" in body


def test_the_control_api_is_not_on_the_providers_port(port):
    assert HTTP.post(f"http://127.0.0.1:{port}/stop").status_code == 404


def test_a_passing_status_goes_to_only_that_many_requests(server, port):
    testbed = server._tck_testbed
    before = testbed.deliveries().faulty
    testbed.inject(Fault("status", 503, times=2))
    assert [ask(port, "string-flag").status_code for _ in range(3)] == [503, 503, 200]
    assert testbed.deliveries().faulty == before + 2


def test_retry_after_can_be_a_date(server, port):
    server._tck_testbed.inject(Fault("status", 429, dated=True))
    headers = ask(port, "string-flag").headers
    assert parsedate_to_datetime(headers["Retry-After"]) >= parsedate_to_datetime(headers["Date"])


def test_an_empty_body_is_a_success_and_an_error_code_is_the_one_named(server, port):
    server._tck_testbed.inject(Fault("empty-body"))
    assert ((reply := ask(port, "string-flag")).status_code, reply.content) == (200, b"")
    server._tck_testbed.inject(Fault("bare-error", code="INVALID_CONTEXT"))
    assert (
        ask(port, "string-flag").json()["errorCode"] == server._tck_testbed.deliveries().error_code == "INVALID_CONTEXT"
    )


@pytest.mark.parametrize("kind", ["malformed-rule", "malformed-flag"])
def test_the_malformed_flag_exists_while_its_fault_lasts(server, port, kind):
    assert ask(port, "malformed-flag").json()["errorCode"] == "FLAG_NOT_FOUND"
    server._tck_testbed.inject(Fault(kind))
    assert ask(port, "malformed-flag").json()["errorCode"] == "PARSE_ERROR"
