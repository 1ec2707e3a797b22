"""What `tck compare` prints. `tck equivalence` shows findings, the summary and allow-list entries the same way."""

from __future__ import annotations

import glob
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tck.comparison.allowances import ALLOWABLE_FIELDS, Summary, Unused
from tck.comparison.findings import Evidence, Finding, Verdict
from tck.comparison.judge import Comparison
from tck.core.privacy import without_urls
from tck.core.values import decode, show
from tck.output.document import Block, Document, Heading, Items, Line, Table, Tone, Verbatim, counted
from tck.report.envelope import Envelope

TONES: dict[Verdict, Tone] = {
    Verdict.DIVERGENT: "bad",
    Verdict.UNKNOWN: "doubt",
    Verdict.ALLOWED: "good",
    Verdict.INFORMATION: "quiet",
    Verdict.EQUIVALENT: "good",
}

_MAX_SHOWN = 50
_MAX_SHOWN_ALLOWED = 10
_MIN_FOR_A_FIELD_ENTRY = 3
# To allow any value at all is never suggested.
_OFFERED_BY_FIELD = frozenset(ALLOWABLE_FIELDS) - {"value", "errorCode"}
_NEEDS_ESCAPES = re.compile("['\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "category": finding.category,
        "type": finding.type,
        "severity": finding.severity,
        "confidence": "deterministic",
        "verdict": finding.verdict,
        "message": finding.message,
        "flag": finding.flag,
        "fields": list(finding.fields),
        **({"stacks": list(finding.stacks)} if finding.stacks else {}),
        "left": finding.left,
        "right": finding.right,
        "rationales": list(finding.rationales),
        "allowEntry": _pinned_entry(finding) if finding.verdict is Verdict.DIVERGENT else None,
    }


def summary_json(summary: Summary) -> dict[str, Any]:
    return {"findings": summary.findings, "entities": summary.entities}


def unused_json(unused: Sequence[Unused]) -> list[dict[str, Any]]:
    return [{"number": entry.number, "entry": str(entry.entry), "why": entry.why} for entry in unused]


def finding_blocks(findings: Sequence[Finding], names: Sequence[str] = ("left", "right")) -> Iterator[Block]:
    """The gravest first, and only so many of each kind."""
    for verdict in Verdict:
        found = [finding for finding in findings if finding.verdict is verdict]
        limit = _MAX_SHOWN_ALLOWED if verdict is Verdict.ALLOWED else _MAX_SHOWN
        for finding in found[:limit]:
            yield Line(f"{verdict} ({finding.severity}): {finding.message}", TONES[verdict])
            yield Verbatim("\n".join(_details(finding, names)))
        if len(found) > limit:
            yield Line(f"… and {len(found) - limit:,} more that are {verdict}. The JSON has them all.", "quiet")


def severities_line(summary: Summary) -> Line:
    return Line(f"Findings: {', '.join(f'{count:,} {severity}' for severity, count in summary.findings.items())}.")


def allow_list_blocks(findings: Sequence[Finding], unused: Sequence[Unused]) -> Iterator[Block]:
    if unused:
        yield Heading("Unused entries of the allow list", 2)
        yield Items([f"Entry {entry.number}, {entry.entry}: {entry.why}." for entry in unused])
    divergent = [finding for finding in findings if finding.verdict is Verdict.DIVERGENT]
    if divergent:
        yield Heading("To accept a difference", 2)
        yield Line("Paste its entry into the file that you give as --allow, and write a rationale.")
        yield Verbatim("\n".join(_offers(divergent)).rstrip())


def unused_clause(unused: Sequence[Unused]) -> str:
    return f" The allow list has {len(unused)} unused {'entry' if len(unused) == 1 else 'entries'}." if unused else ""


def _offers(findings: Sequence[Finding]) -> Iterator[str]:
    """Where one field alone differs for a flag again and again, one entry stands for them all."""

    def kind(finding: Finding) -> tuple[str, tuple[str, ...]] | None:
        is_simple = finding.flag is not None and finding.fields and set(finding.fields) <= _OFFERED_BY_FIELD
        return (str(finding.flag), finding.fields) if is_simple else None

    counts = Counter(map(kind, findings))
    common = {found for found, count in counts.items() if found and count >= _MIN_FOR_A_FIELD_ENTRY}
    by_field = sorted({(field, flag) for flag, fields in common for field in fields})
    for field, flag in by_field[:_MAX_SHOWN]:
        yield _entry(field=field, flags=glob.escape(flag))
    pinned = [finding for finding in findings if kind(finding) not in common]
    yield from map(_pinned_entry, pinned[:_MAX_SHOWN])
    if len(by_field) > _MAX_SHOWN or len(pinned) > _MAX_SHOWN:
        yield "# The JSON has an allowEntry for every other finding."


def _pinned_entry(finding: Finding) -> str:
    left, right = (json.dumps(side, ensure_ascii=False) for side in (finding.left, finding.right))
    return _entry(finding=finding.id, left=_readable(left), right=_readable(right))


