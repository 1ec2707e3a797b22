import asyncio
import json

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from openfeature.schemas.protobuf.flagd.evaluation.v1 import evaluation_pb2 as v1
from openfeature.schemas.protobuf.flagd.evaluation.v1 import evaluation_pb2_grpc as v1_grpc
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2 as v2
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2_grpc as v2_grpc
from openfeature.schemas.protobuf.flagd.sync.v1 import sync_pb2, sync_pb2_grpc

from tck import Flag, FlagSet
from tck.backends.protocol import Fault
from tck.backends.server.flagd import FlagdServices
from tck.backends.server.state import Catalog, State

from support import wait_until
from support.questions import channel_to
from support.testbeds import CANONICAL, changed

Code = grpc.StatusCode


@pytest.fixture
def channel(server):
    with channel_to(server, "flagd-rpc") as opened:
        yield opened


@pytest.fixture
def rpc(channel):
    return v2_grpc.ServiceStub(channel)


@pytest.fixture
def sync(server):
    with channel_to(server, "flagd-sync") as opened:
        yield sync_pb2_grpc.FlagSyncServiceStub(opened)


def resolve(rpc, kind, key, **context):
    return getattr(rpc, f"Resolve{kind}")(getattr(v2, f"Resolve{kind}Request")(flag_key=key, context=context))


def code_of(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return caught.value.code()


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [("Int", "huge-integer-flag", 2**53 - 1), ("Int", "integral-float-flag", 10), ("Float", "integer-flag", 10.0)],
)
def test_numbers_convert_without_loss(rpc, kind, key, value):
    assert resolve(rpc, kind, key).value == value


@pytest.mark.parametrize(
    ("kind", "key", "code"),
    [
        ("Int", "float-flag", Code.INVALID_ARGUMENT),
        ("Int", "boolean-flag", Code.INVALID_ARGUMENT),
        ("Int", "vast", Code.INVALID_ARGUMENT),
        ("Object", "string-flag", Code.INVALID_ARGUMENT),
        ("String", "missing-flag", Code.NOT_FOUND),
        ("String", "é\n" * 20_000, Code.NOT_FOUND),
    ],
    ids=range(6),
)
def test_errors_have_flagds_codes(server, rpc, kind, key, code):
    server.seed(CANONICAL.with_flags([Flag("vast", value=2**70)]))
    assert code_of(lambda: resolve(rpc, kind, key)) == code
    server._tck_testbed.confirm()


def test_structures_keep_nulls_lists_and_metadata(server, rpc):
    value = {"list": [1.5, None, {"deep": True}], "none": None}
    server.seed(FlagSet([Flag("f", value=value, metadata={"owner": "me"})]))
    reply = MessageToDict(resolve(rpc, "Object", "f", odd=float("nan")))
    assert (reply["value"], reply["metadata"]) == (value, {"owner": "me"})


def test_the_first_version_of_the_evaluation_service_is_served_too(channel):
    assert v1_grpc.ServiceStub(channel).ResolveString(v1.ResolveStringRequest(flag_key="string-flag")).value == "hi"


def test_all_flags_resolve_at_once_but_for_those_that_the_message_cannot_carry(server, channel):
    none = Flag("none", variants={"on": True})
    flags = [
        Flag("n", value=1),
        Flag("off", value=1, enabled=False),
        Flag("list", value=[]),
        Flag("vast", value=10**400),
    ]
    server.seed(FlagSet([*flags, none]))
    stub = v1_grpc.ServiceStub(channel)
    assert MessageToDict(stub.ResolveAll(v1.ResolveAllRequest()))["flags"] == {
        "n": {"reason": "STATIC", "variant": "default", "doubleValue": 1, "metadata": {}},
        "off": {"reason": "DISABLED", "doubleValue": 0, "metadata": {}},
        "vast": {"reason": "ERROR", "doubleValue": 0, "metadata": {}},
    }
    assert code_of(lambda: stub.ResolveBoolean(v1.ResolveBooleanRequest(flag_key="none"))) == Code.NOT_FOUND


def test_a_request_that_is_no_message_is_refused_and_the_server_goes_on(server, channel, rpc):
    call = channel.unary_unary("/flagd.evaluation.v2.Service/ResolveString")
    assert code_of(lambda: call(b"\x0a\x7f")) == Code.INVALID_ARGUMENT
    assert code_of(lambda: call(b"\0" * 5_000_000)) == Code.RESOURCE_EXHAUSTED
    assert resolve(rpc, "String", "string-flag").value == "hi"
    server._tck_testbed.confirm()


def test_the_event_stream_names_what_was_added_changed_and_removed(server, rpc):
    events = rpc.EventStream(v2.EventStreamRequest())
    assert next(events).type == "provider_ready"
    server.seed(CANONICAL)  # No change, so no event.
    server.change(changed().without(["wrong-flag"]).with_flags([Flag("new", value=1)]), [])
    kinds = {"changing-flag": "update", "wrong-flag": "delete", "new": "write"}
    flags = {key: {"type": kind} for key, kind in kinds.items()}
    assert MessageToDict(next(events)) == {"type": "configuration_change", "data": {"flags": flags}}


