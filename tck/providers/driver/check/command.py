"""`tck driver check`: probes each driver in a worker, and judges what was observed."""

from __future__ import annotations

from collections.abc import Sequence

import click

from tck.core.errors import SetupError
from tck.output.options import format_option
from tck.output.printing import print_result
from tck.providers.driver.check import jobs
from tck.providers.driver.check.judge import judge_driver
from tck.providers.driver.check.render import driver_check_document
from tck.providers.driver.check.result import DriverCheckResult
from tck.suite.loading import load_suite
from tck.worker.pool import Worker, must_survive


def check_drivers(targets: Sequence[str], argv: Sequence[str] = ()) -> DriverCheckResult:
    """Checks the drivers of the targets' adoptions, or else the program `argv`."""
    if bool(targets) == bool(argv):
        hint = "Write `tck driver check conformance.py`, or `tck driver check -- PROGRAM ARGUMENT...`."
        raise SetupError("Name either targets or a program to check.", hint)
    drivers = []
    for target in dict.fromkeys(targets or argv[:1]):
        with Worker(target) as worker, must_survive(target):
            examined = worker.call(jobs.examine, argv=argv)
        drivers += [judge_driver(driver["name"], driver["probes"], load_suite("full").scenarios) for driver in examined]
    return DriverCheckResult(drivers=drivers)


class _TakesAProgram(click.Command):
    """Passes what follows "--" as `argv`. click would take it for more targets."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["argv"] = args[split + 1 :]
        return rest


@click.group("driver")
def command() -> None:
    """Work on drivers, which hold providers in other languages.

    \b
    Example:
      tck driver check conformance.py
    """


@command.command("check", cls=_TakesAProgram)
@click.argument("targets", metavar="TARGET... | -- PROGRAM [ARGUMENT]...", nargs=-1)
@format_option("text", "markdown", "json")
def check(targets: tuple[str, ...], argv: list[str], format: str) -> None:
    """Check that a driver keeps the protocol, and see which feature to add next.

    It checks the driver of each adoption in a TARGET, on that adoption's backend. A PROGRAM is checked by itself, and
    its provider must take its flags from the endpoint. What the provider answers is for `tck run` to judge.

    \b
    Examples:
      tck driver check conformance.py
      tck driver check -- java -jar driver.jar
    """
    result = check_drivers(targets, argv)
    print_result(format, lambda: driver_check_document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)
