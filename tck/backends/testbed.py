"""What every backend behind the HTTP control API shares."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Container, Mapping, Sequence
from typing import Any

from tck.backends.base import Backend
from tck.backends.client import ControlClient, NoAnswer, Reply
from tck.backends.protocol import ADDITIONS, DEFAULT_CONFIGURATION, UPLOADED_CONFIGURATION
from tck.backends.proxies import bypass_proxies
from tck.backends.vitals import Vitals
from tck.model.capabilities import Need
from tck.model.endpoint import PortKey
from tck.model.errors import AdoptionError, SetupError
from tck.model.faults import Fault
from tck.model.flags import CHANGING_FLAG, FlagSet
from tck.model.secrets import Redactor, shortened

_ABSENT = (404, 501)
_READY = (200, 404)
_NOT_YET = (502, 503, 504)  # A proxy in front of the testbed answers the first and the last.
_CALL_SECONDS = 30
_HEALTH_SECONDS = 10
_MAX_PAUSE_SECONDS = 0.1


class Testbed(Backend):
    """A subclass says how the testbed is launched and ended. This class drives it."""

    __test__ = False  # For pytest, which goes by the name.
    control_api = "http"
    _client: ControlClient | None = None
    # `tck backend check` makes the first call itself, to judge the answer.
    _starts_when_opened = True

    def __init__(
        self,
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
        self._ports: dict[PortKey, int] = {}
        self._additions: frozenset[str] = frozenset()
        self._vitals: Vitals | None = None
        self._seeded = self._wanted = FlagSet()
        self._fault: Fault | None = None
        self._has_reset = True
        self._is_stopped = self._has_uploaded = self._has_failed = False
        self._closed = threading.Event()

    @property
    def _api(self) -> ControlClient:
        if self._client is None:
            raise SetupError("The backend is not open.", "Call its open() first.")
        return self._client

    @property
    def _is_changed(self) -> bool:
        return bool(self._seeded.keys_that_differ(self._wanted))

    def _launch(self, deadline: float) -> None:
        """Start the testbed, and set `_client`, `host` and `_ports`."""

    def _end(self) -> None:
        """Undo `_launch`, however far it came. It may be called from another thread, and more than once."""

    def _death(self, patience: float = 0) -> str | None:
        """How the testbed ended, if it is known to have. It completes "the backend …"."""
        return None

    def _log_tail(self) -> str:
        return ""

    def open(self) -> None:
        self._closed.clear()
        self._has_failed = self._has_uploaded = False
        deadline = time.monotonic() + self._limit()
        try:
            self._launch(deadline)
            bypass_proxies(self.host)
            self._await_health(deadline)
            self._additions = self._discover()
            if self._starts_when_opened:
                self._start(self.backend_configuration)
                self._vitals = Vitals(self.host, self._ports, self._limit(_HEALTH_SECONDS))
        except BaseException:
            with contextlib.suppress(SetupError):  # The first fault is the one to tell.
                self._end()
            raise

    def close(self) -> None:
        self._closed.set()
        self._end()

    def ports(self) -> Mapping[PortKey, int]:
        return self._ports

    def seed(self, flags: FlagSet) -> None:
        self._seeded = self._wanted = flags
        if "flags" in self._additions:
            self._upload(flags)
            if self._is_stopped:
                self.start()
        elif self._is_stopped or not self._reset():
            self._start(self.backend_configuration)

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        self._wanted = flags
        if "flags" in self._additions:
            self._upload(flags)
        elif others := [key for key in keys if key != CHANGING_FLAG]:
            raise SetupError(
                f"A step changes {others[0]}, and this testbed can change only {CHANGING_FLAG}.",
                "Use a testbed that has the control API's flags addition, such as Embedded().",
            )
        elif keys and not self._is_stopped:
            self._call("POST", "/change")

    def stop(self) -> None:
        self._is_stopped = True
        self._call("POST", "/stop")

    def start(self) -> None:
        self._start(UPLOADED_CONFIGURATION if self._has_uploaded else self.backend_configuration)
        if not self._has_uploaded and self._is_changed:
            self._call("POST", "/change")  # /start has undone it.
        if self._fault:
            self._inject(self._fault)

    def _inject(self, fault: Fault | None) -> None:
        self._fault = fault
        if fault is None:
            self._call("DELETE", "/additions/fault")
        else:
            self._call("PUT", "/additions/fault", {name: value for name, value in vars(fault).items() if value})

    def _traffic(self) -> int:
        count = self._call("GET", "/additions/traffic").member("requests")
        if type(count) is not int:
            raise self._failure('answered GET /additions/traffic without a whole number of "requests"')
        return count

    def _confirm(self) -> None:
        # A testbed may well call itself not ready during an outage or a fault that we asked for.
        excused = _NOT_YET if self._is_stopped or self._fault else ()
        self._call("GET", "/healthz", accept=(*_READY, *excused), seconds=self._limit(_HEALTH_SECONDS))
        vitals = None if self._is_stopped else self._vitals
        if vitals and (problem := vitals.problem(replies_are_faulty=self._fault is not None)):
            raise self._failure(problem)

    def _abilities(self, *, opened: bool) -> set[Need]:
        additions = self._additions if opened else frozenset(ADDITIONS)
        able = {Need.FLAGS: "flags" in additions, Need.FAULTS: {"fault", "traffic"} <= additions}
        return {Need.CHANGE, Need.OUTAGE, Need.DEAD, *(need for need, can in able.items() if can)}

    def _limit(self, most: float = 1e6) -> float:
        return min(self.startup_timeout, most) * self._timeout_scale

    def _await_health(self, deadline: float) -> None:
        pause, latest = 0.005, "did not answer"
        while (remaining := deadline - time.monotonic()) > 0:
            try:
                reply = self._api.call("GET", "/healthz", min(max(remaining, 1), self._limit(_HEALTH_SECONDS)))
            except NoAnswer as silence:
                latest = str(silence)
            else:
                if reply.status in _READY:
                    return
                latest = self._answered("GET", "/healthz", reply)
                if reply.status not in _NOT_YET:
                    raise self._failure(latest)
            if self._death() or self._closed.wait(pause):
                raise self._failure("was closed before it was ready")
            pause = min(pause * 1.5, _MAX_PAUSE_SECONDS)
        raise self._not_ready(f"it {latest}")

    def _discover(self) -> frozenset[str]:
        # A stock testbed may answer anything at all to a path that it does not know.
        try:
            reply = self._api.call("GET", "/additions", self._limit(_HEALTH_SECONDS))
        except NoAnswer:
            return frozenset()
        offered = reply.member("additions")
        if reply.status != 200 or not isinstance(offered, list):
            return frozenset()
        if (version := reply.member("version")) != 1:
            raise self._failure(f"offers version {version!r} of the control API's additions, and we know version 1")
        return frozenset(name for name in ADDITIONS if name in offered)

    def _start(self, configuration: str) -> None:
        self._call("POST", "/start", seconds=self._limit(), config=configuration)
        self._is_stopped = False

    def _reset(self) -> bool:
        self._has_reset = self._has_reset and self._call("POST", "/reset", accept=(200, *_ABSENT)).status == 200
        return self._has_reset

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
    ) -> Reply:
        try:
            reply = self._api.call(method, path, seconds or self._limit(_CALL_SECONDS), body, **query)
        except NoAnswer as silence:
            raise self._failure(str(silence)) from None
        if reply.status not in accept:
            raise self._failure(self._answered(method, path, reply))
        return reply

    def _answered(self, method: str, path: str, reply: Reply) -> str:
        said = self._scrubbed(str(reply.member("message") or reply.text))
        said = shortened("".join(filter(str.isprintable, " ".join(said.split()))), 300).rstrip(".")
        return f"answered {method} {path} with {reply.status}" + (f": {said}" if said else "")

    def _not_ready(self, why: str) -> SetupError:
        hint = "Check its address and that it starts. If it is only slow, raise startup_timeout= or TCK_TIMEOUT_SCALE."
        return self._failure(f"was not ready within {self._limit():g} s: {why}", hint)

    def _failure(self, what: str, hint: str = "This is the backend's fault, not the provider's.") -> SetupError:
        """`what` completes "the backend …". If the backend has died, that is the better thing to say."""
        self._has_failed = True
        place = f" at {self._client.url}" if self._client else ""
        message = f"The backend{place} {self._death(patience=0.2) or what}."
        tail = self._scrubbed(self._log_tail())
        return SetupError(message, hint, f"The end of its log:\n{tail}" if tail else None)

    def _scrubbed(self, text: str) -> str:
        return Redactor(self._client.secrets if self._client else ()).text(text)
