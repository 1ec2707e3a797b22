"""Users' text files and folders, as people really save them."""

from __future__ import annotations

import contextlib
import json
import os
import re
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from pathlib import Path

from tck.core.errors import SetupError

MEGABYTE = 1024 * 1024
BOM = "\ufeff"
HOW_TO_HIDE = "If it is not meant to be read, move it or start its name with a dot."

_PROSE_AND_CODE = (".md", ".markdown", ".rst", ".adoc", ".html", ".log", ".py", ".pyc", ".js", ".mjs", ".ts", ".sh")
_BACKUPS = ("~", ".bak", ".orig", ".old", ".tmp")

_MAX_VISITS = 100  # Two links to the next folder in each of n folders make 2**n paths.

_inputs: ContextVar[set[str] | None] = ContextVar("inputs", default=None)


@contextlib.contextmanager
def remembering_inputs() -> Iterator[None]:
    """Notes which files a command reads, so that it writes over none of them."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    if (inputs := _inputs.get()) is not None:
        inputs.add(os.path.realpath(path))


def was_read(path: Path) -> bool:
    return path.is_file() and os.path.realpath(path) in (_inputs.get() or ())


def read_bytes(path: Path, limit: int = 16 * MEGABYTE, *, is_input: bool = True) -> bytes:
    """Without `is_input`, the command may still write over the file."""
    try:
        status = path.stat()
        if is_input:
            note_input(path)
        if stat.S_ISDIR(status.st_mode):
            raise SetupError(f"{path} is a folder, not a file.")
        if status.st_size <= limit:
            with path.open("rb") as file:
                # A pipe has no size, so the limit is checked again on what came.
                data = file.read(status.st_size + 1 if stat.S_ISREG(status.st_mode) else limit + 1)
            if len(data) <= limit:
                return data
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {reason_of(error)}.") from None
    raise SetupError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB.")


def encoding_of(data: bytes) -> str:
    """UTF-8, 16 or 32. A UTF-8 BOM is left in the text, since reports carry feature files as they were saved."""
    return json.detect_encoding(data).removesuffix("-sig")


def decode(data: bytes, name: object) -> str:
    """The text as it was saved, with its line ends. `normalised` makes it uniform."""
    encoding = encoding_of(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{name}:{line}: this is not {encoding.upper()} text.", "Save the file as UTF-8.") from None


def normalised(text: str) -> str:
    """Without a BOM, and with LF line ends."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = 16 * MEGABYTE, *, is_input: bool = True) -> str:
    return normalised(decode(read_bytes(path, limit, is_input=is_input), path))


def head_of(path: Path) -> str:
    """A file's start, to tell its kind by. It is empty if there is trouble, which the file's reader will name."""
    try:
        if not path.is_file():  # A pipe can be read only once.
            return ""
        with path.open("rb") as file:
            data = file.read(4096)
    except (OSError, ValueError):
        return ""
    return data.decode(encoding_of(data), "replace").removeprefix(BOM)


def reason_of(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error)
    return reason[:1].lower() + reason[1:]


def files_in(folder: Path) -> list[Path]:
    """All files at any depth and behind links, but hidden ones, such as editors' locks and macOS's "._" twins."""
    files = []
    visits = Counter[Path]()
    pending = [(folder, frozenset[Path]())]
    try:
        while pending:
            parent, above = pending.pop()
            above |= {real := parent.resolve(), *real.parents}
            visits[real] += 1
            if visits[real] > _MAX_VISITS:
                raise SetupError(f"Links in {folder} lead to {real} more than the limit of {_MAX_VISITS} times.")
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
    if not path.is_file() or path.name.lower().endswith(_BACKUPS):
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
