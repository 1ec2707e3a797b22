"""A backend's process, which never outlives the one that started it."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from tck.backends import guardian
from tck.backends.testbed import Testbed
from tck.files.logs import ending, read_log


class Child:
    """Runs `argv` under a guardian. At the end the guardian stops all that it started, and then runs `cleanup`."""

    def __init__(
        self, argv: Sequence[str], cwd: Path | None, env: Mapping[str, str], cleanup: Sequence[str] | None = None
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._statuses: dict[str, int] = {}
        self._ended = threading.Event()
        self._closing = threading.Lock()
        self._last_words = ""
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=cwd,
            start_new_session=True,
        )
        assert self._guardian.stdin
        order = {"argv": argv, "env": {**os.environ, **env}, "cleanup": cleanup}
        self._guardian.stdin.write(json.dumps(order).encode() + b"\n")
        self._guardian.stdin.flush()
        self._listener = threading.Thread(target=self._listen, name="tck-backend-listener", daemon=True)
        self._listener.start()

    @property
    def cleanup_status(self) -> int | None:
        return self._statuses.get("cleanup")

    def wait(self, seconds: float) -> int | None:
        """The command's exit status, or None if it still runs after that long."""
        if not self._ended.wait(max(0, min(seconds, threading.TIMEOUT_MAX))):
            return None
        return self._statuses.get("command", -signal.SIGTERM)

    def tail(self) -> str:
        with contextlib.suppress(ValueError):  # It is closed.
            return read_log(self._log)
        return self._last_words

    def close(self) -> None:
        """Safe from any thread, and to repeat."""
        assert self._guardian.stdin
        with self._closing:
            if self._log.closed:
                return
            # Closing alone would not do while a fork of this process holds the pipe.
            with contextlib.suppress(OSError), self._guardian.stdin as orders:
                orders.write(b"\n")
            self._listener.join(guardian.CLEANUP_SECONDS + 3 * guardian.GRACE_SECONDS)
            if hasattr(os, "killpg"):  # In case the guardian itself was killed.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._guardian.pid, signal.SIGKILL)
            self._guardian.kill()
            self._guardian.wait()
            self._last_words = self.tail()
            self._log.close()

    def _listen(self) -> None:
        assert self._guardian.stdout
        with self._guardian.stdout as lines:
            for line in lines:
                name, status = line.decode().split()
                self._statuses[name] = int(status)
                self._ended.set()
        self._ended.set()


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
