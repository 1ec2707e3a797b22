"""The result of `tck compare`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tck.core.privacy import without_urls
from tck.judges.difference.findings import Verdict
from tck.judges.difference.reports import Comparison
from tck.output.document import Block, Document, Heading, Items, Line, Table, counted
from tck.render import difference
from tck.report.envelope import Envelope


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
        "summary": difference.summary_json(comparison.summary),
        "findings": [difference.finding_json(finding) for finding in comparison.findings],
        "unusedAllowances": difference.unused_json(comparison.unused),
    }


def comparison_document(comparison: Comparison) -> Document:
    left, right = _side(comparison.left), _side(comparison.right)
    blocks: list[Block] = [
        Heading(f"{left['name']} against {right['name']}"),
        Items([f"left: {_described(left)}", f"right: {_described(right)}"]),
        *difference.finding_blocks(comparison.findings),
        *difference.allow_list_blocks(comparison.findings, comparison.unused),
        Heading("Summary", 2),
        Table(
            ["Category", *Verdict], [[name, *counts.values()] for name, counts in comparison.summary.entities.items()]
        ),
        difference.severities_line(comparison.summary),
        *(Line(note, "doubt") for note in _notes(comparison)),
    ]
    return [
        *blocks,
        Line(_conclusion(comparison), "bad" if comparison.unused else difference.TONES[comparison.verdict]),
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
    return text + difference.unused_clause(comparison.unused)
