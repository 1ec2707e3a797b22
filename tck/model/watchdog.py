"""Runs other people's code with a time limit."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from tck.model.errors import Hang

T = TypeVar("T")


class Abandoned(BaseException):
    """Raised inside a call that overran, so that a busy loop stops taking the processor from later calls."""


class _Job:
    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function
        self.result: Any = None
        self.error: BaseException | None = None
        self.thread: int | None = None
        self.done = threading.Lock()
        self.done.acquire()


class Watchdog:
    """Hands each call to one serving thread, and waits for it no longer than it is told to.

    A process lends its main thread with `serve()`: code that installs signal handlers, or uses what it created at
    import, then works as it would in an application. A thread that hangs is abandoned and another takes its place.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._serving = threading.local()

    def serve(self) -> None:
        """Run calls on this thread. It returns only if the thread is abandoned."""
        jobs = self._jobs
        self._serving.active = True
        try:
            while jobs is self._jobs:
                job = jobs.get()
                job.thread = threading.get_ident()
                try:
                    job.result = job.function()
                except BaseException as error:
                    job.error = error
                job.done.release()
        except Abandoned:
            pass

    def call(
        self, function: Callable[[], T], seconds: float, what: str, *, since: Callable[[], float] | None = None
    ) -> T:
        """The function's result or exception, or `Hang`.

        For a batch, `since` gives the monotonic time of its latest progress, and the limit counts from there.
        """
        if getattr(self._serving, "active", False):
            return function()  # Already inside a bounded call.
        job = _Job(function)
        self._jobs.put(job)
        remaining = seconds
        while not job.done.acquire(timeout=min(remaining, threading.TIMEOUT_MAX)):
            remaining = since() + seconds - time.monotonic() if since else 0
            if remaining <= 0:
                self._abandon(job)
                raise Hang(what, seconds)
        if job.error is not None:
            raise job.error
        result: T = job.result
        return result

    def _abandon(self, job: _Job) -> None:
        import ctypes

        self._jobs = queue.SimpleQueue()
        if job.thread is not None:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(job.thread), ctypes.py_object(Abandoned))
        # Threads inherit `daemon`, and a provider's own must behave as they would under the main thread.
        threading.Thread(target=self.serve, name="tck-calls", daemon=False).start()
