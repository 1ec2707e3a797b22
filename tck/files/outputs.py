"""Writes a command's files. An existing file is replaced only if it is an earlier output of the same kind.

Data files are recognised by their members. Text that a person might edit ends in a checksum, which shows an edit.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Set
from enum import StrEnum
from pathlib import Path

from tck.core.errors import SetupError
from tck.files.documents import parse_toml
from tck.files.text import MEGABYTE, head_of, read_text, reason_of, was_read


class Kind(StrEnum):
    """What a file holds. Each value completes "would overwrite …"."""

    ENVELOPE = "a report"
    STREAM = "a report's stream"
    BASELINE = "a baseline"
    CAPTURE = "a capture"
    GOLD = "a gold snapshot"
    FIXTURE = "a fixture"
    FLAGS = "a flag file"
    SETTINGS = "a plan, a budget, an allow list or other settings"
    TABLE = "a table of data"
    SOURCE = "source code"
    FINDING = "a scenario that `tck explore` found"
    OTHER_JSON = "a JSON file of another kind"
    EDITED = "a file that has been edited since tck wrote it"
    UNKNOWN = "a file that tck does not recognise as its own"


# The first row whose members are all in a file gives its kind.
_MEMBERS = (
    (Kind.ENVELOPE, {"schemaVersion"}),
    (Kind.STREAM, {"meta", "protocolVersion"}),
    (Kind.STREAM, {"source", "mediaType"}),
    (Kind.STREAM, {"testRunStarted"}),
    (Kind.BASELINE, {"manifest", "cost"}),
    (Kind.CAPTURE, {"stack", "fixtures"}),
    (Kind.GOLD, {"source", "population"}),
    (Kind.FIXTURE, {"cases"}),
    (Kind.FIXTURE, {"cross"}),
    (Kind.FLAGS, {"flags"}),
)
_SUFFIXES = {
    **dict.fromkeys((".toml", ".yaml", ".yml", ".ini", ".cfg"), Kind.SETTINGS),
    **dict.fromkeys((".csv", ".tsv", ".ndjson", ".jsonl"), Kind.TABLE),
    **dict.fromkeys((".py", ".js", ".mjs", ".cjs", ".ts", ".feature"), Kind.SOURCE),
}
_BLANK_BYTES = 16  # A BOM and a few line ends, as an editor saves an empty file.
_MAX_RESULT_BYTES = 256 * MEGABYTE  # It is read whole for its checksum. Our largest pages are far smaller.
_STAMP = "Written by tck, which will not overwrite it once edited. Checksum: "
_STAMP_LINE = re.compile(rf"^(?:<!-- |# )?{re.escape(_STAMP)}(\w+)(?: -->)?", re.MULTILINE)
# The start of our pages, badges and JUnit files. They are recognised without a checksum too, as after a minifier.
_GENERATED = re.compile(
    r'<testsuites name="provider-tck"|<clipPath id="badge0">'
    r"|<title>(Conformance matrix: |.*: conformance report \(|\w+: rollout parity of )"
)


def check_output(path: Path | None, option: str, kind: Kind | None = None) -> None:
    """Refuses a file that cannot be written, that this command has read, or that is of another kind.

    `kind` is None for a result that no command reads back.
    """
    if path is None:
        return
    hint = f"Choose another {option}."
    if os.path.isdir(path):  # noqa: PTH112 (it never raises)
        raise SetupError(f"Cannot write {path}: it is a folder.", hint)
    if not os.path.exists(path):  # noqa: PTH110
        check_folder(Path(os.path.realpath(path)).parent, option)
    elif was_read(path):
        raise SetupError(f"Writing {path} would overwrite a file that this command reads.", hint)
    elif _open_descriptor(path) is None and (found := kind_of(path)) not in (None, kind):
        raise SetupError(f"Writing {path} would overwrite {found}.", f"{hint[:-1]}, or delete that file first.")


def check_folder(folder: Path, option: str) -> None:
    """Refuses a folder that cannot be written to or created."""
    real = Path(os.path.realpath(folder))
    nearest = next(path for path in (real, *real.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        cause = "permission is denied" if nearest.is_dir() else f"{nearest} is a file"
        raise SetupError(f"Cannot write in {folder}: {cause}.", f"Choose another {option}.")


def kind_of(path: Path) -> Kind | None:
    """Returns what an existing file holds. None if it is blank, a pipe, a device, or an unedited result of ours."""
    if not path.is_file():
        return None
    head, suffix = head_of(path).strip(), Path(os.path.realpath(path)).suffix.lower()
    if not head and path.stat().st_size <= _BLANK_BYTES and os.access(path, os.R_OK):
        return None
    if not head.startswith("{") and (is_unedited := _matches_its_checksum(path)) is not None:
        return (Kind.FINDING if suffix == ".feature" else None) if is_unedited else Kind.EDITED
    if head.startswith("<") and _GENERATED.search(head):
        return None
    members, is_json = _members_of(path, head)
    if "exit" in members:
        return None
    if by_members := next((kind for kind, telling in _MEMBERS if telling <= members), None):
        return by_members
    if members & {"rollout", "rule", "calibrated", "allow"}:
        return Kind.SETTINGS
    return _SUFFIXES.get(suffix, Kind.OTHER_JSON if is_json and members else Kind.UNKNOWN)


def is_unedited_result(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and bool(_matches_its_checksum(path))


def _matches_its_checksum(path: Path) -> bool | None:
    """Whether the file is unedited, or None if it has no checksum."""
    with contextlib.suppress(SetupError):
        text = read_text(path, _MAX_RESULT_BYTES, is_input=False)
        if stamps := list(_STAMP_LINE.finditer(text)):
            return stamps[-1][1] == _checksum(text[: stamps[-1].start()] + text[stamps[-1].end() :])
    return None


def _checksum(text: str) -> str:
    """Hashes the text without its white space, since git and editors change line ends."""
    return hashlib.sha256("".join(text.split()).encode("utf-8", "backslashreplace")).hexdigest()[:12]


def _members_of(path: Path, head: str) -> tuple[Set[str], bool]:
    """Returns the top-level names of a JSON or TOML file, and whether it is JSON."""
    is_json = head.startswith(("{", "<<<<<<<"))
    with contextlib.suppress(SetupError, ValueError, RecursionError):
        text = read_text(path, 4 * MEGABYTE, is_input=False)
        return (json.loads(text) if is_json else parse_toml(text, path)).keys(), is_json
    # It is large, damaged, or has a value on each line. The names near its start are enough.
    return set(re.findall(r'"(\w+)"\s*:', head) if is_json else ()), False


def write_whole(path: Path, text: str, comment: str | None = None) -> None:
    """Writes a file atomically, as UTF-8 with LF line ends. It follows links.

    `comment` is the format's syntax for a comment, such as "# {}". With it, a regular file ends in a checksum.
    """
    data = text.encode("utf-8", "backslashreplace")
    try:
        if (descriptor := _open_descriptor(path)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as file:
                file.write(data)
        elif path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            stamp = f"\n{comment.format(_STAMP + _checksum(text))}\n" if comment else ""
            _replace(Path(os.path.realpath(path)), data + stamp.encode())
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot write {path}: {reason_of(error)}.") from None


def _open_descriptor(path: Path) -> int | None:
    """Returns the descriptor behind a path such as /dev/stdout. Replacing that file would cut the shell off from it."""
    is_numbered = path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd")
    for descriptor in [int(path.name)] if is_numbered else [1, 2]:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
    return None


def _replace(path: Path, data: bytes) -> None:
    if path.is_symlink():
        path.stat()  # Only a loop of links is left unresolved, and this names it.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".tck-{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)  # A file that was private stays so.
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cache_folder(env: Mapping[str, str]) -> Path:
    """Returns the folder for caches. Raises RuntimeError if there is no home folder."""
    own, shared = env.get("TCK_CACHE_DIR"), env.get("XDG_CACHE_HOME")
    return Path(own or Path(shared or Path.home() / ".cache") / "provider-tck").absolute()
