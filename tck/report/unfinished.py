"""What a run leaves in its report folder when it does not finish, and whether that is newer than a report."""

from __future__ import annotations

import contextlib
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path

# Stands for the adoptions of a run that ended before their names were known. No adoption can be called so.
ANY_ADOPTION = "_"
# A run that is under way, or was killed, has a random part in the name.
_UNFINISHED = re.compile(r"(.+)\.unfinished(-[0-9a-f]+)?\.ndjson")
_START = b'{"testRunStarted":'
_MAX_LINE = 1 << 20


def unfinished_streams(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each with the name of its adoption."""
    for path in sorted(folder.glob("*.unfinished*.ndjson")):
        if (found := _UNFINISHED.fullmatch(path.name)) and path.is_file():
            yield found[1], path


def newer_unfinished(envelope: Path, stream: Path) -> Path | None:
    """The stream of a later run that would have replaced this report, had it finished."""
    candidates = (path for name, path in unfinished_streams(envelope.parent) if name in (envelope.stem, ANY_ADOPTION))
    return next((path for path in candidates if _started_at(path) >= _started_at(stream)), None)


def start_line() -> str:
    """A stream that says no more than that a run starts now."""
    seconds, nanos = divmod(time.time_ns(), 10**9)
    started = {"testRunStarted": {"timestamp": {"seconds": seconds, "nanos": nanos}}}
    return json.dumps(started, separators=(",", ":")) + "\n"


def _started_at(stream: Path) -> float:
    """By the stream's own word if it came that far, since copying a folder changes the times of its files."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, OverflowError), stream.open("rb") as file:
        for line in iter(lambda: file.readline(_MAX_LINE), b""):
            if line.startswith(_START):
                timestamp = json.loads(line)["testRunStarted"]["timestamp"]
                return float(timestamp["seconds"]) + float(timestamp["nanos"]) / 10**9
    try:
        return stream.stat().st_mtime
    except OSError:
        return 0
