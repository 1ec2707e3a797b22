"""Runs `tck` on an adoption, and reads its verdict."""

from __future__ import annotations

import glob
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from corpus import ROOT

# Starting a worker costs about a second of CPU, and three already hide most of a run's waiting.
WORKERS = 3


@dataclass(frozen=True)
class Trial:
    status: int
    # The outcome and the message of each scenario, by id.
    scenarios: dict[str, tuple[str, str]]
    error: str

    @property
    def is_catch(self) -> bool:
        return self.status == 1

    def with_outcome(self, outcome: str) -> list[str]:
        return [id for id, (found, _) in self.scenarios.items() if found == outcome]


def _tck(*arguments: object) -> Trial:
    command = [sys.executable, "-m", "tck", *map(str, arguments), "--format", "json"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, encoding="utf-8")
    # Python also exits 1 when it crashes, and then there is no result.
    if not done.stdout.startswith("{"):
        return Trial(2, {}, done.stderr.strip())
    runs = json.loads(done.stdout).get("runs", [])
    scenarios = {one["id"]: (one["outcome"], one.get("message") or "") for run in runs for one in run["scenarios"]}
    return Trial(done.returncode, scenarios, "".join(run.get("error") or "" for run in runs))


def run_all(target: Path, *options: str) -> Trial:
    return _tck("run", target, "--workers", WORKERS, *options)


def run_matching(target: Path, globs: Iterable[str]) -> Trial:
    return _tck("run", target, "--workers", 1, "--partial", *(f"--only={pattern}" for pattern in globs))


def run_only(target: Path, ids: Iterable[str]) -> Trial:
    return run_matching(target, map(glob.escape, ids))


def try_suite(target: Path, caught_by: str | None) -> Trial:
    """Tries the scenario that caught the defect last time, and then the suite up to its first failure."""
    if caught_by and (trial := run_only(target, [caught_by])).is_catch:
        return trial
    return run_all(target, "-x")


def explore(target: Path) -> Trial:
    return _tck("explore", target)
