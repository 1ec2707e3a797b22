"""The server behind `HttpStub`. It wraps the author's function in the embedded server's ports and control API."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import threading
import time
from concurrent.futures import Future
from http import HTTPStatus
from urllib.parse import unquote

from aiohttp import web
from aiohttp.http import HttpProcessingError

from tck.backends.protocol import CONTROL, HTTP, HTTP_FAULTS
from tck.backends.server.control_api import ControlApi
from tck.backends.server.listening import MAX_FLAG_SET_BYTES, MAX_REQUEST_BYTES, Listener, http_protocol
from tck.backends.server.ofrep import error_page
from tck.backends.server.state import Catalog, State
from tck.backends.stub_messages import STUBS_FAULT, Render, StubReply, StubRequest, unusable_reply
from tck.core.errors import SetupError, users_traceback
from tck.files.documents import canonical_flags

_MAX_LOGGED = 1000  # A provider that retries in a tight loop must not exhaust memory.
_STOP_SECONDS = 3  # A `render` that hangs must not keep the run from ending.


class StubServer:
    """Serves on a thread of its own. `render` runs there too, so a slow one counts as a stall of the backend."""

    def __init__(self, render: Render) -> None:
        self._render = render
        self._state = State(Catalog(canonical_flags()))
        self._ended: Future[None] = Future()
        self._thread: threading.Thread | None = None
        self._printed: set[str] = set()
        self.requests: list[StubRequest] = []
        self.render_error: SetupError | None = None

    def start(self, host: str) -> dict[str, int]:
        """Starts serving, and returns the ports by name."""
        ports: Future[dict[str, int]] = Future()

        def run() -> None:
            try:
                asyncio.run(self._serve(host, ports))
            except Exception as error:
                ports.set_exception(error)

        self._thread = threading.Thread(target=run, name="tck-stub", daemon=True)
        self._thread.start()
        return ports.result()

    def stop(self) -> None:
        """Stops serving. It may be called from any thread, and more than once."""
        self._ended.cancel()
        if self._thread:
            self._thread.join(_STOP_SECONDS)

    async def _serve(self, host: str, ports: Future[dict[str, int]]) -> None:
        state, routes = self._state, [web.route("*", "/{path:(?s:.*)}", self._handle)]
        stub = Listener(host, 0, await http_protocol(routes, state, MAX_REQUEST_BYTES), state.refuse)
        control_routes = ControlApi(state, [stub], HTTP_FAULTS).routes()
        control = Listener(host, 0, await http_protocol(control_routes, state, MAX_FLAG_SET_BYTES))
        async with contextlib.AsyncExitStack() as cleanups:
            for listener in (stub, control):
                await listener.open()
                cleanups.push_async_callback(listener.close)
            ports.set_result({HTTP: stub.port, CONTROL: control.port})
            await asyncio.wait([asyncio.wrap_future(self._ended)])

    async def _handle(self, raw: web.Request) -> web.StreamResponse:
        request = await _read(raw)
        self.requests.append(request)
        del self.requests[:-_MAX_LOGGED]
        fault = await self._state.admit()
        self._state.deliver()
        if fault and fault.status:
            return error_page(fault.status)
        self._state.receive(request.body)
        began = time.monotonic()
        reply = self._reply_to(request)
        # Only a slow `render` counts as a stall. This thread also stops when the provider holds Python's global lock.
        self._state.note_stall(began)
        self._state.served += reply.status < HTTPStatus.BAD_REQUEST
        if fault:
            return await _broken(reply, raw)
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    def _reply_to(self, request: StubRequest) -> StubReply:
        try:
            returned = self._render(self._state.catalog.flags, request)
        except BaseException as error:
            hint = STUBS_FAULT
            raise self._failed(
                SetupError(f"HttpStub's render failed on {request}.", hint, users_traceback(error))
            ) from None
        try:
            reply = StubReply.of(returned)
        except ValueError as error:
            raise self._failed(unusable_reply(request, error)) from None
        # Each line is printed once, or polling would bury the provider's own output.
        if (line := f"HttpStub: {request} -> {reply.status}") not in self._printed and len(self._printed) < _MAX_LOGGED:
            self._printed.add(line)
            print(line, file=sys.stderr)
        return reply

    def _failed(self, error: SetupError) -> web.HTTPException:
        self.render_error = self.render_error or error
        self._state.bug = self.render_error.message
        return web.HTTPInternalServerError()


async def _read(request: web.Request) -> StubRequest:
    try:
        body = await request.read()
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise web.HTTPBadRequest(text="The body is cut short or wrongly encoded.") from None
    return StubRequest(request.method, unquote(request.rel_url.raw_path), request.query, request.headers, body)


async def _broken(reply: StubReply, request: web.Request) -> web.StreamResponse:
    """Sends half of the response, as a 200. The ETag is left out, or a cache would keep that half."""
    headers = {name: value for name, value in reply.headers.items() if name.startswith("content-")}
    half = reply.body[: len(reply.body) // 2]
    if "json" in headers.get("content-type", "") and half.lstrip().startswith((b"{", b"[")):
        return web.Response(headers=headers, body=half)
    # Half of "10" is a valid "1", so only HTTP can tell the provider that something is missing.
    response = web.StreamResponse(headers=headers)
    response.content_length = max(len(reply.body), 1)
    response.force_close()
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        await response.write(half)
    return response
