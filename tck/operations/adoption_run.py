"""One adoption's run, from its worker's first scenario to the files that it leaves."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tck.model.errors import Exit, SetupError
from tck.model.messages import MESSAGES_VERSION
from tck.model.version import VERSION
from tck.operations.report_files import ReportFiles
from tck.runner.options import RunOptions
from tck.runner.supervisor import Worker, WorkerDied

if TYPE_CHECKING:
    from tck.judges.run import RunVerdict
    from tck.report.report import Report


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
    exit: Exit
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
    on_progress: Callable[[Any], None],
) -> AdoptionRun:
    under_way: list[str] = []

    def follow(news: Any) -> None:
        under_way[:] = [news["started"]] if "started" in news else []
        on_progress(news)

    blank = AdoptionRun(planned.name, planned.target, Exit.UNUSABLE)
    try:
        with worker:
            try:
                arguments = {
                    "variable": planned.variable,
                    "stream_path": str(files.draft.absolute()),
                    **asdict(options),
                }
                members = worker.call("tck.runner.conformance:run", follow, **arguments)
            finally:
                blank = replace(blank, output=worker.output(whole=True) if options.keep_output else "")
            worker.hang_up()
            return _conclude(blank, members, planned, files, options)
    except SetupError as refusal:
        return replace(blank, error=refusal, stream_path=files.keep_as_unfinished())
    except WorkerDied as death:
        # Outside a scenario no provider was running, so none is blamed.
        when = f"during {under_way[0]}" if under_way else "outside any scenario"
        error = SetupError(f"The worker {death.how} {when}.", detail=death.output or None)
        status = Exit.PROBLEM if under_way else Exit.UNUSABLE
        return replace(blank, exit=status, error=error, stream_path=files.keep_as_unfinished())
    finally:
        with contextlib.suppress(OSError):
            files.keep_as_unfinished()


def _conclude(
    run: AdoptionRun, members: Any, planned: PlannedRun, files: ReportFiles, options: RunOptions
) -> AdoptionRun:
    # These load while the worker runs, not before it starts.
    from tck.files.documents import to_json, validated
    from tck.files.lines import read_lines
    from tck.judges.run import judge_run
    from tck.report.envelope import Envelope
    from tck.report.provenance import provenance
    from tck.report.reading import build_report

    with files.draft.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    results = {"format": "cucumber-messages", "location": files.stream.name, "formatVersion": MESSAGES_VERSION}
    members["tck"] |= {"implementation": "provider-tck", "version": VERSION}
    members |= {
        "schemaVersion": "1",
        "results": results | {"digest": f"sha256:{digest}"},
        "provenance": provenance(os.environ, datetime.now(UTC)),
    }
    envelope = validated(Envelope, members, files.envelope.name)
    with files.draft.open(encoding="utf-8", newline="\n") as lines:
        report = build_report(envelope, read_lines(lines, files.draft))
    verdict = judge_run(report, planned.scenario_ids, expect_deviations=options.expect_deviations)
    run = replace(run, exit=verdict.exit, report=report, verdict=verdict)
    if verdict.gaps:
        return replace(run, stream_path=files.keep_as_unfinished())
    if options.partial:
        return replace(run, stream_path=files.keep_as_partial())
    files.publish(to_json(envelope.to_json()))
    return replace(run, envelope_path=files.envelope, stream_path=files.stream)
