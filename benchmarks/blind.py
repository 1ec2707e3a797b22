"""python -m benchmarks.blind: what do the suite and `tck explore` catch of defects written without sight of them?"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import blind_defects
from benchmarks.harness import ROOT, TCK
from tck.reference import freedoms
from tck.reference.defects import defects_in
from tck.suite.jobs import REFERENCES

TARGET_SHARE = 0.95

# The usual time limits, since those of `tck suite mutate` would catch a provider that is only slow.
_ADOPTION = """
from tck import Capability, KnownDeviation, Timeouts
from tck.core.adoption import with_changes
from tck.suite.jobs import adoption_of, opted_into
from {module} import {name} as Provider

adoption = with_changes(adoption_of(Provider, {arguments}), timeouts=Timeouts(), parallel=True)
"""
_EVERYTHING = "capabilities=Capability.declarable() | opted_into(Provider)"


def _target(folder: Path, provider: type, arguments: str = _EVERYTHING) -> Path:
    path = folder / f"adopt_{provider.__name__}.py"
    path.write_text(_ADOPTION.format(module=provider.__module__, name=provider.__name__, arguments=arguments))
    return path


def _tck(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [TCK, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, encoding="utf-8")


def try_defect(folder: Path, provider: type, *, with_suite: bool) -> tuple[bool, bool]:
    """Whether the suite catches it, and whether `explore` does. Only exit status 1 is a catch."""
    target = _target(folder, provider)
    suite, explored = _tck("run", target, "-x").returncode if with_suite else None, _tck("explore", target).returncode
    print(f"{provider.__name__}: {f'run exits {suite}, ' * with_suite}explore exits {explored}", flush=True)
    return suite == 1, explored == 1


def is_left_alone(folder: Path, provider: type, seeds: int, examples: int) -> bool:
    """A provider that uses a freedom of the spec is adopted as `--discover` says."""
    target = _target(folder, provider)
    if provider not in REFERENCES.values():
        [draft] = json.loads(_tck("run", target, "--discover", "--format", "json").stdout)["adoptions"]
        target = _target(folder, provider, f"\n{draft['source']}\n")
    exits = {seed: _tck("explore", target, "--seed", seed, "--examples", examples).returncode for seed in range(seeds)}
    others = {seed: status for seed, status in exits.items() if status}
    print(f"{provider.__name__}: {f'exits by seed {others}' if others else 'left alone'}", flush=True)
    return not others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLASS", help="only these providers")
    parser.add_argument("--correct", action="store_true", help="explore the providers that are right on purpose")
    parser.add_argument("--explore", action="store_true", help="try the defects without the suite")
    parser.add_argument("--seeds", type=int, default=20, metavar="N", help="with --correct")
    parser.add_argument("--examples", type=int, default=3, metavar="N", help="for each seed")
    given = parser.parse_args()
    providers: list[type] = [one.provider for one in defects_in(freedoms if given.correct else blind_defects)]
    providers += REFERENCES.values() if given.correct else []
    providers = [provider for provider in providers if not given.names or provider.__name__ in given.names]
    if not providers:
        parser.error("no provider has such a name")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as threads:
        folder = Path(scratch)
        if given.correct:
            sys.exit(
                not all([*threads.map(lambda p: is_left_alone(folder, p, given.seeds, given.examples), providers)])
            )
        caught = list(
            threads.map(lambda provider: try_defect(folder, provider, with_suite=not given.explore), providers)
        )
    suite, explored = map(sum, zip(*caught, strict=True))
    if given.explore:
        print(f"Of {len(caught)} defects explore catches {explored}.")
        return
    together = sum(map(any, caught))
    print(f"Of {len(caught)} defects the suite catches {suite}, explore {explored}, and the two together {together}.")
    sys.exit(together < TARGET_SHARE * len(caught))


if __name__ == "__main__":
    main()
