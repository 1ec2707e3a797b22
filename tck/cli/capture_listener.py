"""Shows a capture's progress."""

from __future__ import annotations

from tck.cli.output import print_error
from tck.cli.progress import Progress
from tck.model.errors import SetupError
from tck.operations.capture import Listener
from tck.render.document import counted


class CaptureListener(Listener):
    """Complaints wait until the bars are gone."""

    def __init__(self) -> None:
        self._progress = Progress("cases")
        self._complaints: list[tuple[str, SetupError]] = []

    def __enter__(self) -> CaptureListener:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.__exit__()
        for stack, error in self._complaints:
            print_error(error, stack)

    def started(self, stack: str, cases: int) -> None:
        self._progress.add(stack, cases)
        self._progress.note(f"{stack}: {counted(cases, 'case')} to go")

    def advanced(self, stack: str, cases: int) -> None:
        self._progress.advance(stack, cases)

    def complained(self, stack: str, error: SetupError) -> None:
        self._complaints.append((stack, error))
