"""Builds the text that `tck run` prints."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Iterator, Sequence

from tck.conformance.judge import RunVerdict, flags_the_testbed_may_lack
from tck.conformance.options import RunOptions, Settings
from tck.conformance.publishing import AdoptionRun
from tck.conformance.running import RunResult
from tck.core.capabilities import CLIENT_ONLY
from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.output.document import EXIT_TONES, Block, Heading, Items, Line, Verbatim
from tck.report import summary
from tck.report.assessment import assess
from tck.report.causes import Cause
from tck.report.headline import headline
from tck.report.report import Report, tally
from tck.report.summary import offer_missing_flags

# These keep a run's summary to one screen.
_MAX_LISTED, _MAX_CAUSES, _MAX_FAILURE_LINES = 3, 12, 16
_LINES_FOR_ALL = 28


def run_document(result: RunResult, defaults: Settings, *, verbose: bool) -> list[Block]:
    """Summarises each adoption on one screen, unless `verbose`. Among several, one that passed gets one line."""
    if len(result.runs) == 1:
        return list(_one_run(result.runs[0], result.options, defaults, verbose=verbose))
    told = (run for run in result.runs if verbose or run.output or run.exit_code is not Exit.HOLDS or _has_notes(run))
    return [
        *(block for run in told for block in _one_run(run, result.options, defaults, verbose=verbose)),
        Heading("All adoptions"),
        *(line for run in result.runs for line in _in_brief(run, result.options, _LINES_FOR_ALL // len(result.runs))),
    ]


def _in_brief(run: AdoptionRun, options: RunOptions, room: int) -> Iterator[Line]:
    """Yields the adoption's last line, and as many causes as fit in `room` lines."""
    yield _last_line(run, options, with_assessment=True)
    causes = assess(run.report).causes if run.report and room > 2 else ()
    for line in summary.cause_list(causes, room - 1 - (len(causes) > room - 1)):
        yield Line(f"  {line.text}", line.tone)


def _has_notes(run: AdoptionRun) -> bool:
    return bool(run.declaration_note or (run.verdict and run.verdict.notes))


def _one_run(run: AdoptionRun, options: RunOptions, defaults: Settings, *, verbose: bool) -> Iterator[Block]:
    report, verdict = run.report, run.verdict
    yield from summary.identity(report) if report else [Heading(run.name)]
    if run.output:
        yield from (Heading("Output", 2), Verbatim(run.output))
    if report and verdict:
        assessment = assess(report)
        repeat = functools.partial(repeat_command, run.target, options, defaults)
        if verbose:
            yield from summary.capability_table(report)
            yield from summary.skips(report)
            yield from summary.deviations(report)
        yield from _lists(report, verdict, None if verbose else _MAX_LISTED)
        yield from summary.unsteady(report, None if verbose else 1, repeat)
        yield from _testbed_hint(run.target, report)
        yield from summary.setup_notes(report)
        if run.declaration_note:
            yield Line(run.declaration_note, "doubt")
        if run.unshared_because:
            yield Line(f"One worker ran every scenario: {run.unshared_because}.", "quiet")
        if any(map(report.is_unexpectedly_untested, report.results)):
            yield Line("If this set-up can never test these, name the scenarios in a known deviation.", "quiet")
        if verbose:
            yield from summary.causes_in_full(report, assessment.causes, repeat)
        else:
            yield from _causes_in_brief(report, assessment.causes, repeat, options)
        yield headline(assessment)
    yield _last_line(run, options)
    if run.envelope_path:
        yield Line(f"Report: {run.envelope_path}")
    elif run.stream_path:
        yield Line(f"No envelope was written. The results so far are in {run.stream_path}")


def _lists(report: Report, verdict: RunVerdict, limit: int | None) -> Iterator[Block]:
    lists = {
        "Not tested": summary.untested_lines(report),
        "The run is incomplete": verdict.gaps,
        "Deviations out of date": verdict.outdated,
        "Notes on deviations": verdict.notes,
        "Repeated, after a failure that was not the provider's": [
            f"{result.id}: {result.excused_because}" for result in report.results if result.excused_because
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
    report: Report, causes: Sequence[Cause], repeat: summary.RerunCommand, options: RunOptions
) -> Iterator[Block]:
    """Shows the worst failure that affects the exit status in full, and one line for each cause."""
    undeclared = [failure for cause in causes for failure in cause.undeclared]
    deciding = undeclared or [cause.failures[0] for cause in causes if not options.expect_deviations]
    if worst := min(deciding, key=lambda failure: (failure.harm or Harm.UNKNOWN).rank, default=None):
        lines = summary.explanation(report, worst, repeat).split("\n")
        if len(lines) > _MAX_FAILURE_LINES:
            lines[_MAX_FAILURE_LINES - 5 : -4] = ["…"]
        yield from (Heading(f"The worst failure: {worst.scenario.name}", 2), Verbatim("\n".join(lines)))
    if causes:
        yield Heading("Causes, worst first", 2)
        yield from summary.cause_list(causes, _MAX_CAUSES)
    if deciding and not undeclared:
        yield Line("Every failure is a known deviation. With --expect-deviations they do not fail the run.", "quiet")
    gated = (result for result in report.results if not result.beyond)
    not_for_it = () if report.is_client_side else CLIENT_ONLY
    if missing := sorted({tag for result in gated for tag in result.missing if tag not in not_for_it}):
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
    lead = f"{headline(assess(run.report)).text}; " if with_assessment else ""
    text = f"{run.name}: {lead}{summary.totals(run.report.results)}."
    if run.exit_code is Exit.INCONCLUSIVE:
        counts = tally([*run.report.unsteady, *run.report.untested])
        doubts = " or ".join(counts)
        counted = run.verdict.evidence.sentence("had answers") if run.verdict else ""
        text += f" Inconclusive: {f'some scenarios were {doubts}.' if doubts else counted}"
    if run.verdict and (run.verdict.gaps or run.verdict.outdated):
        text += " The run is incomplete." if run.verdict.gaps else " The deviations are out of date."
    if options.partial:
        text += " This was a partial run, not a conformance result."
    return Line(text, EXIT_TONES[run.exit_code])


def repeat_command(target: str, options: RunOptions, defaults: Settings, id: str) -> str:
    """Builds the command that reruns one scenario. It overrides project defaults that could hide the failure."""
    suite = [] if options.suite == defaults.suite == "full" else ["--suite", options.suite]
    steps = [word for folder in options.steps for word in ("--steps", folder)]
    strict = ["--no-expect-deviations"] * defaults.expect_deviations
    return shlex.join(["tck", "run", target, *suite, *steps, *strict, "--partial", "--only", id])
