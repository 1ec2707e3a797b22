"""Runs a backend's command under the guardian, so that it never outlives this process."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from tck.worker import guardian
from tck.worker.supervision import SupervisedProcess


class ChildProcess:
    """Runs `argv`. When it is closed or this process dies, the guardian ends it and then runs `cleanup`."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str],
        cleanup: Sequence[str] | None = None,
        grace: float = guardian.GRACE_SECONDS,
    ) -> None:
        self._statuses: dict[str, int] = {}
        self._ended = threading.Event()
        self._guardian = SupervisedProcess(
            [sys.executable, "-I", "-S", guardian.__file__], cwd=cwd, own_session=True, intercept=self._note_status
        )
        instructions = {"argv": argv, "env": {**os.environ, **env}, "cleanup": cleanup, "grace": grace}
        self._guardian.send(json.dumps(instructions).encode() + b"\n")

    @property
    def cleanup_status(self) -> int | None:
        return self._statuses.get("cleanup")

    def wait(self, seconds: float) -> int | None:
        """Returns the command's exit status, or None if it is still running after that long."""
        if not self._ended.wait(max(0, min(seconds, threading.TIMEOUT_MAX))):
            return None
        return self._statuses.get("command", -signal.SIGTERM)

    def tail(self) -> str:
        """Returns the last lines that the command printed."""
        return self._guardian.output()

    def close(self) -> None:
        """Ends the command, and waits for the clean-up. It may be called from any thread, and more than once."""
        # The guardian would not see its input end while a fork of this process holds the pipe.
        self._guardian.send(b"\n")
        self._guardian.close(guardian.CLEANUP_SECONDS + 3 * guardian.GRACE_SECONDS)

    def _note_status(self, line: bytes) -> bool:
        if line:
            name, status = line.decode().split()
            self._statuses[name] = int(status)
        self._ended.set()
        return True
