"""A script that runs a backend's command, and clears up after it when its standard input closes.

That happens however its owner ends, even by SIGKILL. It leads a session of its own, so that it outlasts the worker's
process group. It imports nothing of ours, to start quickly.

In: one line of JSON with `argv`, `env` and `cleanup` (a second argv, or null). Out: a line with the command's exit
status when it ends, and one with the clean-up's. What the two print goes to standard error.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading

GRACE_SECONDS = 3
CLEANUP_SECONDS = 60
CANNOT_RUN = 127


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline() or sys.exit())
    signal.signal(signal.SIGTERM, lambda *_: None)  # Not SIG_IGN, which the command would inherit.
    command = _Running("command", order["argv"], order["env"])
    sys.stdin.buffer.read()
    command.end(GRACE_SECONDS)
    if order["cleanup"]:
        _Running("cleanup", order["cleanup"], order["env"]).wait(CLEANUP_SECONDS)
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)


class _Running:
    def __init__(self, name: str, argv: list[str], env: dict[str, str]) -> None:
        self._name = name
        self._process = None
        try:
            self._process = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        except (OSError, ValueError) as error:
            print(f"Cannot run {argv[0]}: {getattr(error, 'strerror', error)}", file=sys.stderr, flush=True)
        self._watcher = threading.Thread(target=self._report, daemon=True)
        self._watcher.start()

    def end(self, seconds: float) -> None:
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGTERM)
        elif self._process:
            self._process.terminate()
        self.wait(seconds)

    def wait(self, seconds: float) -> None:
        self._watcher.join(seconds)
        if self._process and self._watcher.is_alive():
            self._process.kill()
            self._watcher.join(GRACE_SECONDS)

    def _report(self) -> None:
        status = self._process.wait() if self._process else CANNOT_RUN
        with contextlib.suppress(OSError):  # The owner is gone.
            os.write(1, f"{self._name} {status}\n".encode())


if __name__ == "__main__":
    main()
