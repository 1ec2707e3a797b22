"""The start of `tck run`: a worker imports and plans each target, so that every refusal comes before any scenario.

It imports little, so that the workers are under way while the parent loads the rest.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tck.conformance.options import RunOptions
from tck.core.errors import SetupError
from tck.core.targets import being_imported, split_target
from tck.worker.pool import Worker, WorkerPool, must_survive, result_of

# By name, because importing the module would load behave and the SDK in the parent too.
JOBS = "tck.conformance.jobs"


@dataclass(frozen=True)
class PlannedRun:
    """`source` is the target without its variable."""

    source: str
    variable: str
    name: str
    exclusive_key: str | None
    can_be_copied: bool
    has_browser: bool
    scenario_ids: Sequence[str]
    # Each has a summary, and is otherwise as in the run's attachment.
    deviations: Sequence[Mapping[str, Any]]

    @property
    def target(self) -> str:
        return f"{self.source}:{self.variable}"


class StartedRun(WorkerPool):
    """The workers of one run, which begin to plan at once."""

    def __init__(self, targets: Sequence[str], options: RunOptions) -> None:
        super().__init__()
        self.options = options
        self._refusal = _refusal_of(targets, options)
        self._idle: dict[str, Worker] = {}
        threads, names = self.threads(os.cpu_count() or 1), [] if self._refusal else list(dict.fromkeys(targets))
        # The first starts from this thread: another would have to wait for the parent's imports.
        self._plans = [threads.submit(self._finish_planning, self._start_planning(name)) for name in names[:1]]
        self._plans += [threads.submit(lambda n: self._finish_planning(self._start_planning(n)), n) for n in names[1:]]

    def planned(self) -> list[PlannedRun]:
        """Raises SetupError for a request that makes no sense, and for whatever a worker refused."""
        if self._refusal:
            raise self._refusal
        planned = [run for future in self._plans for run in result_of(future)]
        if not planned:
            hint = "Run without --last-failed. It goes by the latest run of each adoption's scenarios."
            raise SetupError("No scenario is on record as having failed, so there is nothing to run.", hint)
        _refuse_namesakes(planned)
        return planned

    def worker_for(self, run: PlannedRun) -> Worker:
        """The worker that planned a target has done its importing, and takes its first adoption."""
        return self._idle.pop(run.name, None) or self.spawn(run.target, with_terminal=self.options.has_debugger)

    def _start_planning(self, target: str) -> Worker:
        worker = self.spawn(target, with_terminal=self.options.has_debugger)
        worker.start(f"{JOBS}:check", **asdict(self.options))
        return worker

    def _finish_planning(self, worker: Worker) -> list[PlannedRun]:
        with must_survive(f"{worker.target} does not import"):
            runs = [PlannedRun(split_target(worker.target)[0], **run) for run in worker.finish()]
        self._idle |= {run.name: worker for run in runs[:1]}
        return runs


def _refusal_of(targets: Sequence[str], options: RunOptions) -> SetupError | None:
    if being_imported:
        return SetupError("It calls tck.run() when it is imported.", 'Put the call under `if __name__ == "__main__":`.')
    if not targets:
        return SetupError("There is no target to run.", "Name one, write one with `tck init`, or try tck.reference.")
    if options.workers is not None and options.workers < 1:
        return SetupError("--workers must be at least 1.")
    if (options.only or options.tags is not None) and not options.partial:
        hint = "Add --partial to debug a few scenarios. A partial run writes no envelope."
        return SetupError("A filtered run is no conformance run, so --only and --tags need --partial.", hint)
    return None


def _refuse_namesakes(planned: Sequence[PlannedRun]) -> None:
    first_with: dict[str, PlannedRun] = {}
    for run in planned:
        # Some file systems ignore case.
        if (first := first_with.setdefault(run.name.lower(), run)) is not run:
            message = f"Two adoptions have the name {run.name}: {first.target} and {run.target}."
            raise SetupError(message, "Each report is named after its adoption, so rename one.")