def _readable(text: str) -> str:
    """JSON in which whatever could not stand between TOML's single quotes, or be printed, is escaped."""
    return _NEEDS_ESCAPES.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _entry(**members: str) -> str:
    lines = (f"{name} = {_quoted(text)}\n" for name, text in members.items())
    return f'[[allow]]\n{"".join(lines)}rationale = ""\n'


def _quoted(text: str) -> str:
    if '"' in text and not _NEEDS_ESCAPES.search(text):
        return f"'{text}'"
    return _readable(json.dumps(text, ensure_ascii=False))


def _details(finding: Finding, names: Sequence[str]) -> Iterator[str]:
    yield finding.id
    labels = finding.stacks or names
    sides = (finding.left or finding.right,) if len(labels) == 1 else (finding.left, finding.right)
    width = max(map(len, labels)) + 1
    for label, side in zip(labels, sides, strict=True):
        yield f"{label + ':':<{width}} {_evidence(side)}"
    yield from (f"allowed because: {rationale}" for rationale in finding.rationales)


def _evidence(evidence: Evidence) -> str:
    if evidence is None:
        return "(nothing)"
    return ", ".join(
        f"{name} {'absent' if held is None else show(decode(held), 400)}" for name, held in evidence.items()
    )


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "version": 1,
        "exit": comparison.exit_code,
        "verdict": comparison.verdict,
        "message": _conclusion(comparison),
        "left": _side(comparison.left) | {"fullyChecked": "left" not in comparison.not_fully_checked},
        "right": _side(comparison.right) | {"fullyChecked": "right" not in comparison.not_fully_checked},
        "outcomesOnly": comparison.outcomes_only,
        "scenarios": {
            "compared": comparison.compared,
            "skippedByBoth": comparison.skipped_by_both,
            "testedByNeither": list(comparison.untested),
        },
        "notes": list(_notes(comparison)),
        "summary": summary_json(comparison.summary),
        "findings": [finding_json(finding) for finding in comparison.findings],
        "unusedAllowances": unused_json(comparison.unused),
    }


def comparison_document(comparison: Comparison) -> Document:
    left, right = _side(comparison.left), _side(comparison.right)
    blocks: list[Block] = [
        Heading(f"{left['name']} against {right['name']}"),
        Items([f"left: {_described(left)}", f"right: {_described(right)}"]),
        *finding_blocks(comparison.findings),
        *allow_list_blocks(comparison.findings, comparison.unused),
        Heading("Summary", 2),
        Table(
            ["Category", *Verdict], [[name, *counts.values()] for name, counts in comparison.summary.entities.items()]
        ),
        severities_line(comparison.summary),
        *(Line(note, "doubt") for note in _notes(comparison)),
    ]
    return [
        *blocks,
        Line(_conclusion(comparison), "bad" if comparison.unused else TONES[comparison.verdict]),
    ]


def _side(envelope: Envelope) -> dict[str, Any]:
    provider = envelope.provider
    return {
        "name": without_urls(envelope.name),
        "provider": without_urls(provider.name),
        "version": provider.version and without_urls(provider.version),
        "language": provider.language,
    }


def _described(side: dict[str, Any]) -> str:
    return f"{side['provider']} {side['version'] or ''}".rstrip() + f" ({side['language']})"


def _notes(comparison: Comparison) -> Iterator[str]:
    for side in comparison.not_fully_checked:
        yield f"The {side} report could not be fully checked. `tck verify` says why."
    for side in comparison.superseded:
        yield f"The {side} report is not the latest result: a newer run did not finish."
    if comparison.may_lack_scenarios:
        yield "Both reports may lack the same scenarios. It takes one that `tck verify` accepts."
    if comparison.suites_differ:
        yield "The suites differ. To compare scenario by scenario, run both sides with the same --suite DIR."
    if untested := comparison.untested:
        scope = counted(len(untested), "scenario")
        yield f"Neither side could test {scope}, which is no provider's fault: {_listed(untested)}"
    if unanswered := comparison.unanswered:
        yield (
            f"A general error, a hang or a skip may hide a difference in {counted(len(unanswered), 'scenario')}. "
            f"If such a failure is expected, declare it as a known deviation: {_listed(unanswered)}"
        )


def _listed(ids: Sequence[str]) -> str:
    return ", ".join(ids[:5]) + ", …" * (len(ids) > 5)


def _conclusion(comparison: Comparison) -> str:
    verdicts = [finding.verdict for finding in comparison.findings]
    scope = counted(comparison.compared, "scenario")
    if comparison.verdict is Verdict.DIVERGENT:
        text = f"Divergent: {counted(verdicts.count(Verdict.DIVERGENT), 'proven difference')}; both sides ran {scope}."
    elif comparison.verdict is Verdict.UNKNOWN:
        text = f"Cannot tell: nothing is proven to diverge, but not all could be compared; both sides ran {scope}."
    else:
        allowed = verdicts.count(Verdict.ALLOWED)
        text = f"Found no difference in {scope}" + (f" but the {allowed:,} allowed." if allowed else ".")
    text += f" {comparison.evidence.sentence()}"
    text += " Only outcomes were compared." if comparison.outcomes_only else ""
    text += f" Both sides skipped {comparison.skipped_by_both:,} more." if comparison.skipped_by_both else ""
    return text + unused_clause(comparison.unused)
