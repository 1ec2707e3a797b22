"""What `tck run` prints, also with --discover."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence

from tck.conformance.discovery import Discovery
from tck.conformance.judge import flags_the_testbed_may_lack
from tck.conformance.options import RunOptions
from tck.conformance.running import AdoptionRun, Discovered, RunResult
from tck.core.errors import Exit
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Verbatim
from tck.report import summary
from tck.report.report import Outcome, Report, tally
from tck.report.summary import offer_missing_flags


class ScenarioJson(JsonModel):
    id: str
    name: str
    tags: list[str]
    requirements: list[str]
    outcome: Outcome
    message: str | None


class RunJson(JsonModel):
    name: str
    target: str
    exit: Exit
    error: str | None
    envelope: str | None
    stream: str | None
    declared: list[str]
    problems: list[str]
    tally: summary.Tally
    scenarios: list[ScenarioJson]


class RunOutput(JsonOutput):
    """`tck run --format json`."""

    exit: Exit
    partial: bool
    runs: list[RunJson]


class LeftOut(JsonModel):
    capability: str
    reason: str


class DeviationJson(JsonModel):
    summary: str
    scenarios: list[str]


class DiscoveredJson(JsonModel):
    name: str
    exit: Exit
    error: str | None
    capabilities: list[str]
    left_out: list[LeftOut]
    deviations: list[DeviationJson]
    source: str | None


class DiscoverOutput(JsonOutput):
    """`tck run --discover --format json`."""

    exit: Exit
    adoptions: list[DiscoveredJson]


def run_document(result: RunResult) -> list[Block]:
    blocks = [block for run in result.runs for block in _one_run(run, result.options)]
    if len(result.runs) > 1:
        blocks += [Heading("All adoptions"), *(_last_line(run, result.options) for run in result.runs)]
    return blocks


def run_json(result: RunResult) -> RunOutput:
    return RunOutput(exit=result.exit_code, partial=result.options.partial, runs=list(map(_run_json, result.runs)))


def _one_run(run: AdoptionRun, options: RunOptions) -> Iterator[Block]:
    report, verdict = run.report, run.verdict
    if report is None or verdict is None:
        yield Heading(run.name)
    else:
        # A deviation's failure is shown in full only where it decides the exit status.
        shown = (Outcome.FAILED,) if options.expect_deviations else (Outcome.FAILED, Outcome.KNOWN_DEVIATION)
        failed = [result for outcome in shown for result in report.results if result.outcome is outcome]
        yield from summary.identity(report)
        yield from summary.capability_table(report)
        yield from summary.skips(report)
        yield from summary.not_tested(report)
        yield from summary.deviations(report)
        yield from summary.failures(failed, lambda id: _repeat_command(run, options, id))
        yield from _testbed_hint(run.target, report)
        for title, problems in (("The run is incomplete", verdict.gaps), ("Deviations out of date", verdict.outdated)):
            if problems:
                yield from (Heading(title, 2), Items(problems))
        if repeated := [f"{r.id}: {r.repeated_because}" for r in report.results if r.repeated_because]:
            yield from (Heading("Run again, after a failure that may have been the backend's", 2), Items(repeated))
        yield from summary.setup_notes(report)
        if failed and not verdict.outdated and all(result.outcome is Outcome.KNOWN_DEVIATION for result in failed):
            yield Line("Every failure is a known deviation. With --expect-deviations they do not fail the run.")
    if run.output:
        yield from (Heading("Output", 2), Verbatim(run.output))
    yield _last_line(run, options)
    if run.envelope_path:
        yield Line(f"Report: {run.envelope_path}")
    elif run.stream_path:
        yield Line(f"No envelope was written. The results so far are in {run.stream_path}")


def _testbed_hint(target: str, report: Report) -> Iterator[Block]:
    if keys := flags_the_testbed_may_lack(report):
        yield Heading("The testbed may be at fault", 2)
        yield Line(f"Other flags resolve, and these are not found: {', '.join(keys)}. To look into it:")
        yield Verbatim(shlex.join(["tck", "backend", "check", target]))
        yield from offer_missing_flags(keys, report.facts.missing_flags if report.facts else {})


def _last_line(run: AdoptionRun, options: RunOptions) -> Line:
    if run.report is None:
        cause = run.error.message.partition("\n")[0] if run.error else ""
        return Line(f"{run.name}: the run did not finish. {cause}", "bad")
    text = f"{run.name}: {summary.totals(run.report.results)}."
    if run.exit_code is Exit.CANNOT_TELL:
        untested = tally(run.report.results)[Outcome.NOT_TESTED]
        counted = run.verdict.evidence.sentence("had answers") if run.verdict else ""
        text += f" Cannot tell: {'some scenarios were not tested.' if untested else counted}"
    if run.verdict and (run.verdict.gaps or run.verdict.outdated):
        text += " The run is incomplete." if run.verdict.gaps else " The deviations are out of date."
    if options.partial:
        text += " This was a partial run, and no conformance result."
    return Line(text, EXIT_TONES[run.exit_code])


def _repeat_command(run: AdoptionRun, options: RunOptions, id: str) -> str:
    suite = [] if options.suite == "full" else ["--suite", options.suite]
    steps = [word for folder in options.steps for word in ("--steps", folder)]
    return shlex.join(["tck", "run", run.target, *suite, *steps, "--partial", "--only", id])


def _run_json(run: AdoptionRun) -> RunJson:
    results = run.report.results if run.report else ()
    return RunJson(
        name=run.name,
        target=run.target,
        exit=run.exit_code,
        error=str(run.error) if run.error else None,
        envelope=str(run.envelope_path) if run.envelope_path else None,
        stream=str(run.stream_path) if run.stream_path else None,
        declared=list(run.report.envelope.declaration.declared) if run.report else [],
        problems=[*run.verdict.gaps, *run.verdict.outdated] if run.verdict else [],
        tally=summary.Tally.of(results),
        scenarios=[
            ScenarioJson(
                id=result.id,
                name=result.scenario.name,
                tags=list(result.scenario.tags),
                requirements=list(result.scenario.requirements),
                outcome=result.outcome,
                message=result.message,
            )
            for result in results
        ],
    )


def discovery_document(found: Sequence[Discovered]) -> Iterator[Block]:
    for one in found:
        report, discovery = one.run.report, one.discovery
        if report is None or discovery is None:
            yield from (Heading(one.run.name), Line("The run did not finish.", "bad"))
            continue
        yield from summary.identity(report)
        if why := _why_no_draft(discovery):
            yield from summary.failures(discovery.broken)
            yield from summary.not_tested(report)
            yield Line(f"Cannot tell: {why} Mend that first.", "doubt")
            continue
        if discovery.rejected:
            yield from (Heading("Left out", 2), Items([f"{tag}: {why}" for tag, why in discovery.rejected.items()]))
            yield Line('Where that is a bug and not a choice, say so: KnownDeviation("…", capability="@…").')
        yield from summary.not_tested(report)
        yield from (Heading(f"Paste this into {one.run.target}", 2), Verbatim(as_arguments(discovery)))
        if discovery.deviations:
            yield Line("Each deviation is a failure. Fix what you can, and put the others in your own words.")
        if report.facts:
            seconds = report.facts.timeouts["event"]
            yield Line(f"Events and changes were given {seconds:g} s. If yours take longer, set timeouts=.", "quiet")


def _why_no_draft(discovery: Discovery) -> str | None:
    if discovery.too_little:
        return discovery.too_little.sentence("had answers")
    return "nearly every mandatory scenario fails." if discovery.broken else None


def as_arguments(discovery: Discovery) -> str:
    lines = [f'    "{tag}",' + (f"  # {caveat}" if caveat else "") for tag, caveat in discovery.declared.items()]
    lines = ["capabilities={", *lines, "},"] if lines else ["capabilities=set(),"]
    if discovery.deviations:
        lines.append("known_deviations=[")
        for deviation in discovery.deviations:
            lines += [
                "    KnownDeviation(",
                f"        {json.dumps(deviation.summary, ensure_ascii=False)},",
                "        scenarios=[",
            ]
            lines += [*(f'            "{id}",' for id in deviation.scenarios), "        ],", "    ),"]
        lines.append("],")
    return "\n".join(lines)


def discovery_json(found: Sequence[Discovered]) -> DiscoverOutput:
    return DiscoverOutput(exit=Exit.worst(one.exit_code for one in found), adoptions=list(map(_adoption_json, found)))


def _adoption_json(one: Discovered) -> DiscoveredJson:
    discovery = one.discovery or Discovery({}, {}, ())
    return DiscoveredJson(
        name=one.run.name,
        exit=one.exit_code,
        error=str(one.run.error) if one.run.error else None,
        capabilities=list(discovery.declared),
        left_out=[LeftOut(capability=tag, reason=why) for tag, why in discovery.rejected.items()],
        deviations=[DeviationJson(summary=d.summary, scenarios=list(d.scenarios)) for d in discovery.deviations],
        source=as_arguments(discovery) if one.exit_code is Exit.HOLDS else None,
    )
