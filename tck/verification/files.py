"""Reads the untrusted files of `tck verify`: envelopes, their results, and a schema of Messages."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from tck.core.errors import SetupError
from tck.core.values import show
from tck.files.documents import parse_json, read_json
from tck.files.text import MEGABYTE, head_of, note_input, read_text, reason_of
from tck.report.folder import ANY_ADOPTION, unfinished_streams
from tck.report.messages import VALIDATORS
from tck.report.problems import Code, Problem, Problems, clipped
from tck.verification.envelope_file import EnvelopeFile

_MAX_ENVELOPE = 4 * MEGABYTE  # A real envelope has a few kilobytes.
_MAX_ENVELOPE_VALUES = 50_000  # jsonschema takes a second or two for these, and a real envelope has about fifty.
# These bound the memory and time that a hostile stream can take. A real one has a few megabytes.
MAX_STREAM = 256 * MEGABYTE
MAX_LINE = 16 * MEGABYTE
_MAX_LINES = 2_000_000

_MEMBERS = frozenset({"schemaVersion", "provider", "sdk", "tck", "declaration", "results"})
_FIRST_KEY = re.compile(r'\s*\{\s*"(\w+)"')
_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONVERSIONS = {"utf-8": "line ends or blank lines", "utf-8-sig": "byte order mark or line ends"}
_RESULTS_HINT = "If you have the file, say where it is with --results FILE."
_SCHEMA_HINT = "Give messages.schema.json from the npm package @cucumber/messages."


def read_envelope(path: Path) -> EnvelopeFile:
    try:
        text = read_text(path, _MAX_ENVELOPE)
        data = parse_json(text, path)
        if not _is_envelope(data):
            raise SetupError(f"{path} is not a report's envelope.", "Give the <name>.json that a run wrote.")
    except SetupError:
        _refuse_stream(path)
        raise
    if (version := data.get("schemaVersion", "1")) != "1":
        message = f'{path} has the schemaVersion {show(version, 40)}, and only "1" can be read.'
        raise SetupError(message, "If the format has moved on, try a newer provider-tck.")
    if _count_values(data) > _MAX_ENVELOPE_VALUES:
        raise SetupError(f"{path} has more than the limit of {_MAX_ENVELOPE_VALUES:,} values.")
    return EnvelopeFile(data, text)


def envelopes_in(folder: Path) -> list[Path]:
    """Finds envelopes at any depth, since CI puts each job's artifacts in a folder of their own."""
    if found := [path for path in _json_files(folder) if _may_be_envelope(path)]:
        return found
    raise SetupError(f"There is no report in {folder}.", "A report is a <name>.json beside its <name>.ndjson.")


def runs_without_a_report(folder: Path) -> dict[str, Path]:
    """Returns the streams of unfinished runs whose adoptions have no envelope at all, by name."""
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
    """Yields each folder with the names of its files."""

    def refuse(error: OSError) -> None:
        raise SetupError(f"Cannot read {error.filename}: {reason_of(error)}.")

    for parent, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        yield Path(parent), names


def _is_envelope(data: Any) -> bool:
    """Whether it is an envelope, even a faulty one. Our other files have a `version`."""
    if not isinstance(data, dict) or ("version" in data and "schemaVersion" not in data):
        return False
    return len(_MEMBERS & data.keys()) >= 2


def _count_values(data: Any) -> int:
    members = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return 1 + sum(map(_count_values, members))


def _may_be_envelope(path: Path) -> bool:
    """Whether to verify the file. A broken envelope counts, so that it is refused rather than skipped."""
    has_stream = os.path.lexists(path.with_suffix(".ndjson"))
    try:
        data = parse_json(read_text(path, _MAX_ENVELOPE, is_input=False), path)
    except SetupError:
        return has_stream or '"schemaVersion"' in head_of(path)
    return _is_envelope(data) or (has_stream and not (isinstance(data, dict) and "version" in data))


def _refuse_stream(path: Path) -> None:
    first = _FIRST_KEY.match(head_of(path))
    if first and first[1] in VALIDATORS:
        envelope = path.with_suffix(".json")
        which = f": {envelope}" if envelope != path and envelope.is_file() else ", the <name>.json beside it"
        raise SetupError(f"{path} is a report's stream, not its envelope.", f"Give the envelope{which}") from None


