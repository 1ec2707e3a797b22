"""What the protocols share: the flags being served, the fault, and the count of requests."""

from __future__ import annotations

import asyncio
import time
import traceback

from tck.backends.server.catalog import Catalog
from tck.model.faults import Fault

_TICK_SECONDS = 0.05
# Half of the shortest time limit that providers commonly have.
_STANDSTILL_SECONDS = 0.25


class State:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.fault: Fault | None = None
        self.requests = 0
        # A bug of ours. It fails the health check for good, so that no provider is blamed for it.
        self.defect: str | None = None
        self._news = asyncio.Event()
        self._ticked_at = self._steady_since = time.monotonic()

    def steady_seconds(self) -> float:
        """For how long the server has run without standing still, as it does when it is paused or starved."""
        now = time.monotonic()
        if now - self._ticked_at > _STANDSTILL_SECONDS:
            self._steady_since = now
        self._ticked_at = now
        return now - self._steady_since

    async def watch_for_standstills(self) -> None:
        while True:
            self.steady_seconds()
            await asyncio.sleep(_TICK_SECONDS)

    def serve(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._announce()

    def inject(self, fault: Fault | None) -> None:
        self.fault = fault
        self._announce()

    def next_news(self) -> asyncio.Event:
        """Set at the next change of flags or fault. Take it before looking at them, and no change is missed."""
        return self._news

    async def admit(self) -> Fault | None:
        """Count a provider's request, and hold it through a stall. Returns the fault to answer it with."""
        self.requests += 1
        return await self.outwait_stall()

    async def outwait_stall(self) -> Fault | None:
        while self.fault and self.fault.kind == "stall":
            await self._news.wait()
        return self.fault

    def record_defect(self, error: Exception) -> None:
        traceback.print_exception(error)
        self.defect = f"The server failed on a request: {error!r}"

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


def omitted(fault: Fault | None) -> tuple[str, ...]:
    """The members that this fault leaves out of a reply."""
    if fault is None or fault.kind != "omit-optional":
        return ()
    return (fault.member,) if fault.member else ("variant", "metadata", "errorDetails")
