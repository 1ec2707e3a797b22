"""What `tck verify` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tck.core.errors import Exit
from tck.output.document import EXIT_TONES, Block, Document, Heading, Items, Line, counted
from tck.report.problems import Problem
from tck.report.report import Outcome, tally
from tck.report.summary import capability_table, identity, totals
from tck.verification.judge import Verification
from tck.verification.verifying import Unusable

_VERDICTS = {Exit.HOLDS: "sound", Exit.PROBLEM: "unsound", Exit.CANNOT_TELL: "cannot tell", Exit.UNUSABLE: "unusable"}
_REQUIREMENTS = {Exit.HOLDS: "met", Exit.PROBLEM: "not met", Exit.CANNOT_TELL: "cannot tell"}


def verify_document(checked: Sequence[Verification | Unusable]) -> Document:
    blocks = [block for one in checked if isinstance(one, Verification) for block in _report(one)]
    if len(checked) > 1:
        counts = Counter(map(_verdict, checked))
        parts = [f"{counts[verdict]} {verdict}" for verdict in _VERDICTS.values() if counts[verdict]]
        if unmet := sum(isinstance(one, Verification) and one.requirements is Exit.PROBLEM for one in checked):
            parts.append(f"{unmet} short of the requirements")
        worst = Exit.worst(one.exit_code for one in checked)
        blocks += [Heading(counted(len(checked), "report")), Line(", ".join(parts), EXIT_TONES[worst])]
    return blocks


def verify_json(checked: Sequence[Verification | Unusable]) -> dict[str, Any]:
    exit_code = Exit.worst(one.exit_code for one in checked)
    return {"version": 1, "exit": int(exit_code), "reports": list(map(_report_json, checked))}


def _verdict(one: Verification | Unusable) -> str:
    return _VERDICTS[one.soundness if isinstance(one, Verification) else Exit.UNUSABLE]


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


def _report_json(one: Verification | Unusable) -> dict[str, Any]:
    members = {"path": str(one.path), "verdict": _verdict(one), "exit": int(one.exit_code)}
    if isinstance(one, Unusable):
        return members | {"error": {"message": one.error.message, "hint": one.error.hint}}
    counts = tally(one.report.results) if one.report else None
    return members | {
        "name": one.name,
        "suite": one.suite,
        "tally": None if counts is None else {outcome.value: counts[outcome] for outcome in Outcome},
        "unexamined": list(one.unexamined),
        "required": list(one.required),
        "requirements": None if one.requirements is None else _REQUIREMENTS[one.requirements],
        "problems": [
            {
                "code": problem.code.value,
                "proven": problem.is_proven,
                "file": str(one.file_of(problem)),
                "line": problem.line,
                "message": problem.message,
                "hint": problem.hint,
            }
            for problem in one.problems
        ],
        "notes": list(one.notes),
    }
