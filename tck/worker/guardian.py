"""A script that runs a backend's command, and ends it and cleans up when its parent asks or dies.

Standard input closes however the parent ends, even by SIGKILL. The script leads a session of its own, so that it
outlasts the worker's process group. It imports nothing of ours, to start quickly.

In: a line of JSON with `argv`, `env`, `cleanup` (a second argv, or null) and `grace` (the seconds from SIGTERM to
SIGKILL), and an empty line to end. Out: a line with the command's exit status when it ends, and one with the
clean-up's. What the two print goes to standard error.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 3  # From SIGTERM to SIGKILL. A test server has nothing to save.
CLEANUP_SECONDS = 60  # `docker compose down` can take tens of seconds.
_CANNOT_RUN = 127  # As in a shell.
_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    instructions = json.loads(sys.stdin.buffer.readline() or sys.exit())
    signal.signal(signal.SIGTERM, lambda *_: None)  # Not SIG_IGN, which the command would inherit.
    if not instructions["cleanup"]:  # A clean-up command ends the leftover processes itself.
        _adopt_orphans()
    command = _Running("command", instructions["argv"], instructions["env"])
    sys.stdin.buffer.readline()
    deadline = time.monotonic() + instructions["grace"]
    command.terminate()
    command.wait(instructions["grace"])
    while descendants(os.getpid()) and time.monotonic() < deadline:
        time.sleep(0.01)
    _signal_descendants(getattr(signal, "SIGKILL", signal.SIGTERM))
    if instructions["cleanup"]:
        _Running("cleanup", instructions["cleanup"], instructions["env"]).wait(CLEANUP_SECONDS)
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

    def terminate(self) -> None:
        if _signal_descendants(signal.SIGTERM):
            return
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGTERM)
        elif self._process:
            self._process.terminate()

    def wait(self, seconds: float) -> None:
        self._watcher.join(seconds)
        if self._process and self._watcher.is_alive():
            self._process.kill()
            self._watcher.join(GRACE_SECONDS)

    def _report(self) -> None:
        status = self._process.wait() if self._process else _CANNOT_RUN
        with contextlib.suppress(OSError):  # The parent has died.
            os.write(1, f"{self._name} {status}\n".encode())


def _adopt_orphans() -> None:
    """Become a subreaper on Linux, so that a process that detaches itself stays our descendant."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes  # noqa: PLC0415 (not in every build of Python)

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def descendants(ancestor: int) -> list[int]:
    """Returns the ids of a process's running descendants. Without /proc there are none, and callers end its group."""
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            state, parent = stat.read().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(pid))
    found = children.pop(ancestor, [])
    for parent_pid in found:
        found += children.pop(parent_pid, [])
    return found


def _signal_descendants(number: int) -> bool:
    for pid in (pids := descendants(os.getpid())):
        with contextlib.suppress(OSError):
            os.kill(pid, number)
    return bool(pids)


if __name__ == "__main__":
    main()
