"""Gives each report a unique label."""

from __future__ import annotations

from collections.abc import Sequence

from tck.show.result import ShownReport, ShownReports
from tck.verification.result import Verification


def side_by_side(reports: Sequence[ShownReport]) -> ShownReports:
    """Returns the reports as the columns of a matrix. Those that share a name get a distinguishing mark."""
    labels = _labels(reports)
    return ShownReports(
        reports=[s.model_copy(update={"label": label}) for s, label in zip(reports, labels, strict=True)]
    )


def _labels(reports: Sequence[ShownReport]) -> list[str]:
    same_name: dict[str, list[Verification]] = {}
    for shown in reports:
        same_name.setdefault(shown.label, []).append(shown.verification)
    marks = {name: iter(_distinguishing_marks(group)) for name, group in same_name.items() if len(group) > 1}
    labels = [f"{s.label} ({next(marks[s.label])})" if s.label in marks else s.label for s in reports]
    # A report's own name may equal another's new label.
    if len(set(labels)) < len(labels):
        return [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    return labels


def _distinguishing_marks(same_name: Sequence[Verification]) -> Sequence[str]:
    """Returns the values of the first trait in which they all differ, or else their numbers."""
    for values in zip(*map(_traits, same_name), strict=True):
        if all(values) and len(set(values)) == len(values):
            return values
    return [str(number) for number, _ in enumerate(same_name, 1)]


def _traits(verification: Verification) -> list[str]:
    envelope, path = verification.envelope, verification.path
    own = [envelope.provider.language, envelope.provider.version or ""] if envelope else ["", ""]
    return [*own, f"SDK {envelope.sdk.version}" if envelope else "", path.parent.name, path.name]
