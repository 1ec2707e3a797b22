"""`tck run` in the parent: it reads each adoption's stream as a worker writes it, judges it, and publishes it."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tck.conformance.discovery import Discovery, discover
from tck.conformance.judge import RunVerdict, judge_run
from tck.conformance.options import RunOptions
from tck.conformance.starting import JOBS, PlannedRun, StartedRun
from tck.core.errors import Exit, SetupError
from tck.core.version import VERSION
from tck.files.documents import to_json
from tck.files.lines import read_lines
from tck.files.models import validated
from tck.output.progress import NO_PROGRESS, Progress
from tck.report.accounts import Accounts
from tck.report.envelope import Envelope, provenance
from tck.report.folder import ReportFiles, mark_refused_run, prepare_folder
from tck.report.problems import Problems
from tck.report.protocol import MESSAGES_VERSION
from tck.report.reading import report_of
from tck.report.report import Report
from tck.report.stream import Stream
from tck.worker.pool import Worker, WorkerDied

_POLL_SECONDS = 0.01
_MAX_PROBLEMS = 10
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class AdoptionRun:
    """A finished run has a `report` and a `verdict`. One that ended early has an `error`, and never an envelope."""

    name: str
    target: str
    exit_code: Exit
    report: Report | None = None
    verdict: RunVerdict | None = None
    error: SetupError | None = None
    envelope_path: Path | None = None
    stream_path: Path | None = None
    output: str = ""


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
    with StartedRun(_texts(*targets), options) as started:
        return run_adoptions(started, folder, jobs)


def run_adoptions(
    started: StartedRun,
    given_folder: PathLike | None,
    jobs: int = 1,
    progress: Progress = NO_PROGRESS,
    *,
    while_running: Callable[[], object] = lambda: None,
) -> RunResult:
    """Run every planned adoption, `jobs` at a time, and end the workers. `while_running` is for slow imports."""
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
        testbed_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

        def run_one(planned: PlannedRun, lock: threading.Lock) -> AdoptionRun:
            with lock:
                finished = _run_adoption(started.worker_for(planned), planned, options, files[planned.name], progress)
            if not given_folder:
                finished = replace(finished, envelope_path=None, stream_path=None)
            if finished.error and not started.is_closed:
                progress.warn(finished.name, finished.error)
            return finished

        runners = started.threads(jobs)
        futures = [
            runners.submit(run_one, run, testbed_locks[run.exclusive_key or f"own {run.name}"]) for run in planned
        ]
        while_running()
        return RunResult(tuple(future.result() for future in futures), options)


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
    return [Discovered(run, discover(run.report) if run.report else None) for run in result.runs]


def _run_adoption(
    worker: Worker,
    planned: PlannedRun,
    options: RunOptions,
    files: ReportFiles,
    progress: Progress,
) -> AdoptionRun:
    live = _LiveStream(files.draft, lambda: progress.advance(planned.name))
    unfinished = AdoptionRun(planned.name, planned.target, Exit.UNUSABLE)
    try:
        with worker:
            try:
                arguments = {"variable": planned.variable, "stream_path": str(files.draft.absolute())}
                worker.start(f"{JOBS}:run", **arguments, **asdict(options))
                stream = live.read(worker.progress(tick=_POLL_SECONDS))
            finally:
                unfinished = replace(unfinished, output=worker.output(whole=True) if options.keep_output else "")
            worker.request_exit()
            return _judge_and_publish(unfinished, worker.result, stream, live, planned, files, options)
    except SetupError as refusal:
        return replace(unfinished, error=refusal, stream_path=files.keep_unpublished())
    except WorkerDied as death:
        # Outside a scenario no provider was running, so none is blamed.
        in_scenario = live.provider_is_running
        when = f"during {planned.scenario_ids[live.finished]}" if in_scenario else "outside any scenario"
        error = SetupError(f"The worker {death.how} {when}.", detail=death.output or None)
        status = Exit.PROBLEM if in_scenario else Exit.UNUSABLE
        return replace(unfinished, exit_code=status, error=error, stream_path=files.keep_unpublished())


def _judge_and_publish(
    run: AdoptionRun,
    envelope_members: Any,
    stream: Stream,
    live: _LiveStream,
    planned: PlannedRun,
    files: ReportFiles,
    options: RunOptions,
) -> AdoptionRun:
    results = {"format": "cucumber-messages", "location": files.stream.name, "formatVersion": MESSAGES_VERSION}
    envelope_members["tck"] |= {"implementation": "provider-tck", "version": VERSION}
    envelope_members |= {
        "schemaVersion": "1",
        "results": results | {"digest": live.digest},
        "provenance": provenance(os.environ, datetime.now(UTC)),
    }
    envelope = validated(Envelope, envelope_members, files.envelope.name)
    report = report_of(envelope, Accounts(stream))
    _refuse_damage(stream, files.draft, live)
    verdict = judge_run(report, planned.scenario_ids, expect_deviations=options.expect_deviations)
    run = replace(run, exit_code=verdict.exit_code, report=report, verdict=verdict)
    if verdict.gaps or options.partial:
        return replace(run, stream_path=files.keep_unpublished())
    files.publish(to_json(envelope.to_json()))
    return replace(run, envelope_path=files.envelope, stream_path=files.stream)


def _refuse_damage(stream: Stream, draft: Path, live: _LiveStream) -> None:
    """What `tck verify` would reject is not published, and nothing in it is laid on the provider."""
    problems = [f"line {problem.line}: {problem.code}: {problem.message}" for problem in stream.problems]
    if not draft.is_file() or draft.stat().st_size != live.size:
        problems.append("The file is not as long as what was read from it.")
    if problems:
        hint = "A process that the provider forked may have written to it. If there is none, please report this."
        raise SetupError("The run's own stream is damaged.", hint, "\n".join(problems[:_MAX_PROBLEMS]))


class _LiveStream:
    """Reads a stream while its worker writes it. It also tells the progress, and in which scenario a worker died."""

    def __init__(self, draft: Path, on_scenario: Callable[[], None]) -> None:
        self._draft, self._on_scenario = draft, on_scenario
        self._hash = hashlib.sha256()
        self.finished = 0
        self.size = 0  # Of the whole lines that were read.
        # From the end of a scenario's capability gate to the end of the scenario.
        self.provider_is_running = False

    @property
    def digest(self) -> str:
        return f"sha256:{self._hash.hexdigest()}"

    def read(self, ticks: Iterator[object]) -> Stream:
        """Look at the file at each tick, and once more when they end. What they raise comes after that last look."""
        return Stream(self._counted(read_lines(self._lines(ticks), self._draft)), Problems())

    def _counted(self, messages: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        for number, message in messages:
            if "testStepFinished" in message:
                self.provider_is_running = True
            elif "testCaseFinished" in message:
                self.provider_is_running = False
                self.finished += 1
                self._on_scenario()
            yield number, message

    def _lines(self, ticks: Iterator[object]) -> Iterator[str]:
        rest = b""
        with self._draft.open("rb") as file:

            def new_lines() -> Iterator[str]:
                nonlocal rest
                self._hash.update(data := file.read())
                *whole, rest = (rest + data).split(b"\n")
                self.size += sum(map(len, whole)) + len(whole)
                return (line.decode(errors="replace") for line in whole)

            try:
                for _ in itertools.chain(ticks, [None]):
                    yield from new_lines()
            except Exception:
                yield from new_lines()
                raise
