"""Times two things in turns, so that changes in the machine's load affect both alike."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TCK = str(Path(sys.executable).with_name("tck"))

# A child's peak memory starts at its parent's, so the parent has to be a small one.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Figure:
    """`value` must be at most `limit`. `detail` gives the measurements behind it."""

    name: str
    value: float
    limit: float
    detail: str


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


def process(*command: object, cwd: Path = ROOT, exits: Sequence[int] = (0,)) -> Usage:
    """A whole process, and the peak memory of the largest among it and its children."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, cwd=cwd, capture_output=True, text=True, check=True)
    status, seconds, kilobytes = map(float, done.stdout.split())
    if status not in exits:
        raise RuntimeError(f"{command} exited with {status:g}:\n{done.stderr}")
    return Usage(seconds, kilobytes / 1024)


def timed(function: Callable[[], object]) -> float:
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def side_by_side(
    name: str, ours: Callable[[], float], base: Callable[[], float], limit: float, rounds: int = 7
) -> Figure:
    """The ratio of the medians, after a round to warm up. Each function returns seconds."""
    _, *pairs = [(ours(), base()) for _ in range(rounds + 1)]
    first, second = (statistics.median(side) for side in zip(*pairs, strict=True))
    return Figure(name, first / second, limit, f"{first:.4g} s against {second:.4g} s")
