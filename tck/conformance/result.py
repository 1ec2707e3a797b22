"""The JSON of `tck run --format json`."""

from __future__ import annotations

from typing import Self

from pydantic import Field

from tck.conformance.publishing import AdoptionRun
from tck.conformance.running import RunResult
from tck.core.errors import Exit
from tck.files.models import JsonModel, JsonOutput
from tck.report import summary
from tck.report.assessment import assess
from tck.report.headline import AssessmentJson
from tck.report.report import Outcome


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
    assessment: AssessmentJson | None = None
    notes: list[str] = Field([], description="Deviations that name retired scenarios. They do not fail the run.")

    @classmethod
    def of(cls, run: AdoptionRun) -> Self:
        results = run.report.results if run.report else ()
        assessment = assess(run.report)
        return cls(
            name=run.name,
            target=run.target,
            exit=run.exit_code,
            error=str(run.error) if run.error else None,
            envelope=str(run.envelope_path) if run.envelope_path else None,
            stream=str(run.stream_path) if run.stream_path else None,
            declared=list(run.report.envelope.declaration.declared) if run.report else [],
            problems=[*run.verdict.gaps, *run.verdict.outdated] if run.verdict else [],
            tally=summary.Tally.of(results),
            assessment=AssessmentJson.of(assessment) if run.report else None,
            notes=list(run.verdict.notes) if run.verdict else [],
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


class RunOutput(JsonOutput):
    """`tck run --format json`."""

    exit: Exit
    partial: bool
    runs: list[RunJson]

    @classmethod
    def of(cls, result: RunResult) -> Self:
        return cls(exit=result.exit_code, partial=result.options.partial, runs=list(map(RunJson.of, result.runs)))
