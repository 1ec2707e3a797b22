"""Finds envelopes, and tells them from the files that lie beside them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tck.core.errors import SetupError
from tck.core.values import show
from tck.files.documents import parse_json
from tck.files.text import MEGABYTE, head_of, read_text, reason_of
from tck.report.folder import ANY_ADOPTION, unfinished_streams
from tck.report.messages import VALIDATORS
from tck.report.shapes import EnvelopeFile

MAX_ENVELOPE = 4 * MEGABYTE
_MEMBERS = frozenset({"schemaVersion", "provider", "sdk", "tck", "declaration", "results"})
_FIRST_KEY = re.compile(r'\s*\{\s*"(\w+)"')


def read_envelope(path: Path) -> EnvelopeFile:
    try:
        text = read_text(path, MAX_ENVELOPE)
        data = parse_json(text, path)
        if not _is_envelope(data):
            raise SetupError(f"{path} is not a report's envelope.", "Give the <name>.json that a run wrote.")
    except SetupError:
        _refuse_stream(path)
        raise
    if (version := data.get("schemaVersion", "1")) != "1":
        message = f'{path} has the schemaVersion {show(version, 40)}, and only "1" can be read.'
        raise SetupError(message, "If the format has moved on, try a newer provider-tck.")
    return EnvelopeFile(data, text)


def envelopes_in(folder: Path) -> list[Path]:
    """At any depth, since CI puts each job's artifacts in a folder of their own."""
    if found := [path for path in _json_files(folder) if _may_be_envelope(path)]:
        return found
    raise SetupError(f"There is no report in {folder}.", "A report is a <name>.json beside its <name>.ndjson.")


def runs_without_a_report(folder: Path) -> dict[str, Path]:
    """The streams of unfinished runs whose adoptions have no envelope at all, by name."""
    return {
        str((parent / name).relative_to(folder)): stream
        for parent, _ in _folders(folder)
        for name, stream in unfinished_streams(parent)
        if name != ANY_ADOPTION and not os.path.lexists(parent / f"{name}.json")
    }


def _json_files(folder: Path) -> Iterator[Path]:
    for parent, names in _folders(folder):
        paths = (parent / name for name in sorted(names) if name[0] != "." and name.lower().endswith(".json"))
        yield from (path for path in paths if path.is_file())


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each with the names of its files."""

    def refuse(error: OSError) -> None:
        raise SetupError(f"Cannot read {error.filename}: {reason_of(error)}.")

    for parent, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        yield Path(parent), names


def _is_envelope(data: Any) -> bool:
    """Even a faulty one. Our other files have a `version`."""
    if not isinstance(data, dict) or ("version" in data and "schemaVersion" not in data):
        return False
    return len(_MEMBERS & data.keys()) >= 2


def _may_be_envelope(path: Path) -> bool:
    """A broken envelope must be refused, not passed over."""
    has_stream = os.path.lexists(path.with_suffix(".ndjson"))
    try:
        data = parse_json(read_text(path, MAX_ENVELOPE, is_input=False), path)
    except SetupError:
        return has_stream or '"schemaVersion"' in head_of(path)
    return _is_envelope(data) or (has_stream and not (isinstance(data, dict) and "version" in data))


def _refuse_stream(path: Path) -> None:
    first = _FIRST_KEY.match(head_of(path))
    if first and first[1] in VALIDATORS:
        envelope = path.with_suffix(".json")
        which = f": {envelope}" if envelope != path and envelope.is_file() else ", the <name>.json beside it"
        raise SetupError(f"{path} is a report's stream, not its envelope.", f"Give the envelope{which}") from None
