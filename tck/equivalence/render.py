"""The text of `tck capture` and `tck equivalence`."""

from __future__ import annotations

from itertools import groupby

from tck.comparison.findings import DiffVerdict, SideEvidence
from tck.comparison.render import (
    TONES,
    allow_list_blocks,
    details,
)
from tck.core.values import decode, show
from tck.equivalence.cases import OBSTACLES, StackFacts
from tck.equivalence.result import CaptureResult, Equivalence, FlagCause
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, Table, Verbatim, counted
from tck.report.problems import some_of

_VALUE_CHANGES = "Changes of value"


def capture_document(result: CaptureResult) -> Document:
    name, asked = result.stack.name, result.answered
    blocks = [
        Line(f"{counted(count, 'case')} not asked: {name} {OBSTACLES[obstacle]}.", "doubt")
        for obstacle, count in result.unanswered.items()
    ]
    if not asked:
        return [*blocks, Line("Nothing was answered, so nothing was written.", "doubt")]
    if defaults := asked - result.resolved:
        blocks.append(Line(f"{counted(defaults, 'case')} gave an error or only the code default.", "doubt"))
    captured = f"Captured {counted(asked, 'case')} of {name} in {result.file}."
    done = captured if result.file else "The earlier file was left as it is."
    return [*blocks, Line(f"{done} {result.evidence.sentence('had answers')}", EXIT_TONES[result.exit_code])]


def equivalence_document(result: Equivalence) -> Document:
    first, *others = (stack.name for stack in result.stacks)
    blocks: list[Block] = [Heading(f"{first} against {', '.join(others)}"), Items(list(map(_described, result.stacks)))]
    for title, causes in groupby(result.causes, _section_of):
        blocks += [Heading(title, 2), *(_cause_line(cause, result) for cause in causes)]
    if unknown := [(judged.fixture, f) for judged in result.verdicts for f in judged.findings if f.type == "unknown"]:
        blocks.append(Heading("Not compared", 2))
    for fixture, finding in unknown:
        blocks += [Line(f"? {fixture}: {finding.message}", "doubt"), Verbatim("\n".join(details(finding)))]
    rows: list[list[str | int | Line]] = [
        [judged.fixture, Line(judged.verdict.word, TONES[judged.verdict]), judged.cases, len(judged.findings)]
        for judged in result.verdicts
    ]
    changed = sorted({cause.flag for cause in result.causes if _section_of(cause) == _VALUE_CHANGES})
    return [
        *blocks,
        *allow_list_blocks([cause.difference for cause in result.causes], result.unused),
        Heading("Summary", 2),
        Table(["Fixture", "Verdict", "Cases", "Findings"], rows),
        *[Line(f"The value changes for {counted(len(changed), 'flag')}: {some_of(changed)}.", "bad")] * bool(changed),
        *(Line(note, "doubt") for note in result.notes),
        Line(result.message, "bad" if result.unused else TONES[result.verdict]),
    ]


def _section_of(cause: FlagCause) -> str:
    if cause.verdict is DiffVerdict.ALLOWED:
        return "Allowed"
    return _VALUE_CHANGES if cause.changes_value else "Other differences"


def _cause_line(cause: FlagCause, result: Equivalence) -> Line:
    difference, example = cause.difference, cause.example
    scope = [cause.fixture] * (len(result.verdicts) > 1) + [" → ".join(example.stacks)] * (len(result.stacks) > 2)
    subject = cause.flag + (f" ({', '.join(scope)})" if scope else "")
    count = f"{len(difference.findings):,} of {counted(cause.asked, 'context')}"
    left, right = (_shown(side, difference.fields[0]) for side in (example.left, example.right))
    is_allowed = difference.verdict is DiffVerdict.ALLOWED
    why = "".join(f" Allowed because: {rationale}" for rationale in example.rationales) if is_allowed else ""
    text = f"{subject}: {difference.text}, in {count}. At {cause.place}: {left} → {right}.{why}"
    return Line(f"{'✓' if is_allowed else '✗'} {text}", TONES[difference.verdict])


def _shown(evidence: SideEvidence, field: str) -> str:
    held = (evidence or {}).get(field)
    return "none" if held is None else show(decode(held), 200)


def _described(stack: StackFacts) -> str:
    provider = " ".join(filter(None, [stack.provider, stack.version]))
    return f"{stack.name}: {provider or 'no name'} ({stack.language}, {stack.sdk})" if stack.sdk else stack.name
