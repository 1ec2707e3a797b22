"""`tck verify`."""

from __future__ import annotations

from typing import Any

import click

from tck.output.errors import print_error
from tck.output.options import format_option, known_suites_option, results_option
from tck.output.printing import print_result
from tck.output.progress import ProgressDisplay
from tck.verification.render import policy_document, verify_document
from tck.verification.result import Unusable
from tck.verification.verifying import verify_all


@click.command("verify")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True)
@known_suites_option()
@click.option(
    "--require",
    multiple=True,
    metavar="TAG",
    help="Also demand that this capability and the mandatory scenarios pass. May be repeated, or be 'mandatory'.",
)
@click.option(
    "--policy", metavar="FILE", help="Also check each report against your own rules, in TOML, and give it one line."
)
@results_option()
@click.option("--messages-schema", metavar="FILE", help="Also validate against Cucumber's messages.schema.json.")
@format_option("text", "markdown", "json")
def command(reports: tuple[str, ...], format: str, **options: Any) -> None:
    """Check that reports are complete and consistent.

    A REPORT is an envelope (<name>.json) from any language's TCK, or a folder of them. A sound report may have failed
    scenarios: use --require or --policy to demand passes. A report with an unsteady scenario is inconclusive (exit 3).
    No check can prove that a run really happened.

    \b
    Example:
      tck verify reports/ofrep.json --require @object
      tck verify reports --policy policy.toml
    """

    with ProgressDisplay("reports") as progress:
        result = verify_all(reports, **options, progress=progress)
    checked = result.reports
    for one in checked:
        if isinstance(one, Unusable):
            print_error(one.error)
    document = verify_document if options["policy"] is None else policy_document
    if format == "json" or len(checked) > 1 or not isinstance(checked[0], Unusable):
        print_result(format, lambda: document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)
