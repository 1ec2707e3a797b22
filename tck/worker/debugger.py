"""Opens pdb at a provider's breakpoints, and keeps the clock for timeouts, which stops while a prompt is open."""

from __future__ import annotations

import contextlib
import os
import pdb
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType, TracebackType
from typing import Any

from tck.core.errors import SetupError
from tck.core.frames import is_providers, providers_frames

Terminal = tuple[int, int]  # The descriptors to read from and write to.


class NoDebugger(SetupError):
    """A breakpoint was reached in a process that has no terminal."""


class _Clock:
    def __init__(self) -> None:
        self._lost, self._stops = 0.0, 0
        self._stopped_at: float | None = None
        self._lock = threading.Lock()
        self.on_change: Callable[[bool], None] = lambda is_stopped: None

    def now(self) -> float:
        return self._stopped_at or time.monotonic() - self._lost

    def set_stopped(self, is_stopped: bool) -> None:
        """Stops or resumes the clock. Stops are counted, since two threads may each reach a breakpoint."""
        with self._lock:
            self._stops += 1 if is_stopped else -1
            if self._stops and self._stopped_at is None:
                self._stopped_at = self.now()
            elif not self._stops and self._stopped_at is not None:
                self._lost, self._stopped_at = time.monotonic() - self._stopped_at, None
            self.on_change(bool(self._stops))

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self.set_stopped(True)
        try:
            yield
        finally:
            self.set_stopped(False)


CLOCK = _Clock()
now = CLOCK.now


class _Debugger:
    """Handles breakpoints. Without a `terminal` it stores an error in `refusal`, for the scenario's runner to raise."""

    def __init__(self) -> None:
        self.terminal: Terminal | None = None
        self.refusal: SetupError | None = None
        self.was_used = False

    def install(self, terminal: Terminal | None) -> None:
        self.terminal = terminal
        sys.breakpointhook = self._at_breakpoint
        if terminal:
            setattr(pdb, "set_trace", self._at_breakpoint)  # noqa: B010

    def raise_refusal(self) -> None:
        refusal, self.refusal = self.refusal, None
        if refusal:
            raise refusal

    def post_mortem(self, error: BaseException, explanation: str) -> None:
        """Opens a prompt at the provider's innermost frame of the traceback. `down` goes further in."""
        debugger = self._prompt(explanation)
        debugger.reset()
        last, traceback = None, error.__traceback__
        while traceback:
            last, traceback = traceback if is_providers(traceback.tb_frame) else last, traceback.tb_next
        debugger.start_in = last and last.tb_frame
        debugger.interaction(None, error.__traceback__)

    def step_into(self, function: Callable[[], object], explanation: str) -> None:
        """Calls the function, and opens a prompt at the first line of the provider's code that it reaches."""
        debugger = self._prompt(explanation)

        def until_the_provider(frame: FrameType, event: str, _: Any) -> Any:
            if not is_providers(frame):
                return None
            debugger.reset()
            debugger.botframe = frame.f_back
            debugger.set_step()
            sys.settrace(debugger.trace_dispatch)
            return debugger.trace_dispatch

        sys.settrace(until_the_provider)
        try:
            function()
        finally:
            sys.settrace(None)

    def _at_breakpoint(self, *_: object, **__: object) -> None:
        frame = sys._getframe(1)
        if os.environ.get("PYTHONBREAKPOINT") == "0":
            return
        if self.terminal:
            self._prompt().set_trace(frame)
        else:
            place = next(iter(providers_frames([(frame, frame.f_lineno)])), frame.f_code.co_name)
            hint = "Take it out, or get a prompt there with --partial or pytest -s."
            self.refusal = self.refusal or NoDebugger(
                f"There is a breakpoint at {place}, and this run has no debugger.", hint
            )

    def _prompt(self, explanation: str = "") -> Any:
        assert self.terminal
        if not self.was_used:  # Attach the terminal for good, so that the provider's output is seen too.
            self.was_used = True
            for given, own in zip((*self.terminal, self.terminal[1]), (0, 1, 2), strict=True):
                os.dup2(given, own)
        if explanation:
            print(f"\n{explanation}\n")
        outer = self

        class Prompt(pdb.Pdb):
            start_in: FrameType | None = None

            def setup(self, frame: FrameType | None, traceback: TracebackType | None) -> None:
                super().setup(frame, traceback)
                if steps := [n for n, (each, _) in enumerate(reversed(self.stack)) if each is self.start_in]:
                    self.curindex -= steps[0]
                    self.curframe = self.stack[self.curindex][0]
                    self.curframe_locals = self.curframe.f_locals

            def interaction(self, frame: FrameType | None, traceback: Any) -> None:
                with CLOCK.stopped():
                    super().interaction(frame, traceback)

            def set_quit(self) -> None:
                """Continues, and ends the run later. pdb's BdbQuit would look like an exception of the provider's."""
                outer.refusal = SetupError("The debugger was quit, or its input has ended.", "Under pytest, give -s.")
                outer.terminal = None
                self.set_continue()

        return Prompt(nosigint=True, skip=["tck.conformance.*", "tck.providers.*", "tck.steps.*", "tck.worker.*"])


DEBUGGER = _Debugger()
