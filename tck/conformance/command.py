"""`tck run`."""

from __future__ import annotations

from typing import Any

import click

from tck.output.options import format_option


@click.command("run")
@click.argument("targets", metavar="[TARGET]...", nargs=-1, type=click.Path())
@click.option("--suite", metavar="full|core|DIR", help="Default: full. DIR is a folder in the official layout.")
@click.option("--steps", multiple=True, type=click.Path(), metavar="DIR", help="More step definitions.")
@click.option("--report-dir", type=click.Path(), metavar="DIR", help="Where reports go. Default: $TCK_REPORT_DIR.")
@click.option(
    "--expect-deviations/--no-expect-deviations", default=None, help="Exit 0 if exactly the known deviations fail."
)
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Adoptions to run side by side.")
@click.option("--discover", is_flag=True, help="Try every capability, and print what to declare. Writes no report.")
@click.option("--partial", is_flag=True, help="Allow filters, and write no envelope.")
@click.option("--only", multiple=True, metavar="GLOB", help="Scenario ids to run. Needs --partial.")
@click.option("--tags", metavar="EXPR", help='Such as "@object and not @events". Needs --partial.')
@click.option("--show-output", "keep_output", is_flag=True, help="Print what the provider printed.")
@format_option("text", "markdown", "json")
def command(format: str, discover: bool, **given: Any) -> None:
    """Run the suite on providers, and write their reports.

    A TARGET is a file or module that holds adoptions; add :variable to pick one. Defaults come from [tool.tck] in
    pyproject.toml, and the target is otherwise conformance.py.

    \b
    Example:
      tck run conformance.py --report-dir reports
    """
    from pathlib import Path

    from tck.conformance.options import read_settings

    if discover and (given["partial"] or given["only"] or given["tags"]):
        raise click.UsageError("--discover tries every scenario, so it takes no filter.")
    options = vars(read_settings(Path.cwd())) | {
        name: value for name, value in given.items() if value not in (None, ())
    }
    click.get_current_context().exit((_discover if discover else _run)(format, options))


def _run(format: str, options: dict[str, Any]) -> int:
    import importlib

    from tck.conformance.options import RunOptions
    from tck.conformance.running import run_targets
    from tck.output.printing import print_result
    from tck.output.progress import Progress

    targets, report_dir, jobs = (options.pop(name) for name in ("targets", "report_dir", "jobs"))

    def import_renderers() -> None:
        for module in ("tck.conformance.render", "tck.output.terminal"):
            importlib.import_module(module)

    with Progress("scenarios", announces=True) as progress:
        result = run_targets(targets, RunOptions(**options), report_dir, jobs, progress, import_renderers)

    from tck.conformance.render import run_document, run_json

    print_result(format, lambda: run_document(result), lambda: run_json(result))
    return result.exit_code


def _discover(format: str, options: dict[str, Any]) -> int:
    from tck.conformance.render import discovery_document, discovery_json
    from tck.conformance.running import discover_targets
    from tck.core.errors import Exit
    from tck.output.printing import print_result
    from tck.output.progress import Progress

    with Progress("scenarios", announces=True) as progress:
        found = discover_targets(options["targets"], options["suite"], options["steps"], options["jobs"], progress)
    print_result(format, lambda: list(discovery_document(found)), lambda: discovery_json(found))
    return Exit.worst(one.exit_code for one in found)
