"""Shows progress on stderr: as bars on a terminal, and otherwise as an occasional line."""

from __future__ import annotations

import sys
import threading
import time
from typing import Any

from rich import progress
from rich.console import Console

from tck.core.errors import SetupError
from tck.output.document import counted, inert, one_line
from tck.output.errors import has_colour, print_error
from tck.output.printing import print_note

_SECONDS_BETWEEN_LINES = 10  # A CI log shows that the command is alive, and stays short.


class Progress:
    """Receives the progress of named tasks, and shows nothing. `ProgressDisplay` shows it."""

    def add(self, name: str, total: int) -> None: ...

    def advance(self, name: str, count: int = 1) -> None: ...

    def warn(self, name: str, error: SetupError) -> None:
        """Reports why some work was not done. The error may hold raw exception text, so it is never stored."""


NO_PROGRESS = Progress()


class ProgressDisplay(Progress):
    """Shows progress, from any thread. With `announces`, a log also gets a line when a task begins."""

    def __init__(self, unit: str, *, announces: bool = False, bars: bool = True) -> None:
        self._unit, self._announces, self._has_bars = unit, announces, bars
        self._warnings: list[tuple[str, SetupError]] = []
        self._bars: Any = None
        self._tasks: dict[str, Any] = {}
        self._done: dict[str, int] = {}
        self._totals: dict[str, int] = {}
        self._printed_at = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> ProgressDisplay:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars is not None:
            self._bars.stop()
        for name, error in self._warnings:
            print_error(error, name)

    def add(self, name: str, total: int) -> None:
        with self._lock:
            self._done[name], self._totals[name] = 0, total
            if self._has_bars and sys.stderr.isatty():
                self._bars = self._bars or _start_bars()
                self._tasks[name] = self._bars.add_task(inert(one_line(name)), total=total)
        if self._announces:
            self.note(f"{name}: {counted(total, self._unit.removesuffix('s'))} to go")

    def advance(self, name: str, count: int = 1) -> None:
        with self._lock:
            self._done[name] += count
            if self._bars is not None:
                self._bars.advance(self._tasks[name], count)
            elif time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
                self._printed_at = time.monotonic()
                print_note(f"{name}: {self._done[name]:,} of {self._totals[name]:,} {self._unit}")

    def warn(self, name: str, error: SetupError) -> None:
        """Keeps the warning, to print it after the bars are removed."""
        self._warnings.append((name, error))

    def note(self, line: str) -> None:
        """Prints a line, unless progress bars are shown."""
        if not sys.stderr.isatty():
            print_note(line)


def _start_bars() -> Any:
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, no_color=not has_colour(sys.stderr)),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bars.start()
    return bars
