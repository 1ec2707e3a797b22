"""Implements flagd's evaluation and sync services, independent of the transport (gRPC or Connect)."""

from __future__ import annotations

import asyncio
import functools
import json
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from grpc import StatusCode
from openfeature.schemas.protobuf.flagd.evaluation.v1 import evaluation_pb2 as evaluation_v1
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2 as evaluation_v2
from openfeature.schemas.protobuf.flagd.sync.v1 import sync_pb2

from tck.backends.catalog import Catalog, EvaluationError, Resolution
from tck.backends.protocol import Fault, FaultKind
from tck.backends.server.state import UNKNOWN_REASON, State, omitted
from tck.core.flags import MALFORMED_FLAG

_ERRORS = {
    "FLAG_NOT_FOUND": StatusCode.NOT_FOUND,
    "TYPE_MISMATCH": StatusCode.INVALID_ARGUMENT,
    "PARSE_ERROR": StatusCode.DATA_LOSS,
}
# Never one of the codes above, which would say something about the flag.
_STATUSES = {
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.UNIMPLEMENTED,
    429: StatusCode.RESOURCE_EXHAUSTED,
    502: StatusCode.UNAVAILABLE,
    503: StatusCode.UNAVAILABLE,
    504: StatusCode.UNAVAILABLE,
}
_TYPES = {"Boolean": bool, "String": str, "Int": int, "Float": float, "Object": dict}
_ANY_VALUES: dict[str, tuple[str, type]] = {
    "boolean": ("bool_value", bool),
    "string": ("string_value", str),
    "integer": ("double_value", float),
    "float": ("double_value", float),
    "object": ("object_value", dict),
}
_CUT_SHORT = b"\x0a\x80"  # It ends inside the length of field 1. protobufjs would accept a cut in the text itself.
_UNKNOWN_FIELD = b"\xc2\x3e\x06future"  # Field 1000.
_SOUND_FLAG = {"state": "ENABLED", "variants": {"on": True}, "defaultVariant": "on"}
_MALFORMED: dict[FaultKind, dict[str, Any]] = {
    "malformed-rule": _SOUND_FLAG | {"targeting": {"no-such-operator": [{"var": "plan"}, "pro"]}},
    "malformed-flag": _SOUND_FLAG | {"state": "ARCHIVED"},
}
KEEP_ALIVE_SECONDS = 20  # As in flagd.
_MAX_DETAILS = 500  # Error messages are sent in a header.


class RpcError(Exception):
    def __init__(self, code: StatusCode, details: str) -> None:
        super().__init__(details)
        self.code = code
        self.details = details


@dataclass(frozen=True)
class Reply:
    """A response in either encoding, with any fault applied. Without a message it is truncated."""

    message: Any
    has_unknown_field: bool = False

    def to_binary(self) -> bytes:
        if self.message is None:
            return _CUT_SHORT
        return bytes(self.message.SerializeToString()) + (_UNKNOWN_FIELD if self.has_unknown_field else b"")

    def to_json(self) -> bytes:
        if self.message is None:
            return b'{"cut'
        unknown = {"someFutureField": True} if self.has_unknown_field else {}
        return json.dumps(MessageToDict(self.message) | unknown).encode()


@dataclass(frozen=True)
class Method:
    """An RPC method. `call` takes a `request`, returns a Reply to await or a stream of them, or raises RpcError."""

    service: str
    name: str
    request: Any
    call: Callable[[Any], Any]
    is_stream: bool

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"


