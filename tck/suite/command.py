"""The `tck suite` commands, for those who write scenarios."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from tck.core import capabilities
from tck.core.errors import SetupError
from tck.files.text import read_text
from tck.output.options import format_option
from tck.output.printing import print_note, print_result, write_result
from tck.output.progress import Progress, ProgressDisplay
from tck.suite import jobs, ledger, render
from tck.suite.calls import StepCall
from tck.suite.check import CheckInput, Diagnostic, SuiteCheck, diagnostic, judge_suite
from tck.suite.compatibility import History
from tck.suite.coverage import judge_coverage
from tck.suite.definitions import Definition, Definitions
from tck.suite.exporting import export_suite
from tck.suite.listing import ListedScenario, ScenarioList, list_steps
from tck.suite.loading import (
    OUR_SUITES,
    Suite,
    is_meant_as_a_suite,
    load_extensions,
    load_suite,
    misnamed_files,
    refuse_what_would_not_run,
)
from tck.suite.mistakes import mistakes_in
from tck.suite.mutating import Subject, TrialPool
from tck.suite.mutation import MutateResult, Trials, judge_mutation
from tck.suite.parsing import FeatureFile
from tck.suite.requirements import Level
from tck.suite.scenarios import Scenario, Step, parse_tag_expression
from tck.suite.specification import changes_between, our_revision, read_specification


@dataclass(frozen=True)
class Scope:
    """The scenarios that a `tck suite` command works on: a suite, or the extensions to one."""

    suite: str = "full"
    steps: Sequence[str] = ()
    extensions: str | None = None

    @classmethod
    def of(cls, given: str | None, suite: str | None, steps: Sequence[str], extensions: str | None) -> Scope:
        """Builds it from the command line. `given` names a suite, or extensions if it is not in the official layout."""
        if given and given not in OUR_SUITES and Path(given).is_dir() and not is_meant_as_a_suite(Path(given)):
            if extensions:
                raise SetupError(f"{given} has no gherkin folder, so it holds extensions, and so does --extensions.")
            return cls(suite or "full", steps, given)
        if given and suite:
            raise SetupError("The suite is given twice, as an argument and as --suite.")
        return cls(given or suite or "full", steps, extensions)

    @property
    def extensions_folder(self) -> Path | None:
        return Path(self.extensions) if self.extensions else None

    def load(self) -> tuple[Suite, tuple[FeatureFile, ...]]:
        suite = load_suite(self.suite)
        return suite, load_extensions(self.extensions_folder, suite) if self.extensions_folder else ()

    def scenarios(self) -> list[Scenario]:
        suite, extensions = self.load()
        # Only our own definitions are loaded, so that listing runs none of the user's code.
        refuse_what_would_not_run(suite, extensions, self.extensions_folder, Definitions.load([]).is_defined)
        return [scenario for file in (*suite.files, *extensions) for scenario in file.scenarios]

    def definitions(self) -> Definitions:
        return Definitions.load([Path(folder) for folder in (*self.steps, *filter(None, [self.extensions]))])


def list_scenarios(scope: Scope, tags: str | None) -> list[Scenario]:
    scenarios = scope.scenarios()
    if tags is None:
        return scenarios
    known = {tag for scenario in scenarios for tag in scenario.tags} | capabilities.DECLARABLE.keys()
    has_tags = parse_tag_expression(tags, known, "--tags")
    return [scenario for scenario in scenarios if has_tags(scenario.tags)]


def examples_of(definitions: Definitions) -> dict[Definition, str]:
    """Returns, for each of our definitions, the first step of the full suite that uses it."""
    examples: dict[Definition, str] = {}
    for file in load_suite("full").files:
        for step, bindings in definitions.bindings_in(file):
            examples = {b.definition: step.text for b in bindings if b.definition.is_ours} | examples
    return examples


def check_suite(scope: Scope) -> SuiteCheck:
    suite, extensions = scope.load()
    # The author of extensions cannot fix our suite, so it is not checked for them.
    files = extensions if extensions and suite.is_ours else (*suite.files, *extensions)
    definitions = scope.definitions()
    calls: dict[Step, StepCall] = {}
    used: set[Definition] = set()
    misnamed = misnamed_files(*suite.folders, scope.extensions_folder)
    diagnostics = [diagnostic(code, str(path), line, text) for path, (code, line, text) in misnamed]
    for file in files:
        problems = (*mistakes_in(file, definitions.is_defined), *definitions.problems_in(file))
        diagnostics += [diagnostic(code, str(file.path), line, text) for code, line, text in problems]
        for step, bindings in definitions.bindings_in(file):
            used.update(binding.definition for binding in bindings)
            if len(bindings) == 1 and not bindings[0].error:
                calls[step] = bindings[0].as_call()
    history, record_lines = None, {}
    if suite.is_ours and not extensions:
        released, retired = ledger.released(), ledger.retired()
        steps = {text: definitions.bindings(text, "step") for text in released.steps}
        used.update(binding.definition for bindings in steps.values() for binding in bindings)
        lost = tuple(text for text, bindings in steps.items() if len(bindings) != 1 or bindings[0].error)
        history = History(released, retired, lost)
        gone = released.scenarios.keys() - {scenario.id for scenario in suite.scenarios}
        record_lines = dict(_lines_of(ledger.LEDGER, [*gone, *released.flags, *lost]))
        record_lines |= _lines_of(ledger.RETIRED, list(retired))
    diagnostics += _unused(definitions, used, ours_too=history is not None and suite.name == "full")
    keys = [*suite.flags, *suite.extra_flags]
    flag_lines = {key: place for path in suite.flag_files for key, place in _lines_of(path, keys)}
    capability_lines = dict(_lines_of(Path(capabilities.__file__), list(capabilities.DECLARABLE)))
    given = CheckInput(suite, files, calls, flag_lines, capability_lines, history, record_lines, str(ledger.LEDGER))
    return judge_suite(given, diagnostics)


def _unused(definitions: Definitions, used: set[Definition], *, ours_too: bool) -> Iterator[Diagnostic]:
    for definition in definitions.all:
        if definition not in used and not definition.is_spare and (ours_too or not definition.is_ours):
            file = inspect.getsourcefile(inspect.unwrap(definition.function)) or definition.uri
            yield diagnostic("unused-step", file, definition.line, f"no scenario uses: {definition.pattern}")


def _lines_of(path: Path, names: Sequence[str]) -> Iterator[tuple[str, tuple[str, int]]]:
    """Finds the first line on which each name stands in quotes."""
    lines = read_text(path).split("\n")
    for name in names:
        spellings = (json.dumps(name), json.dumps(name, ensure_ascii=False))
        if number := next((n for n, line in enumerate(lines, 1) if any(word in line for word in spellings)), None):
            yield name, (str(path), number)


def new_scenarios(scope: Scope) -> list[Scenario]:
    """Returns the scenarios that do not ship with the tool, and ours that have changed since their release."""
    suite, extensions = scope.load()
    if suite.is_ours:
        released = ledger.released().scenarios
        changed = [scenario for scenario in suite.scenarios if released.get(scenario.id) != ledger.summary_of(scenario)]
        return [*changed, *(scenario for file in extensions for scenario in file.scenarios)]
    ours = {scenario.fingerprint for scenario in load_suite("full").scenarios}
    return [scenario for scenario in scope.scenarios() if scenario.fingerprint not in ours]


def mutate(
    scope: Scope,
    files: Sequence[str],
    targets: Sequence[str],
    *,
    with_ours: bool,
    progress: Progress,
    only: Mapping[str, Sequence[str]] | None = None,
) -> MutateResult:
    """Runs the scenarios on the correct providers, on the defects in `files`, and on ours if asked.

    The new scenarios also run on the adoptions of `targets`. `only` limits the providers that it names to those
    scenarios. It is for catches that an earlier run has confirmed, so they are not repeated.
    """
    if not files and not with_ours:
        raise SetupError("--own-defects-only leaves nothing to try.", "Name a file with --defects.")
    scenarios = scope.scenarios()
    # The scenarios that come with the tool have their own defects, and need not catch anyone else's.
    proven = set() if with_ours else {scenario.fingerprint for scenario in load_suite("full").scenarios}
    exempt = {scenario.id for scenario in scenarios if scenario.fingerprint in proven}
    binding = [s.id for s in scenarios if s.level in (Level.MUST, Level.SHOULD) and s.id not in exempt]
    new = [scenario.id for scenario in new_scenarios(scope)] if targets else []
    asked, chosen = asdict(scope), {"files": files, "with_ours": with_ours}
    with TrialPool() as pool:
        summaries = pool.ask(jobs.list_defects, files=files, with_ours=with_ours)
        published = [
            Subject(name, jobs.try_published, asked | {"variable": variable}, new, may_fail=True, target=target)
            for target in (targets if new else ())
            for variable, name in pool.ask(jobs.list_adoptions, target).items()
        ]
        correct = [
            *(Subject(name, jobs.try_reference, asked | {"name": name}) for name in jobs.REFERENCES),
            *(
                Subject(name, jobs.try_freedom, asked | {"name": name}, binding)
                for name in (pool.ask(jobs.list_freedoms) if binding else ())
            ),
        ]
        defects = [Subject(name, jobs.try_defect, asked | chosen | {"name": name}, may_fail=True) for name in summaries]
        for subject in (*correct, *defects):
            if only and subject.name in only:
                subject.ids = [id for id in only[subject.name] if subject.ids is None or id in subject.ids]
        pool.run([subject for subject in (*published, *correct, *defects) if subject.ids != []], progress)

    def judge() -> MutateResult:
        return judge_mutation(scenarios, _trials(correct), _trials(defects), summaries, exempt, _trials(published))

    return _confirm_catches(defects, judge) if only is None else judge()


def _trials(subjects: Sequence[Subject]) -> Trials:
    return {subject.name: subject.trials() for subject in subjects if subject.ids != []}


def _confirm_catches(defects: Sequence[Subject], judge: Callable[[], MutateResult]) -> MutateResult:
    """Repeats, in new processes, the catches that the result depends on. An unsteady one is replaced by another."""
    while True:
        result = judge()
        unconfirmed = [defect for defect in defects if result.pairs[defect.name] not in ([], defect.ids)]
        if not unconfirmed:
            return result
        for defect in unconfirmed:
            defect.ids = result.pairs[defect.name]
        with TrialPool() as pool:
            pool.run(unconfirmed)


_verbose_option = click.option("-v", "--verbose", is_flag=True, help="Name every scenario.")


@click.group("suite")
def command() -> None:
    """Tools for those who write scenarios.

    Each takes core, full (the default), a folder in the official layout, or a folder of extensions.

    \b
    Example:
      tck suite check my-extensions
    """


def _scoped(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the argument and options that all these commands share, and passes them on as one Scope."""

    @click.argument("given", metavar="[full|core|DIR]", required=False)
    @click.option("--suite", metavar="full|core|DIR", help="The suite, where the argument names extensions to it.")
    @click.option("--extensions", type=click.Path(), metavar="DIR", help="An adopter's own scenarios and steps.")
    @click.option("--steps", multiple=True, type=click.Path(), metavar="DIR", help="More step definitions.")
    @functools.wraps(function)
    def with_scope(given: str, suite: str, extensions: str, steps: tuple[str, ...], **options: Any) -> None:
        function(Scope.of(given, suite, steps, extensions), **options)

    return with_scope


