"""The files of one adoption's run. An earlier complete report is replaced only by another."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path

from tck.files.text import reason_of
from tck.model.errors import SetupError


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"?")
            probe.flush()
    except OSError as error:
        cause = "it is a file" if folder.is_file() else reason_of(error)
        raise SetupError(f"Cannot write reports in {folder}: {cause}.", "Choose another --report-dir.") from None


class ReportFiles:
    def __init__(self, folder: Path, name: str) -> None:
        self.envelope = folder / f"{name}.json"
        self.stream = folder / f"{name}.ndjson"
        # Its own name, so that two runs into one folder never write one file.
        self.draft = folder / f"{name}.unfinished-{os.urandom(4).hex()}.ndjson"
        self._unfinished = folder / f"{name}.unfinished.ndjson"
        self._partial = folder / f"{name}.partial.ndjson"
        for path in (self.envelope, self.stream):
            if path.is_dir():
                raise SetupError(f"Cannot write {path}: it is a folder.", "Choose another --report-dir.")

    def begin(self) -> None:
        try:
            self.draft.touch(exist_ok=False)
        except OSError as error:
            raise SetupError(f"Cannot write the results in {self.draft.parent}: {reason_of(error)}.") from None

    def publish(self, envelope: str) -> None:
        """Call it off the main thread, where Ctrl-C cannot come between the two renames."""
        envelope_draft = self.draft.with_suffix(".tmp")
        try:
            envelope_draft.write_bytes(envelope.encode("utf-8", "backslashreplace"))
            for path in (self.draft, envelope_draft):
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            self.draft.replace(self.stream)
            envelope_draft.replace(self.envelope)
            self._unfinished.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot write {self.envelope}: {reason_of(error)}.") from None
        finally:
            envelope_draft.unlink(missing_ok=True)

    def keep_as_partial(self) -> Path:
        return self.draft.replace(self._partial)

    def keep_as_unfinished(self) -> Path | None:
        """Whole lines only, so that what did finish can be read."""
        with contextlib.suppress(OSError):
            if length := self.draft.read_bytes().rfind(b"\n") + 1:
                os.truncate(self.draft, length)
                return self.draft.replace(self._unfinished)
            self.draft.unlink()
        return None
