"""HTTP for the networked reference provider, with bounded waits that another thread can cut short."""

from __future__ import annotations

import contextlib
import http.client
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit


class Unreachable(Exception):
    """No reply came."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Connection:
    """For one thread at a time, except `interrupt`. It reconnects when it needs to."""

    def __init__(self, url: str, timeout: float) -> None:
        self._http = http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)
        self._interrupted = False

    def post(self, path: str, body: bytes, headers: dict[str, str] | None = None) -> Reply:
        try:
            self._http.request("POST", path, body, {"Content-Type": "application/json", **(headers or {})})
            if self._interrupted:  # Before there was a socket to shut.
                raise ConnectionAbortedError
            response = self._http.getresponse()
            return Reply(response.status, response.headers, response.read())
        except (OSError, http.client.HTTPException) as error:
            self.close()
            cause = "did not answer in time" if isinstance(error, TimeoutError) else "cannot be reached"
            raise Unreachable(f"the flag server {cause}") from None

    def interrupt(self) -> None:
        self._interrupted = True
        if connected := self._http.sock:
            with contextlib.suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._http.close()
