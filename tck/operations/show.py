"""Verifies reports and lines them up, so that none is ever shown without its standing."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tck.judges.matrix import Matrix, line_up
from tck.judges.verify import Verification
from tck.model.errors import Exit, SetupError
from tck.operations.verify import verify


class Standing(StrEnum):
    """How far a report can be believed."""

    VERIFIED = "verified"
    UNCHECKED = "not fully checked"
    UNSOUND = "failed verification"
    UNREADABLE = "unreadable"


_STANDINGS = {Exit.HOLDS: Standing.VERIFIED, Exit.CANNOT_TELL: Standing.UNCHECKED, Exit.PROBLEM: Standing.UNSOUND}


@dataclass(frozen=True)
class Shown:
    """`label` is the report's name, with what tells it from its namesakes. `error` is why it was unreadable."""

    label: str
    verification: Verification
    error: SetupError | None = None

    @property
    def standing(self) -> Standing:
        return Standing.UNREADABLE if self.error else _STANDINGS[self.verification.exit_code]


@dataclass(frozen=True)
class Showing:
    """The reports are the matrix's columns, in order."""

    reports: Sequence[Shown]
    matrix: Matrix

    @property
    def exit_code(self) -> Exit:
        """Showing is no verdict: a report that failed verification was shown, with its mark."""
        return Exit.UNUSABLE if any(shown.error for shown in self.reports) else Exit.HOLDS


def show(
    envelopes: Sequence[Path],
    *,
    suites: Sequence[str] = (),
    results: str | None = None,
    output: str | None = None,
    on_read: Callable[[], None] = lambda: None,
) -> Showing:
    """An unreadable file keeps its place among the others. If none can be read, there is nothing to show."""
    if results and len(envelopes) > 1:
        raise SetupError(
            f"--results names one stream, but there are {len(envelopes)} reports.", "Show them one by one."
        )
    read = []
    for path in envelopes:
        read.append(_read(path, suites, results))
        on_read()
    verifications = [verification for verification, _ in read]
    errors = [error for _, error in read if error]
    if errors and len(errors) == len(read):
        messages = dict.fromkeys(error.message for error in errors)
        raise SetupError("\n".join(messages), errors[0].hint, errors[0].detail)
    if output:
        _refuse_overwriting(output, verifications, results)
    reports = [Shown(label, *pair) for label, pair in zip(_labels(verifications), read, strict=True)]
    return Showing(reports, line_up([verification.report for verification in verifications]))


def _read(path: Path, suites: Sequence[str], results: str | None) -> tuple[Verification, SetupError | None]:
    try:
        return verify(path, suites=suites, results=results), None
    except SetupError as error:
        return Verification(path.stem, path), error


def _refuse_overwriting(output: str, verifications: Iterable[Verification], results: str | None) -> None:
    target = os.path.realpath(output)
    for verification in verifications:
        path, envelope = verification.path, verification.envelope
        stream = results or (path.parent / envelope.results.location if envelope else path)
        if target in (os.path.realpath(path), os.path.realpath(str(stream).replace("\0", ""))):
            raise SetupError(f"-o {output} would overwrite the report {path}.", "Choose another file.")


def _labels(verifications: Sequence[Verification]) -> list[str]:
    namesakes: dict[str, list[Verification]] = {}
    for verification in verifications:
        namesakes.setdefault(verification.name, []).append(verification)
    marks = {name: iter(_distinctions(group)) for name, group in namesakes.items() if len(group) > 1}
    labels = [f"{v.name} ({next(marks[v.name])})" if v.name in marks else v.name for v in verifications]
    # A report may call itself what another was just labelled.
    if max(Counter(labels).values(), default=1) > 1:
        return [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    return labels


def _distinctions(namesakes: Sequence[Verification]) -> Sequence[str]:
    """The first trait in which they all differ."""
    for values in zip(*map(_traits, namesakes), strict=True):
        if all(values) and len(set(values)) == len(values):
            return values
    return [str(number) for number, _ in enumerate(namesakes, 1)]


def _traits(verification: Verification) -> list[str]:
    envelope, path = verification.envelope, verification.path
    own = [envelope.provider.language, envelope.provider.version or ""] if envelope else ["", ""]
    return [*own, f"SDK {envelope.sdk.version}" if envelope else "", path.parent.name, path.name]