@command.command("list")
@_scoped
@click.option("--tags", metavar="EXPR", help='Such as "@object and not @events".')
@format_option("text", "json")
def list_(scope: Scope, tags: str | None, format: str) -> None:
    """List the scenarios' ids and tags.

    \b
    Example:
      tck suite list core --tags @object
    """
    listed = ScenarioList(scenarios=list(map(ListedScenario.model_validate, list_scenarios(scope, tags))))
    print_result(format, lambda: render.list_document(listed), lambda: listed)


@command.command()
@_scoped
@format_option("text", "markdown", "json")
def steps(scope: Scope, format: str) -> None:
    """List the step phrases, with examples.

    \b
    Example:
      tck suite steps
    """
    definitions = scope.definitions()
    found = list_steps(definitions.all, examples_of(definitions))
    print_result(format, lambda: render.steps_document(found), lambda: found)


@command.command()
@_scoped
@format_option("text", "json")
def check(scope: Scope, format: str) -> None:
    """Find mistakes in scenarios without running them.

    \b
    Example:
      tck suite check core
    """
    result = check_suite(scope)
    print_result(format, lambda: list(render.check_document(result)), lambda: result)
    click.get_current_context().exit(result.exit_code)


@command.command()
@_scoped
@click.option("--spec", metavar="FILE", help="The spec's specification.json. Show what changed since our revision.")
@_verbose_option
@format_option("text", "markdown", "json")
def coverage(scope: Scope, spec: str | None, verbose: bool, format: str) -> None:
    """Show which scenarios cite each requirement, and the gaps.

    \b
    Example:
      tck suite coverage full
      tck suite coverage --spec ../spec/specification.json
    """
    scenarios, (revision, ours) = scope.scenarios(), our_revision()
    changes = None if spec is None else changes_between(ours, read_specification(Path(spec)), scenarios)
    result = judge_coverage(scenarios, revision, changes)
    print_result(format, lambda: list(render.coverage_document(result, verbose=verbose)), lambda: result)
    click.get_current_context().exit(result.exit_code)


