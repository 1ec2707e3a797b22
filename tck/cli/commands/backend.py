from __future__ import annotations

import click

from tck.output.options import format_option


@click.group("backend")
def command() -> None:
    """Look into a testbed.

    \b
    Example:
      tck backend check conformance.py
    """


@command.command("check")
@click.argument("target", metavar="TARGET|URL")
@format_option("text", "markdown", "json")
def check(target: str, format: str) -> None:
    """Check that a testbed keeps its promises and serves the canonical flags.

    A TARGET is a file or module that holds adoptions; their providers show what is being served. With only the URL of a
    control API its answers are checked and their effects are not, so the best result is 3, "cannot tell". The check
    stops, starts and reseeds the testbed.

    \b
    Example:
      tck backend check tck.reference:networked
    """
    from tck.backends.check.render import backend_check_document, backend_check_json
    from tck.operations.backend_check import check_backend
    from tck.output.printing import print_result

    result = check_backend(target)
    print_result(format, lambda: backend_check_document(result), lambda: backend_check_json(result))
    click.get_current_context().exit(result.exit_code)
