"""What a worker does for `tck backend check`: it makes every control call and notes what happens. It judges nothing."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tck.backends.check.findings import RESTART_SECONDS, UPLOADED_VALUE, Evidence, Moment
from tck.backends.client import NoAnswer
from tck.backends.protocol import UPLOADED_CONFIGURATION
from tck.backends.testbed import Testbed
from tck.core.errors import ProviderFault, SetupError
from tck.core.flags import CHANGING_FLAG, MISSING_FLAG, Flag
from tck.core.observations import Context, Evaluation, Request
from tck.core.privacy import redacted_observation, words_in, words_of
from tck.files.documents import canonical_flags
from tck.worker.host import Host
from tck.worker.session import Session
from tck.worker.stack import Stack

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


# No canonical flag has one of these values. A boolean's default is the opposite of its value.
_DEFAULTS = {"string": "code default", "integer": -7, "float": -7.5, "object": {"code": "default"}}


def variables(host: Host) -> list[str]:
    return list(host.adoptions)


def gather(host: Host, variable: str) -> dict[str, Any]:
    stack = Stack(host, adoption := host.adoptions[variable])
    backend, testbed = stack.control.backend, stack.control.testbed
    if not stack.control.is_managed:
        raise SetupError(f"{adoption.name}: an Unmanaged backend is never controlled, so it cannot be checked.")
    asker = _Asker(stack)
    if testbed:
        testbed.starts_when_opened = False
    with stack.opened():
        if testbed:
            stack.control.flags = canonical_flags()
            moments = Probe(testbed, asker.changing_value).run()
        else:
            stack.control.seed(canonical_flags())
            moments = {}
        answers = asker.ask(_canonical_requests())
    clean, flags = host.redactor.value, canonical_flags().values()
    own = words_of(flags) | words_in([UPLOADED_VALUE, *(flag.variants for flag in flags)])
    evidence = Evidence(
        {name: replace(m, outcome=clean(m.outcome), value=clean(m.value, own)) for name, m in moments.items()},
        [redacted_observation(answer, host.redactor, own) for answer in answers],
        clean(asker.problem),
    )
    return {
        "name": adoption.name,
        "evidence": evidence.to_json(),
        "declared": sorted(map(str, adoption.capabilities)),
        "missing_flags": {key: clean(why) for key, why in backend.missing_flags.items()},
    }


class _Asker:
    """Each question goes to a new provider, so that no cache answers in the backend's place."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.problem: str | None = None

    def changing_value(self) -> str | None:
        answers = self.ask([_request(canonical_flags()[CHANGING_FLAG])])
        served = [a.value for a in answers if not a.error_code and not a.raised and a.value != a.request.default]
        return str(served[0]) if served else None

    def ask(self, requests: Sequence[Request]) -> list[Evaluation]:
        session = self._stack.session(Session)
        try:
            session.build()
            raised = session.register().raised
            self.problem = raised and f"its initialisation raised {raised}"
            return session.harness.evaluate(requests)
        except ProviderFault as fault:
            self.problem = " ".join(str(fault).split())
            return []
        finally:
            with contextlib.suppress(ProviderFault):  # How it shuts down is for `tck run` to ask.
                session.finish()


def _canonical_requests() -> list[Request]:
    flags = canonical_flags().values()
    return [
        *map(_request, flags),
        *(_request(flag, Context(str(rule.value))) for flag in flags for rule in flag.rules),
        Request(MISSING_FLAG, "string", _DEFAULTS["string"]),
    ]


def _request(flag: Flag, context: Context | None = None) -> Request:
    return Request(flag.key, flag.type, _DEFAULTS.get(flag.type, not flag.value), context)
