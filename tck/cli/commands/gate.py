from __future__ import annotations

import click

from tck.output.options import format_option, known_suites_option


@click.command("gate")
@click.argument("report", type=click.Path())
@click.option("--baseline", required=True, type=click.Path(), metavar="FILE", help="From `tck baseline`.")
@click.option("--budget", type=click.Path(), metavar="FILE", help="The regressions allowed, in TOML.")
@known_suites_option()
@format_option("text", "markdown", "json")
def command(report: str, baseline: str, budget: str | None, suites: tuple[str, ...], format: str) -> None:
    """Say whether a release regressed from a baseline.

    The verdict is PASS (exit 0), BLOCK (1), INCONCLUSIVE (3) or UNTESTED (3). Without a budget it is never PASS.

    \b
    Example:
      tck gate reports/acme.json --baseline baselines/acme.json --budget budget.toml
    """
    from pathlib import Path

    from tck.operations.gate import gate
    from tck.output.printing import print_result
    from tck.release_gate.render import gate_document, gate_json

    result = gate(Path(report), Path(baseline), None if budget is None else Path(budget), suites)
    print_result(format, lambda: gate_document(result), lambda: gate_json(result))
    click.get_current_context().exit(result.verdict.exit_code)
