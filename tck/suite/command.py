"""The `tck suite` commands, for those who write scenarios."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tck.output.options import format_option
from tck.output.printing import print_result, write_result
from tck.output.progress import ProgressDisplay
from tck.suite import render
from tck.suite.coverage import judge_coverage
from tck.suite.maintenance import Scope, check_suite, examples_of, export_suite, list_scenarios, mutate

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
    scenarios = list_scenarios(scope, tags)
    print_result(format, lambda: render.list_document(scenarios), lambda: render.list_json(scenarios))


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
    found = render.steps_json(definitions.all, examples_of(definitions))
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
    print_result(format, lambda: list(render.check_document(result)), lambda: render.check_json(result))
    click.get_current_context().exit(result.exit_code)


@command.command()
@_scoped
@_verbose_option
@format_option("text", "markdown", "json")
def coverage(scope: Scope, verbose: bool, format: str) -> None:
    """Show which scenarios cite each requirement, and the gaps.

    \b
    Example:
      tck suite coverage full
    """
    result = judge_coverage(scope.scenarios())
    print_result(
        format, lambda: list(render.coverage_document(result, verbose=verbose)), lambda: render.coverage_json(result)
    )
    click.get_current_context().exit(result.exit_code)


@command.command("mutate")
@_scoped
@click.option("--defects", multiple=True, metavar="FILE", help="More defects: subclasses of ReferenceProvider.")
@click.option("--own-defects-only", is_flag=True, help="Leave out the defects that come with the tool.")
@_verbose_option
@format_option("text", "markdown", "json")
def mutate_(scope: Scope, defects: tuple[str, ...], own_defects_only: bool, verbose: bool, format: str) -> None:
    """Prove the scenarios against providers that are wrong on purpose.

    It fails if a defect survives, a scenario catches nothing, or a scenario fails the correct provider.

    \b
    Example:
      tck suite mutate my-extensions --defects my_defects.py
    """
    with ProgressDisplay("providers") as progress:
        result = mutate(scope, defects, with_ours=not own_defects_only, progress=progress)
    print_result(
        format, lambda: list(render.mutation_document(result, verbose=verbose)), lambda: render.mutation_json(result)
    )
    click.get_current_context().exit(result.exit_code)


@command.command()
@_scoped
@click.option(
    "-o", "--out", "--output", default="tck-suite", type=click.Path(), metavar="DIR", help="Default: tck-suite."
)
def export(scope: Scope, out: str) -> None:
    """Write the flags, feature files, schemas and control API to a folder.

    \b
    Example:
      tck suite export core --out assets
    """
    write_result("".join(f"{path}\n" for path in export_suite(scope, Path(out))))
