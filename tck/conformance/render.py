"""What `tck run` prints, also with --discover."""

from __future__ import annotations

import functools
import json
import shlex
from collections.abc import Iterator, Sequence

from pydantic import Field

from tck.conformance.discovery import Discovery
from tck.conformance.judge import RunVerdict, flags_the_testbed_may_lack
from tck.conformance.options import RunOptions, Settings
from tck.conformance.publishing import AdoptionRun
from tck.conformance.running import Discovered, RunResult
from tck.core.capabilities import CLIENT_ONLY
from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Verbatim
from tck.report import summary
from tck.report.causes import Cause, assess, causes_of
from tck.report.report import Outcome, Report, tally
from tck.report.summary import offer_missing_flags

_MAX_LISTED, _MAX_CAUSES, _MAX_FAILURE_LINES = 3, 12, 16
_LINES_FOR_ALL = 28


class ScenarioJson(summary.Graded):
    id: str
    name: str
    tags: list[str]
    requirements: list[str]
    outcome: Outcome
    message: str | None
    attempts: list[summary.AttemptJson] = Field([], description="In order. Only if it was repeated.")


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
    assessment: summary.AssessmentJson | None = None
    notes: list[str] = Field([], description="On deviations that are no longer needed. They decide nothing.")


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
    harm: Harm = Harm.UNKNOWN
    intermittent: bool = False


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


