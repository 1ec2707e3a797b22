"""What `tck capture` and `tck equivalence` print."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, WithJsonSchema

from tck.comparison.findings import DiffVerdict
from tck.comparison.render import (
    TONES,
    ComparisonExit,
    FindingJson,
    SummaryJson,
    UnusedEntryJson,
    allow_list_blocks,
    finding_blocks,
    severities_line,
    unused_clause,
)
from tck.core.errors import Exit
from tck.equivalence.captures import StackJson
from tck.equivalence.capturing import CaptureResult
from tck.equivalence.cases import OBSTACLES, StackFacts
from tck.equivalence.judge import Equivalence
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, Table, counted

_WORDS = {
    DiffVerdict.DIVERGENT: "divergent",
    DiffVerdict.UNKNOWN: "unknown",
    DiffVerdict.ALLOWED: "allowed-difference",
    DiffVerdict.EQUIVALENT: "equal",
}
_Word = Annotated[str, WithJsonSchema({"enum": list(_WORDS.values())})]
_COUNTS_BY_OBSTACLE = {
    "type": "object",
    "additionalProperties": False,
    "properties": {obstacle: {"type": "integer", "minimum": 0} for obstacle in OBSTACLES},
}


class CaptureOutput(JsonOutput):
    """`tck capture --format json`."""

    exit: Annotated[Exit, WithJsonSchema({"enum": [Exit.HOLDS, Exit.CANNOT_TELL]})]
    stack: StackJson
    file: str | None = Field(
        description="Null if nothing was written: nothing was answered, or a run that mostly failed would have "
        "replaced a file."
    )
    answered: NonNegativeInt
    resolved: NonNegativeInt
    errors: int = Field(
        default=0,
        ge=1,
        description="Answered cases that gave an unexpected error, raised or hung. Absent if there are none.",
    )
    unanswered: Annotated[dict[str, int], WithJsonSchema(_COUNTS_BY_OBSTACLE)]


class StackFindingJson(FindingJson):
    stacks: list[str] = Field(description="The left and the right one, or the one that could not be asked.")


class FixtureVerdictJson(JsonModel):
    fixture: str
    verdict: _Word
    cases: NonNegativeInt
    findings: list[StackFindingJson]


class EquivalenceOutput(JsonOutput):
    """`tck equivalence --format json`, and diff.json."""

    exit: ComparisonExit
    verdict: _Word
    message: str
    stacks: list[StackJson] = Field(min_length=2)
    summary: SummaryJson
    verdicts: list[FixtureVerdictJson] = Field(min_length=1)
    unused_allowances: list[UnusedEntryJson]


def capture_json(result: CaptureResult) -> CaptureOutput:
    failed = result.evidence.wanted - result.evidence.answered
    optional: dict[str, Any] = {"errors": failed} if failed else {}
    return CaptureOutput(
        exit=result.exit_code,
        stack=StackJson.of(result.stack),
        file=str(result.path) if result.path else None,
        answered=result.evidence.wanted,
        resolved=result.resolved,
        unanswered=result.unanswered,
        **optional,
    )


def capture_document(result: CaptureResult) -> Document:
    name, asked = result.stack.name, result.evidence.wanted
    blocks = [
        Line(f"{counted(count, 'case')} not asked: {name} {OBSTACLES[obstacle]}.", "doubt")
        for obstacle, count in result.unanswered.items()
    ]
    if not asked:
        return [*blocks, Line("Nothing was answered, so nothing was written.", "doubt")]
    if defaults := asked - result.resolved:
        blocks.append(Line(f"{counted(defaults, 'case')} gave an error or only the code default.", "doubt"))
    captured = f"Captured {counted(asked, 'case')} of {name} in {result.path}."
    done = captured if result.path else "The earlier file was left as it is."
    return [*blocks, Line(f"{done} {result.evidence.sentence('had answers')}", EXIT_TONES[result.exit_code])]


def equivalence_json(result: Equivalence) -> EquivalenceOutput:
    return EquivalenceOutput(
        exit=result.exit_code,
        verdict=_WORDS[result.verdict],
        message=_conclusion(result),
        stacks=list(map(StackJson.of, result.stacks)),
        summary=SummaryJson.model_validate(result.summary),
        verdicts=[
            FixtureVerdictJson(
                fixture=judged.fixture,
                verdict=_WORDS[judged.verdict],
                cases=judged.cases,
                findings=list(map(StackFindingJson.of, judged.findings)),
            )
            for judged in result.verdicts
        ],
        unused_allowances=list(map(UnusedEntryJson.of, result.unused)),
    )


def equivalence_document(result: Equivalence) -> Document:
    first, *others = (stack.name for stack in result.stacks)
    blocks: list[Block] = [Heading(f"{first} against {', '.join(others)}"), Items(list(map(_described, result.stacks)))]
    for judged in result.verdicts:
        if judged.findings:
            blocks += [Heading(judged.fixture, 2), *finding_blocks(judged.findings)]
    rows: list[list[str | int | Line]] = [
        [judged.fixture, Line(_WORDS[judged.verdict], TONES[judged.verdict]), judged.cases, len(judged.findings)]
        for judged in result.verdicts
    ]
    return [
        *blocks,
        *allow_list_blocks([f for judged in result.verdicts for f in judged.findings], result.unused),
        Heading("Summary", 2),
        Table(["Fixture", "Verdict", "Cases", "Findings"], rows),
        severities_line(result.summary),
        Line(_conclusion(result), "bad" if result.unused else TONES[result.verdict]),
    ]


def _described(stack: StackFacts) -> str:
    provider = " ".join(filter(None, [stack.provider, stack.version]))
    return f"{stack.name}: {provider or 'no name'} ({stack.language}, {stack.sdk})" if stack.sdk else stack.name


def _conclusion(result: Equivalence) -> str:
    counts = result.summary.entities["case"]
    scope = counted(sum(counts.values()), "case")
    allowed, unknown = counts[DiffVerdict.ALLOWED], counts[DiffVerdict.UNKNOWN]
    if result.verdict is DiffVerdict.DIVERGENT:
        text = f"Divergent in {counts[DiffVerdict.DIVERGENT]:,} of {scope}" + (
            f", unknown in {unknown:,}." if unknown else "."
        )
    elif result.verdict is DiffVerdict.UNKNOWN and not unknown:
        text = "Cannot tell: nothing is proven to diverge, but too little was compared."
    elif result.verdict is DiffVerdict.UNKNOWN:
        text = f"Cannot tell: nothing is proven to diverge, but {unknown:,} of {scope} could not be compared."
    else:
        text = f"Found no difference in {scope}" + (f" but the {allowed:,} allowed." if allowed else ".")
    text += f" {result.evidence.sentence('were really compared')}"
    return text + unused_clause(result.unused)
