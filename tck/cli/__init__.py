"""The command line. It parses, calls one operation, prints and exits; it decides nothing."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
from typing import Any

import click

from tck.cli import commands
from tck.core.version import VERSION

_INTERRUPTED = 130


class _Commands(click.Group):
    """Each module in `commands/` has a `command`, and imports what it needs only when it is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])  # noqa: PTH208 (pathlib would slow --help down)
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from tck.core.errors import Exit, SetupError
        from tck.files.text import remembering_inputs
        from tck.output.printing import print_error

        try:
            with remembering_inputs():
                return super().invoke(ctx)
        except SetupError as error:
            print_error(error)
            ctx.exit(Exit.UNUSABLE)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Nothing unfinished was published.", err=True)
            ctx.exit(_INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception:
            # Python's own status for this is 1, which here means a proven problem.
            import traceback

            print_error(SetupError("provider-tck itself failed.", "Please report it.", traceback.format_exc()))
            ctx.exit(Exit.UNUSABLE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="provider-tck", message="%(prog)s %(version)s")
def cli() -> None:
    """An independent conformance suite for OpenFeature providers.

    \b
    Commands that judge exit with
      0  it holds                    1  a proven problem
      2  unusable input or set-up    3  cannot tell

    \b
    Example:
      tck run tck.reference
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled CI job cleans up like Ctrl-C.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    gc.set_threshold(100_000)  # Reports and verdicts are many small objects, and hardly any are cycles.
    try:
        cli(prog_name="tck")
    finally:
        gc.freeze()  # Otherwise Python collects every object one by one on its way out, which takes 50 ms.
