"""`tck explore`."""

from __future__ import annotations

import math
from pathlib import Path

import click

from tck.core.errors import SetupError
from tck.exploration.render import explore_document
from tck.exploration.search import explore
from tck.files.outputs import Kind, check_output, write_whole
from tck.output.options import format_option, output_option
from tck.output.printing import print_note, print_result

_DEFAULT_SECONDS = 25  # With start-up and shrinking, the command then ends in about half a minute.


@click.command("explore")
@click.argument("target", type=click.Path())
@click.option("--seed", type=int, default=0, metavar="N", help="Another seed gives other scenarios. Default: 0.")
@click.option("--examples", type=click.IntRange(min=1), metavar="N", help="Stop after this many scenarios.")
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    metavar="N",
    help=f"Begin no scenario after this long. Default: {_DEFAULT_SECONDS}, or no limit with --examples.",
)
@output_option(help="Write a failing scenario to this .feature file.")
@format_option("text", "markdown", "json")
def command(
    target: str, seed: int, examples: int | None, seconds: float | None, output: str | None, format: str
) -> None:
    """Look for faults with generated scenarios.

    A TARGET is a file or module that holds adoptions; add :variable to pick one. The scenarios use only declared
    capabilities, and avoid known deviations. The first failure is shrunk, and run again in a new process. The result
    is not part of a conformance claim.

    \b
    Example:
      tck explore conformance.py -o extensions/found.feature
    """
    if seconds is not None and not math.isfinite(seconds):
        raise click.BadParameter(f"{seconds} is not a number of seconds.", param_hint="--seconds")
    if output is not None:
        _check_output(Path(output))
    result = explore(target, seed, examples, seconds or (None if examples else _DEFAULT_SECONDS), print_note)
    try:
        if output is not None and result.feature:
            _check_output(Path(output))  # It may have been edited during the search.
            write_whole(Path(output), result.feature, comment="# {}")
            result = result.model_copy(update={"file": output})
    finally:  # The finding is printed even if it cannot be saved.
        print_result(format, lambda: explore_document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)


def _check_output(path: Path) -> None:
    check_output(path, "-o", Kind.FINDING)
    if path.suffix.lower() != ".feature" and (path.is_file() or not path.exists()):
        raise SetupError(f"{path} would not be read as a scenario.", "Give -o a name that ends in .feature.")
