"""Measures `--discover`: its time against a plain run's, and whether it hides anything.

python -m benchmarks.discovery examples [FILE…]  writes each example's file from nothing, in a copy, and checks it
python -m benchmarks.discovery refresh [FILE…]   updates the examples' own files
python -m benchmarks.discovery defects           checks that each reference defect is recorded, or shown as absent
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import ROOT, TCK, Figure, process, side_by_side, timed
from tck.conformance.discovering import discover
from tck.conformance.discovery import Revision
from tck.conformance.discovery_rules import RULES, Shows
from tck.conformance.options import RunOptions
from tck.conformance.running import run_adoptions
from tck.core.harm import NOT_TESTED
from tck.reference.defects import our_defects
from tck.suite.declaration_file import read_declaration
from tck.suite.scenarios import is_named_by

_GREEN_RUNS = 3
_DEFECT = """
from dataclasses import replace
from tck import Timeouts
from tck.reference.defects import our_defects
from tck.suite.jobs import adoption_of, opted_into

[provider] = [defect.provider for defect in our_defects() if defect.name == {name!r}]
adoption = adoption_of(provider, capabilities=opted_into(provider))
if adoption.timeouts.event < 0.1:  # A run refuses the timeouts that `tck suite mutate` has for a provider in memory.
    adoption = replace(adoption, timeouts=Timeouts(event=0.1, ready=2, call=2, quiet=0.05))
"""


@contextlib.contextmanager
def examples_without_files() -> Iterator[Path]:
    """Yields a checkout whose examples have no declaration files. All else in it is a link to this one."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        (copy / "examples").mkdir()
        for path in (*ROOT.iterdir(), *(ROOT / "examples").iterdir()):
            own = copy / path.relative_to(ROOT)
            # An adoption's paths start at its real file, so that must be a copy.
            if path.name == "on_flagd":
                shutil.copytree(path, own, ignore=shutil.ignore_patterns("declarations"))
            elif path.suffix == ".py":
                shutil.copy(path, own)
            elif path.name not in ("examples", "declarations", "pyproject.toml", "__pycache__"):
                own.symlink_to(path)
        yield copy


def figures() -> Iterator[Figure]:
    with examples_without_files() as copy:
        for name in ("in_memory", "env_var", "flagd_file", "ofrep", "flagd_rpc"):
            command = (TCK, "run", f"examples/{name}.py")

            def from_nothing(command: Sequence[str] = command) -> float:
                shutil.rmtree(copy / "examples/declarations", ignore_errors=True)
                return process(*command, "--discover", "--write", cwd=copy, exits=(0, 3)).seconds

            def plain(command: Sequence[str] = command) -> float:
                return process(*command, "--expect-deviations", cwd=copy, exits=(0, 1, 3)).seconds

            yield side_by_side(f"Discovery against a run with its file, {name}", from_nothing, plain, 2, rounds=1)


def _tck_run(folder: Path, *arguments: str) -> tuple[dict, float]:
    """Returns the JSON output and the seconds."""
    done = []
    command = [TCK, "run", *arguments, "--format", "json"]
    seconds = timed(lambda: done.append(subprocess.run(command, cwd=folder, capture_output=True, text=True)))
    if not done[0].stdout:
        raise SystemExit(done[0].stderr)
    return json.loads(done[0].stdout), seconds


