"""Tells the provider's threads from those of the backend, the SDK and the suite."""

from __future__ import annotations

import contextlib
import functools
import re
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

# By the thread's id(): it is the provider's object, which may not be hashable and gets no attribute of ours.
_owners: dict[int, object] = {}
_NOT_THE_PROVIDERS = ("openfeature-event-handler", "asyncio_", "tck-")


@functools.cache
def _follow_thread_starts() -> None:
    """Python keeps no record of which thread started which."""
    start = threading.Thread.start

    @functools.wraps(start)
    def start_with_owner(thread: threading.Thread) -> None:
        if (owner := _owners.get(id(threading.current_thread()))) is not None:
            _owners[id(thread)] = owner
            weakref.finalize(thread, _owners.pop, id(thread), None).atexit = False
        start(thread)

    setattr(threading.Thread, "start", start_with_owner)  # noqa: B010


@contextlib.contextmanager
def on_behalf_of(owner: object) -> Iterator[None]:
    """Threads that start inside, and all that they start in turn, belong to `owner`."""
    _follow_thread_starts()
    current = id(threading.current_thread())
    before, _owners[current] = _owners.get(current), owner
    try:
        yield
    finally:
        _owners[current] = before


def still_running(owner: object, wait: float) -> list[Any]:
    """The names of the owner's threads that have not ended within `wait` seconds."""
    deadline = time.monotonic() + wait
    while (threads := _threads_of(owner)) and (remaining := deadline - time.monotonic()) > 0:
        threads[0].join(remaining)
    # The numbers in default names differ from run to run.
    return sorted(f"thread {re.sub(r'[-_][0-9]+', '', thread.name)}" for thread in threads)


def _threads_of(owner: object) -> list[threading.Thread]:
    return [
        thread
        for thread in threading.enumerate()
        if _owners.get(id(thread)) is owner and thread.is_alive() and not thread.name.startswith(_NOT_THE_PROVIDERS)
    ]
