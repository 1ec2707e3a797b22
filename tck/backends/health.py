"""Checks the ports that providers use. The control API may be healthy while the server behind it has failed."""

from __future__ import annotations

import socket
import time
from collections.abc import Mapping

from tck.backends.client import ControlClient, NoAnswer
from tck.backends.network import accepts_connections, http_url
from tck.backends.protocol import OFREP
from tck.core.adoption import PortKey

HEALTH_SECONDS = 10  # A backend that is silent for this long has failed, not stalled.
_EVALUATION = "/ofrep/v1/evaluate/flags/boolean-flag"


class HealthCheck:
    """Checks that the ports which worked at construction still do. Only a testbed's "ofrep" port gets an evaluation."""

    def __init__(self, host: str, ports: Mapping[PortKey, int], seconds: float, *, is_testbed: bool = True) -> None:
        self._host, self._seconds = host, seconds
        self._ports = {key: port for key, port in ports.items() if accepts_connections(host, port, seconds)}
        self._ofrep = ControlClient(http_url(host, ports[OFREP])) if is_testbed and OFREP in self._ports else None
        self._silent: set[int] = set()
        if self._ofrep_problem():
            self._ofrep = None

    def problem(self, *, replies_are_faulty: bool) -> str | None:
        """Returns what is wrong, as a phrase that completes "The backend …", or None."""
        for key, port in self._ports.items():
            if not accepts_connections(self._host, port, self._seconds):
                return f"no longer listens on its port {key!r}, though it was not told to stop"
        return None if replies_are_faulty else self._ofrep_problem()

    def await_replies(self) -> float:
        """Waits until each port responds to a request or closes the connection. A paused server does neither.

        Returns the time spent on the ports that did.
        """
        seconds = 0.0
        request = (
            f"POST {_EVALUATION} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{{}}"
        )
        for port in set(self._ports.values()) - self._silent:
            began = time.monotonic()
            try:
                with socket.create_connection((self._host, port), self._seconds) as connection:
                    connection.sendall(request.encode())
                    connection.recv(1)
            except TimeoutError:
                self._silent.add(port)  # Its protocol may ignore HTTP, so do not wait for it again.
                continue
            except OSError:
                pass
            seconds += time.monotonic() - began
        return seconds

    def _ofrep_problem(self) -> str | None:
        if self._ofrep is None:
            return None
        try:
            status = self._ofrep.call("POST", _EVALUATION, self._seconds, {"context": {}}).status
        except NoAnswer as silence:
            return f"{silence} on its OFREP port"
        return f"answered POST {_EVALUATION} with {status} on its OFREP port" if status >= 500 else None
