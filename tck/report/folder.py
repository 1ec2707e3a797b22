"""A run's files in the report folder: how they are published, and what a run that did not finish leaves."""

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
    """The run ended before its adoptions were known. The reports that are here must not pass for its results."""
    if any(_reports_in(folder)):
        with contextlib.suppress(OSError):
            _marker_of_refusal(folder).write_text(start_line(), encoding="utf-8")


class ReportFiles:
    """From `begin` until `publish`, the folder shows that a run has not finished. A partial run is not such a run."""

    def __init__(self, folder: Path, name: str, *, partial: bool) -> None:
        self.envelope = folder / f"{name}.json"
        self.stream = folder / f"{name}.ndjson"
        stem = f"{name}.{'partial' if partial else 'unfinished'}"
        # Its own name, so that two runs into one folder never write one file.
        self.draft = folder / f"{stem}-{os.urandom(4).hex()}.ndjson"
        self._unpublished = folder / f"{stem}.ndjson"
        check_output(self._unpublished, "--report-dir", Kind.STREAM)
        if not partial:
            check_output(self.envelope, "--report-dir", Kind.ENVELOPE)
        if not partial and not (self.envelope.exists() and self.stream.is_file()):  # Else it is that report's.
            check_output(self.stream, "--report-dir", Kind.STREAM)

    def begin(self) -> None:
        try:
            with self.draft.open("x", encoding="utf-8") as file:
                file.write(start_line())
        except OSError as error:
            raise SetupError(f"Cannot write the results in {self.draft.parent}: {reason_of(error)}.") from None

    def publish(self, envelope: str) -> None:
        """Call it off the main thread, where Ctrl-C cannot come between the renames."""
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
        """The old envelope goes first and the new one comes last, so none is ever beside another run's stream."""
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
        """Whole lines only, so that what did finish can be read. None if there is no draft."""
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
    """Against another run that publishes here. A lock on the folder itself leaves no file behind."""
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
