"""python -m benchmarks.reports write|gate DIR

Keeps reports/ and the README's table in step with the example adoptions, whose reports are in DIR.
"""

from __future__ import annotations

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.harness import ROOT
from benchmarks.readme import outdated_rows, write_table
from tck.core.errors import Exit, SetupError
from tck.core.status import CheckStatus
from tck.output.document import release_line
from tck.output.errors import print_error
from tck.output.printing import print_text
from tck.release_gate.command import gate_release, save_baseline
from tck.release_gate.render import gate_document
from tck.verification.verifying import find_envelopes


def write(reports: dict[str, Path], home: Path) -> Exit:
    for name, report in reports.items():
        save_baseline(report, home / "baselines" / report.name)
        print(f"saved {name}")
    if (readme := home.parent / "README.md").exists():
        write_table(reports.values(), readme)
    return Exit.HOLDS


def gate_all(reports: dict[str, Path], home: Path, without: str = "") -> Exit:
    stored = (home / "baselines").glob("*.json")
    baselines = {path.stem: path for path in stored if path.stem in reports or not fnmatch(path.stem, without)}
    exits = []
    for name in sorted(reports.keys() | baselines.keys()):
        if name not in reports or name not in baselines:
            print(f"INCONCLUSIVE {name}: it has no {'baseline' if name in reports else 'report'}.")
            exits.append(Exit.INCONCLUSIVE)
            continue
        result = gate_release(reports[name], baselines[name], home / "budget.toml")
        print(f"{release_line(result.status).text} {name}")
        if result.status is not CheckStatus.HOLDS:
            print_text(gate_document(result))
        exits.append(result.exit_code)
    readme = home.parent / "README.md"
    for row in outdated_rows(reports.values(), readme) if readme.exists() else ():
        print(f"The README should have this row. `make reports` writes it.\n{row}")
        exits.append(Exit.PROBLEM)
    return Exit.worst(exits)


def main(arguments: list[str], home: Path = ROOT / "reports") -> Exit:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reports")
    parser.add_argument("action", choices=("write", "gate"))
    parser.add_argument("folder", metavar="DIR", help="where `tck run` put the examples' reports")
    parser.add_argument("--without", default="", metavar="GLOB", help="baselines of examples that were not run")
    options = parser.parse_args(arguments)
    try:
        reports = {path.stem: path for path in find_envelopes([options.folder])}
        return write(reports, home) if options.action == "write" else gate_all(reports, home, options.without)
    except SetupError as error:
        print_error(error)
        return Exit.UNUSABLE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
