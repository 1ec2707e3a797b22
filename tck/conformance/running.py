"""Runs the adoptions of one `tck run`, several at a time."""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tck.conformance.options import RunOptions
from tck.conformance.publishing import AdoptionRun, Publisher
from tck.conformance.run_pool import PlannedRun, RunPool
from tck.conformance.scheduler import MAX_WORKERS
from tck.conformance.stalls import MachineStalls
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
    """Does what `tck run` does, and prints nothing. Raises SetupError if the run cannot start."""
    options = RunOptions(
        os.fspath(suite), _texts(steps), partial, _texts(only), tags, expect_deviations, workers=workers
    )
    folder = report_dir or os.environ.get("TCK_REPORT_DIR") or None
    return run_adoptions(_texts(*targets), options, folder, jobs)


def run_adoptions(
    targets: Sequence[str],
    options: RunOptions,
    given_folder: PathLike | None,
    jobs: int = 1,
    progress: Progress = NO_PROGRESS,
) -> RunResult:
    """Plans and runs every adoption of the targets, `jobs` at a time."""
    with contextlib.ExitStack() as cleanups:
        folder = Path(given_folder or cleanups.enter_context(tempfile.TemporaryDirectory(prefix="tck-")))
        prepare_folder(folder)
        files: dict[str, ReportFiles] = {}

        @cleanups.callback
        def keep_unfinished_results() -> None:
            """Marks the folder if the run ends early, so that an older report is not taken for its result."""
            for own in files.values():
                own.keep_unpublished()
            if not files and not options.partial:
                mark_refused_run(folder)

        pool = cleanups.enter_context(RunPool(options))
        if jobs < 1:
            raise SetupError("--jobs must be at least 1.")
        planned = pool.plan(targets)
        files |= {run.name: ReportFiles(folder, run.name, partial=options.partial) for run in planned}
        for run in planned:
            files[run.name].begin()
            progress.add(run.name, len(run.scenario_ids))
        most_workers = max(1, MAX_WORKERS // max(1, min(jobs, sum(run.can_be_copied for run in planned))))
        stalls = cleanups.enter_context(MachineStalls())
        testbed_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

        def run_one(planned: PlannedRun, lock: threading.Lock) -> AdoptionRun:
            with lock:
                finished = Publisher(pool, planned, files[planned.name], progress, stalls).run(most_workers)
            if not given_folder:
                finished = replace(finished, envelope_path=None, stream_path=None)
            if finished.error and not pool.is_closed:
                progress.warn(finished.name, finished.error)
            return finished

        runners = pool.threads(1 if options.pdb else jobs)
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
