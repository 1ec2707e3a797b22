"""The state that all protocols share: the flags, the fault, and the requests so far."""

from __future__ import annotations

import asyncio
import time
import traceback
from collections import deque
from dataclasses import replace

from tck.backends.catalog import Catalog
from tck.backends.protocol import HASTY_SECONDS, STREAM_FAULTS, Fault, FaultKind
from tck.core.failure import SHORTEST_STALL

UNKNOWN_REASON = "SOME_FUTURE_REASON"

_MAX_RECEIVED, _MAX_RECEIVED_BYTES = 200, 64 * 1024  # `tck serve` may run for days, so the record is bounded.
_MAX_REFUSED, _MAX_REFUSED_LENGTH = 5, 200  # They are quoted in one error message.
_TICK_SECONDS = 0.05  # Well below SHORTEST_STALL, so that a stall is measured closely.


class State:
    """The server's mutable state."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        # The fault of responses, and that of streams. The first is None if only streams have one.
        self.fault: Fault | None = None
        self.stream_fault: Fault | None = None
        # A status for the next few requests alone. Its `times` counts down.
        self.passing: Fault | None = None
        self.error_code: str | None = None
        # It grows whenever the response to some request may have changed.
        self.edition = 0
        self.requests = self.served = self.faulty = self.hasty = self.streams = 0
        self._latest_request = 0.0
        self.refused: deque[str] = deque(maxlen=_MAX_REFUSED)
        self.received: deque[str] = deque(maxlen=_MAX_RECEIVED)
        # A bug of ours. It fails the health check for good, so that no provider is blamed for it.
        self.bug: str | None = None
        self._changed = asyncio.Event()
        # Whether OFREP replies keep to the reasons that its document lists.
        self.has_listed_reasons = False
        self._stall = time.monotonic(), time.monotonic()
        self._ticked_at: float | None = None

    def latest_stall(self) -> tuple[float, float]:
        """Returns when the latest stall began and ended. Before any stall, both times are the server's start."""
        if self._ticked_at is not None:  # The watcher may not have woken up from this one yet.
            self.note_stall(self._ticked_at)
            self._ticked_at = time.monotonic()
        return self._stall

    def note_stall(self, began: float) -> None:
        """Records that the server could not answer from then until now, if that is long enough to matter."""
        if (now := time.monotonic()) - began > SHORTEST_STALL:
            self._stall = began, now

    async def watch_for_stalls(self) -> None:
        """Notices when the event loop is paused, starved or busy."""
        self._ticked_at = time.monotonic()
        while True:
            self.latest_stall()
            await asyncio.sleep(_TICK_SECONDS)

    def serve(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.edition += 1
        self.received.clear()
        self.refused.clear()
        self._notify()

    def receive(self, body: bytes) -> None:
        """Records a request's body once, so that repeated polls do not push the others out."""
        if (text := body[:_MAX_RECEIVED_BYTES].decode(errors="replace")) not in self.received:
            self.received.append(text)

    def refuse(self, what: str) -> None:
        """Records a request or a connection that the server did not understand."""
        if (what := what[:_MAX_REFUSED_LENGTH]) not in self.refused:
            self.refused.append(what)

    def deliver(self, *kinds: FaultKind) -> None:
        """Counts a response as faulty, if the fault is of one of the kinds that change it. By default all do."""
        self.faulty += bool(self.fault and (not kinds or self.fault.kind in kinds))

    def inject(self, fault: Fault | None) -> None:
        self.passing, fault = (fault, None) if fault and fault.times else (None, fault)
        before, self.stream_fault = self.fault, fault
        self.fault = None if fault and fault.kind in STREAM_FAULTS else fault
        self.edition += any(one.kind not in ("stall", "overtake") for one in (before, self.fault) if one)
        self._notify()

    def next_change(self) -> asyncio.Event:
        """An event for the next change of flags or fault. Get it before reading them, or a change may be missed."""
        return self._changed

    async def admit(self) -> Fault | None:
        """Counts a provider's request, and holds it through a stall. Returns the fault to answer it with."""
        self.requests += 1
        self.hasty += time.monotonic() - self._latest_request < HASTY_SECONDS
        self._latest_request = time.monotonic()
        if (passing := self.passing) and passing.times:
            self.passing = replace(passing, times=passing.times - 1) if passing.times > 1 else None
            self.faulty += 1
            return passing
        return await self.wait_out_stall()

    async def wait_out_stall(self) -> Fault | None:
        """Waits until a stall ends. Under "overtake", only requests that the stall already held keep waiting."""
        holding: tuple[str, ...] = ("stall",)
        self.deliver("stall")
        while self.fault and self.fault.kind in holding:
            holding = ("stall", "overtake")
            await self._changed.wait()
        return self.fault

    def record_bug(self, error: Exception) -> None:
        traceback.print_exception(error)
        self.bug = f"The server failed on a request: {error!r}"

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def omitted(fault: Fault | None) -> tuple[str, ...]:
    """The members that this fault leaves out of a reply."""
    if fault is None or fault.kind != "omit-optional":
        return ()
    return (fault.member,) if fault.member else ("variant", "metadata", "errorDetails")
