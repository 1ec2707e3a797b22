"""A testbed that is one process of ours."""

from __future__ import annotations

from tck.backends.child import Child
from tck.backends.testbed import Testbed
from tck.files.logs import ending


class Spawned(Testbed):
    _child: Child | None = None

    def _end(self) -> None:
        if self._child:
            self._child.close()

    def _death(self, patience: float = 0) -> str | None:
        status = self._child.wait(patience) if self._child else None
        return None if status is None else ending(status)

    def _log_tail(self) -> str:
        return self._child.tail() if self._child else ""
