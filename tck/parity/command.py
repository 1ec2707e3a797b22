"""`tck parity`."""

from __future__ import annotations

from pathlib import Path

import click

from tck.output.options import format_of, output_option, suggested_format_option
from tck.output.printing import print_result, write_result
from tck.output.progress import ProgressDisplay
from tck.parity.render import parity_document, parity_json, parity_page
from tck.parity.scoring import parity

_SUFFIXES = {"text": ".txt", "markdown": ".md", "json": ".json", "html": ".html"}


@click.command("parity")
@click.argument("target")
@click.option("--plan", required=True, type=click.Path(), metavar="FILE", help="The population and rollouts, in TOML.")
@click.option("--gold", type=click.Path(), metavar="FILE", help="A snapshot from --save, or a CSV file.")
@click.option("--save", type=click.Path(dir_okay=False), metavar="FILE", help="Keep this run's answers as gold.")
@suggested_format_option(_SUFFIXES)
@output_option()
def command(target: str, plan: str, gold: str | None, save: str | None, format: str | None, output: str | None) -> None:
    """Say whether a rollout splits subjects as the gold one does.

    Vendors hash differently, so shares are compared, within their sampling error. The verdict is PASS (exit 0),
    BLOCK (1), INCONCLUSIVE (3) or UNTESTED (3). It is no part of a conformance claim.

    \b
    Example:
      tck parity old.py --plan plan.toml --save gold.json
      tck parity new.py --plan plan.toml --gold gold.json
    """
    gold_path, save_path, output_path = (None if name is None else Path(name) for name in (gold, save, output))
    with ProgressDisplay("subjects") as progress:
        result = parity(target, Path(plan), gold_path, save_path, output=output_path, progress=progress)
    format = format or format_of(output, _SUFFIXES)
    if format == "html":
        write_result(parity_page(result), output)
    else:
        print_result(format, lambda: parity_document(result), lambda: parity_json(result), output)
    click.get_current_context().exit(result.scorecard.verdict.exit_code)
