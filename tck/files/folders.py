"""The files in a user's folder."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from tck.core.errors import SetupError
from tck.files.text import MEGABYTE, encoding_of, reason_of

HOW_TO_HIDE = "If it is not meant to be read, move it or start its name with a dot."

_PROSE_AND_CODE = (".md", ".markdown", ".rst", ".adoc", ".html", ".log", ".py", ".pyc", ".js", ".mjs", ".ts", ".sh")
_BACKUP = re.compile(r"(~|\.(bak|orig|old|tmp))$", re.IGNORECASE)


def files_in(folder: Path) -> list[Path]:
    """At any depth and behind links. Hidden ones are left out: they are editors' locks and macOS's "._" twins."""
    files = []
    pending = [(folder, frozenset[Path]())]
    try:
        while pending:
            parent, above = pending.pop()
            above |= {real := parent.resolve(), *real.parents}
            for path in parent.iterdir():
                if path.name.startswith("."):
                    continue
                if path.is_symlink() and not path.exists():
                    raise SetupError(f"{path} is a link that leads nowhere.", HOW_TO_HIDE)
                if not path.is_dir():
                    files.append(path)
                elif path.resolve() not in above:
                    pending.append((path, above))
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {reason_of(error)}.") from None
    return sorted(files)


def is_misnamed(path: Path, suffixes: Collection[str], content: re.Pattern[str]) -> bool:
    """Whether a file that is not read has one of these suffixes, or this content. Backups and docs do not count."""
    original = _BACKUP.sub("", path.name)
    if not path.is_file() or (original != path.name and path.with_name(original).exists()):
        return False
    if path.name.lower().endswith(tuple(suffixes)):
        return True
    if path.suffix.lower() in _PROSE_AND_CODE or path.stem.lower() == "readme":
        return False
    try:
        with path.open("rb") as file:
            data = file.read(MEGABYTE)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {reason_of(error)}.") from None
    return bool(content.search(data.decode(encoding_of(data), "replace")))
