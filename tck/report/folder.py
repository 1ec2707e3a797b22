"""Publishes a run's files in the report folder, and marks the folder if a run does not finish."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tck.core.errors import SetupError
from tck.files.outputs import Kind, check_output
from tck.files.text import reason_of

# Stands for the adoptions of a run that ended before their names were known. It is not a valid adoption name.
ANY_ADOPTION = "_"
# A run that is under way, or was killed, has a random part in the name.
_UNFINISHED = re.compile(r"(.+)\.unfinished(-[0-9a-f]+)?\.ndjson")
_START = b'{"testRunStarted":'
_MAX_LINE = 1 << 20


def unfinished_streams(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yields the adoption's name and the path of each unfinished stream."""
    for path in sorted(folder.glob("*.unfinished*.ndjson")):
        if (found := _UNFINISHED.fullmatch(path.name)) and path.is_file():
            yield found[1], path


def newer_unfinished(envelope: Path, stream: Path) -> Path | None:
    """Returns the stream of a later, unfinished run that would have replaced this report."""
    candidates = (path for name, path in unfinished_streams(envelope.parent) if name in (envelope.stem, ANY_ADOPTION))
    return next((path for path in candidates if _started_at(path) >= _started_at(stream)), None)


def start_line() -> str:
    """Returns a stream's line that says that a run starts now."""
    seconds, nanos = divmod(time.time_ns(), 10**9)
    started = {"testRunStarted": {"timestamp": {"seconds": seconds, "nanos": nanos}}}
    return json.dumps(started, separators=(",", ":")) + "\n"


def _started_at(stream: Path) -> float:
    """Returns the start time in the stream, or else the file's time. Copying a folder changes the latter."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, OverflowError), stream.open("rb") as file:
        for line in iter(lambda: file.readline(_MAX_LINE), b""):
            if line.startswith(_START):
                timestamp = json.loads(line)["testRunStarted"]["timestamp"]
                return float(timestamp["seconds"]) + float(timestamp["nanos"]) / 10**9
    try:
        return stream.stat().st_mtime
    except OSError:
        return 0


if sys.platform != "win32":
    import fcntl


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"?")
            probe.flush()
    except OSError as error:
        cause = "it is a file" if folder.is_file() else reason_of(error)
        raise SetupError(f"Cannot write reports in {folder}: {cause}.", "Choose another --report-dir.") from None


def mark_refused_run(folder: Path) -> None:
    """Marks the folder's reports as outdated, after a run that ended before its adoptions were known."""
    if any(_reports_in(folder)):
        with contextlib.suppress(OSError):
            _marker_of_refusal(folder).write_text(start_line(), encoding="utf-8")


class ReportFiles:
    """The files of one adoption's run. Between `begin` and `publish`, a draft marks a full run as unfinished."""

    def __init__(self, folder: Path, name: str, *, partial: bool) -> None:
        self.envelope = folder / f"{name}.json"
        self.stream = folder / f"{name}.ndjson"
        stem = f"{name}.{'partial' if partial else 'unfinished'}"
        # The name is unique, so that two runs into one folder never write the same file.
        self.draft = folder / f"{stem}-{os.urandom(4).hex()}.ndjson"
        self._unpublished = folder / f"{stem}.ndjson"
        check_output(self._unpublished, "--report-dir", Kind.STREAM)
        if not partial:
            check_output(self.envelope, "--report-dir", Kind.ENVELOPE)
        if not partial and not (self.envelope.exists() and self.stream.is_file()):  # Else it is the old report's.
            check_output(self.stream, "--report-dir", Kind.STREAM)

    def begin(self) -> None:
        try:
            with self.draft.open("x", encoding="utf-8") as file:
                file.write(start_line())
        except OSError as error:
            raise SetupError(f"Cannot write the results in {self.draft.parent}: {reason_of(error)}.") from None

    def publish(self, envelope: str) -> None:
        """Replaces the earlier report. Call it off the main thread, where Ctrl-C cannot interrupt the renames."""
        folder, envelope_draft = self.envelope.parent, self.draft.with_suffix(".tmp")
        try:
            envelope_draft.write_bytes(envelope.encode("utf-8", "backslashreplace"))
            for path in (self.draft, envelope_draft):
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            with _locked(folder):
                self._swap_in(envelope_draft)
                self._unpublished.unlink(missing_ok=True)
                marker = _marker_of_refusal(folder)
                if marker.exists() and all(newer_unfinished(*report) != marker for report in _reports_in(folder)):
                    marker.unlink()
        except OSError as error:
            raise SetupError(f"Cannot write {self.envelope}: {reason_of(error)}.") from None
        finally:
            envelope_draft.unlink(missing_ok=True)

    def _swap_in(self, envelope_draft: Path) -> None:
        """Moves the old envelope out first and the new one in last, so none is ever next to another run's stream."""
        aside = {path: self.draft.with_suffix(f".old{path.suffix}.tmp") for path in (self.envelope, self.stream)}
        renames = [(path, name) for path, name in aside.items() if os.path.lexists(path)]
        with contextlib.ExitStack() as undo:
            for source, target in (*renames, (self.draft, self.stream), (envelope_draft, self.envelope)):
                source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()
        for name in aside.values():
            name.unlink(missing_ok=True)

    def keep_unpublished(self) -> Path | None:
        """Keeps the draft's whole lines as an unfinished or partial stream. Returns None if there is no draft."""
        with contextlib.suppress(OSError):
            if length := self.draft.read_bytes().rfind(b"\n") + 1:
                os.truncate(self.draft, length)
            else:
                self.draft.write_text(start_line(), encoding="utf-8")
            return self.draft.replace(self._unpublished)
        return None


def _marker_of_refusal(folder: Path) -> Path:
    return folder / f"{ANY_ADOPTION}.unfinished.ndjson"


def _reports_in(folder: Path) -> Iterator[tuple[Path, Path]]:
    pairs = ((envelope, envelope.with_suffix(".ndjson")) for envelope in folder.glob("*.json"))
    return (pair for pair in pairs if pair[1].is_file())


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps other runs from publishing in the folder. Locking the folder itself leaves no file behind."""
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
