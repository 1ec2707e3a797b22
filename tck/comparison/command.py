"""`tck compare`."""

from __future__ import annotations

from typing import Any

import click

from tck.comparison.comparing import compare
from tck.comparison.render import comparison_document, comparison_json
from tck.output.options import allow_option, format_option, known_suites_option
from tck.output.printing import print_result


@click.command("compare")
@click.argument("left", type=click.Path())
@click.argument("right", type=click.Path())
@allow_option()
@click.option("--outcomes-only", is_flag=True, help="Ask only whether the same scenarios pass, fail and are skipped.")
@known_suites_option()
@format_option("text", "markdown", "json")
def command(left: str, right: str, format: str, **options: Any) -> None:
    """Show how two reports differ.

    LEFT and RIGHT are envelopes. Exits 1 if a difference is proven and not allowed, else 3 if something could not be
    compared, else 0.

    \b
    Example:
      tck compare reports/flagd-rpc.json reports/flagd-in-process.json
    """
    comparison = compare(left, right, **options)
    print_result(format, lambda: comparison_document(comparison), lambda: comparison_json(comparison))
    click.get_current_context().exit(comparison.exit_code)