@command.command("mutate")
@_scoped
@click.option("--defects", multiple=True, metavar="FILE", help="More defects: subclasses of ReferenceProvider.")
@click.option("--own-defects-only", is_flag=True, help="Leave out the defects that come with the tool.")
@click.option("--published", multiple=True, metavar="TARGET", help="Show which adoptions a new scenario turns red.")
@click.option("--redundant", is_flag=True, help="Show the rows that catch nothing that another row does not.")
@_verbose_option
@format_option("text", "markdown", "json")
def mutate_(
    scope: Scope,
    defects: tuple[str, ...],
    own_defects_only: bool,
    published: tuple[str, ...],
    redundant: bool,
    verbose: bool,
    format: str,
) -> None:
    """Test the scenarios against defective and correct providers.

    It fails if no scenario catches a defect, or if a scenario catches nothing or fails a correct provider. A `must`
    or `should` scenario has to pass every provider that uses a freedom of the spec.

    \b
    Example:
      tck suite mutate my-extensions --defects my_defects.py
    """
    with ProgressDisplay("providers") as progress:
        result = mutate(scope, defects, published, with_ours=not own_defects_only, progress=progress)
    if published and not result.published:
        print_note("No scenario is new, so no published provider was tried.")
    print_result(
        format,
        lambda: list(render.mutation_document(result, verbose=verbose, with_redundant=redundant)),
        lambda: result,
    )
    click.get_current_context().exit(result.exit_code)


@command.command()
@_scoped
@click.option(
    "-o", "--out", "--output", default="tck-suite", type=click.Path(), metavar="DIR", help="Default: tck-suite."
)
def export(scope: Scope, out: str) -> None:
    """Write the flags, feature files, schemas and control API to a folder.

    Given as --suite DIR, an unchanged export is that revision, to later releases of this tool too.

    \b
    Example:
      tck suite export core --out assets
    """
    write_result("".join(f"{path}\n" for path in export_suite(*scope.load(), Path(out))))
