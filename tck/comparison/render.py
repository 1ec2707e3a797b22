"""The text of `tck compare`. `tck equivalence` shares the parts about findings and allow lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from tck.comparison.allowances import ALLOWABLE_FIELDS, UnusedEntry
from tck.comparison.causes import Difference
from tck.comparison.entries import flag_entry
from tck.comparison.findings import SIDES, DiffFinding, DiffVerdict, SideEvidence
from tck.comparison.result import ComparedReport, Comparison
from tck.core.values import decode, show
from tck.output.document import Block, Document, Heading, Items, Line, Table, Tone, Verbatim, counted
from tck.report.problems import some_of
from tck.suite.requirements import Level

TONES: dict[DiffVerdict, Tone] = {
    DiffVerdict.DIVERGENT: "bad",
    DiffVerdict.INCONCLUSIVE: "doubt",
    DiffVerdict.ALLOWED: "good",
    DiffVerdict.INFORMATION: "quiet",
    DiffVerdict.EQUIVALENT: "good",
}

_MAX_SHOWN = 50  # A few screens of text. The JSON has the rest.
_FEW = 3  # About as many entries for one cause as a person will paste one by one.
# We never suggest an entry that would allow any value or any error.
_OFFERED_BY_FIELD = frozenset(ALLOWABLE_FIELDS) - {"value", "errorCode"}


def comparison_document(comparison: Comparison) -> Document:
    left, right = comparison.left_report, comparison.right_report
    return [
        Heading(f"{left.name} against {right.name}"),
        Items([f"left: {_described(left)}", f"right: {_described(right)}"]),
        *_difference_blocks(comparison.causes),
        *allow_list_blocks(comparison.causes, comparison.unused),
        Heading("Summary", 2),
        Table(
            ["Category", *(verdict.word for verdict in DiffVerdict)],
            [[name, *counts.values()] for name, counts in comparison.summary.entities.items()],
        ),
        *(Line(note, "doubt") for note in comparison.notes),
        Line(comparison.message, "bad" if comparison.unused else TONES[comparison.verdict]),
    ]


def _difference_blocks(differences: Sequence[Difference]) -> Iterator[Block]:
    """Shows each cause with one example. Divergent causes are all shown; other lists may be cut short."""
    for verdict in DiffVerdict:
        found = [difference for difference in differences if difference.verdict is verdict]
        limit = len(found) if verdict is DiffVerdict.DIVERGENT else _MAX_SHOWN
        for difference in found[:limit]:
            example = _example_of(difference)
            lines = list(details(example))
            if difference.text == example.message:
                count = f" ({len(difference.findings):,} times)" * (len(difference.findings) > 1)
                yield Line(f"{verdict.word}: {example.message}{count}", TONES[verdict])
            else:
                yield Line(f"{verdict.word}: {difference.text}: {_extent(difference)}", TONES[verdict])
                lines.insert(0, example.message)
            yield Verbatim("\n".join(lines))
        if len(found) > limit:
            yield Line(f"… and {len(found) - limit:,} more like these. The JSON has them all.", "quiet")


def _example_of(difference: Difference) -> DiffFinding:
    def severity(finding: DiffFinding) -> list[tuple[int, int]]:
        return sorted((failure.harm.rank, list(Level).index(failure.level)) for failure in finding.failures)

    return min(difference.findings, key=severity)


def _extent(difference: Difference) -> str:
    scenarios = {entity for f in difference.findings for entity in f.covers if entity[0] == "scenario"}
    parts = [
        *(str(grade) for grade in (difference.harm, difference.level) if grade),
        counted(len(scenarios), "scenario"),
    ]
    return ", ".join(parts) + (f" ({some_of(difference.flags)})" if difference.flags else "")


def allow_list_blocks(differences: Sequence[Difference], unused: Sequence[UnusedEntry]) -> Iterator[Block]:
    if unused:
        yield Heading("Unused entries of the allow list", 2)
        yield Items([f"Entry {entry.number}, {entry.entry}: {entry.why}." for entry in unused])
    divergent = [difference for difference in differences if difference.verdict is DiffVerdict.DIVERGENT]
    if divergent:
        yield Heading("To accept a difference", 2)
        yield Line("Paste its entry into the file that you give as --allow, and write a rationale.")
        yield Verbatim("\n".join(_offers(divergent)).rstrip())


def _offers(differences: Sequence[Difference]) -> Iterator[str]:
    """Suggests allow-list entries: one for a field or a kind of context that often differs for a flag, else pinned.

    A cause with many pinned entries gets only its first.
    """

    def kind(finding: DiffFinding) -> tuple[str, str, frozenset[str]] | None:
        fields = frozenset(finding.fields) - finding.allowed_fields
        if finding.flag is not None and fields and fields <= _OFFERED_BY_FIELD:
            return finding.flag, "field", fields
        is_odd = finding.flag is not None and finding.context_kind == "wrong-type"
        return (finding.flag or "", "contexts", frozenset(["wrong-type"])) if is_odd else None

    findings = {finding.id: finding for difference in differences for finding in difference.findings}
    counts = Counter(map(kind, findings.values()))
    common = {found for found, count in counts.items() if found and count >= _FEW}
    by_field = sorted({(member, text, flag) for flag, member, texts in common for text in texts})
    yield from (flag_entry(*entry) for entry in by_field[:_MAX_SHOWN])
    pinned: dict[str, DiffFinding] = {}
    for difference in differences:
        rest = [finding for finding in difference.findings if kind(finding) not in common]
        pinned |= {finding.id: finding for finding in (rest if len(rest) <= _FEW else rest[:1])}
    offered = list(filter(None, (finding.allow_entry for finding in pinned.values())))[:_MAX_SHOWN]
    yield from offered
    if len(by_field) > _MAX_SHOWN or len(offered) + sum(counts[found] for found in common) < len(findings):
        yield "# The JSON has an allowEntry for every other finding."


def details(finding: DiffFinding) -> Iterator[str]:
    yield finding.id
    labels = finding.stacks or SIDES
    sides = (finding.left or finding.right,) if len(labels) == 1 else (finding.left, finding.right)
    width = max(map(len, labels)) + 1
    for label, side in zip(labels, sides, strict=True):
        yield f"{label + ':':<{width}} {_evidence(side)}"
    yield from (f"the {f.side} side failed: harm {f.harm}, level {f.level}" for f in finding.failures)
    yield from [f"flags: {', '.join(finding.flags)}"] * bool(finding.flags)
    yield from (f"allowed because: {rationale}" for rationale in finding.rationales)


def _evidence(evidence: SideEvidence) -> str:
    if evidence is None:
        return "(nothing)"
    return ", ".join(
        f"{name} {'absent' if held is None else show(decode(held), 400)}" for name, held in evidence.items()
    )


def _described(side: ComparedReport) -> str:
    return f"{side.provider} {side.version or ''}".rstrip() + f" ({side.purl or side.language})"
