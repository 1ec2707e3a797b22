"""Runs other people's code with a time limit."""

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

_SECONDS_BETWEEN_LOOKS = 0.05


class Abandoned(BaseException):
    """Raised inside a call that overran, so that a busy loop stops taking the processor from later calls."""


@dataclass
class _Limit:
    """`since` gives the time, by `now`, from which `seconds` count, and `overrun` the error when they are up."""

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
    """Runs calls on one serving thread, while the caller's thread keeps the time.

    A process lends its main thread with `serve()`: code that installs signal handlers, or uses what it created at
    import, then works as it would in an application. A thread that hangs is abandoned and another takes its place.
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
        """The function's result or exception, or what `overrun` makes.

        For a batch, `since` gives the time of its latest progress, and the limit counts from there.
        """
        job: _Job | None = getattr(self._serving, "job", None)
        if job is None:
            return self.supervise(lambda: self.call(function, seconds, what, since=since, overrun=overrun))
        if job.limit is not None:
            return function()  # Already inside a bounded call.
        began = now()
        job.limit = _Limit(seconds, since or (lambda: began), lambda: overrun(what, seconds))
        try:
            return function()
        finally:
            _end_call(job)

    def supervise(self, function: Callable[[], T]) -> T:
        """Run it on the serving thread, where each `call` in it is then made without a change of threads.

        If one of them overruns, its error is raised here. The function itself never goes on, not even to a `finally`.
        """
        job = _Job(function)
        self._jobs.put(job)
        while not job.done.acquire(timeout=_SECONDS_BETWEEN_LOOKS):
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
        # Threads inherit `daemon`, and a provider's own must behave as they did under the first.
        threading.Thread(target=self.serve, name="tck-calls", daemon=self._is_daemon).start()


def _raise_abandoned_in(thread: int) -> None:
    import ctypes  # noqa: PLC0415 (not in every build of Python)

    # On Python 3.11 every traced thread spins until some thread takes such an exception, and a blocked one never
    # does. So this thread takes one too. The other's stays pending.
    with contextlib.suppress(Abandoned):
        for target in (thread, threading.get_ident()):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(target), ctypes.py_object(Abandoned))


def _with_frames(error: Exception, job: _Job) -> Exception:
    """A hang says where the provider was waiting."""
    if isinstance(error, Hang) and (frame := sys._current_frames().get(job.thread or 0)):
        error.frames = providers_frames(reversed(list(traceback.walk_stack(frame))))
        error.args = (f"{error}{frame_lines(error.frames)}",)
    return error


def _end_call(job: _Job) -> None:
    """An abandoned thread stays here for good: whatever called it has gone on without it."""
    while True:
        with contextlib.suppress(Abandoned):
            with job.deciding:
                if not job.is_abandoned:
                    job.limit = None
                    return
            time.sleep(3600)
