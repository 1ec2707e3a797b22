"""Makes calls overlap on several threads."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")

_THREADS = 8
# Left alone, Python lets a thread run for 5 ms, in which it would finish call after call undisturbed.
_SWITCH_INTERVAL = 1e-5
_FORCED_SWITCHES = 60
_NOT_THE_PROVIDERS = ("tck.subjects", "tck.model", "openfeature.", "threading", "enum", "typing")


def on_threads(ask: Callable[[Question], Answer], questions: Sequence[Question]) -> list[Answer]:
    answers: dict[int, Answer] = {}
    faults: list[BaseException] = []
    everyone_ready = threading.Barrier(_THREADS)

    def work(first: int) -> None:
        everyone_ready.wait()
        sys.settrace(_switch_at_each_line())
        try:
            for position in range(first, len(questions), _THREADS):
                answers[position] = ask(questions[position])
        except BaseException as fault:
            faults.append(fault)

    threads = [threading.Thread(target=work, args=(n,), name=f"tck-caller-{n}") for n in range(_THREADS)]
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.1)  # In slices, so that the watchdog can end the wait.
    finally:
        sys.setswitchinterval(usual_interval)
    if faults:
        raise faults[0]
    return [answers[position] for position in range(len(questions))]


def _switch_at_each_line() -> Callable[..., Any]:
    """A tracer that gives way to the other threads between the provider's first lines, so that a race shows."""
    left = _FORCED_SWITCHES

    def trace(frame: Any, event: str, _: Any) -> Callable[..., Any] | None:
        nonlocal left
        if event == "call":
            module = str(frame.f_globals.get("__name__"))
            return None if module.startswith(_NOT_THE_PROVIDERS) and ".provider." not in module else trace
        time.sleep(1e-6)
        left -= 1
        if left <= 0:
            sys.settrace(None)
        return trace

    return trace
