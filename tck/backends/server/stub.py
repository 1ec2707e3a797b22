"""The server behind `HttpStub`. It wraps the author's function in the embedded server's ports and control API."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from http import HTTPStatus
from multiprocessing.connection import Connection
from typing import TypeVar
from urllib.parse import unquote

from aiohttp import web
from aiohttp.http import HttpProcessingError

from tck.backends.catalog import Catalog
from tck.backends.protocol import CONTROL, HTTP, HTTP_FAULTS, STREAM_FAULTS
from tck.backends.server.control_api import ControlApi
from tck.backends.server.cors import cors_headers, for_any_origin
from tck.backends.server.listening import MAX_FLAG_SET_BYTES, MAX_REQUEST_BYTES, Listener, error_page, http_protocol
from tck.backends.server.state import State
from tck.backends.server.streams import Messages, is_websocket, serve_stream
from tck.backends.stub_messages import (
    MESSAGES,
    REPLIES,
    STUBS_FAULT,
    Render,
    Stream,
    StreamMessage,
    StubReply,
    StubRequest,
)
from tck.core.errors import SetupError, users_traceback
from tck.core.flags import FlagSet
from tck.files.documents import canonical_flags

T = TypeVar("T")

_MAX_LOGGED = 1000  # A provider that retries in a tight loop must not exhaust memory.


class StubServer:
    """Serves on one thread. `render` runs there too, so a slow one counts as a stall of the backend."""

    def __init__(self, render: Render, missing_flags: Mapping[str, str]) -> None:
        self._render = render
        self._missing = missing_flags  # `tck backend check` serves the canonical flags whole.
        self._state = State(Catalog(canonical_flags()))
        self._printed: set[str] = set()
        self._requests: deque[StubRequest] = deque(maxlen=_MAX_LOGGED)
        self._render_error: SetupError | None = None

    def serve(self, host: str, tls: bool, pipe: Connection) -> None:
        """Sends the ports and the certificate to a StubProcess, and serves until that closes the pipe."""
        try:
            asyncio.run(self._serve(host, tls, pipe))
        except SetupError as error:
            pipe.send(error)

    async def _serve(self, host: str, tls: bool, pipe: Connection) -> None:
        state, routes = self._state, [web.route("*", "/{path:(?s:.*)}", for_any_origin(self._handle))]
        context, certificate = _new_certificate(host) if tls else (None, None)
        stub = Listener(host, 0, await http_protocol(routes, state, MAX_REQUEST_BYTES), state.refuse, context)
        control_routes = ControlApi(state, [stub], (*HTTP_FAULTS, "overtake", *STREAM_FAULTS)).routes()
        control = Listener(host, 0, await http_protocol(control_routes, state, MAX_FLAG_SET_BYTES))
        async with contextlib.AsyncExitStack() as cleanups:
            for listener in (stub, control):
                await listener.open()
                cleanups.push_async_callback(listener.close)
            cleanups.callback(asyncio.create_task(state.watch_for_stalls()).cancel)
            await asyncio.sleep(0)  # Let the watcher start, so that start-up does not count as a stall.
            pipe.send(({HTTP: stub.port, CONTROL: control.port}, certificate))
            closed: Future[None] = Future()
            threading.Thread(target=self._answer_on, args=[pipe, closed], name="tck-stub", daemon=True).start()
            await asyncio.wait([asyncio.wrap_future(closed)])

    def _answer_on(self, pipe: Connection, closed: Future[None]) -> None:
        """Answers on a thread of its own, so that the last requests can be read while `render` hangs."""
        answers: dict[str, Callable[[], object]] = {
            "requests": lambda: list(map(_portable, list(self._requests))),
            "forget": self._requests.clear,
            "error": lambda: self._render_error,
        }
        with pipe, contextlib.suppress(EOFError, OSError):
            while True:
                pipe.send(answers[pipe.recv()]())
        closed.cancel()

    async def _handle(self, raw: web.Request) -> web.StreamResponse:
        state, request = self._state, await _read(raw)
        self._requests.append(request)
        fault = await state.admit()
        if fault and fault.status:
            state.deliver()
            return error_page(fault.status, dated=fault.dated)
        state.receive(request.body)
        flags = state.catalog.flags.without(self._missing)
        reply = self._checked("render", request, lambda: self._render(flags, request), StubReply.of, REPLIES)
        if reply is None:
            raise web.HTTPInternalServerError
        if isinstance(reply.body, Stream):
            self._print_once(f"{request} -> a stream")
            messages = self._messages_of(reply.body, request, is_websocket(raw))
            return await serve_stream(state, raw, messages, reply.headers)
        self._print_once(f"{request} -> {reply.status}")
        state.served += reply.status < HTTPStatus.BAD_REQUEST
        if fault and fault.kind == "broken-body":
            state.deliver()
            return await _broken(reply.headers, reply.body, raw)
        if fault and fault.kind == "empty-body":
            state.deliver()
            return web.Response(headers={"Content-Type": reply.headers.get("content-type", "text/plain")})
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    def _messages_of(self, stream: Stream, request: StubRequest, is_websocket: bool) -> Messages:
        def messages(flags: FlagSet, changed: list[str] | None) -> list[StreamMessage]:
            if changed is not None and not (changed := [key for key in changed if key not in self._missing]):
                return []
            found = self._checked(
                "Stream",
                request,
                lambda: stream.messages(flags.without(self._missing), changed),
                lambda returned: StreamMessage.all_of(returned, is_websocket=is_websocket),
                MESSAGES,
            )
            if found is None:
                raise ConnectionAbortedError
            return found

        return messages

    def _checked(
        self, name: str, request: StubRequest, call: Callable[[], object], convert: Callable[[object], T], hint: str
    ) -> T | None:
        """Calls a function of the author's. If that fails, it returns None, and the health check fails for good."""
        try:
            returned = call()
        except BaseException as raised:
            error = SetupError(f"HttpStub's {name} failed on {request}.", STUBS_FAULT, users_traceback(raised))
        else:
            try:
                return convert(returned)
            except ValueError as unusable:
                error = SetupError(f"For {request}, HttpStub's {name} returned {unusable}.", hint)
        self._render_error = self._render_error or error
        self._state.bug = self._render_error.message
        return None

    def _print_once(self, line: str) -> None:
        """Prints each line once, or polling would bury the provider's own output."""
        if line not in self._printed and len(self._printed) < _MAX_LOGGED:
            self._printed.add(line)
            print(f"HttpStub: {line}", file=sys.stderr, flush=True)


