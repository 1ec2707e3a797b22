from __future__ import annotations

import click

from tck.output.options import format_option, known_suites_option, output_option


@click.command("baseline")
@click.argument("report", type=click.Path())
@output_option(required=True, help="Where the baseline goes.")
@known_suites_option()
@format_option("text", "markdown", "json")
def command(report: str, output: str, suites: tuple[str, ...], format: str) -> None:
    """Freeze a report, for `tck gate` to hold later releases against.

    The report must be verified and complete, and may have failures. The baseline is the same on every run, and is
    meant to be committed.

    \b
    Example:
      tck baseline reports/acme.json -o baselines/acme.json
    """
    from pathlib import Path

    from tck.operations.gate import save_baseline
    from tck.output.printing import print_result
    from tck.release_gate.render import baseline_document, baseline_json

    path = Path(output)
    baseline = save_baseline(Path(report), path, suites)
    print_result(format, lambda: baseline_document(baseline, path), lambda: baseline_json(baseline, path))
