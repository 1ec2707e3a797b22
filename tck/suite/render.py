"""The text of the `tck suite` commands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tck.core.errors import Exit
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Table, Verbatim, counted
from tck.report.problems import some_of
from tck.suite.check import SuiteCheck
from tck.suite.coverage import Coverage
from tck.suite.listing import ScenarioList, StepList
from tck.suite.mutation import MutateResult
from tck.suite.requirements import REQUIREMENTS, Level
from tck.suite.specification import RequirementChange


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
    if coverage.spec_changes is not None:
        yield from _spec_changes(coverage.spec_revision, coverage.spec_changes, verbose=verbose)


def _spec_changes(revision: str, changes: Sequence[RequirementChange], *, verbose: bool) -> Iterator[Block]:
    if not changes:
        yield Line(f"No requirement has changed since {revision}.", "good")
        return
    rows: list[list[str | int | Line]] = []
    for one in changes:
        keywords = " → ".join(dict.fromkeys(filter(None, (one.keyword_before, one.keyword_now))))
        what: str = "another keyword" if one.change == "keyword" else one.change
        what += f", with the words of {one.formerly}" if one.formerly else ""
        rows.append([one.number, what, keywords, "\n".join(one.scenarios) if verbose else some_of(one.scenarios)])
    yield from (Heading(f"Changed since {revision}", 2), Table(["requirement", "change", "keyword", "cited by"], rows))
    cited = sum(bool(one.scenarios) for one in changes)
    yield Line(f"{counted(len(changes), 'change')}, of which scenarios cite {cited:,}.", "bad" if cited else "doubt")


def mutation_document(mutation: MutateResult, *, verbose: bool, with_redundant: bool) -> Iterator[Block]:
    caught = [defect for defect in mutation.defects if defect.caught_by]
    if verbose:
        for defect in caught:
            yield from (Heading(f"{defect.name}: {defect.summary}", 2), Items(defect.caught_by))
    elif caught:
        rows: list[list[str | int]] = [[defect.name, len(defect.caught_by), defect.caught_by[0]] for defect in caught]
        yield Table(["defect", "scenarios", "caught most narrowly by"], rows)
    if mutation.unfair:
        yield Heading("Scenarios that fail a correct provider", 2)
        for one in mutation.unfair:
            yield from (Line(f"{one.id} fails {one.provider}", "bad"), Verbatim(one.failure))
    if mutation.unsteady:
        yield Heading("Unsteady on a correct provider: failed, and passed when repeated alone", 2)
        yield from (Verbatim(f"{one.id} on {one.provider}\n{one.failure}") for one in mutation.unsteady)
    if mutation.unsteady_catches:
        yield Heading("Unsteady on a defect: failed, and passed when repeated. These do not count as catches", 2)
        yield Items([f"{one.id} on {one.provider}" for one in mutation.unsteady_catches])
    if mutation.unproven:
        yield from (Heading("Defects and scenarios whose only catches are unsteady", 2), Items(mutation.unproven))
    if mutation.published:
        yield Heading("The new scenarios on published providers", 2)
    for name, trials in mutation.published.items():
        if red := [f"{trial.id} ({trial.harm})" for trial in trials if trial.failure]:
            yield from (Line(f"{name} would turn red:", "bad"), Items(red))
        else:
            yield Line(f"{name} passes the {len(trials):,} that it declares." if trials else f"{name} is asked none.")
    if mutation.survivors:
        survivors = [f"{d.name}: {d.summary}" for d in mutation.defects if d.name in mutation.survivors]
        yield from (Heading("Defects that survive", 2), Items(survivors))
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
    if mutation.exit_code is Exit.INCONCLUSIVE:
        is_unsteady = mutation.unsteady or mutation.unproven
        why = "A failure did not repeat." if is_unsteady else mutation.evidence.sentence("were caught by an assertion")
        yield Line(f"Inconclusive. {why}", "doubt")
