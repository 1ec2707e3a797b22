"""Tracks the threads, sockets and child processes that a provider starts."""

from __future__ import annotations

import contextlib
import functools
import gc
import logging
import re
import socket
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any

from tck.core.errors import describe
from tck.core.frames import frame_lines, frames_of, is_providers
from tck.worker.debugger import now

_FIRST_PAUSE, _LONGEST_PAUSE = 0.005, 0.1  # Most threads end at once, and each check walks the provider's objects.
# The names of the SDK's threads, asyncio's and ours.
_NOT_THE_PROVIDERS = ("openfeature-event-handler", "asyncio_", "tck-")
# The search for a provider's sockets stops at these, since the whole process is reachable through them.
_SHARED = (type, ModuleType, FunctionType, FrameType, logging.Logger)

# What an Owner cannot see. A library such as gRPC shares its native threads and sockets across the process.
OVERLOOKED = (
    "threads and sockets of native libraries",
    "sockets in shared pools",
    "an event loop's timers",
    "processes from os.fork",
)

# Each thread's owner, by id(). The thread is the provider's object, so it may be unhashable, and we set nothing on it.
_owners: dict[int, Owner | None] = {}


class Owner:
    """Owns whatever starts inside `owning`, and whatever that starts in turn.

    `on_crash` is called when one of its threads dies of an exception that passed through the provider's own package. An
    exception inside a library does not count: gRPC's polling thread often dies of one when a channel closes.
    """

    def __init__(self) -> None:
        self.on_crash: Callable[[str], None] = lambda message: None
        self._packages: tuple[str, ...] = ()
        self._sockets: list[weakref.ref[socket.socket]] = []
        self._processes: list[subprocess.Popen[Any]] = []
        self._earlier_children = _multiprocessing_children()

    @contextlib.contextmanager
    def owning(self) -> Iterator[None]:
        _follow_starts()
        current = id(threading.current_thread())
        before, _owners[current] = _owners.get(current), self
        try:
            yield
        finally:
            _owners[current] = before

    def learn_packages(self, provider: object) -> None:
        modules = (kind.__module__ for kind in type(provider).__mro__)
        self._packages = tuple(f"{module.rpartition('.')[0] or module}." for module in modules)

    def thread_died(self, thread: threading.Thread, error: BaseException) -> None:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__) if is_providers(frame))
        if any(f"{frame.f_globals.get('__name__')}.".startswith(self._packages) for frame in frames):
            died = f"The provider's thread {_plain(thread.name)} died of an uncaught {describe(error)}"
            self.on_crash(died + frame_lines(frames_of(error)))

    def adopt(self, started: object) -> None:
        if isinstance(started, threading.Thread):
            _owners[id(started)] = self
            weakref.finalize(started, _owners.pop, id(started), None).atexit = False
        elif isinstance(started, subprocess.Popen):
            self._processes.append(started)
        elif isinstance(started, socket.socket) and started.family in (socket.AF_INET, socket.AF_INET6):
            self._sockets.append(weakref.ref(started, self._sockets.remove))

    def still_running(self, provider: object) -> list[str]:
        """Names what still runs.

        A socket counts only if the provider refers to it, since a shared pool may hold one.
        """
        sockets = {id(made) for ref in list(self._sockets) if (made := ref()) and made.fileno() != -1}
        return [
            *(f"thread {_plain(thread.name)}" for thread in self._threads()),
            *("socket" for _ in sockets and sockets & _held_by(provider)),
            *(f"child process {_program(process)}" for process in self._processes if process.poll() is None),
            *(f"child process {_plain(child.name)}" for child in _multiprocessing_children() - self._earlier_children),
        ]

    def blockers(self) -> list[str]:
        """Names the threads and processes that the interpreter waits for at its exit, unlike an idle executor's."""
        frames = sys._current_frames()
        waited_for = (t for t in self._threads() if not t.daemon and not _is_idle_worker(frames.get(t.ident or 0)))
        joined = (child for child in _multiprocessing_children() - self._earlier_children if not child.daemon)
        return [
            *(f"thread {_plain(thread.name)}" for thread in waited_for),
            *(f"child process {_plain(child.name)}" for child in joined),
        ]

    def _threads(self) -> list[threading.Thread]:
        return [
            thread
            for thread in threading.enumerate()
            if _owners.get(id(thread)) is self and thread.is_alive() and not thread.name.startswith(_NOT_THE_PROVIDERS)
            if thread is not threading.current_thread()
        ]


def wait_for_none(look: Callable[[], list[str]], wait: float) -> list[str]:
    """Polls `look` until it finds nothing or `wait` seconds have passed, and returns what it last found."""
    deadline, pause = now() + wait, _FIRST_PAUSE
    while (found := look()) and now() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
    return sorted(found)


@functools.cache
def _follow_starts() -> None:
    """Patches threads, sockets and subprocesses to record their owner, which Python does not track."""
    start = threading.Thread.start

    def adopt(started: object) -> None:
        if owner := _owners.get(id(threading.current_thread())):
            owner.adopt(started)

    @functools.wraps(start)
    def start_with_owner(thread: threading.Thread) -> None:
        adopt(thread)
        start(thread)

    def with_owner(initialise: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(initialise)
        def initialise_with_owner(made: object, *args: Any, **kwargs: Any) -> None:
            initialise(made, *args, **kwargs)
            adopt(made)

        return initialise_with_owner

    def on_uncaught(uncaught: threading.ExceptHookArgs, earlier_hook: Any = threading.excepthook) -> None:
        earlier_hook(uncaught)
        error, thread = uncaught.exc_value, uncaught.thread
        if thread and isinstance(error, Exception) and (owner := _owners.get(id(thread))):
            owner.thread_died(thread, error)

    threading.excepthook = on_uncaught
    setattr(threading.Thread, "start", start_with_owner)  # noqa: B010
    for kind in (socket.socket, subprocess.Popen):
        setattr(kind, "__init__", with_owner(vars(kind)["__init__"]))  # noqa: B010


def _held_by(provider: object) -> set[int]:
    found, seen = [provider], {id(provider)}
    for holder in found:
        for held in gc.get_referents(holder):
            if id(held) not in seen and not issubclass(type(held), _SHARED):
                seen.add(id(held))
                found.append(held)
    return seen


def _multiprocessing_children() -> set[Any]:
    module = sys.modules.get("multiprocessing.process")
    return set(module.active_children()) if module else set()


def _is_idle_worker(frame: FrameType | None) -> bool:
    return frame is not None and (frame.f_globals.get("__name__"), frame.f_code.co_name) == (
        "concurrent.futures.thread",
        "_worker",
    )


def _program(process: subprocess.Popen[Any]) -> str:
    """Returns the program's name without its arguments, which may hold credentials."""
    words = process.args if isinstance(process.args, (list, tuple)) else str(process.args).split()
    return Path(str(words[0])).name


def _plain(name: str) -> str:
    """Removes the numbers from a default name, since they differ from run to run."""
    return re.sub(r"[-_][0-9]+", "", name)
