"""Runs one adoption from the parent: gathers the attempts, writes the stream, judges it and publishes the report."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tck.conformance import last_failed
from tck.conformance.attempts import AttemptLog
from tck.conformance.discovery_probes import Probing
from tck.conformance.judge import RunVerdict, judge_run
from tck.conformance.run_pool import PlannedRun, RunPool
from tck.conformance.run_worker import RunWorker
from tck.conformance.scheduler import Scheduler
from tck.conformance.stalls import MachineStalls
from tck.core.errors import Exit, SetupError
from tck.core.version import VERSION
from tck.files.documents import to_json
from tck.files.lines import read_lines
from tck.files.models import validated
from tck.files.text import reason_of
from tck.output.progress import Progress
from tck.report.accounts import Accounts
from tck.report.attempt import Attempt
from tck.report.envelope import Envelope, provenance
from tck.report.folder import ReportFiles
from tck.report.problems import Problems
from tck.report.protocol import MESSAGES_VERSION
from tck.report.reading import report_of
from tck.report.report import Outcome, Report
from tck.report.stream import Stream
from tck.report.writer import Outline, write_stream

_MAX_PROBLEMS = 10
_NOT_COPIED = "copies of its backend might share state. If they do not, set parallel=True"


@dataclass(frozen=True)
class AdoptionRun:
    """The result of one adoption. It has a `report` and a `verdict`, or an `error` if the run ended early."""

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
    # Why the scenarios were not shared among the workers that were asked for.
    unshared_because: str | None = None
    # Says that the declaration file is missing or out of date.
    declaration_note: str | None = None
    planned: PlannedRun | None = field(default=None, repr=False)
    # The capabilities that discovery's probes showed to be absent, with the reasons.
    absent: Mapping[str, str] = field(default_factory=dict)


class Publisher:
    """Takes one adoption from its first scenario to its report."""

    def __init__(
        self, pool: RunPool, planned: PlannedRun, files: ReportFiles, progress: Progress, stalls: MachineStalls
    ) -> None:
        self._pool, self._planned, self._files, self._options = pool, planned, files, pool.options
        self._log = AttemptLog(planned, stalls, lambda: progress.advance(planned.name))
        self._began = time.time_ns()
        # What the job `describe` returned.
        self._described: dict[str, Any] = {}
        self._probing = Probing(self._log)

    def run(self, most_workers: int) -> AdoptionRun:
        is_unshared = not self._planned.can_be_copied and (self._options.workers or 1) > 1
        run = AdoptionRun(self._planned.name, self._planned.target, Exit.UNUSABLE, planned=self._planned)
        try:
            self._make_attempts(most_workers)
            run = self._judge_and_publish(run)
        except SetupError as error:
            run = replace(run, error=error, stream_path=self._files.keep_unpublished())
        # A repeat usually prints the same as the first attempt.
        outputs = {
            id: text
            for id, attempts in zip(self._planned.scenario_ids, self._log.scenarios, strict=True)
            if (text := "".join(dict.fromkeys(one.attempt.output for one in attempts)))
        }
        output = "\n".join(dict.fromkeys(filter(None, self._log.outputs)))
        return replace(run, output=output, outputs=outputs, unshared_because=_NOT_COPIED if is_unshared else None)

    def _make_attempts(self, most_workers: int) -> None:
        options, first = self._options, RunWorker(self._pool, self._planned, self._log)
        try:
            first.open()
            self._described = first.ask("describe")
            step_counts = [len(case["testSteps"]) for case in self._described["outline"]["cases"]]
            probing = self._probing = Probing(self._log, **self._described["probing"])
            scheduler = Scheduler(self._pool, self._planned, self._log, first, step_counts, probing)
            if self._planned.can_be_copied and not (options.exit_first or options.pdb):
                waits = {one["position"]: one["waits"] for one in self._described["shareable"]}
                scheduler.share(waits, options.workers, most_workers)
            scheduler.run_the_rest()
            scheduler.repeat_failures()
            while list(probing.runnable(probing.unrun())):  # A repeat has shown that a capability is present.
                scheduler.run_the_rest()
                scheduler.repeat_failures()
            for position in probing.unrun():
                self._log.add(position, Attempt.skipped(step_counts[position], "A capability is absent."))
        except BaseException:
            first.abandon()
            if self._described:
                with contextlib.suppress(SetupError):  # The first error is the one to report.
                    self._write_stream(None)
            raise

    def _write_stream(self, run_facts: Mapping[str, Any] | None) -> None:
        attempts = [[(one.attempt, one.result) for one in own] for own in self._log.scenarios]
        try:
            with self._files.draft.open("w", encoding="utf-8", newline="\n") as file:
                write_stream(file, Outline(**self._described["outline"]), attempts, self._began, run_facts)
        except OSError as error:
            raise SetupError(f"Cannot write the results in {self._files.draft.parent}: {reason_of(error)}.") from None

    def _judge_and_publish(self, run: AdoptionRun) -> AdoptionRun:
        files, options, tested = self._files, self._options, self._log.tested or self._described["tested"]
        implements = {} if self._log.implements is None else {"implements": self._log.implements}
        self._write_stream(self._described["run_facts"] | {"tested": tested} | implements)
        report = self._read_back(tested)
        verdict = judge_run(
            report,
            self._planned.scenario_ids,
            expect_deviations=options.expect_deviations,
            exit_first=options.exit_first,
        )
        self._remember_failures(report)
        run = replace(run, exit_code=verdict.exit_code, report=report, verdict=verdict, absent=self._probing.absent())
        run = replace(run, declaration_note=self._described["declaration_note"])
        if verdict.gaps or options.partial or self._log.was_debugged:
            return replace(run, stream_path=files.keep_unpublished())
        files.publish(to_json(report.envelope.to_json()))
        return replace(run, envelope_path=files.envelope, stream_path=files.stream)

    def _read_back(self, tested: Mapping[str, str]) -> Report:
        """Reads the stream as `tck verify` does, so that a damaged one is never published."""
        draft, envelope = self._files.draft, self._described["envelope"]
        with draft.open("rb") as file:
            digest = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        with draft.open(encoding="utf-8", errors="replace", newline="\n") as lines:
            stream = Stream(read_lines(lines, draft), Problems())
        envelope["provider"] |= {name: tested.get(name) for name in ("name", "language", "version", "configuration")}
        envelope["backend"]["description"] = tested.get("backend")
        envelope["tck"] |= {"implementation": "provider-tck", "version": VERSION}
        results = {"format": "cucumber-messages", "formatVersion": MESSAGES_VERSION}
        envelope |= {
            "schemaVersion": "1",
            "sdk": {"name": tested["sdk"], "version": tested["sdkVersion"]},
            "results": results | {"location": self._files.stream.name, "digest": digest},
            "provenance": provenance(os.environ, datetime.now(UTC)),
        }
        report = report_of(validated(Envelope, envelope, self._files.envelope.name), Accounts(stream))
        if problems := [f"line {problem.line}: {problem.code}: {problem.message}" for problem in stream.problems]:
            detail = "\n".join(problems[:_MAX_PROBLEMS])
            raise SetupError("The run's own stream is damaged.", "Please report it.", detail)
        return report

    def _remember_failures(self, report: Report) -> None:
        if not self._options.discover:
            red = [Outcome.FAILED, Outcome.UNSTEADY] + [Outcome.KNOWN_DEVIATION] * (not self._options.expect_deviations)
            ran = [result.id for result in report.results if result.outcome is not Outcome.SKIPPED]
            failed = [result.id for result in report.results if result.outcome in red]
            last_failed.update(self._planned.target, self._planned.name, ran, failed)
