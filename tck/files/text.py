"""Text files as people really save them."""

from __future__ import annotations

import codecs
import contextlib
import os
import stat
from pathlib import Path

from tck.model.errors import SetupError

MEGABYTE = 1024 * 1024
BOM = "\ufeff"


def read_bytes(path: Path, limit: int = 16 * MEGABYTE) -> bytes:
    try:
        status = path.stat()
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
    """UTF-8, unless the first bytes are those of a Windows redirect. The codec leaves a BOM in the text."""
    for mark, encoding in (
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ):
        if data.startswith(mark):
            return encoding
    if len(data) >= 4 and (data[0] == data[2] == 0) != (data[1] == data[3] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def decode(data: bytes, name: object) -> str:
    """The text exactly as it is, BOM and line ends included."""
    encoding = encoding_of(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{name}:{line}: this is not {encoding.upper()} text.", "Save the file as UTF-8.") from None


def normalised(text: str) -> str:
    """Without a BOM, and with LF line ends."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = 16 * MEGABYTE) -> str:
    return normalised(decode(read_bytes(path, limit), path))


def head_of(path: Path) -> str:
    """Enough to tell what kind of file it is. It is empty if there is trouble, which the file's reader will name."""
    try:
        if not path.is_file():  # A pipe can be read only once.
            return ""
        with path.open("rb") as file:
            data = file.read(4096)
    except (OSError, ValueError):
        return ""
    return data.decode(encoding_of(data), "replace").removeprefix(BOM)


def write_whole(path: Path, text: str) -> None:
    """Write UTF-8 with LF line ends. If that fails, what was there stays."""
    data = text.encode("utf-8", "backslashreplace")
    draft = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            path.write_bytes(data)  # Such as /dev/stdout, which must not be replaced.
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {reason_of(error)}.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def reason_of(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error)
    return reason[:1].lower() + reason[1:]
