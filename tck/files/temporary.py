"""A command's temporary folder. Its workers share it, and the parent removes it, so a worker may die at any time."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

_VARIABLE = "_TCK_COMMAND_FOLDER"


class CommandFolder:
    """Names and removes the folder, in the parent. The first worker that needs it creates it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.gettempdir(), f"tck-{os.urandom(5).hex()}")

    def environment(self) -> dict[str, str]:
        """The variables to start a worker with."""
        return {**os.environ, _VARIABLE: str(self.path)}

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def command_folder() -> Path:
    """Returns the temporary folder of the command that this process works for."""
    path = Path(os.environ.get(_VARIABLE) or _own_folder().path)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


@functools.cache
def _own_folder() -> CommandFolder:
    """Returns a folder that lasts as long as this process. Plain behave has no parent to make one."""
    folder = CommandFolder()
    atexit.register(folder.remove)
    return folder
