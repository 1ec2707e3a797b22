"""Reads users' text files and lists their folders, whatever the Unicode encoding and line ends."""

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
    """Records which files a command reads, so that it overwrites none of them."""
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
    """Reads a file of at most `limit` bytes. With `is_input` false, the command may still overwrite it."""
    try:
        status = path.stat()
        if is_input:
            note_input(path)
        if stat.S_ISDIR(status.st_mode):
            raise SetupError(f"{path} is a folder, not a file.")
        if status.st_size <= limit:
            with path.open("rb") as file:
                # A pipe has no size, so the limit is checked again after reading.
                data = file.read(status.st_size + 1 if stat.S_ISREG(status.st_mode) else limit + 1)
            if len(data) <= limit:
                return data
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {reason_of(error)}.") from None
    raise SetupError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB.")


def encoding_of(data: bytes) -> str:
    """Detects UTF-8, 16 or 32. A UTF-8 BOM stays in the text, since reports carry feature files unchanged."""
    return json.detect_encoding(data).removesuffix("-sig")


def decode(data: bytes, name: object) -> str:
    """Decodes a file's bytes, and keeps its line ends and any UTF-8 BOM."""
    encoding = encoding_of(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{name}:{line}: this is not {encoding.upper()} text.", "Save the file as UTF-8.") from None


def normalised(text: str) -> str:
    """Removes a BOM, and converts line ends to LF."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = 16 * MEGABYTE, *, is_input: bool = True) -> str:
    return normalised(decode(read_bytes(path, limit, is_input=is_input), path))


def head_of(path: Path) -> str:
    """Returns a file's first characters, to detect its kind. Errors are left for the file's reader to report."""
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
    """Lists files at any depth, following links. It skips hidden ones, such as editors' locks and "._" files."""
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
    """Whether an unread file looks like input, by its suffix or its content. Backups and docs never do."""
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
