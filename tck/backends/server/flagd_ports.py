"""Serves flagd's two ports. As on flagd, the one for evaluation takes both gRPC and Connect."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, cast

import grpc
from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.message import DecodeError

from tck.backends.protocol import FLAGD_PORTS
from tck.backends.server.cors import for_any_origin
from tck.backends.server.flagd import FlagdServices, Method, RpcError
from tck.backends.server.listening import MAX_REQUEST_BYTES, http_protocol, relay_to
from tck.backends.server.state import State

_OPTIONS = [
    ("grpc.http2.max_ping_strikes", 0),  # Providers ping far more often than grpcio tolerates.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
]
_HTTP2_OPENING = b"PRI "

ProtocolFactory = Callable[[], asyncio.Protocol]
Context = Any  # grpc.aio.ServicerContext, which is generic only in its stubs.


async def flagd_protocols(state: State, cleanups: contextlib.AsyncExitStack) -> dict[str, ProtocolFactory]:
    """The connection handler for each port, by name."""
    services = FlagdServices(state)
    evaluation = list(services.evaluation())
    by_grpc = await _grpc_protocol(evaluation, cleanups)
    by_connect = await http_protocol(_connect_routes(evaluation), state, MAX_REQUEST_BYTES)
    rpc, sync = FLAGD_PORTS
    return {
        rpc: lambda: _ByHttpVersion(by_connect, by_grpc),
        sync: await _grpc_protocol(list(services.sync()), cleanups),
    }


class _ByHttpVersion(asyncio.Protocol):
    """Routes a connection by whether its first bytes are those of HTTP/2."""

    def __init__(self, http1: ProtocolFactory, http2: ProtocolFactory) -> None:
        self._http1, self._http2 = http1, http2
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._connection = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        if len(self._received) >= len(_HTTP2_OPENING):
            protocol = self._http2() if self._received.startswith(_HTTP2_OPENING) else self._http1()
            self._connection.set_protocol(protocol)
            protocol.connection_made(self._connection)
            protocol.data_received(self._received)


def _connect_routes(methods: Sequence[Method]) -> list[web.RouteDef]:
    @functools.cache
    def handler() -> Handler:
        # If the library is missing, the health check fails, so that the provider is not blamed.
        try:
            from tck.backends.server.connect import connect_handler  # noqa: PLC0415 (an optional dependency)
        except ImportError as error:
            raise ImportError(f"Connect needs provider-tck's flagd extra: {error}") from None
        return connect_handler(methods)

    handle = for_any_origin(lambda request: handler()(request))
    return [web.route("*", method.path, handle) for method in methods]


async def _grpc_protocol(methods: Sequence[Method], cleanups: contextlib.AsyncExitStack) -> ProtocolFactory:
    handlers = [grpc.method_handlers_generic_handler(it.service, {it.name: _grpc_handler(it)}) for it in methods]
    server = grpc.aio.server(handlers=handlers, options=_OPTIONS)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    cleanups.push_async_callback(server.stop, None)
    return functools.partial(relay_to, port)


def _grpc_handler(method: Method) -> Any:
    """Builds a gRPC handler that works on bytes, so that a fault can corrupt them."""

    async def unary(data: bytes, context: Context) -> Any:
        async with _aborting(context):
            return (await method.call(method.request.FromString(data))).to_binary()

    async def stream(data: bytes, context: Context) -> AsyncIterator[bytes]:
        async with _aborting(context):
            async for reply in method.call(method.request.FromString(data)):
                yield reply.to_binary()

    if method.is_stream:
        return grpc.unary_stream_rpc_method_handler(stream)
    return grpc.unary_unary_rpc_method_handler(unary)


@contextlib.asynccontextmanager
async def _aborting(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except DecodeError:
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "The request is not a message of this method.")
    except RpcError as error:
        if error.code in (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT):
            # Headers first, as from flagd. A client's retry policy would repeat a call that ends without any.
            await context.send_initial_metadata(())
        await context.abort(error.code, error.details)
