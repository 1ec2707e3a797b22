"""Drives testbeds through the HTTP control API, and defines Http for one that is already running."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from tck.backends.backend import Backend
from tck.backends.client import ControlClient, ControlReply, NoAnswer
from tck.backends.health import HEALTH_SECONDS, HealthCheck
from tck.backends.locking import locked
from tck.backends.network import bypass_proxies, checked_ports
from tck.backends.protocol import (
    ADDITIONS,
    DEFAULT_CONFIGURATION,
    STALLED_SECONDS,
    STEADY_SECONDS,
    UPLOADED_CONFIGURATION,
    Deliveries,
    Fault,
)
from tck.backends.waiting import BACKENDS_FAULT, backend_error, polls_until
from tck.core.adoption import PortKey
from tck.core.capabilities import Need
from tck.core.errors import AdoptionError, NoWitness, SetupError
from tck.core.failure import SHORTEST_STALL
from tck.core.flags import CHANGING_FLAG, FlagSet
from tck.core.redaction import Redactor, shortened
from tck.worker.scale import timeout_scale

_ABSENT = (404, 501)
_READY = (200, 404)
_NOT_YET = (502, 503, 504)  # A proxy in front of the testbed answers 502 or 504.
_CALL_SECONDS = 30  # A stock testbed restarts its server for some calls.
_RESTORE_SECONDS = 10  # The results are complete by then, so a slow testbed is not worth more.
_DEATH_SECONDS = 0.2  # A testbed that dies drops its connections a moment before its exit status arrives.


class TestbedBackend(Backend):
    """The base of Embedded, Http, Command, Compose and HttpStub.

    It only forwards to a Testbed, which holds the state, so that users' subclasses are free to use any private name.
    """

    __test__ = False  # Otherwise pytest would collect it, because of its name.
    control_api = "http"

    def __init__(
        self,
        testbed: Testbed,
        *,
        backend_configuration: str = DEFAULT_CONFIGURATION,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(description=description, missing_flags=missing_flags)
        if not isinstance(backend_configuration, str) or not backend_configuration:
            raise AdoptionError('backend_configuration= is the name of a configuration, such as "default".')
        if type(startup_timeout) not in (int, float) or not 0 < startup_timeout < math.inf:
            raise AdoptionError(f"startup_timeout={startup_timeout!r} is not a positive number of seconds.")
        self.backend_configuration = backend_configuration
        self.startup_timeout = startup_timeout
        self._tck_testbed = testbed

    def open(self) -> None:
        self._tck_testbed.open(self)

    def close(self) -> None:
        self._tck_testbed.close()

    def ports(self) -> Mapping[PortKey, int]:
        return self._tck_testbed.ports

    def seed(self, flags: FlagSet) -> None:
        self._tck_testbed.seed(flags)

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        self._tck_testbed.change(flags, keys)

    def stop(self) -> None:
        self._tck_testbed.stop()

    def start(self) -> None:
        self._tck_testbed.start()


class Http(TestbedBackend):
    """A testbed that is already running. It is left serving its configuration, with no outage or fault.

    `ports` names the ports that providers connect to, on the control URL's host. `headers` go to the control API.
    """

    def __init__(
        self,
        control_url: str,
        ports: Mapping[PortKey, int] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        backend_configuration: str = DEFAULT_CONFIGURATION,
        startup_timeout: float = 60,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        client = ControlClient(control_url, headers)
        super().__init__(
            _RunningTestbed(client, checked_ports({} if ports is None else ports)),
            backend_configuration=backend_configuration,
            startup_timeout=startup_timeout,
            description=description,
            missing_flags=missing_flags,
        )
        self.host = client.host


def testbed_of(backend: Backend) -> Testbed | None:
    return backend._tck_testbed if isinstance(backend, TestbedBackend) else None


class Testbed:
    """Drives a flag server through the control API. A subclass says how the server is launched and ended."""

    __test__ = False
    # The backend whose settings apply. `open` sets it.
    backend: TestbedBackend

    def __init__(self) -> None:
        # Where relative paths start.
        self.folder = Path()
        # Adoptions whose testbeds have the same key never run side by side.
        self.exclusive_key: str | None = None
        # The addresses that another command could use too. They are locked while the testbed is open.
        self.fixed_addresses: set[str] = set()
        self._locks = contextlib.ExitStack()
        # `tck backend check` makes the first call itself, to judge the answer.
        self.starts_when_opened = True
        self._client: ControlClient | None = None
        self.ports: dict[PortKey, int] = {}
        # The certificate to trust, if those ports have TLS.
        self.ca_file: str | None = None
        self.additions: frozenset[str] = frozenset()
        self.health_check: HealthCheck | None = None
        self._seeded = self._wanted = FlagSet()
        self._fault: Fault | None = None
        # The configuration that a step asked for. It lasts until the next `seed`.
        self.configuration: str | None = None
        self.has_reset = True
        # Without the flags addition: whether /start and /reset undo a /change, and whether one is in force.
        self.undoes_changes, self.serves_the_change = True, False
        self._is_stopped = self._has_uploaded = self._has_failed = False
        self._closed = threading.Event()

    @property
    def api(self) -> ControlClient:
        if self._client is None:
            raise SetupError("The backend is not open.", "Call its open() first.")
        return self._client

    @property
    def _is_changed(self) -> bool:
        return bool(self._seeded.keys_that_differ(self._wanted))

    def _launch(self, deadline: float) -> None:
        """Starts the testbed, and sets `_client` and `ports`."""

    def _end(self) -> None:
        """Undoes `_launch`, even a partial one. It may be called from another thread, and more than once."""

    def _how_it_ended(self, wait: float = 0) -> str | None:
        """How the testbed ended, such as "exited with status 1". None if it has not within `wait` seconds."""
        return None

    def _log_tail(self) -> str:
        return ""

    def open(self, backend: TestbedBackend) -> None:
        self.backend = backend
        self._closed.clear()
        self._has_failed = self._has_uploaded = False
        try:
            self._lock_addresses()
            deadline = time.monotonic() + self.limit()
            self._launch(deadline)
            bypass_proxies(self.backend.host)
            self._await_health(deadline)
            self.additions = self._discover_additions()
            if self.starts_when_opened:
                self._start(self.backend.backend_configuration)
                self.health_check = HealthCheck(self.backend.host, self.ports, self.limit(HEALTH_SECONDS))
        except BaseException:
            with self._locks, contextlib.suppress(SetupError):  # Report the first error.
                self._end()
            raise

    def close(self) -> None:
        self._closed.set()
        with self._locks:
            self._end()

    def seed(self, flags: FlagSet) -> None:
        self._seeded = self._wanted = flags
        must_start, self.configuration = self._is_stopped or self.configuration is not None, None
        if "flags" in self.additions:
            self._upload(flags)
            if must_start:
                self.start()
            return
        if must_start or not self._reset():
            self._start(self.backend.backend_configuration)
        self._serve_wanted_variant()

    def configure(self, name: str) -> None:
        self.configuration, self._has_uploaded, self._wanted = name, False, self._seeded
        self.start()

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        self._wanted = flags
        if "flags" in self.additions and self.configuration is None:
            self._upload(flags)
        elif others := [key for key in keys if key != CHANGING_FLAG]:
            raise SetupError(
                f"A step changes {others[0]}, and this testbed can change only {CHANGING_FLAG}.",
                "Use a testbed that has the control API's flags addition, such as Embedded().",
            )
        elif not self._is_stopped:
            self._serve_wanted_variant()

    def stop(self) -> None:
        self._is_stopped = True
        self._call("POST", "/stop")

    def start(self) -> None:
        own = self.configuration or self.backend.backend_configuration
        self._start(UPLOADED_CONFIGURATION if self._has_uploaded else own)
        if not self._has_uploaded:
            self._serve_wanted_variant()
        if self._fault:
            self.inject(self._fault)

    def inject(self, fault: Fault | None) -> None:
        """Applies a fault to every response to a provider. None lifts it."""
        if fault and fault.is_a_variation and "variations" not in self.additions:
            raise NoWitness('The testbed lacks the addition "variations", which this fault needs.')
        self._fault = fault
        if fault is None:
            self._call("DELETE", "/additions/fault")
        else:
            self._call("PUT", "/additions/fault", {name: value for name, value in vars(fault).items() if value})

    def traffic(self) -> int:
        """How many requests providers have made."""
        count = self._call("GET", "/additions/traffic").member("requests")
        if type(count) is not int:
            raise self.failure('answered GET /additions/traffic without a whole number of "requests"')
        return count

    def deliveries(self) -> Deliveries:
        """Without that addition, every request counts as served, and as faulty while there is a fault."""
        if "deliveries" not in self.additions:
            return Deliveries(requests := self.traffic(), requests)
        reply = self._call("GET", "/additions/deliveries")
        match [reply.member(name) for name in ("served", "faulty", "refused", "hasty", "streams")]:
            case [int(served), int(faulty), list(refused), int(hasty), int() | None as streams]:
                code = reply.member("errorCode")
                return Deliveries(served, faulty, tuple(map(str, refused)), hasty, streams or 0, code and str(code))
        raise self.failure('answered GET /additions/deliveries without "served", "faulty", "refused" and "hasty"')

    def received(self) -> list[str]:
        """The bodies of providers' requests since the flags were last replaced."""
        bodies = self._call("GET", "/additions/received").member("bodies")
        if not isinstance(bodies, list) or not all(isinstance(body, str) for body in bodies):
            raise self.failure('answered GET /additions/received without a list of "bodies" that are text')
        return bodies

    def confirm(self) -> tuple[float, float] | None:
        """Raises SetupError unless the testbed is in working order.

        Returns when its latest stall began and ended, by the monotonic clock, if it keeps track of that.
        """
        # A testbed may report that it is not ready during an outage or a fault that we asked for.
        excused = _NOT_YET if self._is_stopped or self._fault else ()
        health = self._call("GET", "/healthz", accept=(*_READY, *excused), seconds=self.limit(HEALTH_SECONDS))
        answered = time.monotonic()
        health_check = None if self._is_stopped else self.health_check
        if health_check and (problem := health_check.problem(replies_are_faulty=self._fault is not None)):
            raise self.failure(problem)
        steady, stalled = health.member(STEADY_SECONDS), health.member(STALLED_SECONDS)
        if type(steady) not in (int, float):
            return None
        # Without "stalledSeconds" the stall is only known to have been long enough to report.
        return answered - steady - (stalled if type(stalled) in (int, float) else SHORTEST_STALL), answered - steady

    def abilities(self, *, opened: bool) -> set[Need]:
        """The needs that this testbed can meet. Before `open` the additions are unknown, and are all assumed."""
        additions = self.additions if opened else frozenset(ADDITIONS)
        has_faults = {"fault", "traffic"} <= additions
        able = {
            Need.FLAGS: "flags" in additions,
            Need.FAULTS: has_faults,
            Need.FIELDS: has_faults,
            Need.MALFORMED: has_faults and "malformed" in additions,
            Need.OVERTAKING: has_faults and "overtake" in additions,
            Need.STREAMS: has_faults and {"streams", "deliveries"} <= additions,
            Need.RECORDS: {"flags", "received"} <= additions,
        }
        return {Need.CHANGE, Need.OUTAGE, Need.DEAD, *(need for need, can in able.items() if can)}

    def limit(self, most: float = 1e6) -> float:
        """The startup timeout, capped at `most` seconds and multiplied by the timeout scale."""
        return min(self.backend.startup_timeout, most) * timeout_scale()

    def _lock_addresses(self) -> None:
        for address in sorted(self.fixed_addresses):
            self._locks.enter_context(locked(address, self.limit()))

    def _await_health(self, deadline: float) -> None:
        for remaining in polls_until(deadline):
            try:
                reply = self.api.call("GET", "/healthz", min(max(remaining, 1), self.limit(HEALTH_SECONDS)))
            except NoAnswer as error:
                latest = str(error)
            else:
                if reply.status in _READY:
                    return
                latest = self.answered("GET", "/healthz", reply)
                if reply.status not in _NOT_YET:
                    raise self.failure(latest)
            if self._how_it_ended() or self._closed.is_set():
                raise self.failure("was closed before it was ready")
        raise self.not_ready(f"it {latest}")

    def _discover_additions(self) -> frozenset[str]:
        # A stock testbed may answer anything at all to a path that it does not know.
        try:
            reply = self.api.call("GET", "/additions", self.limit(HEALTH_SECONDS))
        except NoAnswer:
            return frozenset()
        offered = reply.member("additions")
        if reply.status != 200 or not isinstance(offered, list):
            return frozenset()
        if (version := reply.member("version")) != 1:
            raise self.failure(f"offers version {version!r} of the control API's additions, and we know version 1")
        return frozenset(name for name in ADDITIONS if name in offered)

    def _start(self, configuration: str) -> None:
        self._call("POST", "/start", seconds=self.limit(), config=configuration)
        self._is_stopped = False
        self.serves_the_change &= not self.undoes_changes

    def _reset(self) -> bool:
        self.has_reset = self.has_reset and self._call("POST", "/reset", accept=(200, *_ABSENT)).status == 200
        self.serves_the_change &= not (self.has_reset and self.undoes_changes)
        return self.has_reset

    def _serve_wanted_variant(self) -> None:
        if self.serves_the_change != self._is_changed:
            self._call("POST", "/change")
            self.serves_the_change = self._is_changed

    def _upload(self, flags: FlagSet) -> None:
        self._has_uploaded = True
        self._call("PUT", "/additions/flags", flags.to_flagd())

    def _call(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        accept: Container[int] = (200,),
        seconds: float | None = None,
        **query: object,
    ) -> ControlReply:
        try:
            reply = self.api.call(method, path, seconds or self.limit(_CALL_SECONDS), body, **query)
        except NoAnswer as error:
            raise self.failure(str(error)) from None
        if reply.status not in accept:
            raise self.failure(self.answered(method, path, reply))
        return reply

    def answered(self, method: str, path: str, reply: ControlReply) -> str:
        """Describes a response, as in "answered POST /start with 500: no such file"."""
        said = self._redacted(str(reply.member("message") or reply.text))
        said = shortened("".join(filter(str.isprintable, " ".join(said.split()))), 300).rstrip(".")
        return f"answered {method} {path} with {reply.status}" + (f": {said}" if said else "")

    def not_ready(self, why: str) -> SetupError:
        hint = "Check its address and that it starts. If it is only slow, raise startup_timeout= or TCK_TIMEOUT_SCALE."
        return self.failure(f"was not ready within {self.limit():g} s: {why}", hint)

    def failure(self, what: str, hint: str = BACKENDS_FAULT) -> SetupError:
        """The error "The backend <what>.", with its log. If the backend has died, the error says that instead."""
        self._has_failed = True
        place = f" at {self._client.url}" if self._client else ""
        message = f"The backend{place} {self._how_it_ended(_DEATH_SECONDS) or what}."
        return backend_error(message, self._redacted(self._log_tail()), hint)

    def _redacted(self, text: str) -> str:
        return Redactor(self._client.secrets if self._client else ()).text(text)


class _RunningTestbed(Testbed):
    def __init__(self, client: ControlClient, ports: dict[PortKey, int]) -> None:
        super().__init__()
        self._client, self.ports, self.exclusive_key = client, ports, client.key
        self.fixed_addresses = {client.key}

    def _end(self) -> None:
        has_other_flags = self._has_uploaded or self._is_changed or self.configuration
        if self._has_failed or not (self._is_stopped or self._fault or has_other_flags):
            return
        with contextlib.suppress(NoAnswer):  # The results are complete, so a failure to restore it does not matter.
            if self._fault:
                self.api.call("DELETE", "/additions/fault", self.limit(_RESTORE_SECONDS))
            self.api.call("POST", "/start", self.limit(_RESTORE_SECONDS), config=self.backend.backend_configuration)
            if self.serves_the_change and not self.undoes_changes:
                self.api.call("POST", "/change", self.limit(_RESTORE_SECONDS))
        self._fault, self._wanted, self._is_stopped, self._has_uploaded = None, self._seeded, False, False
