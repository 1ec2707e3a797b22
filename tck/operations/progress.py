"""How an operation tells of its progress."""

from __future__ import annotations

from tck.core.errors import SetupError


class Meter:
    """Counts the work on each named task. This one shows nothing, and the command line's does."""

    def add(self, name: str, total: int) -> None: ...

    def advance(self, name: str, count: int = 1) -> None: ...

    def complain(self, name: str, error: SetupError) -> None:
        """Why some of the work could not be done. It may hold raw exception text, so it is shown and never stored."""


UNWATCHED = Meter()
