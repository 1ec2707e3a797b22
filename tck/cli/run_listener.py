"""Shows a run's progress."""

from __future__ import annotations

import importlib
from collections.abc import Sequence

from tck.cli.progress import Progress
from tck.operations.adoption_run import AdoptionRun, PlannedRun
from tck.operations.run import Listener


class ProgressListener(Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def planned(self, runs: Sequence[PlannedRun]) -> None:
        for run in runs:
            self._progress.add(run.name, len(run.scenario_ids))
            self._progress.note(f"{run.name}: {len(run.scenario_ids)} scenarios to go")

    def waiting(self) -> None:
        for module in ("tck.render.run", "tck.render.terminal"):
            importlib.import_module(module)

    def scenario_finished(self, name: str, id: str, status: str) -> None:
        self._progress.advance(name)

    def run_finished(self, run: AdoptionRun) -> None:
        self._progress.note(f"{run.name}: {'done' if run.report else 'ended early'}")
