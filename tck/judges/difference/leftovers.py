"""What found no partner. Different text is not incompatibility, so only a surplus is proven to be missing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tck.judges.difference.findings import Category, Evidence, Finding, Side, other
from tck.suite.scenarios import digest

_MAX_CANDIDATES = 10


def leftover_findings(category: Category, group: str, left: Sequence[str], right: Sequence[str]) -> Iterator[Finding]:
    """One for each entity. Nobody can tell which ones are the surplus, so they are numbered and not named."""
    longer: Side = "left" if len(left) > len(right) else "right"
    left_evidence, right_evidence = _candidates(left), _candidates(right)
    doubtful = min(len(left), len(right))
    for position in range(max(len(left), len(right))):
        is_surplus = position >= doubtful
        yield Finding(
            category=category,
            type="missing" if is_surplus else "unknown",
            key=f"{group}~{position - doubtful * is_surplus + 1}",
            identity=(longer,) if is_surplus else (),
            message=f"The {other(longer)} side lacks a {category} that the {longer} side has."
            if is_surplus
            else f"A {category} on each side has no partner, and one may be the other reworded.",
            left=left_evidence,
            right=right_evidence,
            covers=((category, ("leftover", group, position)),),
        )


def _candidates(names: Sequence[str]) -> Evidence:
    ordered = sorted(names)
    if len(ordered) <= _MAX_CANDIDATES:
        return {"candidates": ordered} if ordered else None
    return {"candidates": ordered[:_MAX_CANDIDATES], "count": len(ordered), "digest": digest(ordered, 8)}
