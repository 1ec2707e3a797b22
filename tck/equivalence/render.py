"""What `tck capture` and `tck equivalence` print."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, WithJsonSchema

from tck.comparison.findings import DiffVerdict, SideEvidence
from tck.comparison.render import (
    TONES,
    ComparisonExit,
    FindingJson,
    SummaryJson,
    UnusedEntryJson,
    allow_list_blocks,
    details,
    unused_clause,
)
from tck.core.errors import Exit
from tck.core.values import decode, show
from tck.equivalence.captures import StackJson
from tck.equivalence.capturing import CaptureResult
from tck.equivalence.cases import OBSTACLES, StackFacts
from tck.equivalence.causes import FlagCause
from tck.equivalence.judge import Equivalence
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, Table, Verbatim, counted
from tck.report.problems import some_of

_WORDS = {
    DiffVerdict.DIVERGENT: "divergent",
    DiffVerdict.UNKNOWN: "unknown",
    DiffVerdict.ALLOWED: "allowed-difference",
    DiffVerdict.EQUIVALENT: "equal",
}
_VALUE_CHANGES = "Changes of value"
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


class FlagCauseJson(JsonModel):
    flag: str
    fixture: str
    stacks: list[str] = Field(description="The left and the right one.")
    cause: str
    verdict: _Word
    changes_value: bool
    contexts: int = Field(ge=1, description="How many of the flag's cases have this cause.")
    asked: int = Field(ge=1, description="How many cases the flag has in the fixture.")
    example: str = Field(description="The id of one of its findings.")


class EquivalenceOutput(JsonOutput):
    """`tck equivalence --format json`, and diff.json."""

    exit: ComparisonExit
    verdict: _Word
    message: str
    stacks: list[StackJson] = Field(min_length=2)
    summary: SummaryJson
    verdicts: list[FixtureVerdictJson] = Field(min_length=1)
    unused_allowances: list[UnusedEntryJson]
    causes: list[FlagCauseJson] = Field([], description="One for each flag and cause. Changes of value come first.")
    notes: list[str] = Field([])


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
        causes=list(map(_cause_json, result.causes)),
        notes=list(_notes(result)),
    )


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
        [judged.fixture, Line(_WORDS[judged.verdict], TONES[judged.verdict]), judged.cases, len(judged.findings)]
        for judged in result.verdicts
    ]
    changed = sorted({cause.flag for cause in result.causes if _section_of(cause) == _VALUE_CHANGES})
    return [
        *blocks,
        *allow_list_blocks([cause.difference for cause in result.causes], result.unused),
        Heading("Summary", 2),
        Table(["Fixture", "Verdict", "Cases", "Findings"], rows),
        *[Line(f"The value changes for {counted(len(changed), 'flag')}: {some_of(changed)}.", "bad")] * bool(changed),
        *(Line(note, "doubt") for note in _notes(result)),
        Line(_conclusion(result), "bad" if result.unused else TONES[result.verdict]),
    ]


def _section_of(cause: FlagCause) -> str:
    if cause.difference.verdict is DiffVerdict.ALLOWED:
        return "Allowed"
    return _VALUE_CHANGES if cause.difference.changes_value else "Other differences"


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


def _cause_json(cause: FlagCause) -> FlagCauseJson:
    difference = cause.difference
    return FlagCauseJson(
        flag=cause.flag,
        fixture=cause.fixture,
        stacks=list(cause.example.stacks),
        cause=difference.text,
        verdict=_WORDS[difference.verdict],
        changes_value=difference.changes_value,
        contexts=len(difference.findings),
        asked=cause.asked,
        example=cause.example.id,
    )


def _notes(result: Equivalence) -> Iterator[str]:
    for library, names in result.shared_evaluators.items():
        yield (
            f"{' and '.join(names)} evaluate targeting rules with the same library, {library}. So this cannot show how "
            "another one reads a rule or splits a rollout: compare with the stack that you will really run, too."
        )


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
