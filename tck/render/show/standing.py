"""The words that every format of `tck show` uses for a report's standing, its suite and its cells."""

from __future__ import annotations

from tck.judges.matrix import BY_CONCERN, TELLING, Cell
from tck.operations.show import Shown, Standing
from tck.output.document import shortened
from tck.report.summary import count_of

MAX_NAME = 120
_MAX_FINDINGS = 20

MEANINGS = {
    Standing.VERIFIED: "It is consistent and complete. That does not prove that the run happened.",
    Standing.UNCHECKED: "Nothing is proven wrong, but it may be incomplete or altered.",
    Standing.UNSOUND: "What it says is only a claim. Do not rely on it.",
    Standing.UNREADABLE: "Nothing is known about its results.",
}


def verdict(shown: Shown) -> str:
    return f"{shown.standing.capitalize()}. {MEANINGS[shown.standing]}"


def marked_label(shown: Shown) -> str:
    label = shortened(shown.label, MAX_NAME)
    return label if shown.standing is Standing.VERIFIED else f"{label} [{shown.standing}]"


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