def _new_certificate(host: str) -> tuple[ssl.SSLContext, bytes]:
    """Returns the server's context, and the certificate of a new authority whose key is then thrown away."""
    import trustme  # noqa: PLC0415 (it takes longer to load than the rest of a stub's start)

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host, "localhost").configure_cert(context)
    return context, authority.cert_pem.bytes()


def _portable(request: StubRequest) -> StubRequest:
    """Returns a request that can be pickled, which aiohttp's read-only views of its query and headers cannot."""
    return replace(request, query=request.query.copy(), headers=request.headers.copy())  # type: ignore[attr-defined]


async def _read(request: web.Request) -> StubRequest:
    try:
        body = await request.read()
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise web.HTTPBadRequest(text="The body is cut short or wrongly encoded.") from None
    return StubRequest(request.method, unquote(request.rel_url.raw_path), request.query, request.headers, body)


async def _broken(given: Mapping[str, str], body: bytes, request: web.Request) -> web.StreamResponse:
    """Sends half of the response, as a 200. The ETag is left out, or a cache would keep that half."""
    headers = {name: value for name, value in given.items() if name.startswith("content-")}
    half = body[: len(body) // 2]
    if "json" in headers.get("content-type", "") and half.lstrip().startswith((b"{", b"[")):
        return web.Response(headers=headers, body=half)
    # Half of "10" is a valid "1", so only HTTP can tell the provider that something is missing.
    response = web.StreamResponse(headers=cors_headers(request) | headers)
    response.content_length = max(len(body), 1)
    response.force_close()
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        await response.write(half)
    return response