def check_example(copy: Path, target: str) -> bool:
    """Whether the file that is written from nothing is green each time, and has the example's own defects."""
    found, seconds = _tck_run(copy, target, "--discover", "--write")
    if unwritten := [draft for draft in found["adoptions"] if not draft["written"]]:
        print(f"{target}: nothing was written. {unwritten[0]['error'] or 'It is inconclusive.'}")
        return False
    runs = [_tck_run(copy, target, "--expect-deviations") for _ in range(_GREEN_RUNS)]
    exits, plain = [output["exit"] for output, _ in runs], sorted(seconds for _, seconds in runs)[_GREEN_RUNS // 2]
    print(f"{target}: runs exit {exits}; discovery {seconds:.1f} s, {seconds / plain:.2f} times a run's {plain:.1f} s")
    for run in (run for output, _ in runs for run in output["runs"] if run["exit"]):
        red = [f"{one['id']}: {one['outcome']}" for one in run["scenarios"] if one["outcome"] in ("failed", "unsteady")]
        print(*(f"  {run['name']}: {line}" for line in [*red, *run["problems"], run["error"]] if line), sep="\n")
    is_whole = True
    for draft, run in zip(found["adoptions"], runs[0][0]["runs"], strict=True):
        patterns = [pattern for deviation in draft["deviations"] for pattern in deviation["scenarios"]]
        ran = [one for one in run["scenarios"] if one["outcome"] not in ("declined", "inexpressible")]
        recorded = [one["id"] for one in ran if any(is_named_by(one["id"], pattern) for pattern in patterns)]
        for own in read_declaration(ROOT / draft["file"]).deviations:
            if own.scenarios and not any(is_named_by(id, pattern) for id in recorded for pattern in own.scenarios):
                # A race that does not show cannot be found.
                state = "intermittent, and not seen" if own.intermittent else "MISSING"
                print(f"  {draft['name']}: {state}: {own.summary}")
                is_whole &= own.intermittent
    return is_whole and not any(exits)


def fate_of(name: str, catches: Sequence[str], folder: Path, *, is_whole: bool) -> str:
    """Says what discovery makes of a defect. Unless `is_whole`, it runs only the probes and what catches the defect."""
    (target := folder / f"{name.replace('-', '_')}.py").write_text(_DEFECT.format(name=name))
    probes = [pattern for rule in RULES.values() if isinstance(rule, Shows) for pattern in rule.probes]
    only = () if is_whole else ["core/evaluation/a-flag-resolves-*", *probes, *catches]
    [run] = run_adoptions([str(target)], RunOptions(partial=True, discover=True, only=only), None).runs
    if not (run.report and isinstance(found := discover(run, write=False).found, Revision)):
        # Discovery writes nothing for a provider that gets nearly everything wrong. It exits 3, and shows why.
        return f"ERROR: {run.error}" if run.error else "refused"
    catching = [result.scenario for result in run.report.results if result.id in catches]
    patterns = [pattern for one in found.new.deviations if NOT_TESTED not in one.symptoms for pattern in one.scenarios]
    declared = [scenario for scenario in catching if set(scenario.tags) <= set(found.new.capabilities)]
    if any(scenario.is_named_by(pattern) for scenario in declared for pattern in patterns):
        return "recorded"
    absent = sorted({tag for scenario in catching for tag in scenario.tags} & run.absent.keys())
    if absent:
        return f"absent: {' '.join(absent)}"
    has_failed = any(result.outcome.is_failure for result in run.report.results if result.id in catches)
    return "HIDDEN" if has_failed else "NOT CAUGHT: no scenario that should catch it failed"


def check_defects(names: Sequence[str], *, is_whole: bool) -> bool:
    catches, fates = json.loads((ROOT / "tests/mutation-pairs.json").read_bytes())["pairs"], Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            fate = fate_of(name, catches[name], Path(scratch), is_whole=is_whole)
            fates[fate.partition(":")[0]] += 1
            print(f"{name}: {fate}", flush=True)
    print(", ".join(f"{count} {fate}" for fate, count in fates.most_common()))
    return fates.keys() <= {"recorded", "absent", "refused"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("examples", "refresh", "defects"))
    parser.add_argument("names", nargs="*", metavar="FILE|DEFECT", help="default: all")
    parser.add_argument("--sample", type=int, metavar="N", help="only so many of the defects")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--whole", action="store_true", help="run the whole suite on each defect")
    given = parser.parse_args()
    if given.action == "defects":
        names = given.names or sorted(defect.name for defect in our_defects())
        names = random.Random(given.seed).sample(names, given.sample) if given.sample else names
        return int(not check_defects(names, is_whole=given.whole))
    targets = [os.path.relpath(path, ROOT) for path in given.names or sorted(ROOT.glob("examples/*.py"))]
    if given.action == "refresh":
        return subprocess.run([TCK, "run", *targets, "--discover", "--write"], cwd=ROOT).returncode
    with examples_without_files() as copy:
        return int(not all([check_example(copy, target) for target in targets]))  # noqa: C419 (it checks each)


if __name__ == "__main__":
    sys.exit(main())
