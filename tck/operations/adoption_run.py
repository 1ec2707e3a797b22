"""One adoption's run, from its worker's first scenario to the files that it leaves."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tck.model.errors import Exit, SetupError
from tck.model.messages import MESSAGES_VERSION
from tck.model.version import VERSION
from tck.operations.progress import Meter
from tck.operations.report_files import ReportFiles
from tck.runner.options import RunOptions
from tck.runner.supervisor import Worker, WorkerDied

if TYPE_CHECKING:
    from tck.judges.run import RunVerdict
    from tck.report.report import Report
    from tck.report.stream import Stream


@dataclass(frozen=True)
class PlannedRun:
    """`source` is the target without its variable."""

    source: str
    variable: str
    name: str
    exclusive_key: str | None
    scenario_ids: Sequence[str]
    # Each has a summary, and is otherwise as in the run's attachment.
    deviations: Sequence[Mapping[str, Any]]

    @property
    def target(self) -> str:
        return f"{self.source}:{self.variable}"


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
    meter: Meter,
) -> AdoptionRun:
    under_way: list[str] = []

    def news() -> Iterator[None]:
        for item in worker.progress():
            under_way[:] = [item["started"]] if "started" in item else []
            if "finished" in item:
                meter.advance(planned.name)
            yield

    blank = AdoptionRun(planned.name, planned.target, Exit.UNUSABLE)
    try:
        with worker:
            try:
                arguments = {"variable": planned.variable, "stream_path": str(files.draft.absolute())}
                worker.start("tck.runner.jobs.conformance:run", **arguments, **asdict(options))
                stream, digest = _read_as_it_grows(files.draft, news())
            finally:
                blank = replace(blank, output=worker.output(whole=True) if options.keep_output else "")
            worker.hang_up()
            return _conclude(blank, worker.result, stream, digest, planned, files, options)
    except SetupError as refusal:
        return replace(blank, error=refusal, stream_path=files.keep_as_unfinished())
    except WorkerDied as death:
        # Outside a scenario no provider was running, so none is blamed.
        when = f"during {under_way[0]}" if under_way else "outside any scenario"
        error = SetupError(f"The worker {death.how} {when}.", detail=death.output or None)
        status = Exit.PROBLEM if under_way else Exit.UNUSABLE
        return replace(blank, exit_code=status, error=error, stream_path=files.keep_as_unfinished())
    finally:
        with contextlib.suppress(OSError):
            files.keep_as_unfinished()


def _read_as_it_grows(draft: Path, news: Iterator[None]) -> tuple[Stream, str]:
    """The stream and its digest. It is read, and its reader imported, while the worker runs."""
    from tck.files.lines import read_lines
    from tck.report.problems import Problems
    from tck.report.stream import Stream

    digest = hashlib.sha256()

    def lines() -> Iterator[str]:
        next(news, None)  # The file is there by the first news.
        with draft.open("rb") as file:
            rest = b""
            for _ in itertools.chain(news, [None]):
                digest.update(data := file.read())
                *whole, rest = (rest + data).split(b"\n")
                yield from map(bytes.decode, whole)

    return Stream(read_lines(lines(), draft), Problems()), digest.hexdigest()


def _conclude(
    run: AdoptionRun,
    members: Any,
    stream: Stream,
    digest: str,
    planned: PlannedRun,
    files: ReportFiles,
    options: RunOptions,
) -> AdoptionRun:
    from tck.files.documents import to_json, validated
    from tck.judges.run import judge_run
    from tck.report.accounting import Accounts
    from tck.report.envelope import Envelope
    from tck.report.provenance import provenance
    from tck.report.reading import report_of

    results = {"format": "cucumber-messages", "location": files.stream.name, "formatVersion": MESSAGES_VERSION}
    members["tck"] |= {"implementation": "provider-tck", "version": VERSION}
    members |= {
        "schemaVersion": "1",
        "results": results | {"digest": f"sha256:{digest}"},
        "provenance": provenance(os.environ, datetime.now(UTC)),
    }
    envelope = validated(Envelope, members, files.envelope.name)
    report = report_of(envelope, Accounts(stream))
    verdict = judge_run(report, planned.scenario_ids, expect_deviations=options.expect_deviations)
    run = replace(run, exit_code=verdict.exit_code, report=report, verdict=verdict)
    if verdict.gaps:
        return replace(run, stream_path=files.keep_as_unfinished())
    if options.partial:
        return replace(run, stream_path=files.keep_as_partial())
    files.publish(to_json(envelope.to_json()))
    return replace(run, envelope_path=files.envelope, stream_path=files.stream)