def test_each_sync_message_is_the_whole_set(server, sync):
    messages = sync.SyncFlags(sync_pb2.SyncFlagsRequest())
    assert FlagSet.from_flagd(json.loads(next(messages).flag_configuration)) == CANONICAL
    server.change(changed(), ["changing-flag"])
    assert FlagSet.from_flagd(json.loads(next(messages).flag_configuration)) == changed()
    assert MessageToDict(sync.GetMetadata(sync_pb2.GetMetadataRequest())) == {"metadata": {}}


def test_an_idle_event_stream_is_kept_alive_and_still_announces_a_change(monkeypatch):
    monkeypatch.setattr("tck.backends.server.flagd.KEEP_ALIVE_SECONDS", 0.01)

    async def kinds():
        state = State(Catalog(CANONICAL))
        events = next(method for method in FlagdServices(state).evaluation() if method.is_stream).call(None)
        seen = [await anext(events) for _ in range(3)]
        state.serve(Catalog(changed()))
        return [reply.message.type for reply in (*seen, await anext(events))]

    assert asyncio.run(kinds()) == ["provider_ready", "keep_alive", "keep_alive", "configuration_change"]


@pytest.mark.parametrize(
    ("begin", "code"),
    [
        (lambda s: s.stop(), Code.UNAVAILABLE),
        (lambda s: s._tck_testbed.inject(Fault("status", 401)), Code.UNAUTHENTICATED),
    ],
)
def test_an_outage_or_a_status_fault_ends_open_streams_and_calls(server, rpc, begin, code):
    events = rpc.EventStream(v2.EventStreamRequest())
    next(events)
    begin(server)
    assert code_of(lambda: next(events)) == code_of(lambda: resolve(rpc, "String", "string-flag")) == code


def test_a_broken_sync_message_is_followed_by_a_sound_one_when_the_fault_is_lifted(server, sync):
    messages = sync.SyncFlags(sync_pb2.SyncFlagsRequest())
    sound = next(messages).flag_configuration
    server._tck_testbed.inject(Fault("broken-body"))
    with pytest.raises(json.JSONDecodeError):
        json.loads(next(messages).flag_configuration)
    server._tck_testbed.inject(None)
    assert next(messages).flag_configuration == sound


def test_lifting_a_stall_releases_its_calls(server, rpc):
    before = server._tck_testbed.traffic()
    server._tck_testbed.inject(Fault("stall"))
    reply = rpc.ResolveString.future(v2.ResolveStringRequest(flag_key="string-flag"))
    wait_until(lambda: server._tck_testbed.traffic() > before)
    assert not reply.done()
    server._tck_testbed.inject(None)
    assert reply.result().value == "hi"


def test_leaving_out_optional_fields_never_turns_a_value_into_the_code_default(server, rpc):
    server._tck_testbed.inject(Fault("omit-optional"))
    assert MessageToDict(resolve(rpc, "String", "string-flag")) == {"value": "hi", "reason": "STATIC"}
    assert resolve(rpc, "String", "targeting-key-flag").variant == "miss"
    server._tck_testbed.inject(Fault("omit-optional", member="value"))
    assert MessageToDict(resolve(rpc, "String", "string-flag")) == {"reason": "DEFAULT", "metadata": {}}


def test_unknown_fields_leave_the_message_readable(server, rpc):
    server._tck_testbed.inject(Fault("unknown-fields"))
    reply = resolve(rpc, "String", "string-flag")
    assert (reply.value, reply.reason) == ("hi", "SOME_FUTURE_REASON")
    assert b"future" in reply.SerializeToString()


def test_a_passing_status_ends_open_streams_and_is_kept_for_the_next_call(server, rpc):
    events = rpc.EventStream(v2.EventStreamRequest())
    next(events)
    server._tck_testbed.inject(Fault("status", 503, times=1))
    assert code_of(lambda: next(events)) == code_of(lambda: resolve(rpc, "String", "string-flag")) == Code.UNAVAILABLE
    assert resolve(rpc, "String", "string-flag").value == "hi"


def test_an_empty_body_ends_a_stream_in_good_order_and_is_never_a_value(server, rpc):
    server._tck_testbed.inject(Fault("empty-body"))
    assert list(rpc.EventStream(v2.EventStreamRequest())) == []
    assert code_of(lambda: resolve(rpc, "Boolean", "boolean-flag")) == Code.INTERNAL


def test_an_error_code_that_the_protocol_cannot_carry_is_reported_as_general(server, rpc):
    server._tck_testbed.inject(Fault("bare-error", code="INVALID_CONTEXT"))
    assert code_of(lambda: resolve(rpc, "String", "string-flag")) == Code.UNKNOWN
    assert server._tck_testbed.deliveries().error_code == "GENERAL"
