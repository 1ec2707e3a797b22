"""`tck run --discover`: try every capability, and write no report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tck.core.errors import Exit
from tck.judges.discovery import Discovery, discover
from tck.operations.adoption_run import AdoptionRun
from tck.operations.run import run_targets
from tck.output.progress import Meter
from tck.runner.options import RunOptions


@dataclass(frozen=True)
class Discovered:
    """There is no `discovery` if the run did not finish."""

    run: AdoptionRun
    discovery: Discovery | None

    @property
    def exit_code(self) -> Exit:
        return self.discovery.exit_code if self.discovery else self.run.exit_code


def discover_targets(
    targets: Sequence[str], suite: str, steps: Sequence[str], jobs: int, meter: Meter
) -> list[Discovered]:
    result = run_targets(targets, RunOptions(suite, steps, partial=True, discover=True), None, jobs, meter)
    return [Discovered(run, discover(run.report) if run.report else None) for run in result.runs]
