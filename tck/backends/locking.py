"""Keeps two commands on this machine from using one testbed at once."""

from __future__ import annotations

import contextlib
import getpass
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tck.core.errors import SetupError
from tck.files.temporary import command_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

# Time for the worker of a command that was just killed to restore the testbed and exit.
_GRACE_SECONDS = 2


@contextlib.contextmanager
def locked(address: str, seconds: float) -> Iterator[None]:
    """Holds the lock for a testbed's address, or raises SetupError. The system releases it if this process is killed.

    A command that has held it before waits up to `seconds`: another may have taken it between two of its workers.
    """
    name = f"tck-testbed-{hashlib.sha256(address.encode()).hexdigest()[:16]}"
    held_before = command_folder() / name
    try:
        try:
            lock = _acquire(name, _GRACE_SECONDS)
        except TimeoutError:
            lock = _acquire(name, seconds if held_before.exists() else 0)
    except TimeoutError:
        hint = "Wait until that command has finished, or give each its own testbed."
        raise SetupError(f"Another tck command on this machine is using the testbed at {address}.", hint) from None
    except OSError as error:
        raise SetupError(f"Cannot lock the testbed at {address}: {error}.") from None
    try:
        held_before.touch()
        yield
    finally:
        # While it is still held. filelock retries if the file that it locked has been removed.
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _acquire(name: str, seconds: float) -> BaseFileLock:
    from filelock import FileLock  # noqa: PLC0415 (a provider's own Python has no filelock)

    # Not TMPDIR or TCK_CACHE_DIR, which differ between users and between CI jobs.
    folder = Path("/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir())
    try:
        (lock := FileLock(folder / f"{name}.lock", mode=0o666, thread_local=False)).acquire(seconds)
    except PermissionError:  # Another user's killed command left the file, which filelock refuses to reuse.
        (lock := FileLock(folder / f"{name}-{getpass.getuser()}.lock", thread_local=False)).acquire(seconds)
    return lock
