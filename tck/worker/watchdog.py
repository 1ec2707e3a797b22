"""Runs a provider's or a backend's code with a timeout."""

from __future__ import annotations

import contextlib
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from tck.core.errors import Hang
from tck.core.frames import frame_lines, providers_frames
from tck.worker.debugger import now

T = TypeVar("T")

_POLL_SECONDS = 0.05  # How late a timeout may be noticed.


class Abandoned(BaseException):
    """Raised inside a call that timed out, so that a busy loop stops using the CPU."""


@dataclass
class _Limit:
    """A timeout of `seconds`, counted from the `now()` time that `since` returns. `overrun` makes its error."""

    seconds: float
    since: Callable[[], float]
    overrun: Callable[[], Exception]


class _Job:
    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function
        self.result: Any = None
        self.error: BaseException | None = None
        self.thread: int | None = None
        self.limit: _Limit | None = None
        self.is_abandoned = False
        self.deciding = threading.Lock()
        self.done = threading.Lock()
        self.done.acquire()


class Watchdog:
    """Runs calls on one serving thread, while the caller's thread watches the timeout.

    A process calls `serve()` on its main thread, so code that installs signal handlers works as in an application. A
    thread that hangs is abandoned, and a new one takes its place.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._serving = threading.local()
        self._is_daemon = False

    def serve(self) -> NoReturn:
        self._is_daemon = threading.current_thread().daemon
        while True:
            job = self._serving.job = self._jobs.get()
            job.thread = threading.get_ident()
            try:
                job.result = job.function()
            except BaseException as error:
                job.error = error
            job.done.release()

    def call(
        self,
        function: Callable[[], T],
        seconds: float,
        what: str,
        *,
        since: Callable[[], float] | None = None,
        overrun: Callable[[str, float], Exception] = Hang,
    ) -> T:
        """Calls the function and returns its result. After `seconds` it raises the error that `overrun` makes.

        For a batch, `since` gives the time of its latest progress, and the limit counts from there.
        """
        job: _Job | None = getattr(self._serving, "job", None)
        if job is None:
            return self.supervise(lambda: self.call(function, seconds, what, since=since, overrun=overrun))
        if job.limit is not None:
            return function()  # An outer call's timeout applies.
        began = now()
        job.limit = _Limit(seconds, since or (lambda: began), lambda: overrun(what, seconds))
        try:
            return function()
        finally:
            _end_call(job)

    def supervise(self, function: Callable[[], T]) -> T:
        """Runs the function on the serving thread, so that each `call` inside it needs no thread switch.

        If such a call times out, its error is raised here. The function never resumes, not even for a `finally`.
        """
        job = _Job(function)
        self._jobs.put(job)
        while not job.done.acquire(timeout=_POLL_SECONDS):
            with job.deciding:
                if (limit := job.limit) and now() - limit.since() > limit.seconds:
                    error = _with_frames(limit.overrun(), job)
                    self._abandon(job)
                    raise error
        if job.error is not None:
            raise job.error
        result: T = job.result
        return result

    def _abandon(self, job: _Job) -> None:
        job.is_abandoned = True
        _raise_abandoned_in(job.thread or 0)
        # A provider's threads inherit `daemon` from this one, so it must match the thread that it replaces.
        threading.Thread(target=self.serve, name="tck-calls", daemon=self._is_daemon).start()


def _raise_abandoned_in(thread: int) -> None:
    import ctypes  # noqa: PLC0415 (not in every build of Python)

    # On Python 3.11 every traced thread spins until some thread receives the asynchronous exception, which a blocked
    # thread never does. So this thread receives one too, and the other thread's stays pending.
    with contextlib.suppress(Abandoned):
        for target in (thread, threading.get_ident()):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(target), ctypes.py_object(Abandoned))


def _with_frames(error: Exception, job: _Job) -> Exception:
    """Adds to a Hang the provider's frames at which the call is blocked."""
    if isinstance(error, Hang) and (frame := sys._current_frames().get(job.thread or 0)):
        error.frames = providers_frames(reversed(list(traceback.walk_stack(frame))))
        error.args = (f"{error}{frame_lines(error.frames)}",)
    return error


def _end_call(job: _Job) -> None:
    """Clears the timeout. An abandoned thread blocks here for ever, since its caller has moved on."""
    while True:
        with contextlib.suppress(Abandoned):
            with job.deciding:
                if not job.is_abandoned:
                    job.limit = None
                    return
            time.sleep(3600)
