"""`tck verify` on a stream 100 times the size of the core suite's."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tck
from benchmarks.harness import ROOT, TCK, Figure, process, side_by_side, timed

COPIES = 100


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(scratch, "suite")
        envelope = _large_report(suite, Path(scratch))
        lines = envelope.with_suffix(".ndjson").read_text(encoding="utf-8").splitlines()

        def load_lines() -> None:
            for line in lines:
                json.loads(line)

        def verify() -> None:
            assert tck.verify(envelope, suites=[suite]).exit_code == 0

        command = (TCK, "verify", envelope, "--suite", suite)
        size = f"a stream of {envelope.with_suffix('.ndjson').stat().st_size / 2**20:.0f} MB"
        yield Figure("tck verify, peak memory in MB", process(*command).megabytes, 300, size)
        timings = {
            "tck verify, the whole process,": lambda: process(*command).seconds,
            "tck.verify": lambda: timed(verify),
        }
        for what, timing in timings.items():
            name = f"{what} against json.loads on its {len(lines):,} lines"
            yield side_by_side(name, timing, lambda: timed(load_lines), 8, rounds=5)


def _large_report(suite: Path, folder: Path) -> Path:
    """A real run of a suite of many copies. No two files are alike, so each has to be compiled."""
    for feature in (ROOT / "features/core").glob("*.feature"):
        for copy in range(COPIES):
            path = suite / f"gherkin/{copy}/{feature.name}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{feature.read_text(encoding='utf-8')}# Copy {copy}\n", encoding="utf-8")
    (suite / "flags").mkdir()
    shutil.copy(ROOT / "features/flags/canonical.json", suite / "flags/canonical-flags.json")
    process(TCK, "run", "tck.reference:in_process", "--suite", suite, "--report-dir", folder)
    return next(folder.glob("*.json"))
