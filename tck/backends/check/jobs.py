"""Makes every control call in a worker, and records what happens, for `tck backend check`."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tck.backends.check.record import RESTART_SECONDS, UPLOADED_VALUE, BackendRecord, ControlCall
from tck.backends.client import NoAnswer
from tck.backends.protocol import UPLOADED_CONFIGURATION
from tck.backends.testbed import Testbed
from tck.core.diagnosis import request_for
from tck.core.errors import SetupError
from tck.core.flags import CHANGING_FLAG, MISSING_FLAG, Flag
from tck.core.observations import Context, Request
from tck.core.privacy import redacted_observation, words_in, words_of
from tck.files.documents import canonical_flags
from tck.suite.declaration import with_its_file
from tck.worker.host import Host
from tck.worker.reader import FlagReader
from tck.worker.scale import timeout_scale
from tck.worker.stack import Stack

_CONNECT_SECONDS = 5  # A closed port refuses at once, so this only limits a host that drops packets.
_DISCONNECT_SECONDS = 0.05  # How long to watch for a hang-up. It is spent three times on each call, so it is short.
_SERVING_SECONDS = 5  # Several times the outage that /restart is asked for.

# What a new provider reads for changing-flag, or None if it cannot.
Read = Callable[[], str | None]


class ControlProbe:
    """Makes each control call in turn, and records the response and its effect on ports and flags."""

    def __init__(self, testbed: Testbed, read: Read | None) -> None:
        self._testbed, self._read = testbed, read
        self._calls: dict[str, ControlCall] = {}

    def run(self) -> dict[str, ControlCall]:
        """Probes an open testbed, and leaves it running its own configuration."""
        configuration = self._testbed.backend.backend_configuration
        self._call("health", "GET", "/healthz")
        self._call("unknown configuration", "POST", "/start", config="no-such-configuration")
        self._call_and_inspect("first start", "POST", "/start", config=configuration)
        self._wait_until_serving("first start")
        self._call_and_inspect("change", "POST", "/change")
        self._call_and_inspect("start after change", "POST", "/start", config=configuration)
        self._call_and_inspect("change before reset", "POST", "/change")
        self._call_and_inspect("reset", "POST", "/reset")
        self._call_and_inspect("stop", "POST", "/stop")
        self._call("second stop", "POST", "/stop")
        self._call_and_inspect("start after stop", "POST", "/start", config=configuration)
        self._call_and_inspect("change before restart", "POST", "/change")
        if self._call_and_inspect("restart", "POST", "/restart", seconds=RESTART_SECONDS).status == 200:
            self._wait_until_serving("restart")
        self._call("start before additions", "POST", "/start", config=configuration)
        self._try_additions()
        self._call("last start", "POST", "/start", config=configuration)
        return self._calls

    def _try_additions(self) -> None:
        offered = self._testbed.additions
        if "traffic" in offered:
            self._call("traffic before", "GET", "/additions/traffic")
            if self._read:
                self._read()
            self._call("traffic after", "GET", "/additions/traffic")
        if "fault" in offered:
            self._call_and_inspect("fault", "PUT", "/additions/fault", {"kind": "status", "status": 500})
            self._call_and_inspect("fault lifted", "DELETE", "/additions/fault")
        if "flags" in offered:
            flags = canonical_flags().with_flags([Flag(CHANGING_FLAG, value=UPLOADED_VALUE)])
            self._call_and_inspect("upload", "PUT", "/additions/flags", flags.to_flagd())
            self._call("stop after upload", "POST", "/stop")
            self._call_and_inspect("start after upload", "POST", "/start", config=UPLOADED_CONFIGURATION)

    def _call(self, name: str, method: str, path: str, body: Any = None, **query: object) -> ControlCall:
        testbed, began = self._testbed, time.monotonic()
        try:
            reply = testbed.api.call(method, path, testbed.limit(), body, **query)
        except NoAnswer as error:
            raise testbed.failure(str(error)) from None
        requests = reply.member("requests")
        self._calls[name] = ControlCall(
            reply.status,
            testbed.answered(method, path, reply),
            has_message=isinstance(reply.member("message"), str),
            seconds=time.monotonic() - began,
            requests=requests if type(requests) is int else None,
        )
        return self._calls[name]

    def _call_and_inspect(self, name: str, method: str, path: str, body: Any = None, **query: object) -> ControlCall:
        with contextlib.ExitStack() as sockets:
            earlier = self._connect(sockets)
            _wait_for_disconnects(earlier)  # Time to accept them: one that is only queued dies with the listener.
            call = self._call(name, method, path, body, **query)
            self._calls[name] = replace(self._inspect(call), dropped=_wait_for_disconnects(earlier))
        return self._calls[name]

    def _wait_until_serving(self, name: str) -> None:
        """Waits until the testbed serves or the timeout passes, and records its state as "<name> later"."""
        deadline = time.monotonic() + _SERVING_SECONDS * timeout_scale()
        call = self._calls[name]
        while (call.closed or (self._read and call.value is None)) and time.monotonic() < deadline:
            call = self._inspect(call)
            time.sleep(_DISCONNECT_SECONDS)
        self._calls[f"{name} later"] = call

    def _inspect(self, call: ControlCall) -> ControlCall:
        with contextlib.ExitStack() as sockets:
            connections = self._connect(sockets)
            value = self._read() if self._read else None
            # Docker's port proxy accepts a connection even when nothing listens behind it, and then hangs up.
            alive = connections.keys() - set(_wait_for_disconnects(connections))
        return replace(call, value=value, closed=[name for name in _port_names(self._testbed) if name not in alive])

    def _connect(self, sockets: contextlib.ExitStack) -> dict[str, socket.socket]:
        connections = {}
        for name, port in _port_names(self._testbed).items():
            with contextlib.suppress(OSError):
                address = (self._testbed.backend.host, port)
                connections[name] = sockets.enter_context(socket.create_connection(address, _CONNECT_SECONDS))
        return connections


def _port_names(testbed: Testbed) -> dict[str, int]:
    """Names each port once, though Compose has two keys for some."""
    keys = {port: key if isinstance(key, tuple) else (key,) for key, port in testbed.backend.ports().items()}
    return {":".join(map(str, key)): port for port, key in keys.items()}


def _wait_for_disconnects(connections: dict[str, socket.socket]) -> list[str]:
    deadline, ended = time.monotonic() + _DISCONNECT_SECONDS, []
    for name, connection in connections.items():
        try:
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            while connection.recv(1 << 16):  # An HTTP/2 server speaks first.
                if time.monotonic() > deadline + _DISCONNECT_SECONDS:
                    raise TimeoutError
        except TimeoutError:
            continue
        except OSError:
            pass
        ended.append(name)
    return ended


def list_adoptions(host: Host) -> list[str]:
    return list(host.adoptions)


def examine(host: Host, variable: str) -> dict[str, Any]:
    stack = Stack(host, adoption := host.adoptions[variable], surrounded=False)
    backend, testbed = stack.control.backend, stack.control.testbed
    if not stack.control.is_managed:
        raise SetupError(f"{adoption.name}: an Unmanaged backend is never controlled, so it cannot be checked.")
    reader = FlagReader(stack)
    if testbed:
        testbed.starts_when_opened = False
    with stack.opened():
        if testbed:
            stack.control.flags = canonical_flags()
            calls = ControlProbe(testbed, reader.changing_value).run()
        else:
            stack.control.seed(canonical_flags())
            calls = {}
        answers, problem = reader.ask(_canonical_requests()), reader.problem
        kept = None if testbed else reader.call_that_keeps_removed_flags()
    clean, flags = host.redactor.value, canonical_flags().values()
    own = words_of(flags) | words_in([UPLOADED_VALUE, *(flag.variants for flag in flags)])
    record = BackendRecord(
        {name: replace(m, outcome=clean(m.outcome), value=clean(m.value, own)) for name, m in calls.items()},
        [redacted_observation(answer, host.redactor, own) for answer in answers],
        clean(problem),
        kept,
    )
    return {
        "name": adoption.name,
        "record": record.to_json(),
        "declared": sorted(map(str, with_its_file(adoption).capabilities)),
        "missing_flags": {key: clean(why) for key, why in backend.missing_flags.items()},
    }


def _canonical_requests() -> list[Request]:
    flags = canonical_flags().values()
    return [
        *(request_for(flag, None) for flag in flags),
        *(request_for(flag, Context(str(rule.value))) for flag in flags for rule in flag.rules),
        Request(MISSING_FLAG, "string", "code default"),
    ]
