"""Evaluates on several threads at once, and forces thread switches to expose races."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from tck.core.errors import Hang
from tck.core.observations import Evaluation, Request

_THREADS = 8  # Like a small web server's pool.
# By default a thread runs for 5 ms, in which it would finish many calls without a switch.
_SWITCH_INTERVAL = 1e-5
_FORCED_SWITCHES = 60  # For each thread. It covers a few evaluations, and tracing all of them would be slow.
# Modules whose lines must not use up the forced switches.
_NOT_THE_PROVIDERS = ("tck.core.", "tck.providers.", "openfeature.", "threading", "enum", "typing")
_MAX_INTERRUPTIONS = 60  # Each starts a thread, and a change rarely runs more distinct lines.
# How long each interruption waits for its evaluation. It is short, since the provider may hold a lock at that line.
_INTERRUPTION_SECONDS = 0.01


def on_threads(ask: Callable[[Request], Evaluation], requests: Sequence[Request]) -> list[Evaluation]:
    answers: dict[int, Evaluation] = {}
    faults: list[BaseException] = []
    everyone_ready = threading.Barrier(_THREADS)

    def work(first: int) -> None:
        everyone_ready.wait()
        sys.settrace(_switch_at_each_line())
        try:
            for position in range(first, len(requests), _THREADS):
                answers[position] = ask(requests[position])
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
    return [answers[position] for position in range(len(requests))]


def _switch_at_each_line() -> Callable[..., Any]:
    """Returns a trace function that yields to other threads at each of the provider's first lines."""
    left = _FORCED_SWITCHES

    def trace(frame: Any, event: str, _: Any) -> Callable[..., Any] | None:
        nonlocal left
        if event == "call":
            return trace if _may_be_the_providers(frame) else None
        time.sleep(1e-6)
        left -= 1
        if left <= 0:
            sys.settrace(None)
        return trace

    return trace


@contextlib.contextmanager
def interrupting(provider: object, ask: Callable[[], Evaluation], seconds: float) -> Iterator[list[Evaluation]]:
    """Evaluates on another thread at each new line that this thread reaches inside a method of the provider.

    It does not evaluate between those methods, since a half-finished `seed` is not the provider's fault.
    """
    answers: list[Evaluation] = []
    threads: list[threading.Thread] = []
    lines: set[tuple[str, int]] = set()

    def on_call(frame: FrameType, *_: Any) -> Callable[..., Any] | None:
        is_first_in_it = frame.f_code.co_argcount and frame.f_locals.get(frame.f_code.co_varnames[0]) is provider
        if is_first_in_it or (frame.f_back and frame.f_back.f_trace is on_line):
            return on_line if _may_be_the_providers(frame) else None
        return None

    def on_line(frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
        line = frame.f_code.co_filename, frame.f_lineno
        if event == "line" and line not in lines and len(lines) < _MAX_INTERRUPTIONS:
            lines.add(line)
            threads.append(threading.Thread(target=lambda: answers.append(ask()), name="tck-caller", daemon=True))
            threads[-1].start()
            threads[-1].join(_INTERRUPTION_SECONDS)
        return on_line

    usual = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield answers
    finally:
        sys.settrace(usual)
    for thread in threads:
        thread.join(seconds)
        if thread.is_alive():
            raise Hang("An evaluation during a change", seconds)


def _may_be_the_providers(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return not module.startswith(_NOT_THE_PROVIDERS) or ".provider." in module
