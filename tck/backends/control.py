"""The seam to the backend. Whatever goes wrong behind it is a set-up error, never the provider's."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from tck.backends.backend import Backend, Unmanaged, implements
from tck.backends.health import HEALTH_SECONDS, HealthCheck
from tck.backends.protocol import Fault
from tck.backends.testbed import Testbed, testbed_of
from tck.core.adoption import Endpoint, PortKey, Timeouts
from tck.core.capabilities import Need
from tck.core.errors import CallFailed, Hang, SetupError, users_traceback
from tck.core.failure import SHORTEST_STALL
from tck.core.flags import FlagSet
from tck.worker.watchdog import Watchdog

T = TypeVar("T")

# A networked backend has limits of its own, with better messages. Ours is the last resort.
_GRACE_SECONDS = 15
# How long a backend whose health we cannot see is given to come back, until that has been in vain so many times.
_PATIENCE_SECONDS, _MAX_VAIN_WAITS = 5, 2
_NEEDS = {"malformed-rule": Need.MALFORMED, "malformed-flag": Need.MALFORMED, "overtake": Need.OVERTAKING}


class Control:
    def __init__(self, backend: Backend, watchdog: Watchdog, timeouts: Timeouts, scale: float, folder: Path) -> None:
        self.backend = backend
        self.testbed = testbed_of(backend)
        self.is_managed = not isinstance(backend, Unmanaged)
        self.flags = FlagSet()
        self.stopped = False
        self._watchdog = watchdog
        self._opened = False
        self._faulty = False
        self._ports: Mapping[PortKey, int] = {}
        self._health_check: HealthCheck | None = None
        self._scale = scale
        self.vain_waits = 0
        self._held = contextlib.ExitStack()
        self._startup_limit = backend.startup_timeout * scale
        self._limit = timeouts.ready
        if backend.control_api == "http":
            self._limit = self._startup_limit = self._startup_limit + _GRACE_SECONDS
        if self.testbed:
            self.testbed.folder, self.testbed.timeout_scale = folder, scale

    @property
    def abilities(self) -> set[Need]:
        """What can be exercised. Before `open` it is the most that might be."""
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
    def is_networked(self) -> bool:
        return bool(self._ports)

    @property
    def restarts_to_reset(self) -> bool:
        """Whether each reset is a /start, because the testbed has neither /reset nor the flags addition."""
        return self.testbed is not None and "flags" not in self.testbed.additions and not self.testbed.has_reset

    @property
    def patience(self) -> float:
        """For how many seconds to go on asking again. Whoever waits that long for nothing counts it in `vain_waits`."""
        return _PATIENCE_SECONDS * self._scale if self.vain_waits < _MAX_VAIN_WAITS else 0

    def open(self) -> None:
        self._call("open", self.backend.open, self._startup_limit)
        self._opened = True
        ports = self.backend.ports  # A subclass may well make it an attribute.
        self._ports = self._call("ports", lambda: dict(ports() if callable(ports) else ports))
        if self.testbed:
            self._health_check = self.testbed.health_check
        elif self._ports and self.is_managed:
            self._health_check = HealthCheck(
                self.backend.host, self._ports, HEALTH_SECONDS * self._scale, is_testbed=False
            )

    def close(self, *, at_once: bool = False) -> None:
        """`at_once` does not wait for the call under way, which may be a provider's that hangs."""
        self._held.close()
        if at_once:
            self.backend.close()
        else:
            self._call("close", self.backend.close)

    def seed(self, flags: FlagSet) -> None:
        self.flags = flags.without(self.backend.missing_flags) if self.backend.missing_flags else flags
        self._call("seed", lambda: self.backend.seed(self.flags))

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
        self._faulty = fault is not None
        self._call("inject", lambda: testbed.inject(fault))

    def traffic(self) -> int:
        return self._call("traffic", self._testbed_that_can(Need.FAULTS).traffic)

    def received(self) -> list[str]:
        return self._call("received", self._testbed_that_can(Need.RECORDS).received)

    def confirm(self) -> None:
        """Raises SetupError if the backend is not in working order."""
        self.was_serving(time.monotonic())

    def was_serving(self, since: float) -> bool | None:
        """Whether the backend has served without a break from that monotonic time on, or None if nobody can know.

        Ask before blaming a provider. Raises SetupError if the backend is not in working order even now.
        """
        if self.testbed is None:
            if (
                self._health_check
                and not self.stopped
                and (problem := self._health_check.problem(replies_are_faulty=False))
            ):
                raise SetupError(f"The backend {problem}.", "This is the backend's fault, not the provider's.")
            return True if self.is_managed and not self.is_networked else None
        stall = self._call("health check", self.testbed.confirm)
        return None if stall is None else stall[1] <= since

    def stalled_seconds(self, began: float, ended: float) -> float:
        """For how long the backend was measured to stall between these monotonic times, or is stalling still.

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
        if self._health_check and waited >= SHORTEST_STALL and not (self.stopped or self._faulty):
            seconds += self._health_check.await_replies()
        return seconds

    def await_replies(self) -> None:
        """Give a backend that may be standing still the time to go on, before a provider is asked again."""
        if self._health_check:
            self._health_check.await_replies()

    def restore(self) -> None:
        """End whatever outage or fault a scenario left."""
        if self.stopped:
            self.start()
        if self._faulty:
            self.inject(None)
        self._held.close()

    def endpoint(self, make_tmp_path: Callable[[], Path], *, closed_ports: bool = False) -> Endpoint:
        if closed_ports:
            ports = {key: self._closed_port() for key in self._ports}
            return Endpoint(self.flags, "127.0.0.1", ports, self.backend, make_tmp_path)
        return Endpoint(self.flags, self.backend.host, self._ports, self.backend, make_tmp_path)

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
        except Hang as hang:  # A driver keeps the time for a backend that is in its module.
            raise _stalled(hang.what, hang.seconds) from None
        except BaseException as error:
            raise CallFailed(f"The backend's {what} failed.", detail=users_traceback(error)) from None


def _stalled(what: str, seconds: float) -> SetupError:
    return SetupError(f"{Hang(what, seconds)}.")
