"""The results file of a stranger's report: where it may be, its digest, and its lines."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from tck.core.errors import SetupError
from tck.core.values import show
from tck.files.text import BOM, MEGABYTE, encoding_of, note_input, reason_of
from tck.report.problems import Code, Problem
from tck.report.shapes import EnvelopeFile

MAX_STREAM = 256 * MEGABYTE
MAX_LINE = 16 * MEGABYTE
MAX_LINES = 2_000_000
WAY_OUT = "If you have the file, say where it is with --results FILE."

_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")


def locate(location: str, envelope_path: Path, file: EnvelopeFile) -> Path | Problem:
    place, folder = ("results", "location"), envelope_path.parent
    if _REMOTE.match(location):
        message = f"The results are at {show(location)}, and nothing is ever fetched."
        return file.problem(Code.REMOTE_RESULTS, place, message, "Download them, and pass them as --results FILE.")
    # It is a path or a relative URI, and may have been written on Windows.
    spellings = [spelling.replace("\\", "/") for spelling in (location, unquote(location))]
    for spelling in spellings:
        is_absolute = spelling.lower().startswith("file:") or PureWindowsPath(spelling).anchor
        try:
            escapes = is_absolute or not Path(os.path.realpath(folder / spelling)).is_relative_to(folder.resolve())
        except (OSError, ValueError):
            return file.problem(Code.ENVELOPE_INVALID, place, f"results.location {show(location)} is no file's name.")
        if escapes:
            message = f"results.location {show(location)} leads out of the envelope's folder, so it was not read."
            return file.problem(Code.LOCATION_ESCAPES, place, message, WAY_OUT)
        if os.path.lexists(folder / spelling):
            return folder / spelling
    return folder / spellings[0]


@contextlib.contextmanager
def opened(path: Path) -> Iterator[ResultsFile]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe could wait for ever.
            raise SetupError(f"The results {path} are not a regular file.", WAY_OUT)
        if status.st_size > MAX_STREAM:
            raise SetupError(f"{path} is larger than the limit of {MAX_STREAM // MEGABYTE} MB.")
        note_input(path)
        with path.open("rb") as file:
            yield ResultsFile(path, file)
    except OSError as error:
        raise SetupError(f"Cannot read the results {path}: {reason_of(error)}.", WAY_OUT) from None


class ResultsFile:
    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self._path, self._file = path, file
        self._encoding = encoding_of(file.read(4))

    def lines(self) -> Iterator[str]:
        """Without a BOM, and with LF line ends."""
        self._file.seek(0)
        text = io.TextIOWrapper(self._file, self._encoding, "surrogateescape")
        number, is_blank = 0, True
        try:
            while line := text.readline(MAX_LINE + 1):
                number += 1
                if len(line) > MAX_LINE or number > MAX_LINES:
                    limit = f"{MAX_LINES:,} lines" if number > MAX_LINES else f"{MAX_LINE // MEGABYTE} MB to a line"
                    raise SetupError(f"{self._path}:{number}: this is beyond the limit of {limit}.")
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise self._not_text(number)
                    line = line.removeprefix(BOM) if number == 1 else line
                is_blank = is_blank and not line.strip()
                yield line
        except UnicodeDecodeError:
            raise self._not_text(number + 1) from None
        finally:
            if not self._file.closed:
                text.detach()
        if is_blank:
            raise SetupError(f"{self._path} is empty.")

    def check_digest(self, digest: str, file: EnvelopeFile) -> Iterator[Problem]:
        place, claimed = ("results", "digest"), digest.removeprefix("sha256:")
        self._file.seek(0)
        if (actual := hashlib.file_digest(self._file, "sha256").hexdigest()) == claimed:
            return
        if claimed in self._digests_before_conversion():
            how = "line ends or blank lines" if self._encoding == "utf-8" else "encoding or line ends"
            self._file.seek(0)
            how = "byte order mark or line ends" if self._file.read(3) == BOM.encode() else how
            message = f"Conversion alone broke the digest: the stream's {how} changed (LF, CRLF), and no message did."
            hint = "Get the file as it was written. For Git, put `*.ndjson -text` in .gitattributes."
            yield file.problem(Code.DIGEST_CONVERTED, place, message, hint)
        else:
            yield file.problem(Code.DIGEST_MISMATCH, place, f"The digest is not that of the results, sha256:{actual}.")

    def _digests_before_conversion(self) -> set[str]:
        """As UTF-8 with LF or CRLF, either line for line or with one line end after each message."""
        hashes = {(end, tidy): hashlib.sha256() for end in (b"\n", b"\r\n") for tidy in (False, True)}
        with contextlib.suppress(SetupError):  # Reading the messages will say what is wrong.
            for line in self.lines():
                data = line.removesuffix("\n").encode()
                for (end, tidy), hash in hashes.items():
                    if data.strip() or not tidy:
                        hash.update(data + end if tidy or line.endswith("\n") else data)
            return {hash.hexdigest() for hash in hashes.values()}
        return set()

    def _not_text(self, line: int) -> SetupError:
        return SetupError(f"{self._path}:{line}: this is not {self._encoding.upper()} text.")
