"""Reads a run's stream while its worker is still writing it."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tck.report.stream import Stream


class Follower:
    """The stream is all that a worker says during a run, so progress and a death's place are read from it too."""

    def __init__(self, draft: Path, on_scenario: Callable[[], None]) -> None:
        self._draft, self._on_scenario = draft, on_scenario
        self._hash = hashlib.sha256()
        self.finished = 0
        self.size = 0  # Of the whole lines that were read.
        # From the end of a scenario's gate to the end of the scenario.
        self.provider_is_running = False

    @property
    def digest(self) -> str:
        return f"sha256:{self._hash.hexdigest()}"

    def read(self, ticks: Iterator[object]) -> Stream:
        """Look at the file at each tick, and once more when they end. What they raise comes after that last look."""
        from tck.files.lines import read_lines
        from tck.report.problems import Problems
        from tck.report.stream import Stream

        return Stream(self._counted(read_lines(self._lines(ticks), self._draft)), Problems())

    def _counted(self, messages: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        for number, message in messages:
            if "testStepFinished" in message:
                self.provider_is_running = True
            elif "testCaseFinished" in message:
                self.provider_is_running = False
                self.finished += 1
                self._on_scenario()
            yield number, message

    def _lines(self, ticks: Iterator[object]) -> Iterator[str]:
        rest = b""
        with self._draft.open("rb") as file:

            def fresh() -> Iterator[str]:
                nonlocal rest
                self._hash.update(data := file.read())
                *whole, rest = (rest + data).split(b"\n")
                self.size += sum(map(len, whole)) + len(whole)
                return (line.decode(errors="replace") for line in whole)

            try:
                for _ in itertools.chain(ticks, [None]):
                    yield from fresh()
            except Exception:
                yield from fresh()
                raise
