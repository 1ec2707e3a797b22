"""Whole commands at 1, 10 and 100 times the core suite's size. Growth no faster than the work gives at most 1."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TCK, Figure, Usage, process
from benchmarks.suites import copies_of_core


def _usages(folder: Path, copies: int) -> dict[str, Usage]:
    suite, report = ("--suite", copies_of_core(folder / "suite", copies)), folder / "reference.json"
    return {
        "run": process(TCK, "run", "tck.reference:in_process", *suite, "--report-dir", folder),
        "verify": process(TCK, "verify", report, *suite),
        "show": process(TCK, "show", report, *suite, "-o", folder / "report.html"),
        "compare": process(TCK, "compare", report, report, *suite),
    }


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        usages = {copies: _usages(Path(scratch, str(copies)), copies) for copies in (1, 10, 100)}
    for command in usages[1]:
        for small, large in ((1, 10), (10, 100)):
            before, after = usages[small][command], usages[large][command]
            name = f"tck {command}, from {small} to {large} times the size"
            detail = f"{before.seconds:.2f} s to {after.seconds:.2f} s"
            yield Figure(f"{name}, time", after.seconds / before.seconds / 10, 1, detail)
            detail = f"{before.megabytes:.0f} MB to {after.megabytes:.0f} MB"
            yield Figure(f"{name}, memory", after.megabytes / before.megabytes / 10, 1, detail)
