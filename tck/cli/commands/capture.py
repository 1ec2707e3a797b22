from __future__ import annotations

import click

from tck.output.options import fixtures_option, format_option, output_option, redact_option


@click.command("capture")
@click.argument("target")
@fixtures_option()
@output_option(required=True, help="Where the capture goes.")
@redact_option()
@format_option("text", "markdown", "json")
def command(target: str, fixtures: str, output: str, redact: bool, format: str) -> None:
    """Record a provider's answers to your own cases.

    The capture can stand in for the provider in `tck equivalence`. Exits 3 if a case could not be asked.

    \b
    Example:
      tck capture stacks.py:old --fixtures fixtures -o old.json
    """
    from pathlib import Path

    from tck.equivalence.capturing import capture
    from tck.output.printing import print_result
    from tck.output.progress import Progress

    with Progress("cases", announces=True) as progress:
        result = capture(target, Path(fixtures), Path(output), redact=redact, meter=progress)

    from tck.equivalence.render import capture_document, capture_json

    print_result(format, lambda: capture_document(result), lambda: capture_json(result))
    click.get_current_context().exit(result.exit_code)
