"""Reads a child process's log, and describes how the process ended."""

from __future__ import annotations

import contextlib
import os
import signal
from typing import IO

TAIL_LINES = 25  # A typical traceback fits.
TAIL_BYTES = 16 * 1024  # Room for that many long lines.


def read_log(log: IO[bytes], *, whole: bool = False) -> str:
    """Returns the log's last lines, or all of it. Raises ValueError if the file is closed."""
    size = os.fstat(log.fileno()).st_size
    start = 0 if whole else max(0, size - TAIL_BYTES)
    if hasattr(os, "pread"):
        data = os.pread(log.fileno(), size - start, start)  # The child shares our offset, so a seek would move it too.
    else:
        log.seek(start)
        data = log.read()
    lines = data.decode(errors="replace").splitlines()
    # A line that was cut may hold half a secret.
    return "\n".join(lines if whole else lines[bool(start) :][-TAIL_LINES:])


def printed_so_far() -> int:
    """Returns the size of this worker's log, which is its standard error."""
    return os.fstat(2).st_size


def printed_since(start: int) -> str:
    with contextlib.suppress(OSError, AttributeError):  # The debugger has made it a terminal, or there is no pread.
        return os.pread(2, max(0, printed_so_far() - start), start).decode(errors="replace")
    return ""


def ending(status: int) -> str:
    """Describes how a process ended, as in "exited with status 1"."""
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"
