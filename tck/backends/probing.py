"""Takes a testbed through every call of the control API, and notes what happens. It judges nothing."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tck.backends.client import NoAnswer
from tck.backends.protocol import UPLOADED_CONFIGURATION
from tck.backends.testbed import Testbed
from tck.core.flags import CHANGING_FLAG, Flag
from tck.files.documents import canonical_flags
from tck.model.backend_evidence import RESTART_SECONDS, UPLOADED_VALUE, Moment

_CONNECT_SECONDS = 5
_HANG_UP_SECONDS = 0.05
_CATCH_UP_SECONDS = 5

# What a new provider reads for changing-flag, or None if it cannot.
Read = Callable[[], str | None]


class Probe:
    def __init__(self, testbed: Testbed, read: Read | None) -> None:
        self._testbed, self._read = testbed, read
        self._moments: dict[str, Moment] = {}

    def run(self) -> dict[str, Moment]:
        """The testbed is open. It is left running its configuration."""
        configuration = self._testbed.backend.backend_configuration
        self._call("health", "GET", "/healthz")
        self._call("unknown configuration", "POST", "/start", config="no-such-configuration")
        self._look("first start", "POST", "/start", config=configuration)
        self._catch_up("first start")
        self._look("change", "POST", "/change")
        self._look("start after change", "POST", "/start", config=configuration)
        self._look("change before reset", "POST", "/change")
        self._look("reset", "POST", "/reset")
        self._look("stop", "POST", "/stop")
        self._call("second stop", "POST", "/stop")
        self._look("start after stop", "POST", "/start", config=configuration)
        self._look("change before restart", "POST", "/change")
        if self._look("restart", "POST", "/restart", seconds=RESTART_SECONDS).status == 200:
            self._catch_up("restart")
        self._call("start before additions", "POST", "/start", config=configuration)
        self.additions()
        self._call("last start", "POST", "/start", config=configuration)
        return self._moments

    def additions(self) -> None:
        offered = self._testbed.additions
        if "traffic" in offered:
            self._call("traffic before", "GET", "/additions/traffic")
            if self._read:
                self._read()
            self._call("traffic after", "GET", "/additions/traffic")
        if "fault" in offered:
            self._look("fault", "PUT", "/additions/fault", {"kind": "status", "status": 500})
            self._look("fault lifted", "DELETE", "/additions/fault")
        if "flags" in offered:
            flags = canonical_flags().with_flags([Flag(CHANGING_FLAG, value=UPLOADED_VALUE)])
            self._look("upload", "PUT", "/additions/flags", flags.to_flagd())
            self._call("stop after upload", "POST", "/stop")
            self._look("start after upload", "POST", "/start", config=UPLOADED_CONFIGURATION)

    def _call(self, name: str, method: str, path: str, body: Any = None, **query: object) -> Moment:
        testbed, began = self._testbed, time.monotonic()
        try:
            reply = testbed.api.call(method, path, testbed.limit(), body, **query)
        except NoAnswer as silence:
            raise testbed.failure(str(silence)) from None
        requests = reply.member("requests")
        self._moments[name] = Moment(
            reply.status,
            testbed.answered(method, path, reply),
            has_message=isinstance(reply.member("message"), str),
            seconds=time.monotonic() - began,
            requests=requests if type(requests) is int else None,
        )
        return self._moments[name]

    def _look(self, name: str, method: str, path: str, body: Any = None, **query: object) -> Moment:
        with contextlib.ExitStack() as sockets:
            earlier = self._connect(sockets)
            _wait_for_hang_ups(earlier)  # Time to accept them: one that is only queued dies with the listener.
            moment = self._call(name, method, path, body, **query)
            self._moments[name] = replace(self._state(moment), dropped=_wait_for_hang_ups(earlier))
        return self._moments[name]

    def _catch_up(self, name: str) -> None:
        """Note, as "<name> later", the state once the testbed serves, or once it has had its time."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS * self._testbed.timeout_scale
        moment = self._moments[name]
        while (moment.closed or (self._read and moment.value is None)) and time.monotonic() < deadline:
            moment = self._state(moment)
            time.sleep(_HANG_UP_SECONDS)
        self._moments[f"{name} later"] = moment

    def _state(self, moment: Moment) -> Moment:
        with contextlib.ExitStack() as sockets:
            connections = self._connect(sockets)
            value = self._read() if self._read else None
            # Docker's port proxy accepts a connection even when nothing listens behind it, and then hangs up.
            alive = connections.keys() - set(_wait_for_hang_ups(connections))
        return replace(moment, value=value, closed=[name for name in _port_names(self._testbed) if name not in alive])

    def _connect(self, sockets: contextlib.ExitStack) -> dict[str, socket.socket]:
        connections = {}
        for name, port in _port_names(self._testbed).items():
            with contextlib.suppress(OSError):
                address = (self._testbed.backend.host, port)
                connections[name] = sockets.enter_context(socket.create_connection(address, _CONNECT_SECONDS))
        return connections


def _port_names(testbed: Testbed) -> dict[str, int]:
    """Each port once, though Compose has two keys for some."""
    keys = {port: key if isinstance(key, tuple) else (key,) for key, port in testbed.backend.ports().items()}
    return {":".join(map(str, key)): port for port, key in keys.items()}


def _wait_for_hang_ups(connections: dict[str, socket.socket]) -> list[str]:
    deadline, ended = time.monotonic() + _HANG_UP_SECONDS, []
    for name, connection in connections.items():
        try:
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            while connection.recv(1 << 16):  # An HTTP/2 server speaks first.
                if time.monotonic() > deadline + _HANG_UP_SECONDS:
                    raise TimeoutError
        except TimeoutError:
            continue
        except OSError:
            pass
        ended.append(name)
    return ended
