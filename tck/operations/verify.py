"""Reads a stranger's report, and asks the judge about it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from tck.files.documents import read_json, validated
from tck.files.lines import read_lines
from tck.files.text import read_bytes
from tck.judges.verify import Verification
from tck.model.errors import Exit, SetupError
from tck.report.envelope import Envelope
from tck.report.problems import Code, Problem
from tck.report.reading import build_report

PathLike = str | os.PathLike[str]


def verify(
    report: PathLike,
    *,
    suites: Iterable[PathLike] = (),
    require: Iterable[str] = (),
    results: PathLike | None = None,
    messages_schema: PathLike | None = None,
) -> Verification:
    path = Path(report)
    envelope = validated(Envelope, read_json(path), path)
    data = read_bytes(Path(results) if results else path.with_name(Path(envelope.results.location).name))
    problems = []
    if envelope.results.digest is None:
        problems.append(Problem(Code.NO_DIGEST, "The envelope has no digest.", in_envelope=True))
    elif envelope.results.digest != f"sha256:{hashlib.sha256(data).hexdigest()}":
        problems.append(Problem(Code.DIGEST_MISMATCH, "The digest is not that of the stream.", in_envelope=True))
    built = build_report(envelope, read_lines(data.decode().split("\n"), path))
    return Verification(built.name, path, envelope, built, tuple(problems), suite=envelope.tck.spec_revision)


def open_report(path: PathLike, suites: Iterable[PathLike] = ()) -> Verification:
    """For commands that build on a report. It has a `report`, and it is sound or could not be fully checked."""
    verification = verify(path, suites=suites)
    if verification.exit_code is Exit.PROBLEM or verification.report is None:
        detail = "\n".join(f"{problem.code}: {problem.message}" for problem in verification.problems)
        raise SetupError(f"{path} fails verification.", f"`tck verify {path}` says more.", detail)
    return verification


def find_envelopes(paths: Iterable[PathLike]) -> list[Path]:
    """A file stands for itself, and a folder for the envelopes in it."""
    found = []
    for path in map(Path, paths):
        found += (
            [p for p in sorted(path.glob("*.json")) if "schemaVersion" in read_json(p)] if path.is_dir() else [path]
        )
    return found
