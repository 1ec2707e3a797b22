from __future__ import annotations

import click

_KINDS = click.Choice(["in-process", "ofrep", "flagd", "testbed", "compose", "node"])


@click.command("init")
@click.argument("kind", type=_KINDS, required=False)
@click.option("--name", help="The adoption's, and its report's. Default: the folder's.")
@click.option(
    "-o", "--output", default="conformance.py", type=click.Path(), metavar="FILE", help="Default: conformance.py."
)
@click.option("--workflow", is_flag=True, help="Write a GitHub Actions workflow too.")
def command(kind: str | None, name: str | None, output: str, workflow: bool) -> None:
    """Write a working adoption to start from.

    It never overwrites a file. The kinds of provider are:

    \b
      in-process  needs no server (the default)
      ofrep       speaks OFREP, to the embedded server
      flagd       speaks flagd's gRPC, to the embedded server
      testbed     needs a server of your own
      compose     needs a Docker Compose stack
      node        is written for Node.js

    \b
    Example:
      tck init ofrep --workflow
    """
    import sys
    from pathlib import Path

    from tck.operations.init import init
    from tck.output.printing import print_result
    from tck.render.init import init_document

    if kind is None and sys.stdin.isatty() and sys.stdout.isatty() and not Path(output).exists():
        kind = click.prompt("Kind of provider", type=_KINDS, default="in-process", err=True)
    started = init(kind or "in-process", Path(output), name, workflow=workflow)
    print_result("text", lambda: init_document(started), dict)
