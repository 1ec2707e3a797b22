"""Times the full suite on published providers: shared among workers, against one worker and against the CPU floor."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import ROOT, TCK, Figure

LIMITS = {"flagd_rpc": 0.2, "flagd_in_process": 0.2, "ofrep": 0.7}
MAX_MEGABYTES = 1500
MAX_FLOORS = 2


@dataclass(frozen=True)
class Usage:
    """What all of a run's processes used together."""

    seconds: float
    processor_seconds: float
    megabytes: float


def measured(example: str, *options: str) -> Usage:
    """The machine must be idle, since the processor time is the whole machine's."""
    began, busy, peak = time.perf_counter(), _busy_seconds(), 0
    command = [TCK, "run", f"examples/{example}.py", "--expect-deviations", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(0.5)
                break
            peak = max(peak, _resident_bytes(run.pid))
    if run.returncode:
        raise RuntimeError(f"{command} exited with {run.returncode}")
    return Usage(time.perf_counter() - began, _busy_seconds() - busy, peak / 2**20)


def _busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def _resident_bytes(pid: int) -> int:
    """Returns the memory of a process and its descendants. Shared pages are counted once for each."""
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        listings = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(_resident_bytes(int(child)) for listing in listings for child in listing.read_text().split())
    return 0


def figures() -> Iterator[Figure]:
    for example, limit in LIMITS.items():
        shared, serial = measured(example), measured(example, "--workers", "1")
        floor = serial.processor_seconds / (os.cpu_count() or 1)
        detail = f"{shared.seconds:.1f} s against {serial.seconds:.1f} s; the floor is {floor:.1f} s"
        yield Figure(f"{example}, shared against one worker", shared.seconds / serial.seconds, limit, detail)
        if example == "flagd_rpc":
            detail = (
                f"its own processor time over the cores is {shared.processor_seconds / (os.cpu_count() or 1):.1f} s"
            )
            yield Figure(f"{example}, shared against the floor", shared.seconds / floor, MAX_FLOORS, detail)
        yield Figure(f"{example}, shared, in MB", shared.megabytes, MAX_MEGABYTES, "all of its processes together")
