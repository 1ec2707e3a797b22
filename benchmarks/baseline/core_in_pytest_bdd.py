"""The core scenarios in pytest-bdd, written plainly, on the same provider. It has no gate, time limits or report."""

import json
import queue
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent
from pytest_bdd import parsers, scenarios, step

from tck.core.flags import FlagSet
from tck.reference.provider import ReferenceProvider, Store

FLAGS = FlagSet.from_flagd(json.loads(Path("flags/canonical-flags.json").read_text()))
PARSE = {"Boolean": "true".__eq__, "String": str, "Integer": int, "Float": float, "Object": json.loads}
EVENTS = {
    "ready": ProviderEvent.PROVIDER_READY,
    "stale": ProviderEvent.PROVIDER_STALE,
    "error": ProviderEvent.PROVIDER_ERROR,
    "change": ProviderEvent.PROVIDER_CONFIGURATION_CHANGED,
}

scenarios(str(Path("gherkin").resolve()))


def phrase(pattern):
    return step(parsers.re(pattern))


@pytest.fixture
def state():
    store = Store()
    store.seed(FLAGS)
    yield SimpleNamespace(store=store, client=api.get_client(), context=None, events={})
    api.clear_providers()


@phrase("an? (?P<kind>stable|unavailable) provider")
def provider(state, kind):
    state.provider, began = ReferenceProvider(state.store), time.monotonic()
    if kind == "stable":
        api.set_provider_and_wait(state.provider)
    else:
        state.store.stop()
        with pytest.raises(Exception, match="cannot be reached"):
            api.set_provider_and_wait(state.provider)
    state.initialization = time.monotonic() - began


@phrase('an? (?P<type>\\w+)-flag with key "(?P<key>.*)" and a default value "(?P<default>.*)"')
def flag(state, type, key, default):
    state.type, state.key, state.default = type, key, PARSE[type](default)


@phrase('a context containing a targeting key with value "(?P<key>.*)"')
def context(state, key):
    state.context = EvaluationContext(key)


@step("the flag was evaluated with details")
def evaluate(state):
    state.details = getattr(state.client, f"get_{state.type.lower()}_details")(state.key, state.default, state.context)


@phrase('the resolved details value should be "(?P<value>.*)"')
def value_is(state, value):
    assert state.details.value == PARSE[state.type](value)


@phrase('the (?P<field>variant|reason|error-code) should be "(?P<expected>.*)"')
def field_is(state, field, expected):
    observed = getattr(state.details, field.replace("-", "_"))
    assert (getattr(observed, "value", observed) or "") == expected


@step("the error message should be empty")
def no_message(state):
    assert not state.details.error_message


@step("the resolved object value should contain")
def object_contains(state, datatable):
    for key, type, value in datatable[1:]:
        assert state.details.value[key] == PARSE[type](value)


@step("the resolved value is remembered")
def remember(state):
    state.remembered = state.details.value


@step("the resolved details value should have changed")
def has_changed(state):
    assert state.details.value != state.remembered


@step("the flag was modified")
def modify(state):
    state.store.seed(FLAGS.with_flags([FLAGS["changing-flag"].with_next_variant()]))


@step("no exception should have been thrown")
def no_exception():
    """One would have failed its own step."""


@phrase("an? (?P<kind>\\w+) event handler")
def handler(state, kind):
    state.events[kind] = queue.SimpleQueue()
    state.client.add_handler(EVENTS[kind], state.events[kind].put)


@phrase("the (?P<kind>\\w+) event handler should have been executed( within 10000ms)?")
def event_came(state, kind):
    state.event = state.events[kind].get(timeout=10)


@step("the flag should be part of the event payload")
def in_payload(state):
    assert state.key in state.event.flags_changed


@phrase("the client should be in (?P<status>\\w+) state")
def status_is(state, status):
    assert state.client.get_provider_status().name == status.upper()


@phrase("the connection is (?P<what>lost|restored)")
def connection(state, what):
    state.store.stop() if what == "lost" else state.store.start()


@step("the provider is shut down")
def shut_down(state):
    began = time.monotonic()
    state.provider.shutdown()
    state.shutdown = time.monotonic() - began


@step("the provider is initialized again")
def initialize(state):
    state.provider.initialize(EvaluationContext())


@phrase("the (?P<call>shutdown|initialization) should have (completed|ended) within (?P<limit>\\d+)ms")
def was_prompt(state, call, limit):
    assert getattr(state, call) * 1000 <= int(limit)


@step("the provider metadata name should not be empty")
def has_a_name(state):
    assert state.provider.get_metadata().name.strip()