def locate_results(location: str, envelope_path: Path, file: EnvelopeFile) -> Path | Problem:
    """Returns the file that `results.location` names, or the problem that forbids reading it."""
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
            return file.problem(Code.LOCATION_ESCAPES, place, message, _RESULTS_HINT)
        if os.path.lexists(folder / spelling):
            return folder / spelling
    return folder / spellings[0]


@contextlib.contextmanager
def open_results(path: Path) -> Iterator[ResultsFile]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe could wait for ever.
            raise SetupError(f"The results {path} are not a regular file.", _RESULTS_HINT)
        if status.st_size > MAX_STREAM:
            raise SetupError(f"{path} is larger than the limit of {MAX_STREAM // MEGABYTE} MB.")
        note_input(path)
        with path.open("rb") as file:
            yield ResultsFile(path, file)
    except OSError as error:
        raise SetupError(f"Cannot read the results {path}: {reason_of(error)}.", _RESULTS_HINT) from None


class ResultsFile:
    """An open stream, in whichever encoding it was saved."""

    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self._path, self._file = path, file
        self._encoding = json.detect_encoding(file.read(4))  # Its codecs consume a BOM.

    def lines(self) -> Iterator[str]:
        """Yields the lines without a BOM, and with LF line ends."""
        self._file.seek(0)
        text = io.TextIOWrapper(self._file, self._encoding, "surrogateescape")
        number, is_blank = 0, True
        try:
            while line := text.readline(MAX_LINE + 1):
                number += 1
                if len(line) > MAX_LINE or number > _MAX_LINES:
                    limit = f"{_MAX_LINES:,} lines" if number > _MAX_LINES else f"{MAX_LINE // MEGABYTE} MB to a line"
                    raise SetupError(f"{self._path}:{number}: this is beyond the limit of {limit}.")
                if not line.isascii() and _UNDECODED.search(line):
                    raise self._not_text(number)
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
            how = _CONVERSIONS.get(self._encoding, "encoding or line ends")
            message = f"Conversion alone broke the digest: the stream's {how} changed (LF, CRLF), and no message did."
            hint = "Get the file as it was written. For Git, put `*.ndjson -text` in .gitattributes."
            yield file.problem(Code.DIGEST_CONVERTED, place, message, hint)
        else:
            yield file.problem(Code.DIGEST_MISMATCH, place, f"The digest is not that of the results, sha256:{actual}.")

    def _digests_before_conversion(self) -> set[str]:
        """Returns the digests that the text would have as UTF-8 with LF or CRLF, with and without blank lines."""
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
        return SetupError(f"{self._path}:{line}: this is not {self._encoding.removesuffix('-sig').upper()} text.")


class MessagesSchema:
    """The JSON Schema of `--messages-schema`, which each message must then fit."""

    def __init__(self, path: Path) -> None:
        self._path = path
        schema = read_json(path)
        if not isinstance(schema, dict) or not isinstance(dialect := schema.get("$schema", ""), str):
            raise SetupError(f"{path} is not a JSON Schema.", _SCHEMA_HINT)
        validator = validator_for(schema, default=Draft202012Validator)
        try:
            validator.check_schema(schema)
        except SchemaError as error:
            raise SetupError(f"{path} is not a JSON Schema: {clipped(error.message)}.", _SCHEMA_HINT) from None
        resource = specification_with(dialect, default=DRAFT202012).create_resource(schema)
        # A registry of our own fetches nothing. Crawled once, it is not searched again at each reference.
        self._validator = validator(schema, registry=Registry().with_resource(resource.id() or "", resource).crawl())
        if self._error_in({"testStepFinished": None}) is None:
            raise SetupError(f"{path} is not a schema of Cucumber Messages: it would accept anything.", _SCHEMA_HINT)

    def checking(self, messages: Iterable[tuple[int, Any]], problems: Problems) -> Iterator[tuple[int, Any]]:
        for line, message in messages:
            if error := self._error_in(message):
                problems.add(Code.SCHEMA_VIOLATION, line, f"{error}.")
            yield line, message

    def _error_in(self, message: Any) -> str | None:
        try:
            error = best_match(self._validator.iter_errors(message))
        except Unresolvable as error:
            raise SetupError(f"{self._path} refers to {error.ref}, which is not in it.", _SCHEMA_HINT) from None
        except RecursionError:
            raise SetupError(f"{self._path} refers to itself without end.", _SCHEMA_HINT) from None
        return None if error is None else f"{error.json_path}: {error.message}"
