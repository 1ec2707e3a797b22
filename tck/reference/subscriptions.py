"""The streaming reference provider's connections: server-sent events (SSE) or a WebSocket, with or without TLS."""

from __future__ import annotations

import contextlib
import http.client
import socket
import ssl
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from urllib.parse import urlsplit

from wsproto import ConnectionType, WSConnection, events


class Subscription(ABC):
    """One attempt to follow a stream. Only `interrupt` may come from another thread."""

    def __init__(self, url: str, tls: ssl.SSLContext | None, timeout: float) -> None:
        self._url, self._tls, self._timeout = urlsplit(url), tls, timeout
        self._socket: socket.socket | None = None
        self._interrupted = False

    def messages(self) -> Generator[str, None, None]:
        """Connects, and yields each whole message until the stream ends. Raises OSError if it breaks.

        The timeout applies until the first message has come. After that, silence only means that nothing changes.
        """
        plain = socket.socket()
        connection = self._tls.wrap_socket(plain, server_hostname=self._url.hostname) if self._tls else plain
        with connection:
            self._socket = connection
            connection.settimeout(self._timeout)
            connection.connect((self._url.hostname, self._url.port))
            if self._interrupted:  # `interrupt` came before there was a connection to end.
                raise ConnectionAbortedError
            for message in self._read(connection):
                connection.settimeout(None)
                yield message

    def interrupt(self) -> None:
        self._interrupted = True
        if self._socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # SSLSocket's own would race with a read.

    @abstractmethod
    def _read(self, connection: socket.socket) -> Iterator[str]: ...


class EventSubscription(Subscription):
    def _read(self, connection: socket.socket) -> Iterator[str]:
        request = f"GET {self._url.path} HTTP/1.1\r\nHost: {self._url.netloc}\r\nAccept: text/event-stream\r\n\r\n"
        connection.sendall(request.encode())
        with http.client.HTTPResponse(connection) as response:
            try:
                response.begin()
                if response.status != http.client.OK:
                    raise ConnectionRefusedError(f"the flag server answered {response.status}")
                data: list[str] = []
                for line in response:  # An event counts only at its empty line, so one that is cut is dropped.
                    if line.startswith(b"data: "):
                        data.append(line.removeprefix(b"data: ").decode(errors="replace"))
                    elif line == b"\n" and data:
                        yield "".join(data).removesuffix("\n")
                        data = []
            except http.client.HTTPException as error:
                raise ConnectionResetError("the stream was cut") from error


class WebSocketSubscription(Subscription):
    def _read(self, connection: socket.socket) -> Iterator[str]:
        protocol, text = WSConnection(ConnectionType.CLIENT), ""
        connection.sendall(protocol.send(events.Request(self._url.netloc, self._url.path)))
        while received := connection.recv(1 << 16):
            protocol.receive_data(received)
            for event in protocol.events():
                match event:
                    case events.RejectConnection():
                        raise ConnectionRefusedError(f"the flag server answered {event.status_code}")
                    case events.CloseConnection():
                        return
                    case events.Ping():
                        connection.sendall(protocol.send(event.response()))
                    case events.TextMessage():
                        text += event.data
                        if event.message_finished:
                            yield text
                            text = ""
