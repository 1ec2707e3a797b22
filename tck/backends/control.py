"""The seam to the backend. Whatever goes wrong behind it is a set-up error, never the provider's."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from tck.backends.base import Backend
from tck.model.capabilities import Need
from tck.model.endpoint import Endpoint, PortKey
from tck.model.errors import Hang, SetupError
from tck.model.faults import Fault
from tck.model.flags import FlagSet
from tck.model.timeouts import Timeouts
from tck.model.tracebacks import users_traceback
from tck.model.watchdog import Watchdog

T = TypeVar("T")

# A networked backend has limits of its own, with better messages. Ours is the last resort.
_GRACE_SECONDS = 15


class Control:
    def __init__(self, backend: Backend, watchdog: Watchdog, timeouts: Timeouts, scale: float, folder: Path) -> None:
        self.backend = backend
        self.flags = FlagSet()
        self.stopped = False
        self._watchdog = watchdog
        self._opened = False
        self._faulty = False
        self._ports: Mapping[PortKey, int] = {}
        self._held = contextlib.ExitStack()
        self._startup_limit = backend.startup_timeout * scale
        self._limit = timeouts.ready
        if backend.control_api == "http":
            self._limit = self._startup_limit = self._startup_limit + _GRACE_SECONDS
        backend._folder, backend._timeout_scale = folder, scale

    @property
    def abilities(self) -> set[Need]:
        return self.backend._abilities(opened=self._opened)

    @property
    def is_networked(self) -> bool:
        return bool(self._ports)

    def open(self) -> None:
        self._call("open", self.backend.open, self._startup_limit)
        self._opened = True
        ports = self.backend.ports  # A subclass may well make it an attribute.
        self._ports = self._call("ports", lambda: dict(ports() if callable(ports) else ports))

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
        self._require(Need.FAULTS)
        self._faulty = fault is not None
        self._call("inject", lambda: self.backend._inject(fault))

    def traffic(self) -> int:
        self._require(Need.FAULTS)
        return self._call("traffic", self.backend._traffic)

    def confirm(self) -> None:
        self._call("health check", self.backend._confirm)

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
        import socket

        # Bound and not listening: it refuses connections, and nobody else can take it.
        held = self._held.enter_context(socket.socket())
        held.bind(("127.0.0.1", 0))
        return int(held.getsockname()[1])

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
            raise SetupError(f"The backend's {what} failed.", detail=users_traceback(error)) from None


def _stalled(what: str, seconds: float) -> SetupError:
    return SetupError(f"{Hang(what, seconds)}.")
