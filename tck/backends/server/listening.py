"""Ports that can be closed and reopened for an outage, and helpers for the HTTP applications on them."""

from __future__ import annotations

import asyncio
import logging
import os
import socket
import ssl
import time
import weakref
from collections.abc import Callable
from email.utils import formatdate
from http import HTTPStatus
from typing import Any, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from tck.backends.server.state import State
from tck.core.errors import SetupError
from tck.files.documents import parse_json
from tck.files.text import MEGABYTE

_TLS_HANDSHAKE = b"\x16\x03"
_BACKLOG = 1024  # The concurrency scenarios open hundreds of connections at once.

MAX_REQUEST_BYTES = 4 * MEGABYTE  # gRPC's default, applied to every protocol.
MAX_FLAG_SET_BYTES = 16 * MEGABYTE  # A flag set may hold several values of that size.
_MAX_LINE_BYTES = 64 * 1024  # A flag's key is in the URL, and a long one must not be refused.


class Listener:
    """A port that can have an outage. While closed it stays bound: it refuses connections, and nobody can take it.

    `refuse` is told of each TLS handshake that fails, as all do without `tls`.
    """

    def __init__(
        self,
        host: str,
        port: int,
        protocol: Callable[[], asyncio.Protocol],
        refuse: Callable[[str], None] = lambda _: None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._host, self._tls = host, tls
        self._handshakes: set[asyncio.Task[None]] = set()
        self._protocol, self._refuse = protocol, refuse
        self._socket = _bind(host, port)
        self.port: int = self._socket.getsockname()[1]
        self._server: asyncio.Server | None = None
        self._is_open = False
        self._connections: weakref.WeakSet[asyncio.Transport] = weakref.WeakSet()

    async def open(self) -> None:
        if self._is_open:
            return
        self._is_open = True
        loop = asyncio.get_running_loop()
        try:
            self._server = await loop.create_server(
                lambda: _Accepting(self._admit, self._serve), sock=self._socket, backlog=_BACKLOG
            )
        except OSError as error:
            raise _cannot_listen(self._host, self.port, error) from None

    async def close(self) -> None:
        if self._server is None:
            return
        self._server.close()
        self._server, self._is_open = None, False
        self._socket = _bind(self._host, self.port)
        for connection in list(self._connections):
            connection.abort()
        await asyncio.sleep(0)  # The loop closes an aborted socket on its next turn.

    def _admit(self, connection: asyncio.Transport) -> None:
        if not self._is_open:  # It was accepted just before the close.
            connection.abort()
            return
        self._connections.add(connection)
        if self._tls:
            self._handshakes.add(handshake := asyncio.create_task(self._serve_securely(connection, self._tls)))
            handshake.add_done_callback(self._handshakes.discard)

    async def _serve_securely(self, connection: asyncio.Transport, tls: ssl.SSLContext) -> None:
        """Does the handshake here, since a server with `ssl=` does not say when one fails."""
        early = _Buffering()
        try:
            secured = await asyncio.get_running_loop().start_tls(connection, early, tls, server_side=True)
        except OSError as error:
            cause = getattr(error, "reason", None) or "the client hung up"
            self._refuse(f"a failed TLS handshake ({cause}): the provider must use https, and trust endpoint.ca_file")
        else:
            if secured and not secured.is_closing():
                self._serve(secured, early.data)

    def _serve(self, connection: asyncio.Transport, first_bytes: bytes) -> None:
        if first_bytes.startswith(_TLS_HANDSHAKE):
            self._refuse("a TLS handshake, on a port that has no TLS")
        protocol = self._protocol()
        connection.set_protocol(protocol)
        protocol.connection_made(connection)
        protocol.data_received(first_bytes)


class _Accepting(asyncio.Protocol):
    """Holds a connection until its first bytes have come."""

    def __init__(
        self, admit: Callable[[asyncio.Transport], None], serve: Callable[[asyncio.Transport, bytes], None]
    ) -> None:
        self._admit, self._serve = admit, serve

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._connection = cast(asyncio.Transport, transport)
        self._admit(self._connection)

    def data_received(self, data: bytes) -> None:
        self._serve(self._connection, data)


class _Buffering(asyncio.Protocol):
    """Keeps what arrives together with the end of a TLS handshake."""

    data = b""

    def data_received(self, data: bytes) -> None:
        self.data += data


def relay_to(port: int) -> asyncio.Protocol:
    """Passes a connection on to a loopback port. grpcio cannot serve on a socket of ours, or drop its connections."""

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_pump(reader, inner_writer), _pump(inner_reader, writer))
        except asyncio.CancelledError:
            pass  # The server is ending, and Python 3.11 would log this as an error.
        finally:
            writer.close()

    return asyncio.StreamReaderProtocol(asyncio.StreamReader(), relay)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    except OSError:
        pass
    finally:
        writer.close()


def _bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.socket(family, kind, protocol)  # asyncio turns Nagle off only if the protocol is named.
        try:
            if os.name == "posix":
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.bind(address)
        except OSError:
            bound.close()
            raise
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from None
    return bound


def _cannot_listen(host: str, port: int, error: Exception) -> SetupError:
    cause = getattr(error, "strerror", None) or error
    return SetupError(f"Cannot listen on {host}, port {port}: {cause}.", "Choose another, or port 0 for any free one.")


async def http_protocol(routes: list[web.RouteDef], state: State, max_bytes: int) -> web.Server:
    @web.middleware
    async def record_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
        def note(response: web.StreamResponse) -> web.StreamResponse:
            if response.status >= HTTPStatus.BAD_REQUEST and not state.stream_fault:
                # Without the query, which often has a key.
                state.refuse(f"{request.method} {request.rel_url.raw_path}, which it answered with {response.status}")
            return response

        try:
            return note(await handler(request))
        except web.HTTPException as refusal:
            note(refusal)
            raise
        except Exception as error:
            state.record_bug(error)
            raise web.HTTPInternalServerError from None

    # aiohttp logs a traceback for each request that it refuses, which would bury anything that matters.
    silent = logging.Logger("refusals", logging.CRITICAL)
    application = web.Application(middlewares=[record_errors], client_max_size=max_bytes)
    application.add_routes(routes)
    runner = web.AppRunner(
        application, access_log=None, logger=silent, handler_cancellation=True, max_line_size=_MAX_LINE_BYTES
    )
    await runner.setup()
    assert runner.server
    return runner.server


def error_page(status: int, *, dated: bool = False) -> web.Response:
    retry_after = formatdate(time.time() + 1, usegmt=True) if dated else "1"
    return web.Response(
        status=status,
        text=f"<html><body><h1>Error {status}</h1></body></html>",
        content_type="text/html",
        headers={"Retry-After": retry_after} if status == 429 else None,
    )


async def json_body(request: web.Request) -> Any:
    """Parses the JSON body, if any. Raises ValueError with a message for the client, or responds 413."""
    try:
        body = await request.read()
        return parse_json(body.decode("utf-8-sig"), "The body") if body.strip() else None
    except UnicodeDecodeError:
        raise ValueError("The body is not UTF-8.") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise ValueError("The body is cut short or wrongly encoded.") from None
    except SetupError as error:
        raise ValueError(error.message) from None
