"""flagd's evaluation and sync services. Handlers take and give bytes, so that a fault can spoil them."""

from __future__ import annotations

import functools
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from types import ModuleType
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode
from openfeature.schemas.protobuf.flagd.evaluation.v1 import evaluation_pb2 as evaluation_v1
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2 as evaluation_v2
from openfeature.schemas.protobuf.flagd.sync.v1 import sync_pb2

from tck.backends.server.listening import MAX_REQUEST_BYTES
from tck.backends.server.state import UNKNOWN_REASON, Catalog, EvaluationError, State, omitted

_OPTIONS = [
    ("grpc.http2.max_ping_strikes", 0),  # Providers ping far more often than grpcio tolerates.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
]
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
_CUT_SHORT = b"\x0a\x7fcut"  # Field 1, with fewer bytes than it promises.
_UNKNOWN_FIELD = b"\xc2\x3e\x06future"  # Field 1000.
_MAX_DETAILS = 500  # They travel in a header.

Context = Any  # grpc.aio.ServicerContext, which is generic only in its stubs.


class Flagd:
    def __init__(self, state: State) -> None:
        self._state = state
        self._servers: list[grpc.aio.Server] = []

    async def start(self) -> dict[str, int]:
        """The loopback port of each service, for a listener to relay to."""
        evaluation = [self._evaluation_service(messages) for messages in (evaluation_v1, evaluation_v2)]
        return {"flagd-rpc": await self._serve(evaluation), "flagd-sync": await self._serve([self._sync_service()])}

    async def stop(self) -> None:
        for server in self._servers:
            await server.stop(None)

    async def _serve(self, services: list[grpc.GenericRpcHandler]) -> int:
        server = grpc.aio.server(handlers=services, options=_OPTIONS)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        self._servers.append(server)
        return port

    def _evaluation_service(self, messages: ModuleType) -> grpc.GenericRpcHandler:
        methods = {f"Resolve{kind}": self._unary(functools.partial(self._resolve, messages, kind)) for kind in _TYPES}
        methods["EventStream"] = self._stream(functools.partial(self._event, messages))
        return grpc.method_handlers_generic_handler(f"{messages.DESCRIPTOR.package}.Service", methods)

    def _sync_service(self) -> grpc.GenericRpcHandler:
        methods = {
            "SyncFlags": self._stream(lambda _: self._flag_set(sync_pb2.SyncFlagsResponse)),
            "FetchAllFlags": self._unary(lambda _: self._flag_set(sync_pb2.FetchAllFlagsResponse)),
            "GetMetadata": self._unary(_unimplemented),
        }
        return grpc.method_handlers_generic_handler("flagd.sync.v1.FlagSyncService", methods)

    def _unary(self, reply: Callable[[bytes], bytes]) -> Any:
        async def handle(request: bytes, context: Context) -> bytes:
            await self._state.admit()
            return await self._answer(lambda: reply(request), context)

        return grpc.unary_unary_rpc_method_handler(handle)

    def _stream(self, message: Callable[[Catalog | None], bytes]) -> Any:
        """`message` is given the catalog that the client last heard of."""

        async def handle(_: bytes, context: Context) -> AsyncIterator[bytes]:
            state, sent, was_broken = self._state, None, False
            await state.admit()
            while True:
                fault = await state.wait_out_stall()
                changed, catalog = state.next_change(), state.catalog
                broken = self._has_fault("broken-body")
                if sent is None or sent.text != catalog.text or broken != was_broken or (fault and fault.status):
                    yield await self._answer(functools.partial(message, sent), context)
                    sent, was_broken = sent if broken else catalog, broken
                await changed.wait()

        return grpc.unary_stream_rpc_method_handler(handle)

    async def _answer(self, reply: Callable[[], bytes], context: Context) -> bytes:
        abort: Callable[[StatusCode, str], Awaitable[bytes]] = context.abort
        if (fault := self._state.fault) and fault.status:
            return await abort(_STATUSES.get(fault.status, StatusCode.INTERNAL), f"Error {fault.status}")
        try:
            return reply() + (_UNKNOWN_FIELD if self._has_fault("unknown-fields") else b"")
        except EvaluationError as error:
            details = "" if "errorDetails" in omitted(self._state.fault) else error.details[:_MAX_DETAILS]
            return await abort(_ERRORS.get(error.code, StatusCode.UNKNOWN), details)
        except DecodeError:
            return await abort(StatusCode.INVALID_ARGUMENT, "The request is not a message of this method.")
        except NotImplementedError:
            return await abort(StatusCode.UNIMPLEMENTED, "This server has no sync metadata.")
        except Exception as error:
            self._state.record_bug(error)
            return await abort(StatusCode.INTERNAL, "The server failed.")

    def _has_fault(self, kind: str) -> bool:
        return self._state.fault is not None and self._state.fault.kind == kind

    def _resolve(self, messages: ModuleType, kind: str, data: bytes) -> bytes:
        if self._has_fault("bare-error"):
            raise EvaluationError("PARSE_ERROR", "")
        if self._has_fault("broken-body"):
            return _CUT_SHORT
        request = getattr(messages, f"Resolve{kind}Request").FromString(data)
        answer = self._state.catalog.evaluate(request.flag_key, _plain(request.context))
        fields: dict[str, Any] = {"reason": answer.reason, "metadata": answer.metadata}
        if answer.variant is not None:
            fields |= {"value": _converted(answer.value, _TYPES[kind]), "variant": answer.variant}
            if self._has_fault("unknown-fields"):
                fields["reason"] = UNKNOWN_REASON
        fields = _without(fields, omitted(self._state.fault))
        return bytes(getattr(messages, f"Resolve{kind}Response")(**fields).SerializeToString())

    def _event(self, messages: ModuleType, sent: Catalog | None) -> bytes:
        if self._has_fault("broken-body"):
            return _CUT_SHORT
        if sent is None:
            return bytes(messages.EventStreamResponse(type="provider_ready").SerializeToString())
        before, now = sent.revisions, self._state.catalog.revisions
        changes = {
            key: {"type": "delete" if key not in now else "update" if key in before else "write"}
            for key in before | now
            if before.get(key) != now.get(key)
        }
        event = messages.EventStreamResponse(type="configuration_change", data={"flags": changes})
        return bytes(event.SerializeToString())

    def _flag_set(self, response: Any) -> bytes:
        catalog = self._state.catalog
        text = catalog.text
        if self._has_fault("broken-body"):
            text = text[: len(text) // 2]
        elif self._has_fault("unknown-fields"):
            text = json.dumps(catalog.document | {"someFutureField": True})
        return bytes(response(flag_configuration=text).SerializeToString())


def _unimplemented(_: bytes) -> bytes:
    raise NotImplementedError


def _without(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """In this protocol it is DEFAULT with no variant that means "use the code default"."""
    if "value" in names and "value" in fields:
        return {"reason": "DEFAULT", "metadata": fields["metadata"]}
    kept = ("variant",) if fields["reason"] == "DEFAULT" else ()
    return {name: field for name, field in fields.items() if name not in names or name in kept}


def _converted(value: Any, wanted: type) -> Any:
    """Numbers convert only without loss, and nothing else converts at all."""
    held = type(value)
    if {held, wanted} <= {int, float} and (wanted is held is float or abs(value) < 2**63):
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
