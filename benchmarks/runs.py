"""Times `tck run` against pytest-bdd, and the full suite against the core."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import ROOT, TCK, Figure, process, side_by_side
from benchmarks.suites import copies_of_core
from tck.suite.loading import load_suite

REFERENCE = (TCK, "run", "tck.reference:in_process")


def seconds_of(*command: object, cwd: Path = ROOT) -> Callable[[], float]:
    return lambda: process(*command, cwd=cwd).seconds


def figures() -> Iterator[Figure]:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # The baseline must not pay for our other test tools.
    with tempfile.TemporaryDirectory() as scratch:
        for copies, limit in ((1, 1), (10, 0.7)):
            suite = copies_of_core(Path(scratch, str(copies)), copies)
            (suite / "test_core.py").write_bytes((ROOT / "benchmarks/baseline/core_in_pytest_bdd.py").read_bytes())
            ours = seconds_of(*REFERENCE, "--suite", suite, "--report-dir", scratch)
            pytest = (sys.executable, "-m", "pytest", "-q", "-p", "pytest_bdd.plugin", "-p", "no:cacheprovider")
            theirs = seconds_of(*pytest, "-W", "ignore::pytest.PytestUnknownMarkWarning", cwd=suite)
            yield side_by_side(f"tck run against pytest-bdd, {copies} times the core suite", ours, theirs, limit, 11)

        def per_scenario(name: str) -> Callable[[], float]:
            run = seconds_of(*REFERENCE, "--suite", name, "--report-dir", scratch)
            count = sum("@backend-faults" not in scenario.tags for scenario in load_suite(name).scenarios)
            return lambda: run() / count

        yield side_by_side(
            "A scenario of the full suite against one of the core", per_scenario("full"), per_scenario("core"), 3
        )
