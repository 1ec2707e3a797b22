"""One adoption's run in the parent: it reads the stream as the worker writes it, judges it, and publishes it."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tck.conformance.judge import RunVerdict, judge_run
from tck.conformance.options import RunOptions
from tck.conformance.starting import JOBS, PlannedRun
from tck.core.errors import Exit, SetupError
from tck.core.version import VERSION
from tck.files.documents import to_json
from tck.files.lines import read_lines
from tck.files.models import validated
from tck.output.progress import Progress
from tck.report.accounting import Accounts
from tck.report.envelope import Envelope, provenance
from tck.report.folder import ReportFiles
from tck.report.problems import Problems
from tck.report.protocol import MESSAGES_VERSION
from tck.report.reading import report_of
from tck.report.report import Report
from tck.report.stream import Stream
from tck.worker.pool import Worker, WorkerDied

_POLL_SECONDS = 0.01
_MAX_PROBLEMS = 10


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


def run_adoption(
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
    members: Any,
    stream: Stream,
    live: _LiveStream,
    planned: PlannedRun,
    files: ReportFiles,
    options: RunOptions,
) -> AdoptionRun:
    results = {"format": "cucumber-messages", "location": files.stream.name, "formatVersion": MESSAGES_VERSION}
    members["tck"] |= {"implementation": "provider-tck", "version": VERSION}
    members |= {
        "schemaVersion": "1",
        "results": results | {"digest": live.digest},
        "provenance": provenance(os.environ, datetime.now(UTC)),
    }
    envelope = validated(Envelope, members, files.envelope.name)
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
        # From the end of a scenario's gate to the end of the scenario.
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
