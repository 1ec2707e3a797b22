"""Measures two things in turns, so that the machine's mood touches both alike."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TCK = str(Path(sys.executable).with_name("tck"))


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
    began = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert child.stderr
    with child.stderr:
        errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in exits:
        raise RuntimeError(f"{command} exited with {child.returncode}:\n{errors.decode()}")
    return Usage(time.perf_counter() - began, usage.ru_maxrss / 1024)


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
