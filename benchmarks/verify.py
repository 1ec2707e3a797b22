"""`tck verify` on a stream 100 times the size of the core suite's."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tck
from benchmarks.harness import TCK, Figure, process, side_by_side, timed
from benchmarks.suites import copies_of_core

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
    suite = copies_of_core(folder / "suite", COPIES)
    process(TCK, "run", "tck.reference:in_process", "--suite", suite, "--report-dir", folder)
    return next(folder.glob("*.json"))