class FlagdServices:
    def __init__(self, state: State) -> None:
        self._state = state

    def evaluation(self) -> Iterator[Method]:
        for messages in (evaluation_v1, evaluation_v2):
            for kind in _TYPES:
                yield self._unary(messages, f"Resolve{kind}", functools.partial(self._resolve, messages, kind))
            yield self._stream(
                messages,
                "EventStream",
                functools.partial(self._event, messages),
                messages.EventStreamResponse(type="keep_alive"),
            )
        yield self._unary(evaluation_v1, "ResolveAll", self._resolve_all)

    def sync(self) -> Iterator[Method]:
        yield self._stream(sync_pb2, "SyncFlags", lambda _: self._flag_set(sync_pb2.SyncFlagsResponse, sync_context={}))
        yield self._unary(sync_pb2, "FetchAllFlags", lambda _: self._flag_set(sync_pb2.FetchAllFlagsResponse))
        yield self._unary(sync_pb2, "GetMetadata", self._metadata)

    def _unary(self, messages: ModuleType, name: str, message: Callable[[Any], Any]) -> Method:
        async def call(request: Any) -> Reply:
            _refuse_in_passing(await self._state.admit())
            if self._has_fault("empty-body"):  # An empty message would be a valid one.
                self._state.deliver()
                raise RpcError(StatusCode.INTERNAL, "The response has no message.")
            return self._answer(lambda: message(request))

        return _method(messages, name, call, is_stream=False)

    def _stream(
        self, messages: ModuleType, name: str, message: Callable[[Catalog | None], Any], keep_alive: Any = None
    ) -> Method:
        """Streams a message for each change. `message` is given the catalog that the client last saw."""

        async def call(_: Any) -> AsyncIterator[Reply]:
            state, sent, was_broken = self._state, None, False
            _refuse_in_passing(await state.admit())
            while True:
                fault = await state.wait_out_stall()
                if self._has_fault("empty-body"):
                    state.deliver()  # An open stream counts too, or a client that never comes back would go unasked.
                    return
                changed, catalog = state.next_change(), state.catalog
                broken = self._has_fault("broken-body")
                if sent is None or sent.text != catalog.text or broken != was_broken or (fault and fault.status):
                    yield self._answer(functools.partial(message, sent))
                    sent, was_broken = sent if broken else catalog, broken
                while not await _is_set_in(changed, keep_alive and KEEP_ALIVE_SECONDS):
                    yield Reply(keep_alive)
                _refuse_in_passing(state.passing)

        return _method(messages, name, call, is_stream=True)

    def _answer(self, message: Callable[[], Any]) -> Reply:
        self._state.served += 1
        self._state.deliver("status", "broken-body", "unknown-fields")
        if (fault := self._state.fault) and fault.status:
            raise _status_error(fault.status)
        try:
            return Reply(message(), self._has_fault("unknown-fields"))
        except EvaluationError as error:
            details = "" if "errorDetails" in omitted(self._state.fault) else error.details[:_MAX_DETAILS]
            raise RpcError(_ERRORS.get(error.code, StatusCode.UNKNOWN), details) from None
        except Exception as error:
            self._state.record_bug(error)
            raise RpcError(StatusCode.INTERNAL, "The server failed.") from None

    def _has_fault(self, kind: str) -> bool:
        return self._state.fault is not None and self._state.fault.kind == kind

    def _context_of(self, request: Any) -> dict[str, Any]:
        context = _plain(request.context)
        self._state.receive(json.dumps({"context": context}).encode())
        return context

    def _resolve(self, messages: ModuleType, kind: str, request: Any) -> Any:
        self._state.deliver("bare-error", "omit-optional", *_MALFORMED)
        if (fault := self._state.fault) and fault.kind == "bare-error":
            code = fault.code or "PARSE_ERROR"
            self._state.error_code = code if code in _ERRORS else "GENERAL"
            raise EvaluationError(code, "")
        if fault and fault.kind in _MALFORMED and request.flag_key == MALFORMED_FLAG:
            raise EvaluationError("PARSE_ERROR", "The flag is malformed.")
        if self._has_fault("broken-body"):
            return None
        answer = self._state.catalog.evaluate(request.flag_key, self._context_of(request))
        if messages is evaluation_v1 and answer.variant is None and answer.reason == "DEFAULT":
            # The first version cannot leave a value out, so its clients would take false, 0 or "" for the answer.
            raise EvaluationError("FLAG_NOT_FOUND", f"The flag {request.flag_key!r} has no default variant.")
        zero = {"value": _TYPES[kind]()} if messages is evaluation_v1 else {}
        fields = _without(self._fields(answer, _TYPES[kind]), omitted(self._state.fault))
        return getattr(messages, f"Resolve{kind}Response")(**zero | fields)

    def _resolve_all(self, request: Any) -> Any:
        """Evaluates all flags but lists and those with no default. A disabled or failing one has its type's zero."""
        # flagd never leaves a value out of this reply, so that fault is not applied.
        omits = () if "value" in (names := omitted(self._state.fault)) else names
        self._state.deliver(*_MALFORMED, *(("omit-optional",) if omits else ()))
        if self._has_fault("broken-body"):
            return None
        catalog, context, flags = self._state.catalog, self._context_of(request), {}
        for key, flag in catalog.flags.items():
            if flag.default_variant is None or isinstance(flag.value, list):
                continue
            member, wanted = _ANY_VALUES[flag.type]
            try:
                fields = _without(self._fields(catalog.evaluate(key, context), wanted), omits)
            except EvaluationError:
                fields = {"reason": "ERROR", "metadata": catalog.metadata | flag.metadata}
            if fields["reason"] in ("DISABLED", "ERROR"):
                fields["value"] = wanted()
            renamed = {member if name == "value" else name: it for name, it in fields.items()}
            flags[key] = evaluation_v1.AnyFlag(**renamed)
        if any(map(self._has_fault, _MALFORMED)):
            flags[MALFORMED_FLAG] = evaluation_v1.AnyFlag(reason="ERROR", bool_value=False)
        return evaluation_v1.ResolveAllResponse(flags=flags, metadata=catalog.metadata)

    def _fields(self, answer: Resolution, wanted: type) -> dict[str, Any]:
        fields: dict[str, Any] = {"reason": answer.reason, "metadata": answer.metadata}
        if answer.variant is not None:
            fields |= {"value": _converted(answer.value, wanted), "variant": answer.variant}
            if self._has_fault("unknown-fields"):
                fields["reason"] = UNKNOWN_REASON
        return fields

    def _event(self, messages: ModuleType, sent: Catalog | None) -> Any:
        if self._has_fault("broken-body"):
            return None
        if sent is None:
            return messages.EventStreamResponse(type="provider_ready", data={})
        before, now = sent.revisions, self._state.catalog.revisions
        changes = {
            key: {"type": "delete" if key not in now else "update" if key in before else "write"}
            for key in before | now
            if before.get(key) != now.get(key)
        }
        return messages.EventStreamResponse(type="configuration_change", data={"flags": changes})

    def _metadata(self, _: Any) -> Any:
        return None if self._has_fault("broken-body") else sync_pb2.GetMetadataResponse(metadata=Struct())

    def _flag_set(self, response: Any, **others: Any) -> Any:
        catalog = self._state.catalog
        text = catalog.text
        self._state.deliver(*_MALFORMED)
        if self._has_fault("broken-body"):
            text = text[: len(text) // 2]
        elif self._has_fault("unknown-fields"):
            text = json.dumps(catalog.document | {"someFutureField": True})
        elif (fault := self._state.fault) and fault.kind in _MALFORMED:
            flags = {MALFORMED_FLAG: _MALFORMED[fault.kind], **catalog.document["flags"]}
            text = json.dumps(catalog.document | {"flags": flags})
        return response(flag_configuration=text, **others)


def _status_error(status: int) -> RpcError:
    return RpcError(_STATUSES.get(status, StatusCode.INTERNAL), f"Error {status}")


def _refuse_in_passing(fault: Fault | None) -> None:
    if fault and fault.status and fault.times:
        raise _status_error(fault.status)


def _method(messages: ModuleType, name: str, call: Callable[[Any], Any], *, is_stream: bool) -> Method:
    [service] = messages.DESCRIPTOR.services_by_name.values()
    return Method(service.full_name, name, getattr(messages, f"{name}Request"), call, is_stream)


async def _is_set_in(event: asyncio.Event, seconds: float | None) -> bool:
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False


def _without(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Leaves out these fields. This protocol sends "use the code default" as DEFAULT with no variant."""
    if "value" in names and "value" in fields:
        return {"reason": "DEFAULT", "metadata": fields["metadata"]}
    kept = ("variant",) if fields["reason"] == "DEFAULT" else ()
    return {name: field for name, field in fields.items() if name not in names or name in kept}


def _converted(value: Any, wanted: type) -> Any:
    """Converts a value to the requested type. Only numbers convert, and only without loss."""
    held = type(value)
    if {held, wanted} <= {int, float} and abs(value) <= (2**63 - 1 if wanted is int else sys.float_info.max):
        if wanted(value) == value:
            return wanted(value)
    elif held is wanted and held is not int:
        return value
    raise EvaluationError("TYPE_MISMATCH", "The flag's value is not of the type that was asked for.")


def _plain(struct: Any) -> dict[str, Any]:
    # json_format.MessageToDict would refuse an attribute that is NaN or infinite.
    return {name: _plain_value(value) for name, value in struct.fields.items()}


def _plain_value(value: Any) -> Any:
    match value.WhichOneof("kind"):
        case "struct_value":
            return _plain(value.struct_value)
        case "list_value":
            return [_plain_value(item) for item in value.list_value.values]
        case "null_value" | None:
            return None
        case kind:
            return getattr(value, kind)
