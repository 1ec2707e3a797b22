"""The text of the `tck suite` commands."""

from __future__ import annotations

from collections.abc import Iterator

from pydantic import Field

from tck.core.errors import Exit
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Table, Verbatim, counted
from tck.suite.check import SuiteCheck
from tck.suite.coverage import Coverage
from tck.suite.listing import ScenarioList, StepList
from tck.suite.mutation import Mutation
from tck.suite.requirements import REQUIREMENTS, Level


class DefectJson(JsonModel):
    name: str
    summary: str
    caught_by: list[str]


class UnfairScenario(JsonModel):
    id: str
    failure: str
    provider: str = Field("reference", description="The first correct provider that it fails.")


class PublishedFailure(JsonModel):
    adoption: str
    id: str
    harm: str | None
    failure: str


class MutateOutput(JsonOutput):
    """`tck suite mutate --format json`."""

    exit: Exit
    defects: list[DefectJson]
    survivors: list[str]
    idle: list[str]
    unfair: list[UnfairScenario]
    unsteady: list[UnfairScenario] = Field([], description="They failed a correct provider, and not when repeated.")
    correct: list[str] = Field([], description="The providers that are right on purpose, and were tried.")
    turns_red: list[PublishedFailure] = Field([], description="New scenarios that fail a provider of --published.")
    redundant: dict[str, str] = Field(
        {}, description="Rows that catch nothing that another row of their outline does not, each with that row."
    )


def list_document(listed: ScenarioList) -> list[Block]:
    return [
        Line(" ".join([s.id, *s.tags, *[f"({s.level})"] * (s.level is not Level.UNKNOWN)])) for s in listed.scenarios
    ]


def steps_document(output: StepList) -> list[Block]:
    by_file: dict[str, list[str]] = {}
    for step in output.steps:
        lines = by_file.setdefault(step.uri, [])
        lines.append(step.pattern)
        if "{" in step.pattern and step.example is not None:
            lines.append(f"    as in: {step.example}")
        if step.description:
            lines.append(f"    {step.description}")
    return [block for uri, lines in by_file.items() for block in (Heading(uri, 2), Verbatim("\n".join(lines)))]


def check_document(check: SuiteCheck) -> Iterator[Block]:
    for found in check.diagnostics:
        text = f"{found.file}:{found.line}: {'warning: ' * found.is_warning}{found.code}: {found.message}"
        yield Line(text, "doubt" if found.is_warning else "bad")
    warnings = sum(found.is_warning for found in check.diagnostics)
    problems = counted(len(check.diagnostics) - warnings, "problem")
    total = f"{counted(check.scenarios, 'scenario')}: {problems}, {counted(warnings, 'warning')}."
    yield Line(total, EXIT_TONES[check.exit_code])


def coverage_document(coverage: Coverage, *, verbose: bool) -> Iterator[Block]:
    rows: list[list[str | int | Line]] = []
    for one in coverage.requirements:
        rows.append([one.number, one.level, one.summary, one.mandatory, len(one.scenarios) or Line("gap", "bad")])
    yield Table(["requirement", "level", "the provider…", "mandatory", "scenarios"], rows)
    for one in coverage.requirements:
        if verbose and one.scenarios:
            yield from (Heading(one.number, 2), Items(one.scenarios))
    covered = f"{len(REQUIREMENTS) - len(coverage.gaps)} of {len(REQUIREMENTS)} observable requirements are cited."
    yield Line(f"{covered} Gaps: {', '.join(coverage.gaps)}.", "bad") if coverage.gaps else Line(covered, "good")
    if coverage.uncited:
        uncited = counted(len(coverage.uncited), "scenario")
        yield Line(f"Without a Spec: or Quality: line, {uncited} cannot count.", "doubt")


def mutation_document(mutation: Mutation, *, verbose: bool, with_redundant: bool) -> Iterator[Block]:
    caught = [defect for defect in mutation.defects if defect.caught_by]
    if verbose:
        for defect in caught:
            yield from (Heading(f"{defect.name}: {defect.summary}", 2), Items(defect.caught_by))
    elif caught:
        rows: list[list[str | int]] = [[defect.name, len(defect.caught_by), defect.caught_by[0]] for defect in caught]
        yield Table(["defect", "scenarios", "caught most narrowly by"], rows)
    if mutation.unfair:
        yield Heading("Scenarios that fail a correct provider", 2)
        for id, (provider, failure) in mutation.unfair.items():
            yield from (Line(f"{id} fails {provider}", "bad"), Verbatim(failure))
    if mutation.unsteady:
        yield Heading("Unsteady on a correct provider: failed, and passed when repeated alone", 2)
        yield from (Verbatim(f"{id} on {name}\n{how}") for id, (name, how) in mutation.unsteady.items())
    if mutation.published:
        yield Heading("The new scenarios on published providers", 2)
    for name, trials in mutation.published.items():
        if red := [f"{trial.id} ({trial.harm})" for trial in trials if trial.failure]:
            yield from (Line(f"{name} would turn red:", "bad"), Items(red))
        else:
            yield Line(f"{name} passes the {len(trials):,} that it declares." if trials else f"{name} is asked none.")
    if mutation.survivors:
        yield from (Heading("Defects that survive", 2), Items([f"{d.name}: {d.summary}" for d in mutation.survivors]))
    if mutation.idle:
        yield from (Heading("Scenarios that catch nothing", 2), Items(mutation.idle))
    if with_redundant:
        yield Heading(f"Rows that catch nothing that another row does not ({len(mutation.redundant):,})", 2)
        if mutation.redundant:
            yield Items([f"{id}: beside {other.rpartition('/')[2]}" for id, other in mutation.redundant.items()])
            yield Line("No defect here tells them apart. If a real provider could, write that defect.", "quiet")
    useful = sum(map(bool, mutation.catches.values()))
    yield Line(
        f"{len(caught)} of {counted(len(mutation.defects), 'defect')} caught; "
        f"{useful} of {counted(len(mutation.catches), 'scenario')} catch one; "
        f"{len(mutation.unfair)} fail any of {counted(len(mutation.correct), 'correct provider')}.",
        EXIT_TONES[mutation.exit_code],
    )
    if mutation.exit_code is Exit.INCONCLUSIVE and not mutation.evidence.is_enough:
        yield Line(f"Cannot tell: {mutation.evidence.sentence('were caught by an assertion')}", "doubt")


def mutation_json(mutation: Mutation) -> MutateOutput:
    return MutateOutput(
        exit=mutation.exit_code,
        defects=[DefectJson(**vars(defect)) for defect in mutation.defects],
        survivors=[defect.name for defect in mutation.survivors],
        idle=mutation.idle,
        unfair=[UnfairScenario(id=id, provider=name, failure=how) for id, (name, how) in mutation.unfair.items()],
        unsteady=[UnfairScenario(id=id, provider=name, failure=how) for id, (name, how) in mutation.unsteady.items()],
        correct=list(mutation.correct),
        redundant=dict(mutation.redundant),
        turns_red=[
            PublishedFailure(adoption=name, id=trial.id, harm=trial.harm, failure=trial.failure)
            for name, trials in mutation.published.items()
            for trial in trials
            if trial.failure
        ],
    )
