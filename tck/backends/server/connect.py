"""flagd's methods over Connect and gRPC-Web. The protocols are connectrpc's, whose ASGI application runs in aiohttp."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import json_format

from tck.backends.server.cors import cors_headers
from tck.backends.server.flagd import Method, Reply, RpcError
from tck.backends.server.listening import MAX_REQUEST_BYTES
from tck.files.documents import parse_json


@dataclass(frozen=True)
class _Codec:
    label: str
    write: Callable[[Reply], bytes]
    read: Callable[[bytes, Any], Any]

    def name(self) -> str:
        return self.label

    def encode(self, message: Reply) -> bytes:
        return self.write(message)

    def decode(self, data: bytes | bytearray, message_class: Any) -> Any:
        return self.read(bytes(data), message_class)


def _from_json(data: bytes, kind: Any) -> Any:
    # protobuf's own parser would take NaN, and a list for an empty message.
    if not isinstance(members := parse_json(data.decode(), "The request"), dict):
        raise ValueError("The request must be an object.")
    return json_format.ParseDict(members, kind(), ignore_unknown_fields=True)


_CODECS = [
    _Codec("proto", Reply.to_binary, lambda data, kind: kind.FromString(data)),
    _Codec("json", Reply.to_json, _from_json),
]


class _Application(ConnectASGIApplication[None]):
    @property
    def path(self) -> str:
        return "/"


def connect_handler(methods: Sequence[Method]) -> Handler:
    endpoints = {method.path: _endpoint(method) for method in methods}
    application = _Application(
        service=None, endpoints=lambda _: endpoints, codecs=_CODECS, read_max_bytes=MAX_REQUEST_BYTES
    )
    return lambda request: _run(application, request)


def _endpoint(method: Method) -> Any:
    async def unary(request: Any, _: object) -> Any:
        with _as_connect_errors():
            return await method.call(request)

    async def stream(request: Any, _: object) -> AsyncIterator[Reply]:
        with _as_connect_errors():
            async for reply in method.call(request):
                yield reply

    info = MethodInfo(
        name=method.name,
        service_name=method.service,
        input=method.request,
        output=Reply,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.SERVER_STREAM if method.is_stream else StreamType.UNARY,
    )
    return Endpoint.server_stream(info, stream) if method.is_stream else Endpoint.unary(info, unary)


@contextlib.contextmanager
def _as_connect_errors() -> Iterator[None]:
    try:
        yield
    except RpcError as error:
        raise ConnectError(Code[error.code.name], error.details) from None


async def _run(application: Any, request: web.Request) -> web.StreamResponse:
    if request.content_type.partition("+")[0] == "application/grpc":
        raise web.HTTPVersionNotSupported(text="gRPC needs HTTP/2.")
    try:
        incoming = [{"type": "http.request", "body": await request.read()}]
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise web.HTTPBadRequest(text="The body is cut short or wrongly encoded.") from None
    response = web.StreamResponse(headers=cors_headers(request))

    async def receive() -> Any:
        # When the client leaves, aiohttp cancels the handler.
        return incoming.pop() if incoming else await asyncio.Future()

    async def send(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            response.set_status(message["status"])
            response.headers.extend((name.decode(), value.decode()) for name, value in message["headers"])
            await response.prepare(request)
        else:
            await response.write(message["body"])

    # aiohttp has already undone the content encoding, and the library fails on a header that is not UTF-8.
    headers = [it for it in request.raw_headers if it[0].lower() != b"content-encoding" and b"".join(it).isascii()]
    scope = {"type": "http", "method": request.method, "path": request.path, "root_path": "", "headers": headers}
    with contextlib.suppress(ConnectionError):
        await application(scope, receive, send)
    return response
