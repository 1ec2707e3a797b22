from __future__ import annotations

from typing import Any

import click

from tck.cli.options import format_option


@click.command("run")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--suite", default="full", metavar="full|core|DIR", help="Which scenarios. DIR is in the official layout."
)
@click.option(
    "--steps", multiple=True, type=click.Path(), metavar="DIR", help="More step definitions, for --suite DIR."
)
@click.option("--report-dir", type=click.Path(), metavar="DIR", help="Where reports go. Default: $TCK_REPORT_DIR.")
@click.option("--expect-deviations", is_flag=True, help="Exit 0 if the failures are exactly the known deviations.")
@click.option("--jobs", default=1, type=click.IntRange(min=1), metavar="N", help="Adoptions to run side by side.")
@click.option("--partial", is_flag=True, help="Allow filters, and write no envelope.")
@click.option("--only", multiple=True, metavar="GLOB", help="Scenario ids to run. Needs --partial.")
@click.option("--tags", metavar="EXPR", help='Such as "@object and not @events". Needs --partial.')
@click.option("--show-output", "keep_output", is_flag=True, help="Print what the provider printed.")
@format_option("text", "markdown", "json")
def command(targets: tuple[str, ...], format: str, **options: Any) -> None:
    """Run the suite on providers, and write their reports.

    A TARGET is a file or module that holds adoptions. Add :variable to pick one.

    \b
    Example:
      tck run conformance.py --report-dir reports
    """
    from tck.cli.output import print_error, print_result
    from tck.cli.progress import Progress
    from tck.cli.run_listener import ProgressListener
    from tck.operations.run import run

    with Progress("scenarios") as progress:
        result = run(targets, listener=ProgressListener(progress), **options)

    from tck.render.run import run_document, run_json

    for finished in result.runs:
        if finished.error:
            print_error(finished.error, finished.name)
    print_result(
        format, lambda: run_document(result, expect_deviations=options["expect_deviations"]), lambda: run_json(result)
    )
    click.get_current_context().exit(result.exit_code)
