"""Where a command may write. It asks before its work, which may take long."""

from __future__ import annotations

import os
from pathlib import Path

from tck.model.errors import SetupError


def refuse_overwriting(output: Path | None, *others: Path | None) -> None:
    for other in filter(None, others):
        if output and os.path.realpath(output) == os.path.realpath(other):
            message = f"Writing {output} would overwrite {other}, which is another file of this command."
            raise SetupError(message, "Choose another name.")


def refuse_unwritable(folder: Path, option: str) -> None:
    """The folder need not exist yet."""
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        cause = "permission is denied" if nearest.is_dir() else f"{nearest} is a file"
        raise SetupError(f"Cannot write in {folder}: {cause}.", f"Choose another {option}.")
