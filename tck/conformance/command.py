"""The options of `tck run`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from tck.conformance.discovering import discover as discovered
from tck.conformance.discovery_render import discovery_document
from tck.conformance.discovery_result import DiscoverOutput
from tck.conformance.options import RunOptions, read_settings
from tck.conformance.render import run_document
from tck.conformance.result import RunOutput
from tck.conformance.running import run_adoptions
from tck.core.errors import Exit
from tck.output.options import format_option
from tck.output.printing import print_result
from tck.output.progress import ProgressDisplay


@click.command("run")
@click.argument("targets", metavar="[TARGET]...", nargs=-1, type=click.Path())
@click.option("--suite", metavar="full|core|DIR", help="Default: full. DIR is a folder in the official layout.")
@click.option("--steps", multiple=True, type=click.Path(), metavar="DIR", help="More step definitions.")
@click.option("--report-dir", type=click.Path(), metavar="DIR", help="Where reports go. Default: $TCK_REPORT_DIR.")
@click.option(
    "--expect-deviations/--no-expect-deviations", default=None, help="Exit 0 if exactly the known deviations fail."
)
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Adoptions to run side by side.")
@click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Processes that share one adoption's scenarios."
)
@click.option("--discover", is_flag=True, help="Try every capability, and print what to declare. Writes no report.")
@click.option("--write", is_flag=True, help="With --discover: create or update the declaration file.")
@click.option("--partial", is_flag=True, help="Allow filters, and write no envelope.")
@click.option("--only", multiple=True, metavar="GLOB", help="Scenario ids to run. Needs --partial.")
@click.option("--tags", metavar="EXPR", help='Such as "@object and not @events". Needs --partial.')
@click.option("--last-failed", is_flag=True, help="Only what failed last time. A partial run.")
@click.option("-x", "--exit-first", is_flag=True, help="Stop at the first failure. A partial run.")
@click.option("--pdb", is_flag=True, help="Open the debugger at each failure. A partial run.")
@click.option("--show-output", "keep_output", is_flag=True, help="Print what the provider printed.")
@click.option("-v", "--verbose", is_flag=True, help="Print every failure, capability and skip.")
@format_option("text", "markdown", "json")
def command(format: str, discover: bool, write: bool, verbose: bool, **given: Any) -> None:
    """Run the suite on providers, and write their reports.

    A TARGET is a file or module that holds adoptions; add :variable to pick one. Defaults come from [tool.tck] in
    pyproject.toml, and the target is otherwise conformance.py.

    \b
    Example:
      tck run conformance.py --report-dir reports
    """
    given["partial"] |= given["last_failed"] or given["exit_first"] or given["pdb"]
    if discover and (given["partial"] or given["only"] or given["tags"]):
        raise click.UsageError("--discover tries every scenario, so it takes no filter.")
    if write and not discover:
        raise click.UsageError("--write saves what --discover finds, so give both.")
    defaults = read_settings(Path.cwd())
    options = vars(defaults) | {name: value for name, value in given.items() if value not in (None, ())}
    targets, report_dir, jobs = (options.pop(name) for name in ("targets", "report_dir", "jobs"))
    if discover:
        options = {name: options[name] for name in ("suite", "steps", "workers")}
        options |= {"partial": True, "discover": True, "write": write}
        report_dir = None

    asked = RunOptions(**options)
    with ProgressDisplay("scenarios", announces=True, bars=not asked.has_debugger) as progress:
        result = run_adoptions(targets, asked, report_dir, jobs, progress)
    if discover:
        found = [discovered(run, write=write) for run in result.runs]
        drafts = [one.draft() for one in found]
        output = DiscoverOutput(exit=Exit.worst(draft.exit for draft in drafts), adoptions=drafts)
        blocks = (block for one in found for block in discovery_document(one, verbose=verbose))
        print_result(format, lambda: list(blocks), lambda: output)
        click.get_current_context().exit(output.exit)
    verbose |= format == "markdown"  # The reader of a CI summary cannot run again with -v.
    print_result(format, lambda: run_document(result, defaults, verbose=verbose), lambda: RunOutput.of(result))
    click.get_current_context().exit(result.exit_code)
