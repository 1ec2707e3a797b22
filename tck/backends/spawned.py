"""A testbed that is one process of ours."""

from __future__ import annotations

from tck.backends.child import Child
from tck.backends.testbed import Testbed
from tck.files.logs import ending


class ProcessTestbed(Testbed):
    child: Child | None = None

    def _end(self) -> None:
        if self.child:
            self.child.close()

    def _death(self, patience: float = 0) -> str | None:
        status = self.child.wait(patience) if self.child else None
        return None if status is None else ending(status)

    def _log_tail(self) -> str:
        return self.child.tail() if self.child else ""
