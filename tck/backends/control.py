"""Defines Control, through which steps use a backend. It turns every error of the backend's into a SetupError."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from tck.backends.backend import Backend, Unmanaged, implements
from tck.backends.health import HEALTH_SECONDS, HealthCheck
from tck.backends.protocol import DEFAULT_CONFIGURATION, FLAGD_PORTS, STREAM_FAULTS, Deliveries, Fault
from tck.backends.relay import Relay
from tck.backends.testbed import Testbed, testbed_of
from tck.backends.waiting import BACKENDS_FAULT
from tck.core.adoption import Endpoint, PortKey, Timeouts
from tck.core.capabilities import Need
from tck.core.errors import CallFailed, Hang, SetupError, users_traceback
from tck.core.failure import SHORTEST_STALL
from tck.core.flags import FlagSet
from tck.core.observations import Request
from tck.worker.watchdog import Watchdog

T = TypeVar("T")

# A testbed has its own timeouts, with better messages, so ours is longer by this much.
_GRACE_SECONDS = 15
# How long to retry evaluations after a possible outage. It covers a provider's usual reconnect delay.
_RETRY_SECONDS = 5
# After this many retry periods have failed, the error is probably permanent, and waiting would only slow the command.
_MAX_FAILED_RETRY_PERIODS = 2
_NEEDS = {"malformed-rule": Need.MALFORMED, "malformed-flag": Need.MALFORMED, "overtake": Need.OVERTAKING}
_NEEDS |= dict.fromkeys(STREAM_FAULTS, Need.STREAMS)


class Control:
    """Calls a backend with timeouts, and tracks its flags, outage and fault."""

    def __init__(self, backend: Backend, watchdog: Watchdog, timeouts: Timeouts, scale: float, folder: Path) -> None:
        self.backend = backend
        self.testbed = testbed_of(backend)
        self.is_managed = not isinstance(backend, Unmanaged)
        self.flags = FlagSet()
        self.stopped = False
        self._watchdog = watchdog
        self._opened = False
        self.fault: Fault | None = None
        self._ports: Mapping[PortKey, int] = {}
        self._relays: Mapping[PortKey, Relay] = {}
        self._health_check: HealthCheck | None = None
        self._scale = scale
        self.failed_retry_periods = 0
        self._held = contextlib.ExitStack()
        self._startup_limit = backend.startup_timeout * scale
        self._limit = timeouts.ready
        if backend.control_api == "http":
            self._limit = self._startup_limit = self._startup_limit + _GRACE_SECONDS
        if self.testbed:
            self.testbed.folder = folder

    @property
    def abilities(self) -> set[Need]:
        """The needs that the backend can meet. Before `open`, all that it might meet."""
        if self.testbed:
            return self.testbed.abilities(opened=self._opened)
        networked = implements(self.backend, "ports")
        outage = implements(self.backend, "stop") and implements(self.backend, "start")
        able = {
            Need.CHANGE: implements(self.backend, "change"),
            Need.OUTAGE: outage,
            Need.DEAD: outage or networked,
            # With nothing to connect to, the factory takes its flags from the endpoint.
            Need.FLAGS: implements(self.backend, "seed") or not networked,
        }
        return {need for need, can in able.items() if can and self.is_managed}

    @property
    def ports(self) -> Mapping[PortKey, int]:
        return self._ports

    @property
    def is_networked(self) -> bool:
        return bool(self._ports)

    @property
    def restarts_to_reset(self) -> bool:
        """Whether each reset is a /start, because the testbed has neither /reset nor the flags addition."""
        return self.testbed is not None and "flags" not in self.testbed.additions and not self.testbed.has_reset

    @property
    def retry_seconds(self) -> float:
        """How long to retry evaluations. A caller whose retries all fail increments `failed_retry_periods`."""
        return _RETRY_SECONDS * self._scale if self.failed_retry_periods < _MAX_FAILED_RETRY_PERIODS else 0

    def open(self) -> None:
        self._call("open", self.backend.open, self._startup_limit)
        self._opened = True
        ports = self.backend.ports  # A subclass may make it an attribute.
        self._ports = self._call("ports", lambda: dict(ports() if callable(ports) else ports))
        if self.testbed:
            self._health_check = self.testbed.health_check
        elif self._ports and self.is_managed:
            self._health_check = HealthCheck(
                self.backend.host, self._ports, HEALTH_SECONDS * self._scale, is_testbed=False
            )

    def close(self, *, at_once: bool = False) -> None:
        """Closes the backend. With `at_once` it bypasses the watchdog, whose thread may be stuck in a provider."""
        self._held.close()
        if at_once:
            self.backend.close()
        else:
            self._call("close", self.backend.close)

    def seed(self, flags: FlagSet) -> None:
        self.flags = flags.without(self.backend.missing_flags) if self.backend.missing_flags else flags
        self._call("seed", lambda: self.backend.seed(self.flags))

    def configure(self, name: str) -> None:
        """Serves the testbed's configuration of that name, until the next `seed`."""
        if testbed := self.testbed:
            self._call("start", lambda: testbed.configure(name))
            self.stopped = False
        elif name != DEFAULT_CONFIGURATION:
            raise SetupError(
                f'A step needs the configuration "{name}", and this backend has no configurations.',
                "Use a testbed that has the control API, such as Compose(…).",
            )

    def has_limits(self, *, in_bulk: bool) -> bool:
        """Whether `cannot_carry` can give a reason. It is worth finding a provider's ports only then."""
        return implements(self.backend, "cannot_carry") or (in_bulk and FLAGD_PORTS[0] in self.ports)

    def cannot_carry(self, request: Request, ports: Collection[PortKey], *, in_bulk: bool) -> str | None:
        """Returns why the backend, or its protocol, cannot answer the request on one of these ports."""
        flag = self.flags.get(request.flag)
        if in_bulk and FLAGD_PORTS[0] in ports and flag and flag.default_variant is None:
            return "flagd's ResolveAll leaves out a flag that has no default variant"
        asked = request.flag, request.type, flag
        reasons = self._call("cannot_carry", lambda: [self.backend.cannot_carry(port, *asked) for port in ports])
        return next(filter(None, reasons), None)

    @contextlib.contextmanager
    def relayed(self) -> Iterator[Mapping[PortKey, Relay]]:
        """Makes new endpoints reach the backend through relays, which note whether they were used."""
        with contextlib.ExitStack() as relays:
            self._relays = {key: relays.enter_context(contextlib.closing(Relay())) for key in self._ports}
            for key, relay in self._relays.items():
                relay.forward_to(self.backend.host, self._ports[key])
            try:
                yield self._relays
            finally:
                self._relays = {}

    def change(self, flags: FlagSet) -> None:
        self._require(Need.CHANGE)
        keys, self.flags = self.flags.keys_that_differ(flags), flags
        self._call("change", lambda: self.backend.change(flags, keys))

    def stop(self) -> None:
        self._require(Need.OUTAGE)
        self.stopped = True
        self._call("stop", self.backend.stop)

    def start(self) -> None:
        self._require(Need.OUTAGE)
        self._call("start", self.backend.start)
        self.stopped = False

    def inject(self, fault: Fault | None) -> None:
        testbed = self._testbed_that_can(_NEEDS.get(fault.kind, Need.FAULTS) if fault else Need.FAULTS)
        self.fault = fault
        self._call("inject", lambda: testbed.inject(fault))

    def traffic(self) -> int:
        return self._call("traffic", self._testbed_that_can(Need.FAULTS).traffic)

    def deliveries(self) -> Deliveries:
        return self._call("deliveries", self._testbed_that_can(Need.FAULTS).deliveries)

    def received(self) -> list[str]:
        return self._call("received", self._testbed_that_can(Need.RECORDS).received)

    def confirm(self) -> None:
        """Raises SetupError if the backend is not in working order."""
        self.was_serving(time.monotonic())

    def was_serving(self, since: float) -> bool | None:
        """Returns whether the backend has served without a stall since that monotonic time, or None if it cannot tell.

        Raises SetupError if the backend is not in working order now.
        """
        if self.testbed is None:
            if (
                self._health_check
                and not self.stopped
                and (problem := self._health_check.problem(replies_are_faulty=False))
            ):
                raise SetupError(f"The backend {problem}.", BACKENDS_FAULT)
            return True if self.is_managed and not self.is_networked else None
        stall = self._call("health check", self.testbed.confirm)
        return None if stall is None else stall[1] <= since

    def stalled_seconds(self, began: float, ended: float) -> float:
        """Returns how long the backend stalled between these monotonic times, plus the rest of a stall still under way.

        Raises SetupError if it is not in working order.
        """
        asked = time.monotonic()
        if self.testbed and (stall := self._call("health check", self.testbed.confirm)):
            return max(0, min(stall[1], ended) - max(stall[0], began)) + max(0, stall[1] - asked)
        first = time.monotonic() - asked + self._response_seconds(ended - began)
        # A backend that is always that slow to answer has not stalled.
        return max(0, first - self._response_seconds(ended - began)) if first >= SHORTEST_STALL else 0

    def _response_seconds(self, waited: float) -> float:
        """Checks the backend's health, and returns how long its answers took."""
        began = time.monotonic()
        self.confirm()
        seconds = time.monotonic() - began
        if self._health_check and waited >= SHORTEST_STALL and not (self.stopped or self.fault):
            seconds += self._health_check.await_replies()
        return seconds

    def await_replies(self) -> None:
        """Waits until a backend that may be stalled responds again."""
        if self._health_check:
            self._health_check.await_replies()

    def restore(self) -> None:
        """Ends any outage or fault that a scenario left."""
        if self.stopped:
            self.start()
        if self.fault:
            self.inject(None)
        self._held.close()

    def endpoint(self, make_tmp_path: Callable[[], Path], *, closed_ports: bool = False) -> Endpoint:
        host, ports = self.backend.host, self._ports
        if closed_ports:
            host, ports = "127.0.0.1", {key: self._closed_port() for key in ports}
        elif self._relays:
            host, ports = "127.0.0.1", {key: relay.port for key, relay in self._relays.items()}
        ca_file = self.testbed.ca_file if self.testbed else None
        return Endpoint(self.flags, host, ports, self.backend, make_tmp_path, ca_file)

    def _closed_port(self) -> int:
        # Bound and not listening: it refuses connections, and nobody else can take it.
        held = self._held.enter_context(socket.socket())
        held.bind(("127.0.0.1", 0))
        return int(held.getsockname()[1])

    def _testbed_that_can(self, need: Need) -> Testbed:
        self._require(need)
        assert self.testbed
        return self.testbed

    def _require(self, need: Need) -> None:
        if need not in self.abilities:
            raise SetupError(
                f"A step needs a backend that can {need.value}, and this one cannot.",
                "Use a backend that can, or tag the scenario with a capability that is not declared.",
            )

    def _call(self, what: str, function: Callable[[], T], seconds: float | None = None) -> T:
        try:
            return self._watchdog.call(function, seconds or self._limit, f"The backend's {what}", overrun=_stalled)
        except SetupError:
            raise
        except Hang as hang:  # The driver timed out in a backend function that its module exports.
            raise _stalled(hang.what, hang.seconds) from None
        except BaseException as error:
            raise CallFailed(f"The backend's {what} failed.", detail=users_traceback(error)) from None


def _stalled(what: str, seconds: float) -> SetupError:
    return SetupError(f"{Hang(what, seconds)}.")
