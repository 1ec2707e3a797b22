"""What `tck verify` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from tck.core.errors import Exit
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, counted
from tck.report.problems import Code, Problem
from tck.report.report import tally
from tck.report.summary import OutcomeCounts, capability_table, identity, outcome_counts, totals
from tck.verification.judge import Verification
from tck.verification.verifying import Unusable

_Soundness = Literal["sound", "unsound", "cannot tell"]
_Fulfilment = Literal["met", "not met", "cannot tell"]

_VERDICTS: dict[Exit, _Soundness] = {Exit.HOLDS: "sound", Exit.PROBLEM: "unsound", Exit.CANNOT_TELL: "cannot tell"}
_REQUIREMENTS: dict[Exit, _Fulfilment] = {Exit.HOLDS: "met", Exit.PROBLEM: "not met", Exit.CANNOT_TELL: "cannot tell"}


class ProblemJson(JsonModel):
    code: Code
    proven: bool = Field(description="False if something could not be checked.")
    file: str = Field(description="The envelope or the stream.")
    line: int = Field(ge=1)
    message: str
    hint: str | None


class CheckedJson(JsonModel):
    path: str
    verdict: _Soundness = Field(description="Of the report itself, whatever was required.")
    exit: Annotated[Exit, WithJsonSchema({"enum": [0, 1, 3]})]
    name: str
    suite: str | None = Field(description="The release that the sources were recognised as.")
    tally: OutcomeCounts | None = Field(description="Null if the results were not read.")
    unexamined: list[str] = Field(description="Declared, but none of the suite's scenarios for it ran.")
    required: list[str]
    requirements: _Fulfilment | None = Field(description="Null without --require.")
    problems: list[ProblemJson]
    notes: list[str]


class ErrorJson(JsonModel):
    message: str
    hint: str | None


class UnusableJson(JsonModel):
    path: str
    verdict: Literal["unusable"]
    exit: Literal[Exit.UNUSABLE]
    error: ErrorJson


class VerifyOutput(JsonOutput):
    """`tck verify --format json`.

    One entry for each report, in the order given.
    """

    exit: Exit
    reports: list[CheckedJson | UnusableJson]


def verify_document(checked: Sequence[Verification | Unusable]) -> Document:
    blocks = [block for one in checked if isinstance(one, Verification) for block in _report(one)]
    if len(checked) > 1:
        counts = Counter(_VERDICTS[one.soundness] if isinstance(one, Verification) else "unusable" for one in checked)
        parts = [f"{counts[verdict]} {verdict}" for verdict in (*_VERDICTS.values(), "unusable") if counts[verdict]]
        if unmet := sum(isinstance(one, Verification) and one.requirements is Exit.PROBLEM for one in checked):
            parts.append(f"{unmet} short of the requirements")
        worst = Exit.worst(one.exit_code for one in checked)
        blocks += [Heading(counted(len(checked), "report")), Line(", ".join(parts), EXIT_TONES[worst])]
    return blocks


def _report(one: Verification) -> Iterator[Block]:
    is_unsound = one.soundness is Exit.PROBLEM
    yield from identity(one.report) if one.report else [Heading(one.name)]
    if one.report and one.report.results and not is_unsound:
        yield from capability_table(one.report)
    of_report = [problem for problem in one.problems if not problem.is_about_requirement]
    yield from _problems(one, "Problems", [problem for problem in of_report if problem.is_proven])
    yield from _problems(one, "Could not be checked", [problem for problem in of_report if not problem.is_proven])
    yield from _problems(one, "Requirements", [problem for problem in one.problems if problem.is_about_requirement])
    if notes := [*(f"{tag} is declared, not examined." for tag in one.unexamined if not is_unsound), *one.notes]:
        yield Heading("Notes", 2)
        yield Items(notes)
    yield Line(_conclusion(one, sum(problem.is_proven for problem in of_report)), EXIT_TONES[one.soundness])
    if one.requirements is not None:
        yield Line(
            f"Required {', '.join(one.required)}: {_REQUIREMENTS[one.requirements]}.", EXIT_TONES[one.requirements]
        )


def _problems(one: Verification, title: str, problems: Sequence[Problem]) -> Iterator[Block]:
    if problems:
        yield Heading(title, 2)
        yield Items([f"{one.file_of(p)}:{p.line}: {p.code}: {p.message} {p.hint or ''}".rstrip() for p in problems])


def _conclusion(one: Verification, proven: int) -> str:
    if proven:
        return f"✗ {one.path} is unsound: {counted(proven, 'problem')}. Its results cannot be relied on."
    results = totals(one.report.results) if one.report else "no results were read"
    if one.soundness is Exit.HOLDS:
        return f"✓ {one.path} is sound, and a whole run of {one.suite}: {results}."
    return f"? Cannot tell whether {one.path} is sound: {results}."


def verify_json(checked: Sequence[Verification | Unusable]) -> VerifyOutput:
    return VerifyOutput(exit=Exit.worst(one.exit_code for one in checked), reports=list(map(_report_json, checked)))


def _report_json(one: Verification | Unusable) -> CheckedJson | UnusableJson:
    if isinstance(one, Unusable):
        error = ErrorJson(message=one.error.message, hint=one.error.hint)
        return UnusableJson(path=str(one.path), verdict="unusable", exit=Exit.UNUSABLE, error=error)
    return CheckedJson(
        path=str(one.path),
        verdict=_VERDICTS[one.soundness],
        exit=one.exit_code,
        name=one.name,
        suite=one.suite,
        tally=outcome_counts(tally(one.report.results)) if one.report else None,
        unexamined=list(one.unexamined),
        required=list(one.required),
        requirements=None if one.requirements is None else _REQUIREMENTS[one.requirements],
        problems=[
            ProblemJson(
                code=p.code, proven=p.is_proven, file=str(one.file_of(p)), line=p.line, message=p.message, hint=p.hint
            )
            for p in one.problems
        ],
        notes=list(one.notes),
    )
