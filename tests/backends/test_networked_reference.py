"""The networked reference provider, where the core suite does not reach."""

import threading
from datetime import UTC, datetime

import pytest
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode, GeneralError, OpenFeatureError

from tck import Flag, FlagSet, Rule
from tck.backends.protocol import Fault
from tck.reference.networked import NetworkedProvider

from support import wait_until
from support.testbeds import CANONICAL


@pytest.fixture
def provider(server):
    made = NetworkedProvider(f"http://127.0.0.1:{server.ports()['ofrep']}", timeout=600)
    made.events = []
    made.attach(lambda _, event, details: made.events.append((event.name.removeprefix("PROVIDER_"), details)))
    yield made
    made.shutdown()


def kinds(provider, count):
    wait_until(lambda: len(provider.events) >= count)
    return [kind for kind, _ in provider.events]


def test_a_failed_start_is_signalled_and_recovers(server, provider):
    server.stop()
    with pytest.raises(GeneralError):
        provider.initialize(EvaluationContext())
    ((kind, details),) = provider.events
    assert (kind, details.error_code, bool(details.message)) == ("ERROR", ErrorCode.GENERAL, True)
    server.start()
    assert kinds(provider, 2) == ["ERROR", "READY"]


def test_a_new_rule_in_an_outage_is_announced_after_it(server, provider):
    provider.initialize(EvaluationContext())
    server.stop()
    kinds(provider, 2)
    assert provider.resolve_string_details("string-flag", "").value == "hi"
    server.change(CANONICAL.with_flags([CANONICAL["targeting-key-flag"].replace(rules=[Rule("a", 1, "hit")])]), [])
    server.start()
    assert kinds(provider, 4) == ["READY", "STALE", "READY", "CONFIGURATION_CHANGED"]
    assert provider.events[-1][1].flags_changed == ["targeting-key-flag"]


@pytest.mark.parametrize("fault", [Fault("status", 404), Fault("status", 500), Fault("broken-body")])
def test_a_bad_reply_is_an_error_and_one_stale_event_and_the_poller_lives_on(server, provider, fault):
    provider.initialize(EvaluationContext())
    server._tck_testbed.inject(fault)
    before = server._tck_testbed.traffic()
    wait_until(lambda: server._tck_testbed.traffic() > before + 2)
    with pytest.raises(OpenFeatureError) as caught:
        provider.resolve_string_details("string-flag", "")
    assert caught.value.error_code in (ErrorCode.GENERAL, ErrorCode.PARSE_ERROR)
    server._tck_testbed.inject(None)
    assert kinds(provider, 3) == ["READY", "STALE", "READY"]


def test_a_shutdown_cuts_a_stalled_poll_short_and_leaves_no_thread(server, provider):
    provider.initialize(EvaluationContext())
    before = server._tck_testbed.traffic()
    server._tck_testbed.inject(Fault("stall"))
    wait_until(lambda: server._tck_testbed.traffic() > before)
    provider.shutdown()
    assert [thread for thread in threading.enumerate() if thread.name == "reference-poller"] == []
    assert kinds(provider, 1) == ["READY"]


def test_keys_attributes_and_metadata_survive_the_wire(server, provider):
    moment, key = datetime(2026, 1, 2, tzinfo=UTC), "a/b?c#d%2F+ é"
    rules = [Rule("at", moment.isoformat(), "hit")]
    server.seed(FlagSet([Flag(key, variants={"hit": 1.0, "miss": 0.0}, value=0.0, rules=rules, metadata={"n": 1})]))
    provider.initialize(EvaluationContext())
    details = provider.resolve_float_details(key, 5.0, EvaluationContext(None, {"at": moment, "in": {"at": [moment]}}))
    assert (details.value, details.variant, details.flag_metadata) == (1.0, "hit", {"n": 1})
