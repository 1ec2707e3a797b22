"""One adoption's run, in the parent: it reads the stream as a worker writes it, judges it, and publishes it."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tck.conformance import last_failed
from tck.conformance.judge import RunVerdict, judge_run
from tck.conformance.sharing import DiedInScenario, Disturbed, Sharing
from tck.conformance.starting import JOBS, PlannedRun, StartedRun
from tck.conformance.trials import Trial
from tck.core.errors import Exit, SetupError
from tck.core.version import VERSION
from tck.files.documents import to_json
from tck.files.lines import read_lines
from tck.files.models import validated
from tck.output.progress import Progress
from tck.report.accounts import Accounts
from tck.report.envelope import Envelope, provenance
from tck.report.folder import ReportFiles
from tck.report.problems import Problems
from tck.report.protocol import MESSAGES_VERSION
from tck.report.reading import report_of
from tck.report.report import Outcome, Report
from tck.report.stream import Stream
from tck.worker.pool import WorkerDied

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
    # What was printed during each scenario, by its id.
    outputs: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Why the scenarios were not shared among workers after all.
    unshared_because: str | None = None
    implements: Sequence[str] | None = None


class Publisher:
    """One adoption's run, from its first scenario to its report."""

    def __init__(
        self, started: StartedRun, planned: PlannedRun, files: ReportFiles, progress: Progress, most_workers: int
    ) -> None:
        self._started, self._planned, self._files, self._options = started, planned, files, started.options
        self._progress, self._most_workers = progress, most_workers
        self._worker = started.worker_for(planned)
        self._run = AdoptionRun(planned.name, planned.target, Exit.UNUSABLE)
        self._trials: Mapping[int, Trial] = {}
        self._outputs: list[str] = []
        self._counted = 0
        self._began = time.time_ns()
        self._live = _LiveStream(files.draft, self._on_scenario_written)

    def run(self) -> AdoptionRun:
        try:
            self._share()
            stream = self._write_stream()
            self._worker.request_exit()
            return self._judge_and_publish(stream, **self._worker.result)
        except SetupError as refusal:
            return replace(self._run, error=refusal, stream_path=self._files.keep_unpublished())
        except WorkerDied as death:
            # Outside a scenario no provider was running, so none is blamed.
            return self._after_a_death(death, self._live.finished if self._live.provider_is_running else None)
        except DiedInScenario as died:
            with contextlib.suppress(SetupError, WorkerDied, CancelledError):
                self._replace_worker()
                self._trials = {position: trial for position, trial in self._trials.items() if not trial.has_failed}
                self._write_stream(is_cut_short=True)
            return self._after_a_death(died.death, died.position)
        finally:
            self._worker.close()

    def _share(self) -> None:
        options = self._options
        if not self._planned.can_be_copied:
            why = "its backend may touch something that copies would share. If it does not, give parallel=True"
            self._run = replace(self._run, unshared_because=why if (options.workers or 1) > 1 else None)
        elif (options.workers or self._most_workers) > 1 and not (options.exit_first or options.pdb):
            sharing = Sharing(
                self._started, self._planned, self._worker, options.workers, self._most_workers, self._count
            )
            self._trials, self._outputs = sharing.trials, sharing.outputs
            try:
                sharing.run()
            except Disturbed as disturbed:
                self._run = replace(
                    self._run,
                    unshared_because=f"{str(disturbed).removesuffix('.')}. To save that try, give parallel=False",
                )
                self._trials, self._outputs = {}, []
                self._replace_worker()

    def _replace_worker(self) -> None:
        self._worker.close()
        self._worker = self._started.worker_for(self._planned)

    def _count(self) -> None:
        if self._counted < len(self._planned.scenario_ids):
            self._counted += 1
            self._progress.advance(self._planned.name)

    def _on_scenario_written(self) -> None:
        if self._live.finished - 1 not in self._trials:
            self._count()

    def _write_stream(self, *, is_cut_short: bool = False) -> Stream:
        self._worker.start(
            f"{JOBS}:run",
            variable=self._planned.variable,
            stream_path=str(self._files.draft.absolute()),
            trials=list(map(vars, self._trials.values())),
            began=self._began,
            is_cut_short=is_cut_short,
            **asdict(self._options),
        )
        try:
            return self._live.read(self._worker.progress(tick=_POLL_SECONDS))
        finally:
            if self._options.keep_output:
                outputs = filter(None, [self._worker.output(whole=True), *self._outputs])
                self._run = replace(self._run, output="\n".join(outputs))

    def _after_a_death(self, death: WorkerDied, position: int | None) -> AdoptionRun:
        id = None if position is None else self._planned.scenario_ids[position]
        if id and not self._started.is_closed:
            last_failed.update(self._planned.target, self._planned.name, (), [id])
        when = f"during {id}" if id else "outside any scenario"
        error = SetupError(f"The worker {death.how} {when}.", detail=death.output or None)
        status = Exit.PROBLEM if id else Exit.UNUSABLE
        return replace(self._run, exit_code=status, error=error, stream_path=self._files.keep_unpublished())

    def _judge_and_publish(
        self, stream: Stream, envelope: Any, outputs: Any, implements: Any, was_debugged: bool
    ) -> AdoptionRun:
        files, options = self._files, self._options
        results = {"format": "cucumber-messages", "location": files.stream.name, "formatVersion": MESSAGES_VERSION}
        envelope["tck"] |= {"implementation": "provider-tck", "version": VERSION}
        envelope |= {
            "schemaVersion": "1",
            "results": results | {"digest": self._live.digest},
            "provenance": provenance(os.environ, datetime.now(UTC)),
        }
        report = report_of(validated(Envelope, envelope, files.envelope.name), Accounts(stream))
        _refuse_damage(stream, files.draft, self._live)
        verdict = judge_run(
            report,
            self._planned.scenario_ids,
            expect_deviations=options.expect_deviations,
            exit_first=options.exit_first,
        )
        self._remember_failures(report)
        run = replace(
            self._run,
            exit_code=verdict.exit_code,
            report=report,
            verdict=verdict,
            outputs=outputs,
            implements=implements,
        )
        if verdict.gaps or options.partial or was_debugged:
            return replace(run, stream_path=files.keep_unpublished())
        files.publish(to_json(report.envelope.to_json()))
        return replace(run, envelope_path=files.envelope, stream_path=files.stream)

    def _remember_failures(self, report: Report) -> None:
        if not self._options.discover:
            red = [Outcome.FAILED] + [Outcome.KNOWN_DEVIATION] * (not self._options.expect_deviations)
            ran = [result.id for result in report.results if result.outcome is not Outcome.SKIPPED]
            failed = [result.id for result in report.results if result.outcome in red]
            last_failed.update(self._planned.target, self._planned.name, ran, failed)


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
