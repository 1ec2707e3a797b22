"""Finds the child processes that a provider starts, for a driver that does not look for them itself."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from tck.worker.guardian import descendants

CAN_SEE_CHILDREN = sys.platform == "linux"


class ChildProcesses:
    """The processes below a driver that began after this was made, except those of its module's backend."""

    def __init__(self, driver: int) -> None:
        self._driver = driver
        self._others = set(descendants(driver))

    @contextlib.contextmanager
    def disowning(self) -> Iterator[None]:
        """Whatever starts meanwhile is not the provider's."""
        before = descendants(self._driver)
        try:
            yield
        finally:
            self._others |= set(descendants(self._driver)).difference(before)

    def still_running(self) -> list[str]:
        new = set(descendants(self._driver)) - self._others
        new = new.difference(*map(descendants, self._others if new else ()))
        names = []
        for pid in new:
            with contextlib.suppress(OSError):  # It has just ended.
                names.append(f"child process {Path(f'/proc/{pid}/comm').read_text(errors='replace').strip()}")
        return names
