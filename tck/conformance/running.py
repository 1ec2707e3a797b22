"""`tck run`: check every adoption first, then run each in a worker of its own."""

from __future__ import annotations

import contextlib
import importlib
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tck.conformance.discovery import Discovery, discover
from tck.conformance.options import RunOptions
from tck.conformance.publishing import AdoptionRun, PlannedRun, run_adoption
from tck.core import targets as target_loading
from tck.core.errors import Exit, SetupError
from tck.core.targets import split_target
from tck.output.progress import UNWATCHED, Meter
from tck.report.folder import ReportFiles, mark_refused_run, prepare_folder
from tck.worker.pool import Crew, Worker, must_survive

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
) -> RunResult:
    """Do what `tck run` does, and print nothing. What is refused before the run raises SetupError."""
    options = RunOptions(os.fspath(suite), _texts(steps), partial, _texts(only), tags, expect_deviations)
    folder = report_dir or os.environ.get("TCK_REPORT_DIR") or None
    return run_targets(_texts(*targets), options, folder, jobs)


def run_targets(
    targets: Sequence[str],
    options: RunOptions,
    given_folder: PathLike | None,
    jobs: int = 1,
    meter: Meter = UNWATCHED,
    meanwhile: Callable[[], object] = lambda: None,
) -> RunResult:
    """`meanwhile` is called once the workers are busy, which is the time for slow imports."""
    names = list(dict.fromkeys(targets))
    _refuse_bad_request(names, options, jobs)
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

        crew = cleanups.enter_context(Crew())
        checkers = crew.threads(os.cpu_count() or 1)
        # The first starts from here and at once: another thread would have to wait for the imports below.
        first = _start_check(crew, names[0], options)
        checks = [checkers.submit(_finish_check, first)]
        checks += [checkers.submit(_check, crew, target, options) for target in names[1:]]
        importlib.import_module("tck.report.reading")  # pydantic loads while the workers do.
        checked = [check.result() for check in checks]
        planned = [run for _, runs in checked for run in runs]
        # The worker that checked a target has done its importing, and takes its first adoption.
        warm = {runs[0].name: worker for worker, runs in checked}
        _refuse_namesakes(planned)
        files |= {run.name: ReportFiles(folder, run.name, partial=options.partial) for run in planned}
        for run in planned:
            files[run.name].begin()
            meter.add(run.name, len(run.scenario_ids))
        turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

        def run_one(planned: PlannedRun, turn: threading.Lock) -> AdoptionRun:
            with turn:
                worker = warm.get(planned.name) or crew.hire(planned.target)
                finished = run_adoption(worker, planned, options, files[planned.name], meter)
            if not given_folder:
                finished = replace(finished, envelope_path=None, stream_path=None)
            if finished.error and not crew.dismissed:
                meter.complain(finished.name, finished.error)
            return finished

        runners = crew.threads(jobs)
        futures = [runners.submit(run_one, run, turns[run.exclusive_key or f"own {run.name}"]) for run in planned]
        meanwhile()
        return RunResult(tuple(future.result() for future in futures), options)


def plan_targets(targets: Sequence[str], options: RunOptions) -> list[PlannedRun]:
    """What a run would do, after everything that it would refuse."""
    with Crew() as crew:
        planned = [run for target in targets for run in _check(crew, target, options)[1]]
    _refuse_namesakes(planned)
    return planned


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


def _refuse_bad_request(targets: Sequence[str], options: RunOptions, jobs: int) -> None:
    if target_loading.importing:
        raise SetupError("It calls tck.run() when it is imported.", 'Put the call under `if __name__ == "__main__":`.')
    if not targets:
        raise SetupError("There is no target to run.", "Name one, write one with `tck init`, or try tck.reference.")
    if (options.only or options.tags is not None) and not options.partial:
        hint = "Add --partial to debug a few scenarios. A partial run writes no envelope."
        raise SetupError("A filtered run is no conformance run, so --only and --tags need --partial.", hint)
    if jobs < 1:
        raise SetupError("--jobs must be at least 1.")


def _check(crew: Crew, target: str, options: RunOptions) -> tuple[Worker, list[PlannedRun]]:
    return _finish_check(_start_check(crew, target, options))


def _start_check(crew: Crew, target: str, options: RunOptions) -> Worker:
    worker = crew.hire(target)
    worker.start("tck.conformance.jobs:check", **asdict(options))
    return worker


def _finish_check(worker: Worker) -> tuple[Worker, list[PlannedRun]]:
    with must_survive(f"{worker.target} does not import"):
        found = worker.finish()
    return worker, [PlannedRun(split_target(worker.target)[0], **run) for run in found]


def _refuse_namesakes(planned: Sequence[PlannedRun]) -> None:
    first_with: dict[str, PlannedRun] = {}
    for run in planned:
        # Some file systems ignore case.
        if (first := first_with.setdefault(run.name.lower(), run)) is not run:
            message = f"Two adoptions have the name {run.name}: {first.target} and {run.target}."
            raise SetupError(message, "Each report is named after its adoption, so rename one.")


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
