"""Builds the bug report of `tck show --cause N`: one cause, in a form that can be posted to a provider's authors."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from pydantic import Field

from tck.core.errors import SetupError
from tck.core.harm import HARM_MEANINGS, Harm
from tck.core.observations import Evaluation
from tck.files.results import CommandResult, NotInJson, ResultPart
from tck.output.document import Block, Heading, Items, Line, Verbatim, counted, one_line, shortened
from tck.report.causes import Cause
from tck.report.report import Outcome, Report, ScenarioResult
from tck.report.stream import OUR_TOOL
from tck.report.summary import OTHER_SYMPTOMS, surroundings_note, symptom_of
from tck.show.render import status_sentence, suite_of
from tck.show.result import ReportStatus, ShownReport, ShownReports
from tck.suite.loading import OUR_SUITES
from tck.suite.requirements import REQUIREMENTS, Level
from tck.suite.situations import SITUATION_MEANINGS, Situation

# With these limits the Markdown has fewer than 60 lines, whatever a report holds.
_MAX_STEP_LINES, _MAX_FRAMES, _MAX_MESSAGE_LINES, _MAX_OTHERS = 14, 3, 6, 3
_MAX_LINE, _MAX_NAME = 500, 120
_ADOPTION = "ADOPTION.py"


class CitedRequirement(ResultPart):
    number: str
    level: str
    summary: str = Field(description="In our words.")


class BugReport(CommandResult):
    """`tck show --cause N --format json`."""

    number: int
    causes: int = Field(description="How many the report has.")
    cause: str = Field(description="What was seen.")
    guess: str | None = Field(description="What commonly lies behind it. It was not observed.")
    verification: ReportStatus = Field(description="What a report that failed verification says is only a claim.")
    versions: dict[str, str] = Field(description="Of the provider, the SDK, the backend, the suite and the tool.")
    harm: Harm = Field(description="The worst among the cause's scenarios.")
    scenario: str = Field(description="The id of its smallest failing scenario, which the next members describe.")
    situation: Situation
    level: Level
    steps: list[str] = Field(description="Up to the one that failed, with the rows of their tables.")
    asked: str | None
    expected: str | None
    observed: str = Field(description="Without a typed failure, it is the step's whole message.")
    frames: list[str] = Field(description="The provider's, outermost first.")
    contradicts: list[CitedRequirement]
    quality: str | None = Field(description="Why the scenario asks more than the spec does.")
    repeat: str | None = Field(description=f"{_ADOPTION} stands for the adoption. Null for another tool's report.")
    scenarios: list[str] = Field(description="All that have this cause, worst first.")
    other_symptoms: list[str] = Field(description="Those of scenarios that have this cause only by a guess.")
    shown: NotInJson[ShownReport]
    example: NotInJson[ScenarioResult]


def bug_report(all_shown: ShownReports, number: int) -> BugReport:
    """Raises SetupError unless there is one report, and it has a cause with that number."""
    if len(all_shown.reports) > 1:
        first = shlex.quote(all_shown.reports[0].path)
        message = f"--cause is about one report, and there are {len(all_shown.reports):,}."
        raise SetupError(message, f"Name one of them, such as {first}.")
    [shown] = all_shown.reports
    if (report := shown.report) is None:
        raise SetupError(f"{shown.path} has no results that can be read.", "`tck verify` says why.")
    if not (causes := shown.assessment.causes):
        raise SetupError(f"{shown.path} has no failure, and so no cause {number}.")
    if not 1 <= number <= len(causes):
        message = f"There is no cause {number}: {shown.path} has {counted(len(causes), 'cause')}, numbered from 1."
        raise SetupError(message, "Without --cause, `tck show` lists them.")
    cause = causes[number - 1]
    example = min(cause.typical, key=_size)
    failure, typical = example.failure, set(map(id, cause.typical))
    assert failure
    place = f"; it differs at {failure.place}" if failure.place else ""
    is_described = bool(failure.expected and failure.observed)
    return BugReport(
        number=number,
        causes=len(causes),
        cause=cause.text,
        guess=cause.guess,
        verification=shown.status,
        versions=_versions(shown, report),
        harm=cause.harm,
        scenario=example.id,
        situation=example.situation,
        level=example.failure_level,
        steps=list(_steps(example)),
        asked=failure.asked or None if is_described else None,
        expected=failure.expected if is_described else None,
        observed=failure.observed + place if is_described else _message(example),
        frames=list(failure.frames) if is_described else [],
        contradicts=[
            CitedRequirement(number=cited, level=REQUIREMENTS[cited].level, summary=REQUIREMENTS[cited].summary)
            for cited in example.contradicted
        ],
        quality=example.scenario.quality,
        repeat=_repeat(report, example),
        scenarios=[result.id for result in cause.failures],
        other_symptoms=_other_symptoms(cause, typical),
        shown=shown,
        example=example,
    )


def _size(result: ScenarioResult) -> tuple[int, ...]:
    """Sorts the failures that make the best case first: by harm and level, the plainest use, and the shortest."""
    evaluations = sum(isinstance(seen, Evaluation) for seen in result.observations)
    grade = (result.harm or Harm.UNKNOWN).rank, list(Level).index(result.failure_level)
    return *grade, len(result.scenario.tags), len(list(_steps(result))) + evaluations, sum(map(len, _steps(result)))


def _steps(result: ScenarioResult) -> Iterator[str]:
    failed = [step.step for step in result.steps if step.status is result.status]
    for step in result.scenario.steps:
        yield f"{step.keyword} {step.text}"
        yield from (f"  | {' | '.join(row)} |" for row in step.table or ())
        yield from (f"  {line}" for line in (step.docstring or "").splitlines())
        if failed and step is failed[-1]:
            return


def _message(result: ScenarioResult) -> str:
    return "\n".join(step.message for step in result.steps if step.status is result.status and step.message) or (
        result.status.name
    )


def _other_symptoms(cause: Cause, typical: set[int]) -> list[str]:
    return list(dict.fromkeys(symptom_of(result) for result in cause.failures if id(result) not in typical))


def _versions(shown: ShownReport, report: Report) -> dict[str, str]:
    envelope = report.envelope
    parts = {
        "provider": (envelope.provider.name, envelope.provider.version, report.purl and f"({report.purl})"),
        "sdk": (envelope.sdk.name, envelope.sdk.version, f"({report.language})"),
        "backend": (envelope.backend.description or "not stated", report.backend_version),
        "suite": (suite_of(shown),),
        "tool": (envelope.tck.implementation, envelope.tck.version),
    }
    return {name: " ".join(filter(None, words)) for name, words in parts.items()}


def _repeat(report: Report, example: ScenarioResult) -> str | None:
    """A report names neither the adoption's file nor a suite's folder, so the command has placeholders for them."""
    if report.facts is None:
        return None
    suite = report.facts.suite if report.facts.suite in OUR_SUITES else "SUITE_FOLDER"
    # A project's settings may choose another suite, or hide a known deviation.
    strict = ["--no-expect-deviations"] * (example.outcome is Outcome.KNOWN_DEVIATION)
    return shlex.join(["tck", "run", _ADOPTION, "--suite", suite, *strict, "--partial", "--only", example.id])


def bug_report_document(bug: BugReport) -> list[Block]:
    return list(_blocks(bug))


def _blocks(bug: BugReport) -> Iterator[Block]:
    versions = {name: shortened(text, 2 * _MAX_NAME) for name, text in bug.versions.items()}
    yield Heading(f"{shortened(bug.shown.label, _MAX_NAME)}: {shortened(bug.cause, _MAX_LINE)}")
    if bug.verification is not ReportStatus.VERIFIED:
        yield Line(f"The report: {status_sentence(bug.shown)}", "bad")
    yield Items([f"{'SDK' if name == 'sdk' else name.capitalize()}: {text}" for name, text in versions.items()])
    yield Line(f"The smallest failing scenario is {shortened(bug.scenario, _MAX_LINE)}:")
    yield _verbatim(_abridged(bug.steps, _MAX_STEP_LINES))
    yield _verbatim(_findings(bug))
    yield Items([shortened(item, _MAX_LINE) for item in _remarks(bug)])
    if bug.repeat:
        yield Line(f"To repeat it, with the file that adopts the provider in place of {_ADOPTION}:")
        yield _verbatim([bug.repeat])
    yield Line(
        f"This is cause {bug.number} of {bug.causes:,} in the report, as read by {OUR_TOOL}: "
        "an independent tool, not the official OpenFeature TCK.",
        "quiet",
    )


def _findings(bug: BugReport) -> list[str]:
    if bug.expected is None:
        return _abridged(bug.observed.split("\n"), _MAX_MESSAGE_LINES)
    labelled = {"asked:": bug.asked, "expected:": bug.expected, "observed:": bug.observed}
    lines = [f"{label:<10}{text}" for label, text in labelled.items() if text]
    return [*lines, *(f"{'at:':<10}{frame}" for frame in _abridged(bug.frames, _MAX_FRAMES))]


def _remarks(bug: BugReport) -> Iterator[str]:
    harm = bug.example.harm or Harm.UNKNOWN
    yield f"Harm: {harm}" + (f". The application {HARM_MEANINGS[harm]}." if harm in HARM_MEANINGS else "")
    if meaning := SITUATION_MEANINGS.get(bug.situation):
        yield f"Situation: {bug.situation}. The scenario has {meaning}."
    yield f"Requirement: {_requirement(bug)}"
    if bug.shown.report and (note := surroundings_note(bug.shown.report)):
        yield note
    if bug.guess:
        yield f"A guess at why, which was not observed: {bug.guess}."
    if others := len(bug.scenarios) - 1:
        yield f"It also shows in {counted(others, 'other scenario')}. The worst harm among all is {bug.harm}."
    if bug.other_symptoms:
        yield f"{OTHER_SYMPTOMS.capitalize()}: {'; '.join(_abridged(bug.other_symptoms, _MAX_OTHERS))}."


def _requirement(bug: BugReport) -> str:
    if bug.contradicts:
        cited = "; ".join(f"{one.number} ({one.level}: {one.summary})" for one in bug.contradicts)
        return f"it contradicts the OpenFeature specification's {cited}."
    if bug.level is Level.QUALITY:
        return "none. This asks more than the OpenFeature specification does" + (
            f": {bug.quality}" if bug.quality else "."
        )
    if cited := ", ".join(bug.example.scenario.requirements):
        return f"none is shown to be broken. The scenario is about {cited}, which this failure leaves undecided."
    return "the scenario cites none."


def _abridged(lines: Sequence[str], limit: int) -> list[str]:
    """Leaves out the middle of a long list."""
    head = (limit - 1) // 2
    return list(lines) if len(lines) <= limit else [*lines[:head], "…", *lines[head + 1 - limit :]]


def _verbatim(lines: Sequence[str]) -> Verbatim:
    return Verbatim("\n".join(shortened(one_line(line), _MAX_LINE) for line in lines))
