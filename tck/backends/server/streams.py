"""Serves a stream of changes as server-sent events (SSE) or on a WebSocket, and applies faults to it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from http import HTTPStatus

from aiohttp import WSCloseCode, WSMsgType, web
from wsproto.frame_protocol import FrameProtocol

from tck.backends.catalog import Catalog
from tck.backends.protocol import FaultKind
from tck.backends.server.cors import cors_headers
from tck.backends.server.listening import error_page
from tck.backends.server.state import State
from tck.backends.stub_messages import StreamMessage
from tck.core.flags import CHANGING_FLAG, FlagSet

# Returns the messages for the opening (None) or for these changed keys. There are no keys if only the fault of the
# other responses has changed, or the flags were replaced by equal ones. A ConnectionError ends the stream.
Messages = Callable[[FlagSet, list[str] | None], list[StreamMessage]]

# What a fault of all responses is to a stream.
_ON_A_STREAM: dict[FaultKind, FaultKind] = {
    "status": "stream-refused",
    "stall": "stream-silent",
    "broken-body": "stream-broken",
}
# A step that waits for a stall's delivery may mean a request that is on its way. That has come by this time.
_IDLE_SECONDS = 0.5
_UNFINISHED_JSON = '{"unfinished'


def is_websocket(request: web.Request) -> bool:
    return request.headers.get("Upgrade", "").strip().lower() == "websocket"


class _EventChannel:
    """The server's end of an SSE stream."""

    def __init__(self, request: web.Request, retry_milliseconds: int | None) -> None:
        self._request, self._retry = request, retry_milliseconds
        self.response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})

    async def open(self) -> None:
        await self.response.prepare(self._request)
        if self._retry:
            await self.response.write(b"retry: %d\n\n" % self._retry)

    async def listen(self, receive: Callable[[bytes], None]) -> None:
        await asyncio.Event().wait()  # aiohttp cancels the handler when the client hangs up.

    async def send(self, message: StreamMessage) -> None:
        await self.response.write(self._encoded(message))

    async def send_half(self, message: StreamMessage) -> None:
        whole = self._encoded(message)
        await self.response.write(whole[: (whole.index(b"data: ") + len(b"data: ") + len(whole.rstrip())) // 2])

    async def end(self) -> None:
        await self.response.write_eof()

    @staticmethod
    def _encoded(message: StreamMessage) -> bytes:
        data = message.data.encode() if isinstance(message.data, str) else message.data
        event = f"event: {message.event}\n".encode() if message.event else b""
        # The added character keeps an empty last line.
        return event + b"\n".join(b"data: " + line for line in (data + b".").splitlines())[:-1] + b"\n\n"


class _WebSocketChannel:
    """The server's end of a WebSocket. It agrees to the client's first subprotocol."""

    def __init__(self, request: web.Request) -> None:
        self._request = request
        offered = [name.strip() for name in request.headers.get("Sec-WebSocket-Protocol", "").split(",")]
        self.response = web.WebSocketResponse(protocols=offered, compress=False)

    async def open(self) -> None:
        await self.response.prepare(self._request)

    async def listen(self, receive: Callable[[bytes], None]) -> None:
        async for message in self.response:  # This also answers pings.
            if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                receive(message.data.encode() if isinstance(message.data, str) else message.data)

    async def send(self, message: StreamMessage) -> None:
        data = message.data
        await (self.response.send_str(data) if isinstance(data, str) else self.response.send_bytes(data))

    async def send_half(self, message: StreamMessage) -> None:
        frame = FrameProtocol(client=False, extensions=[]).send_data(message.data)
        if transport := self._request.transport:
            transport.write(frame[: len(frame) // 2])

    async def end(self) -> None:
        await self.response.close(code=WSCloseCode.SERVICE_RESTART)


_Channel = _EventChannel | _WebSocketChannel


async def serve_stream(
    state: State,
    request: web.Request,
    messages: Messages,
    headers: Mapping[str, str] | None = None,
    *,
    retry_milliseconds: int | None = None,
) -> web.StreamResponse:
    """Keeps the response open, and sends the messages for each change until either side ends it."""
    if _fault_kind(state) == "stream-refused":
        state.faulty += 1
        return error_page(HTTPStatus.SERVICE_UNAVAILABLE)
    channel = _WebSocketChannel(request) if is_websocket(request) else _EventChannel(request, retry_milliseconds)
    channel.response.headers.update(cors_headers(request))
    channel.response.headers.update(headers or {})
    try:
        await channel.open()
        state.served += 1
        state.streams += 1
        tasks = [
            asyncio.create_task(job) for job in (channel.listen(state.receive), _Feed(state, channel, messages).run())
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        for task in done:
            task.result()
        await asyncio.wait(tasks)
        await channel.end()
    except ConnectionError:
        if request.transport:
            request.transport.close()
    return channel.response


def _fault_kind(state: State) -> FaultKind | None:
    return _ON_A_STREAM.get(fault.kind, fault.kind) if (fault := state.stream_fault) else None


class _Feed:
    """Decides what one stream sends. What a fault holds back is sent when it is lifted."""

    def __init__(self, state: State, channel: _Channel, messages: Messages) -> None:
        self._state, self._channel, self._messages = state, channel, messages
        # What the client has been told of. The catalog is None until the opening has been sent.
        self._catalog: Catalog | None = None
        self._edition: int | None = None

    async def run(self) -> None:
        """Returns if the stream is to end in good order, and raises ConnectionError if it is to be dropped."""
        state, fault = self._state, None
        while True:
            change, is_new, fault = state.next_change(), state.stream_fault is not fault, state.stream_fault
            match _fault_kind(state):
                case "stream-refused":
                    return  # It counts as delivered only when the client tries again.
                case "empty-body":
                    state.faulty += self._catalog is None  # As above.
                    return
                case "stream-garbled":
                    await self._catch_up(is_garbled=self._catalog is not None)
                case "stream-cut":
                    for message in self._sample():
                        await self._channel.send_half(message)
                        state.faulty += 1
                    raise ConnectionAbortedError
                case "stream-silent":
                    await self._keep_silent(change)
                case "stream-broken":
                    if is_new:
                        await self._send_a_broken_message()
                case _:
                    await self._catch_up()
            await change.wait()
            if state.passing:
                return

    async def _catch_up(self, *, is_garbled: bool = False) -> None:
        if self._edition == self._state.edition:
            return
        before, now, self._edition = self._catalog, self._state.catalog, self._state.edition
        self._catalog = now
        for message in self._messages(now.flags, None if before is None else now.keys_changed_since(before)):
            await self._channel.send(_broken(message) if is_garbled else message)
            self._state.faulty += is_garbled
            self._state.served += 1  # Otherwise a provider that ignores it would be taken for a slow poller.

    async def _keep_silent(self, change: asyncio.Event) -> None:
        """Counts the fault as delivered if it holds a message back, or if no request has met it for a while."""
        state, faulty = self._state, self._state.faulty
        if self._edition == state.edition:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(change.wait(), _IDLE_SECONDS)
        state.faulty += state.faulty == faulty and not change.is_set()

    async def _send_a_broken_message(self) -> None:
        for message in self._sample():
            await self._channel.send(_broken(message))
            self._state.faulty += 1
        if self._state.fault:  # A client that fetches when it is told to must meet the other broken responses too.
            for message in self._messages(self._state.catalog.flags, []):
                await self._channel.send(message)

    def _sample(self) -> list[StreamMessage]:
        """Returns one message such as a change would send, so that the client listens for its event. Or none."""
        flags = self._state.catalog.flags
        changed = [CHANGING_FLAG] if CHANGING_FLAG in flags else list(flags)[:1]
        return (self._messages(flags, changed) or self._messages(flags, None))[:1]


def _broken(message: StreamMessage) -> StreamMessage:
    """Returns a whole message whose data does not parse. Half of anything but a JSON structure might."""
    data = message.data
    if data[:1] in (("{", "[") if isinstance(data, str) else (b"{", b"[")):
        return replace(message, data=data[: max(1, len(data) // 2)])
    return replace(message, data=_UNFINISHED_JSON if isinstance(data, str) else _UNFINISHED_JSON.encode())
