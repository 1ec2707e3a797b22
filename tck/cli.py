"""Lists the commands, and handles errors, Ctrl-C and the exit status for all of them."""

from __future__ import annotations

import contextlib
import importlib
import signal
import sys
import traceback
from collections import Counter
from typing import Any

import click

from tck.core.errors import Exit, SetupError
from tck.core.version import VERSION
from tck.files.text import remembering_inputs
from tck.output.errors import print_error
from tck.worker.forking import forking_workers

# Each command's module, and its line in `tck --help`. Only the one that is run is imported.
COMMANDS = {
    "backend": ("backends.check.command:command", "Check a testbed."),
    "baseline": (
        "release_gate.command:baseline_command",
        "Save a report as the baseline for `tck gate`.",
    ),
    "capture": ("equivalence.command:capture_command", "Record a provider's answers for your own flags."),
    "compare": ("comparison.command:command", "Show how two reports differ."),
    "driver": ("providers.driver.check.command:command", "Work on drivers, which hold providers in other languages."),
    "equivalence": ("equivalence.command:equivalence_command", "Check whether any user would get another value."),
    "explore": ("exploration.command:command", "Look for faults with generated scenarios."),
    "gate": ("release_gate.command:gate_command", "Check whether a release regressed from a baseline."),
    "init": ("scaffold.command:command", "Write a working adoption to start from."),
    "parity": ("parity.command:command", "Check whether a rollout splits subjects as the gold one does."),
    "run": ("conformance.command:command", "Run the suite on providers, and write their reports."),
    "serve": ("backends.server.command:command", "Run the embedded server until it is interrupted."),
    "show": ("show.command:command", "Show one report, or a matrix of many."),
    "suite": ("suite.command:command", "Tools for those who write scenarios."),
    "verify": ("verification.command:command", "Check that reports are complete and consistent."),
}
# The commands whose workers are forked, with the module that those need. Commands that compare providers start new
# interpreters, because forks share a seed for hash(), and so would agree on a split that depends on it.
_FORKED_JOBS = {"run": "tck.conformance.jobs", "explore": "tck.exploration.jobs", "suite mutate": "tck.suite.jobs"}
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(importlib.import_module(f"tck.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:  # That is shell completion.
            _refuse_repeated_options(click.Context(command, ctx, name), rest)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with remembering_inputs():
                return super().invoke(ctx)
        except SetupError as error:
            print_error(error)
            ctx.exit(Exit.UNUSABLE)
        except MemoryError as error:
            traceback.clear_frames(error.__traceback__)  # They hold what was read, and printing needs memory.
            print_error(SetupError("The input needs more memory than is available.", "Split it, or allow more memory."))
            ctx.exit(Exit.UNUSABLE)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Nothing unfinished was published.", err=True)
            ctx.exit(_INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception:
            # Python's own status for this is 1, which here means a proven problem.
            print_error(SetupError("provider-tck itself failed.", "Please report it.", traceback.format_exc()))
            ctx.exit(Exit.UNUSABLE)


def _refuse_repeated_options(ctx: click.Context, args: list[str]) -> None:
    """Refuses an option that is given twice, also in a subcommand. click would keep only the last value."""
    try:
        _, rest, given = ctx.command.make_parser(ctx).parse_args(list(args))
    except click.UsageError:
        return  # click reports it when it parses the arguments itself.
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and not option.multiple:
            if option.is_flag and not option.secondary_opts:
                continue  # A repeated switch loses nothing.
            names = "/".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"{names} is given {count} times, and can be given only once.", ctx)
    if rest and isinstance(ctx.command, click.Group) and (subcommand := ctx.command.get_command(ctx, rest[0])):
        _refuse_repeated_options(click.Context(subcommand, ctx, rest[0]), rest[1:])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="provider-tck", message="%(prog)s %(version)s")
def cli() -> None:
    """An independent conformance suite for OpenFeature providers.

    \b
    Commands that judge exit with
      0  it holds                    1  a proven problem
      2  unusable input or set-up    3  inconclusive

    \b
    Example:
      tck run tck.reference
    """


def main() -> None:
    jobs = _FORKED_JOBS.get(" ".join(sys.argv[1:2])) or _FORKED_JOBS.get(" ".join(sys.argv[1:3]))
    with forking_workers(jobs) if jobs else contextlib.nullcontext():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled CI job cleans up like Ctrl-C.
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        cli(prog_name="tck")
