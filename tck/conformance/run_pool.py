"""Starts the workers of `tck run`, and plans every target before any scenario runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tck.conformance.options import RunOptions
from tck.core.errors import SetupError
from tck.core.targets import being_imported, split_target
from tck.files.outputs import check_folder
from tck.worker.pool import Worker, WorkerPool, must_survive, result_of

# The jobs are called by name, so that the parent need not import behave or the SDK.
JOBS = "tck.conformance.jobs"


@dataclass(frozen=True)
class PlannedRun:
    """What the parent knows about an adoption before it runs. `source` is the target without its variable."""

    source: str
    variable: str
    name: str
    exclusive_key: str | None
    can_be_copied: bool
    has_browser: bool
    scenario_ids: Sequence[str]
    # The members of `DeviationFacts`, and the deviation's summary.
    deviations: Sequence[Mapping[str, Any]]
    # As `Declaration.to_json` gives it, not redacted. It is read once, so that all workers have the same.
    declaration: Mapping[str, Any] = field(repr=False)
    declaration_file: str | None
    secrets: Sequence[str] = field(repr=False)

    @property
    def target(self) -> str:
        return f"{self.source}:{self.variable}"


class RunPool(WorkerPool):
    """The worker processes of one `tck run`."""

    def __init__(self, options: RunOptions) -> None:
        super().__init__()
        self.options = options
        self._idle: dict[str, Worker] = {}

    def plan(self, targets: Sequence[str]) -> list[PlannedRun]:
        """Imports and plans each target in a worker. Raises SetupError for invalid options or an invalid adoption."""
        _check_request(targets, self.options)
        threads = self.threads(os.cpu_count() or 1)
        futures = [threads.submit(self._plan_target, target) for target in dict.fromkeys(targets)]
        planned = [run for future in futures for run in result_of(future)]
        if not planned:
            hint = "Run without --last-failed. It uses the latest result of each scenario."
            raise SetupError("No scenario is on record as having failed, so there is nothing to run.", hint)
        _refuse_duplicate_names(planned)
        if self.options.write:
            _check_files_to_write(planned)
        return planned

    def worker_for(self, run: PlannedRun) -> Worker:
        """Returns a worker for the adoption. A target's first adoption gets the one that has imported the target."""
        return self._idle.pop(run.name, None) or self.spawn(run.target, with_terminal=self.options.has_debugger)

    def _plan_target(self, target: str) -> list[PlannedRun]:
        worker = self.spawn(target, with_terminal=self.options.has_debugger)
        with must_survive(f"{target} does not import"):
            adoptions = worker.call(f"{JOBS}:check", **asdict(self.options))
        runs = [PlannedRun(split_target(target)[0], **adoption) for adoption in adoptions]
        self._idle |= {run.name: worker for run in runs[:1]}
        return runs


def _check_request(targets: Sequence[str], options: RunOptions) -> None:
    if being_imported:
        raise SetupError("It calls tck.run() when it is imported.", 'Put the call under `if __name__ == "__main__":`.')
    if not targets:
        raise SetupError("There is no target to run.", "Name one, write one with `tck init`, or try tck.reference.")
    if options.workers is not None and options.workers < 1:
        raise SetupError("--workers must be at least 1.")
    if (options.only or options.tags is not None) and not options.partial:
        hint = "Add --partial to debug a few scenarios. A partial run writes no envelope."
        raise SetupError("A filtered run is not a conformance run, so --only and --tags need --partial.", hint)


def _check_files_to_write(planned: Sequence[PlannedRun]) -> None:
    first_with: dict[Path, PlannedRun] = {}
    for run in planned:
        if run.declaration_file is None:
            hint = (
                f'Give it declaration="{run.name}.toml" in place of capabilities= and known_deviations=. '
                "To keep your own words, first save the file that `tck run --discover -v` prints."
            )
            raise SetupError(f"--write has no file to write: {run.target} has no declaration=.", hint)
        path = Path(os.path.realpath(run.declaration_file))
        check_folder(path.parent, "declaration=")
        if (first := first_with.setdefault(path, run)) is not run:
            message = f"{first.target} and {run.target} would both write {run.declaration_file}."
            raise SetupError(message, "Give each its own file, or name only one of them.")


def _refuse_duplicate_names(planned: Sequence[PlannedRun]) -> None:
    first_with: dict[str, PlannedRun] = {}
    for run in planned:
        # Some file systems ignore case.
        if (first := first_with.setdefault(run.name.lower(), run)) is not run:
            message = f"Two adoptions have the name {run.name}: {first.target} and {run.target}."
            raise SetupError(message, "Each report is named after its adoption, so rename one.")
