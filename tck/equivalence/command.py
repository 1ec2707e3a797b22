"""`tck capture` and `tck equivalence`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click

from tck.equivalence.capturing import DIFF_JSON, DIFF_MARKDOWN, capture, equivalence
from tck.equivalence.inputs import Inputs
from tck.equivalence.judge import Strictness
from tck.equivalence.render import capture_document, equivalence_document
from tck.output.options import Command, allow_option, format_option, output_option, redact_option
from tck.output.printing import print_result
from tck.output.progress import ProgressDisplay
from tck.output.publishing import publishing_errors

_INPUT_OPTIONS = (
    click.option("--flags", type=click.Path(), metavar="FILE", help="Flags in flagd's format, to generate cases from."),
    click.option(
        "--contexts", multiple=True, type=click.Path(), metavar="FILE", help="Users to add to those, in CSV or NDJSON."
    ),
    click.option("--column", "columns", multiple=True, metavar="NAME=ATTRIBUTE", help="Maps a column of --contexts."),
    click.option("--fixtures", type=click.Path(), metavar="DIR", help="A folder of your own cases, or one fixture."),
)


def _input_options(command: Command) -> Command:
    for option in reversed(_INPUT_OPTIONS):
        command = option(command)
    return command


def _inputs(flags: str | None, contexts: Sequence[str], columns: Sequence[str], fixtures: str | None) -> Inputs:
    return Inputs(_path(flags), list(map(Path, contexts)), columns, _path(fixtures))


def _path(name: str | None) -> Path | None:
    return None if name is None else Path(name)


@click.command("capture")
@click.argument("target")
@_input_options
@output_option(required=True, help="Where the capture goes.")
@redact_option()
@format_option("text", "markdown", "json")
def capture_command(target: str, output: str, redact: bool, format: str, **inputs: Any) -> None:
    """Record a provider's answers for your own flags.

    The capture can stand in for the provider in `tck equivalence`. Exits 3 if a case could not be asked.

    \b
    Example:
      tck capture stacks.py:old --flags flags.json -o old.json
    """
    with ProgressDisplay("cases", announces=True) as progress, publishing_errors():
        result = capture(target, _inputs(**inputs), Path(output), redact=redact, progress=progress)

    print_result(format, lambda: capture_document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)


@click.command("equivalence")
@click.argument("stacks", metavar="STACK STACK...", nargs=-1, required=True)
@_input_options
@click.option("--values-only", is_flag=True, help="Compare only values and errors.")
@click.option("--exact-reasons", is_flag=True, help="Count STATIC against CACHED as a difference.")
@click.option("--out", type=click.Path(), metavar="DIR", help="For the captures, diff.json and diff.md.")
@allow_option()
@redact_option()
@format_option("text", "markdown", "json")
def equivalence_command(
    stacks: tuple[str, ...],
    values_only: bool,
    exact_reasons: bool,
    out: str | None,
    allow: str | None,
    redact: bool,
    format: str,
    **inputs: Any,
) -> None:
    """Check whether any user would get another value.

    A STACK is a target, or a .json file that `tck capture` wrote. Each is compared with the first. Exits 1 for a
    difference, else 3 if something could not be compared or no case reached a branch of a rule, else 0.

    \b
    Example:
      tck equivalence stacks.py:old stacks.py:new --flags flags.json --values-only
    """
    if values_only and exact_reasons:
        raise click.UsageError("--values-only compares no reasons, so it cannot go with --exact-reasons.")
    with ProgressDisplay("cases", announces=True) as progress, publishing_errors():
        result = equivalence(
            stacks,
            _inputs(**inputs),
            _path(out),
            allow=_path(allow),
            redact=redact,
            strictness=Strictness(values_only, exact_reasons),
            progress=progress,
        )
    document, data = cache(lambda: equivalence_document(result)), lambda: result
    if out is not None:
        print_result("json", document, data, str(Path(out, DIFF_JSON)))
        print_result("markdown", document, data, str(Path(out, DIFF_MARKDOWN)))
    print_result(format, document, data)
    click.get_current_context().exit(result.exit_code)
