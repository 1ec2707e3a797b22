"""What `tck capture` and `tck equivalence` print."""

from __future__ import annotations

from typing import Any

from tck.comparison import render as difference
from tck.comparison.findings import Verdict
from tck.equivalence.capturing import CaptureResult
from tck.equivalence.cases import OBSTACLES, StackFacts
from tck.equivalence.judge import Equivalence
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, Table, counted


def capture_json(result: CaptureResult) -> dict[str, Any]:
    failed = result.answered - result.evidence.answered
    return {
        "version": 1,
        "exit": result.exit_code,
        "stack": result.stack.to_json(),
        "file": result.path and str(result.path),
        "answered": result.answered,
        "resolved": result.resolved,
        **({"generalErrors": failed} if failed else {}),
        "unanswered": result.unanswered,
    }


def capture_document(result: CaptureResult) -> Document:
    name = result.stack.name
    blocks = [
        Line(f"{counted(count, 'case')} not asked: {name} {OBSTACLES[obstacle]}.", "doubt")
        for obstacle, count in result.unanswered.items()
    ]
    if not result.answered:
        return [*blocks, Line("Nothing was answered, so nothing was written.", "doubt")]
    if defaults := result.answered - result.resolved:
        blocks.append(Line(f"{counted(defaults, 'case')} gave an error or only the code default.", "doubt"))
    captured = f"Captured {counted(result.answered, 'case')} of {name} in {result.path}."
    done = captured if result.path else "The earlier file was left as it is."
    return [*blocks, Line(f"{done} {result.evidence.sentence('had answers')}", EXIT_TONES[result.exit_code])]


_WORDS = {
    Verdict.DIVERGENT: "divergent",
    Verdict.UNKNOWN: "unknown",
    Verdict.ALLOWED: "allowed-difference",
    Verdict.EQUIVALENT: "equal",
}


def equivalence_json(result: Equivalence) -> dict[str, Any]:
    return {
        "version": 1,
        "exit": result.exit_code,
        "verdict": _WORDS[result.verdict],
        "message": _conclusion(result),
        "stacks": [stack.to_json() for stack in result.stacks],
        "summary": difference.summary_json(result.summary),
        "verdicts": [
            {
                "fixture": judged.fixture,
                "verdict": _WORDS[judged.verdict],
                "cases": judged.cases,
                "findings": [difference.finding_json(finding) for finding in judged.findings],
            }
            for judged in result.verdicts
        ],
        "unusedAllowances": difference.unused_json(result.unused),
    }


def equivalence_document(result: Equivalence) -> Document:
    first, *others = (stack.name for stack in result.stacks)
    blocks: list[Block] = [Heading(f"{first} against {', '.join(others)}"), Items(list(map(_described, result.stacks)))]
    for judged in result.verdicts:
        if judged.findings:
            blocks += [Heading(judged.fixture, 2), *difference.finding_blocks(judged.findings)]
    rows: list[list[str | int | Line]] = [
        [
            judged.fixture,
            Line(_WORDS[judged.verdict], difference.TONES[judged.verdict]),
            judged.cases,
            len(judged.findings),
        ]
        for judged in result.verdicts
    ]
    return [
        *blocks,
        *difference.allow_list_blocks([f for judged in result.verdicts for f in judged.findings], result.unused),
        Heading("Summary", 2),
        Table(["Fixture", "Verdict", "Cases", "Findings"], rows),
        difference.severities_line(result.summary),
        Line(_conclusion(result), "bad" if result.unused else difference.TONES[result.verdict]),
    ]


def _described(stack: StackFacts) -> str:
    provider = " ".join(filter(None, [stack.provider, stack.version]))
    return f"{stack.name}: {provider or 'no name'} ({stack.language}, {stack.sdk})" if stack.sdk else stack.name


def _conclusion(result: Equivalence) -> str:
    counts = result.summary.entities["case"]
    scope = counted(sum(counts.values()), "case")
    allowed, unknown = counts[Verdict.ALLOWED], counts[Verdict.UNKNOWN]
    if result.verdict is Verdict.DIVERGENT:
        text = f"Divergent in {counts[Verdict.DIVERGENT]:,} of {scope}" + (
            f", unknown in {unknown:,}." if unknown else "."
        )
    elif result.verdict is Verdict.UNKNOWN and not unknown:
        text = "Cannot tell: nothing is proven to diverge, but too little was compared."
    elif result.verdict is Verdict.UNKNOWN:
        text = f"Cannot tell: nothing is proven to diverge, but {unknown:,} of {scope} could not be compared."
    else:
        text = f"Found no difference in {scope}" + (f" but the {allowed:,} allowed." if allowed else ".")
    text += f" {result.evidence.sentence('were really compared')}"
    return text + difference.unused_clause(result.unused)
