"""Verifies the reports to show, and has the words that every format uses for how far each can be believed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from tck.core.errors import Exit, SetupError
from tck.files.outputs import check_output
from tck.output.document import shortened
from tck.output.progress import NO_PROGRESS, Progress
from tck.report.report import BY_CONCERN, TELLING
from tck.report.summary import count_of
from tck.show.matrix import Cell, Matrix, line_up
from tck.verification.judge import Verification
from tck.verification.verifying import PathLike, Unusable, verify_all


class ReportStatus(StrEnum):
    """How far a report can be believed."""

    VERIFIED = "verified"
    UNCHECKED = "not fully checked"
    UNSOUND = "failed verification"
    UNREADABLE = "unreadable"


_STANDINGS = {
    Exit.HOLDS: ReportStatus.VERIFIED,
    Exit.CANNOT_TELL: ReportStatus.UNCHECKED,
    Exit.PROBLEM: ReportStatus.UNSOUND,
}


@dataclass(frozen=True)
class Shown:
    """`label` is the report's name, with what tells it from its namesakes. `error` is why it was unreadable."""

    label: str
    verification: Verification
    error: SetupError | None = None

    @property
    def standing(self) -> ReportStatus:
        return ReportStatus.UNREADABLE if self.error else _STANDINGS[self.verification.exit_code]


@dataclass(frozen=True)
class ShownReports:
    """The reports are the matrix's columns, in order."""

    reports: Sequence[Shown]
    matrix: Matrix

    @property
    def exit_code(self) -> Exit:
        """Showing is no verdict: a report that failed verification was shown, with its mark."""
        return Exit.UNUSABLE if any(shown.error for shown in self.reports) else Exit.HOLDS


def show(
    paths: Iterable[PathLike],
    *,
    suites: Iterable[PathLike] = (),
    results: str | None = None,
    output: str | None = None,
    progress: Progress = NO_PROGRESS,
) -> ShownReports:
    """An unreadable file keeps its place among the others. If none can be read, there is nothing to show."""
    reports = [
        Shown(one.path.stem, Verification(one.path.stem, one.path), one.error)
        if isinstance(one, Unusable)
        else Shown(one.name.strip() or one.path.stem, one)
        for one in verify_all(paths, suites=suites, results=results, progress=progress)
    ]
    errors = [shown.error for shown in reports if shown.error]
    if errors and len(errors) == len(reports):
        raise SetupError("\n".join(error.message for error in errors), errors[0].hint, errors[0].detail)
    check_output(Path(output) if output else None, "-o")
    labelled = [replace(shown, label=label) for shown, label in zip(reports, _labels(reports), strict=True)]
    return ShownReports(labelled, line_up([shown.verification.report for shown in reports]))


def _labels(reports: Sequence[Shown]) -> list[str]:
    namesakes: dict[str, list[Verification]] = {}
    for shown in reports:
        namesakes.setdefault(shown.label, []).append(shown.verification)
    marks = {name: iter(_distinctions(group)) for name, group in namesakes.items() if len(group) > 1}
    labels = [f"{s.label} ({next(marks[s.label])})" if s.label in marks else s.label for s in reports]
    # A report may call itself what another was just labelled.
    if len(set(labels)) < len(labels):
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


MAX_NAME = 120
_MAX_FINDINGS = 20

MEANINGS = {
    ReportStatus.VERIFIED: "It is consistent and complete. That does not prove that the run happened.",
    ReportStatus.UNCHECKED: "Nothing is proven wrong, but it may be incomplete or altered.",
    ReportStatus.UNSOUND: "What it says is only a claim. Do not rely on it.",
    ReportStatus.UNREADABLE: "Nothing is known about its results.",
}


def verdict(shown: Shown) -> str:
    return f"{shown.standing.capitalize()}. {MEANINGS[shown.standing]}"


def marked_label(shown: Shown) -> str:
    label = shortened(shown.label, MAX_NAME)
    return label if shown.standing is ReportStatus.VERIFIED else f"{label} [{shown.standing}]"


def findings(shown: Shown) -> list[str]:
    """Why it is not verified, with the proven problems first."""
    if shown.error:
        return [" ".join(filter(None, [shown.error.message, shown.error.hint]))]
    problems = sorted(shown.verification.problems, key=lambda problem: not problem.is_proven)
    lines = [
        f"{p.code} ({'envelope' if p.in_envelope else 'stream'}, line {p.line}): {p.message} {p.hint or ''}".rstrip()
        for p in problems[:_MAX_FINDINGS]
    ]
    if (more := len(problems) - len(lines)) > 0:
        lines.append(f"And {more:,} more, which tck verify lists.")
    return lines


def suite_of(shown: Shown) -> str:
    """The suite that the sources were recognised as. The envelope's own word is only a claim."""
    verification = shown.verification
    if verification.suite:
        return verification.suite
    tck = verification.envelope and verification.envelope.tck
    return f"unknown (claims {shortened(tck.spec_release or tck.spec_revision, MAX_NAME)})" if tck else "unknown"


def cell_phrases(cell: Cell) -> list[str]:
    """The phrase that counts most comes first."""
    if cell.state not in TELLING:
        return [str(cell.state), *["withheld for a known deviation"] * cell.withheld]
    return [count_of(outcome, cell.counts[outcome]) for outcome in BY_CONCERN if cell.counts[outcome]]
