"""`tck capture` and `tck equivalence`."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import click

from tck.equivalence.capturing import DIFF_JSON, DIFF_MARKDOWN, capture, equivalence
from tck.equivalence.render import capture_document, equivalence_document
from tck.output.options import allow_option, fixtures_option, format_option, output_option, redact_option
from tck.output.printing import print_result
from tck.output.progress import ProgressDisplay


@click.command("capture")
@click.argument("target")
@fixtures_option()
@output_option(required=True, help="Where the capture goes.")
@redact_option()
@format_option("text", "markdown", "json")
def capture_command(target: str, fixtures: str, output: str, redact: bool, format: str) -> None:
    """Record a provider's answers to your own cases.

    The capture can stand in for the provider in `tck equivalence`. Exits 3 if a case could not be asked.

    \b
    Example:
      tck capture stacks.py:old --fixtures fixtures -o old.json
    """
    with ProgressDisplay("cases", announces=True) as progress:
        result = capture(target, Path(fixtures), Path(output), redact=redact, progress=progress)

    print_result(format, lambda: capture_document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)


@click.command("equivalence")
@click.argument("stacks", metavar="STACK STACK...", nargs=-1, required=True)
@fixtures_option()
@click.option("--out", required=True, type=click.Path(), metavar="DIR", help="For the captures, diff.json and diff.md.")
@allow_option()
@redact_option()
@format_option("text", "markdown", "json")
def equivalence_command(
    stacks: tuple[str, ...], fixtures: str, out: str, allow: str | None, redact: bool, format: str
) -> None:
    """Check that providers answer your own cases alike.

    A STACK is a target, or a .json file that `tck capture` wrote. Each is compared with the first. Exits 1 if a fixture
    is divergent, else 3 if something could not be compared, else 0.

    \b
    Example:
      tck equivalence stacks.py:old stacks.py:new --fixtures fixtures --out diff
    """
    allow_list = None if allow is None else Path(allow)
    with ProgressDisplay("cases", announces=True) as progress:
        result = equivalence(stacks, Path(fixtures), Path(out), allow=allow_list, redact=redact, progress=progress)
    document, data = cache(lambda: equivalence_document(result)), lambda: result
    print_result("json", document, data, str(Path(out, DIFF_JSON)))
    print_result("markdown", document, data, str(Path(out, DIFF_MARKDOWN)))
    print_result(format, document, data)
    click.get_current_context().exit(result.exit_code)