def run_document(result: RunResult, defaults: Settings, *, verbose: bool) -> list[Block]:
    """One screen for an adoption, unless it is `verbose`. Of several, those that hold get only a line."""
    if len(result.runs) == 1:
        return list(_one_run(result.runs[0], result.options, defaults, verbose=verbose))
    told = (run for run in result.runs if verbose or run.output or run.exit_code is not Exit.HOLDS or _notes(run))
    return [
        *(block for run in told for block in _one_run(run, result.options, defaults, verbose=verbose)),
        Heading("All adoptions"),
        *(line for run in result.runs for line in _in_brief(run, result.options, _LINES_FOR_ALL // len(result.runs))),
    ]


def _in_brief(run: AdoptionRun, options: RunOptions, room: int) -> Iterator[Line]:
    """Its last line, and as many of its causes as there is `room` for."""
    yield _last_line(run, options, with_assessment=True)
    causes = assess(run.report.results).causes if run.report and room > 2 else ()
    for line in summary.cause_list(causes, room - 1 - (len(causes) > room - 1)):
        yield Line(f"  {line.text}", line.tone)


def run_json(result: RunResult) -> RunOutput:
    return RunOutput(exit=result.exit_code, partial=result.options.partial, runs=list(map(_run_json, result.runs)))


def _notes(run: AdoptionRun) -> Sequence[str]:
    return run.verdict.notes if run.verdict else ()


def _one_run(run: AdoptionRun, options: RunOptions, defaults: Settings, *, verbose: bool) -> Iterator[Block]:
    report, verdict = run.report, run.verdict
    yield from summary.identity(report) if report else [Heading(run.name)]
    if run.output:
        yield from (Heading("Output", 2), Verbatim(run.output))
    if report and verdict:
        assessment = assess(report.results)
        repeat = functools.partial(repeat_command, run.target, options, defaults)
        if verbose:
            yield from summary.capability_table(report)
            yield from summary.skips(report)
            yield from summary.deviations(report)
        yield from _lists(report, verdict, None if verbose else _MAX_LISTED)
        yield from summary.unsteady(report, None if verbose else 1, repeat)
        yield from _testbed_hint(run.target, report)
        yield from summary.setup_notes(report)
        if run.unshared_because:
            yield Line(f"One worker ran every scenario: {run.unshared_because}.", "quiet")
        if any(result.outcome is Outcome.NOT_TESTED and not result.deviations for result in report.results):
            yield Line(
                "If the backend can never serve that, a KnownDeviation that names them puts it on record.", "quiet"
            )
        if verbose:
            yield from summary.causes_in_full(report, assessment.causes, repeat)
        else:
            yield from _causes_in_brief(report, assessment.causes, repeat, options)
        yield summary.headline(assessment)
    yield _last_line(run, options)
    if run.envelope_path:
        yield Line(f"Report: {run.envelope_path}")
    elif run.stream_path:
        yield Line(f"No envelope was written. The results so far are in {run.stream_path}")


def _lists(report: Report, verdict: RunVerdict, limit: int | None) -> Iterator[Block]:
    lists = {
        "Not tested": [f"{r.id}: {r.message}" for r in report.results if r.outcome is Outcome.NOT_TESTED],
        "The run is incomplete": verdict.gaps,
        "Deviations out of date": verdict.outdated,
        "Deviations that can be shortened": verdict.notes,
        "Repeated, after a failure that was not the provider's": [
            f"{result.id}: {result.repeated_because}" for result in report.results if result.repeated_because
        ],
    }
    for title, lines in lists.items():
        if lines:
            more = len(lines) - len(lines[:limit])
            yield from (
                Heading(title, 2),
                Items([*lines[:limit], *[f"… and {more:,} more, which -v lists."] * (more > 0)]),
            )


def _causes_in_brief(
    report: Report, causes: Sequence[Cause], repeat: summary.Repeat, options: RunOptions
) -> Iterator[Block]:
    """The worst failure that decides the exit status in full, and a line for each cause."""
    unexcused = [failure for cause in causes for failure in cause.unexcused]
    deciding = unexcused or [cause.failures[0] for cause in causes if not options.expect_deviations]
    if worst := min(deciding, key=lambda failure: (failure.harm or Harm.UNKNOWN).rank, default=None):
        lines = summary.explanation(report, worst, repeat).split("\n")
        if len(lines) > _MAX_FAILURE_LINES:
            lines[_MAX_FAILURE_LINES - 5 : -4] = ["…"]
        yield from (Heading(f"The worst failure: {worst.scenario.name}", 2), Verbatim("\n".join(lines)))
    if causes:
        yield Heading("Causes, worst first", 2)
        yield from summary.cause_list(causes, _MAX_CAUSES)
    if deciding and not unexcused:
        yield Line("Every failure is a known deviation. With --expect-deviations they do not fail the run.", "quiet")
    not_for_it = () if report.is_client_side else CLIENT_ONLY
    if missing := sorted({tag for result in report.results for tag in result.missing if tag not in not_for_it}):
        yield Line(f"Not asked: {' '.join(missing)}.", "quiet")
    if causes or missing:
        yield Line("-v shows every failed scenario, and why each of the others was skipped.", "quiet")


def _testbed_hint(target: str, report: Report) -> Iterator[Block]:
    if keys := flags_the_testbed_may_lack(report):
        yield Heading("The testbed may be at fault", 2)
        yield Line(f"Other flags resolve, and these are not found: {', '.join(keys)}. To look into it:")
        yield Verbatim(shlex.join(["tck", "backend", "check", target]))
        yield from offer_missing_flags(keys, report.facts.missing_flags if report.facts else {})


def _last_line(run: AdoptionRun, options: RunOptions, *, with_assessment: bool = False) -> Line:
    if run.report is None:
        cause = run.error.message.partition("\n")[0] if run.error else ""
        return Line(f"{run.name}: the run did not finish. {cause}", "bad")
    lead = f"{summary.in_brief(assess(run.report.results))}; " if with_assessment else ""
    text = f"{run.name}: {lead}{summary.totals(run.report.results)}."
    if run.exit_code is Exit.INCONCLUSIVE:
        counts = tally(run.report.results)
        doubts = " or ".join(outcome for outcome in (Outcome.UNSTEADY, Outcome.NOT_TESTED) if counts[outcome])
        counted = run.verdict.evidence.sentence("had answers") if run.verdict else ""
        text += f" Cannot tell: {f'some scenarios were {doubts}.' if doubts else counted}"
    if run.verdict and (run.verdict.gaps or run.verdict.outdated):
        text += " The run is incomplete." if run.verdict.gaps else " The deviations are out of date."
    if options.partial:
        text += " This was a partial run, and no conformance result."
    return Line(text, EXIT_TONES[run.exit_code])


def repeat_command(target: str, options: RunOptions, defaults: Settings, id: str) -> str:
    """It overrides whichever of the project's defaults would run something else, or hide the failure."""
    suite = [] if options.suite == defaults.suite == "full" else ["--suite", options.suite]
    steps = [word for folder in options.steps for word in ("--steps", folder)]
    strict = ["--no-expect-deviations"] * defaults.expect_deviations
    return shlex.join(["tck", "run", target, *suite, *steps, *strict, "--partial", "--only", id])


def _run_json(run: AdoptionRun) -> RunJson:
    results = run.report.results if run.report else ()
    assessment = assess(results)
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
        assessment=summary.AssessmentJson.of(assessment) if run.report else None,
        notes=list(_notes(run)),
        scenarios=[
            ScenarioJson(
                id=result.id,
                name=result.scenario.name,
                tags=list(result.scenario.tags),
                requirements=list(result.scenario.requirements),
                outcome=result.outcome,
                message=result.message,
                **summary.attempts_json(result),
                **grade,
            )
            for result, grade in summary.grades(results, assessment)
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
            yield from summary.causes_in_full(report, causes_of(discovery.broken))
            yield from summary.not_tested(report)
            yield Line(f"Cannot tell: {why} Mend that first.", "doubt")
            continue
        if discovery.rejected:
            yield from (Heading("Left out", 2), Items([f"{tag}: {why}" for tag, why in discovery.rejected.items()]))
            yield Line('Where that is a bug and not a choice, say so: KnownDeviation("…", capability="@…").')
        yield from summary.not_tested(report)
        yield from summary.unsteady(report, _MAX_LISTED)
        yield from (Heading(f"Paste this into {one.run.target}", 2), Verbatim(as_arguments(discovery)))
        if discovery.deviations:
            yield Line("Each deviation is a failure. Fix what you can, and put the others in your own words.")
        if report.facts:
            seconds = report.facts.timeouts["event"]
            yield Line(f"The first change was given {seconds:g} s. If yours takes longer, set timeouts=.", "quiet")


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
                *[f'        harm="{deviation.harm}",'] * (deviation.harm is not Harm.UNKNOWN),
                *["        intermittent=True,"] * deviation.intermittent,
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
        deviations=[
            DeviationJson(summary=d.summary, scenarios=list(d.scenarios), harm=d.harm, intermittent=d.intermittent)
            for d in discovery.deviations
        ],
        source=as_arguments(discovery) if one.discovery and not _why_no_draft(discovery) else None,
    )
