"""`tck run` in the parent: its adoptions, side by side."""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tck.conformance.discovery import Discovery, discover
from tck.conformance.options import RunOptions
from tck.conformance.publishing import AdoptionRun, Publisher
from tck.conformance.scheduler import MAX_WORKERS
from tck.conformance.stalls import MachineStalls
from tck.conformance.starting import PlannedRun, StartedRun
from tck.core.errors import Exit, SetupError
from tck.output.progress import NO_PROGRESS, Progress
from tck.report.folder import ReportFiles, mark_refused_run, prepare_folder
from tck.worker.pool import result_of

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class RunResult:
    runs: tuple[AdoptionRun, ...]
    options: RunOptions

    @property
    def exit_code(self) -> Exit:
        return Exit.worst(run.exit_code for run in self.runs)


def run(
    *targets: PathLike | Iterable[PathLike],
    suite: PathLike = "full",
    steps: PathLike | Iterable[PathLike] = (),
    report_dir: PathLike | None = None,
    expect_deviations: bool = False,
    jobs: int = 1,
    partial: bool = False,
    only: str | Iterable[str] = (),
    tags: str | None = None,
    workers: int | None = None,
) -> RunResult:
    """Do what `tck run` does, and print nothing. What is refused before the run raises SetupError."""
    options = RunOptions(
        os.fspath(suite), _texts(steps), partial, _texts(only), tags, expect_deviations, workers=workers
    )
    folder = report_dir or os.environ.get("TCK_REPORT_DIR") or None
    with StartedRun(_texts(*targets), options) as started:
        return run_adoptions(started, folder, jobs)


def run_adoptions(
    started: StartedRun,
    given_folder: PathLike | None,
    jobs: int = 1,
    progress: Progress = NO_PROGRESS,
) -> RunResult:
    """Run every planned adoption, `jobs` at a time, and end the workers."""
    options = started.options
    with contextlib.ExitStack() as cleanups:
        folder = Path(given_folder or cleanups.enter_context(tempfile.TemporaryDirectory(prefix="tck-")))
        prepare_folder(folder)
        files: dict[str, ReportFiles] = {}

        @cleanups.callback
        def leave_traces() -> None:
            """However the run ends, what it did not publish shows in the folder."""
            for own in files.values():
                own.keep_unpublished()
            if not files and not options.partial:
                mark_refused_run(folder)

        cleanups.push(started)
        if jobs < 1:
            raise SetupError("--jobs must be at least 1.")
        planned = started.planned()
        files |= {run.name: ReportFiles(folder, run.name, partial=options.partial) for run in planned}
        for run in planned:
            files[run.name].begin()
            progress.add(run.name, len(run.scenario_ids))
        most_workers = max(1, MAX_WORKERS // max(1, min(jobs, sum(run.can_be_copied for run in planned))))
        stalls = cleanups.enter_context(MachineStalls())
        testbed_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

        def run_one(planned: PlannedRun, lock: threading.Lock) -> AdoptionRun:
            with lock:
                finished = Publisher(started, planned, files[planned.name], progress, stalls).run(most_workers)
            if not given_folder:
                finished = replace(finished, envelope_path=None, stream_path=None)
            if finished.error and not started.is_closed:
                progress.warn(finished.name, finished.error)
            return finished

        runners = started.threads(1 if options.pdb else jobs)
        futures = [
            runners.submit(run_one, run, testbed_locks[run.exclusive_key or f"own {run.name}"]) for run in planned
        ]
        return RunResult(tuple(map(result_of, futures)), options)


def _texts(*given: object) -> list[str]:
    texts = []
    for item in given:
        if isinstance(item, (str, os.PathLike)):
            texts.append(os.fspath(item))
        elif isinstance(item, Iterable):
            texts += _texts(*item)
        else:
            hint = 'A worker imports the adoption itself, so name it, as in "conformance.py:variable".'
            raise SetupError(f"Expected a path or a name, not a {type(item).__name__}.", hint)
    return texts


@dataclass(frozen=True)
class Discovered:
    """There is no `discovery` if the run did not finish."""

    run: AdoptionRun
    discovery: Discovery | None

    @property
    def exit_code(self) -> Exit:
        return self.discovery.exit_code if self.discovery else self.run.exit_code


def discoveries(result: RunResult) -> list[Discovered]:
    return [Discovered(run, discover(run.report, run.implements) if run.report else None) for run in result.runs]
