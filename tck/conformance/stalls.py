"""Measures when the machine stalled.

This runs in the parent. In a worker, a provider that holds Python's global lock would look like a stall.
"""

from __future__ import annotations

import threading
import time
from dataclasses import replace
from typing import Self

from tck.report.attempt import Attempt

_TICK_SECONDS = 0.05
# A tick that is later than this was held up. Ordinary scheduling delays a thread far less.
_LATE_SECONDS = 0.05


class MachineStalls:
    """Wakes a thread at short intervals, and records each late wake-up that our own work does not explain."""

    def __init__(self) -> None:
        self._stalls: list[tuple[float, float]] = []
        self._lock, self._ended = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        self._ticked = time.monotonic(), time.process_time()
        threading.Thread(target=self._watch, name="tck-stalls", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def added_to(self, attempt: Attempt) -> Attempt:
        """Returns the attempt with the machine's stalls added to each of its timeouts and general errors."""
        failures = [
            replace(f, wait=f.wait.with_stall("machine", self._seconds(f.wait.began, f.wait.ended))) if f.wait else f
            for f in attempt.failures
        ]
        return replace(attempt, failures=tuple(failures)) if failures else attempt

    def _seconds(self, began: float, ended: float) -> float:
        self._tick()  # The thread may not have woken up from the latest stall yet.
        return sum(max(0, min(end, ended) - max(start, began)) for start, end in self._stalls)

    def _watch(self) -> None:
        while not self._ended.wait(_TICK_SECONDS):
            self._tick()

    def _tick(self) -> None:
        with self._lock:
            before, self._ticked = self._ticked, (time.monotonic(), time.process_time())
            late = self._ticked[0] - before[0] - _TICK_SECONDS - (self._ticked[1] - before[1])
            if late > _LATE_SECONDS:
                self._stalls.append((self._ticked[0] - late, self._ticked[0]))
