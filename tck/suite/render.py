"""What the `tck suite` commands print."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tck.core.errors import Exit
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Table, Verbatim, counted
from tck.suite.check import SuiteCheck
from tck.suite.coverage import REQUIREMENTS, Coverage
from tck.suite.definitions import Definition
from tck.suite.mutation import Mutation
from tck.suite.scenarios import Scenario


def list_document(scenarios: Sequence[Scenario]) -> list[Block]:
    return [Line(" ".join([scenario.id, *scenario.tags])) for scenario in scenarios]


def list_json(scenarios: Sequence[Scenario]) -> dict[str, Any]:
    members = ("id", "fingerprint", "uri", "line", "name", "tags", "requirements", "quality")
    return {"version": 1, "scenarios": [{name: getattr(s, name) for name in members} for s in scenarios]}


def steps_json(definitions: Sequence[Definition], examples: Mapping[Definition, str]) -> dict[str, Any]:
    steps = [
        {
            "pattern": re.sub(r"a/an(?= [aeiou])", "an", d.pattern).replace("a/an ", "a "),
            "example": examples.get(d),
            "description": " ".join((inspect.getdoc(d.function) or "").split()) or None,
            "asserts": d.asserts,
            "uri": d.uri,
            "line": d.line,
        }
        for d in definitions
    ]
    return {"version": 1, "steps": steps}


def steps_document(definitions: Sequence[Definition], examples: Mapping[Definition, str]) -> list[Block]:
    by_file: dict[str, list[str]] = {}
    for step in steps_json(definitions, examples)["steps"]:
        lines = by_file.setdefault(step["uri"], [])
        lines.append(step["pattern"])
        lines += [f"    as in: {step['example']}"] * ("{" in step["pattern"] and step["example"] is not None)
        lines += [f"    {step['description']}"] * (step["description"] is not None)
    return [block for uri, lines in by_file.items() for block in (Heading(uri, 2), Verbatim("\n".join(lines)))]


def check_document(check: SuiteCheck) -> list[Block]:
    warnings = sum(remark.is_warning for remark in check.remarks)
    lines = [
        Line(
            f"{r.file}:{r.line}: {'warning: ' * r.is_warning}{r.code}: {r.message}", "doubt" if r.is_warning else "bad"
        )
        for r in check.remarks
    ]
    problems = counted(len(check.remarks) - warnings, "problem")
    total = f"{counted(check.scenarios, 'scenario')}: {problems}, {counted(warnings, 'warning')}."
    return [*lines, Line(total, "good" if check.exit_code is Exit.HOLDS else "bad")]


def check_json(check: SuiteCheck) -> dict[str, Any]:
    remarks = [
        {
            "code": r.code,
            "severity": "warning" if r.is_warning else "problem",
            "file": r.file,
            "line": r.line,
            "message": r.message,
        }
        for r in check.remarks
    ]
    return {"version": 1, "exit": int(check.exit_code), "scenarios": check.scenarios, "remarks": remarks}


def coverage_document(coverage: Coverage, *, verbose: bool) -> Iterator[Block]:
    rows: list[list[str | int | Line]] = [
        [
            n,
            REQUIREMENTS[n].level,
            REQUIREMENTS[n].summary,
            sum(not s.tags for s in found),
            len(found) or Line("gap", "bad"),
        ]
        for n, found in coverage.by_requirement.items()
    ]
    yield Table(["requirement", "level", "the provider…", "mandatory", "scenarios"], rows)
    for number, scenarios in coverage.by_requirement.items():
        if verbose and scenarios:
            yield from (Heading(number, 2), Items([scenario.id for scenario in scenarios]))
    covered = f"{len(REQUIREMENTS) - len(coverage.gaps)} of {len(REQUIREMENTS)} observable requirements are cited."
    yield Line(f"{covered} Gaps: {', '.join(coverage.gaps)}.", "bad") if coverage.gaps else Line(covered, "good")
    if coverage.uncited:
        yield Line(
            f"Without a Spec: or Quality: line, {counted(len(coverage.uncited), 'scenario')} cannot count.", "doubt"
        )


def coverage_json(coverage: Coverage) -> dict[str, Any]:
    requirements = [
        {
            "number": n,
            "level": REQUIREMENTS[n].level,
            "summary": REQUIREMENTS[n].summary,
            "scenarios": [s.id for s in found],
        }
        for n, found in coverage.by_requirement.items()
    ]
    uncited = [scenario.id for scenario in coverage.uncited]
    return {
        "version": 1,
        "exit": int(coverage.exit_code),
        "requirements": requirements,
        "gaps": coverage.gaps,
        "uncited": uncited,
    }


def mutation_document(mutation: Mutation, *, verbose: bool) -> Iterator[Block]:
    caught = [defect for defect in mutation.defects if defect.caught_by]
    if verbose:
        for defect in caught:
            yield from (Heading(f"{defect.name}: {defect.summary}", 2), Items(defect.caught_by))
    elif caught:
        yield Table(
            ["defect", "scenarios", "caught most narrowly by"],
            [[d.name, len(d.caught_by), d.caught_by[0]] for d in caught],
        )
    if mutation.unfair:
        yield Heading("Scenarios that fail a correct provider", 2)
        for id, failure in mutation.unfair.items():
            yield from (Line(id, "bad"), Verbatim(failure))
    if mutation.survivors:
        yield from (Heading("Defects that survive", 2), Items([f"{d.name}: {d.summary}" for d in mutation.survivors]))
    if mutation.idle:
        yield from (Heading("Scenarios that catch nothing", 2), Items(mutation.idle))
    useful = sum(map(bool, mutation.catches.values()))
    yield Line(
        f"{len(caught)} of {counted(len(mutation.defects), 'defect')} caught; "
        f"{useful} of {counted(len(mutation.catches), 'scenario')} catch one.",
        EXIT_TONES[mutation.exit_code],
    )
    if mutation.exit_code is Exit.CANNOT_TELL:
        yield Line(f"Cannot tell: {mutation.evidence.sentence('were caught by an assertion')}", "doubt")


def mutation_json(mutation: Mutation) -> dict[str, Any]:
    return {
        "version": 1,
        "exit": int(mutation.exit_code),
        "defects": [{"name": d.name, "summary": d.summary, "caughtBy": d.caught_by} for d in mutation.defects],
        "survivors": [defect.name for defect in mutation.survivors],
        "idle": mutation.idle,
        "unfair": [{"id": id, "failure": failure} for id, failure in mutation.unfair.items()],
    }
