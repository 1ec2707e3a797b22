"""The result of `tck show`. `--format json` prints it, and every other format is rendered from it."""

from __future__ import annotations

from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema, computed_field

from tck.core.errors import Exit, SetupError
from tck.core.harm import Harm
from tck.files.results import CommandResult, NotInJson, ResultPart
from tck.report.assessment import Assessment, assess
from tck.report.headline import AssessmentJson
from tck.report.report import Outcome, Report, ScenarioResult
from tck.report.summary import AttemptJson, OutcomeCounts
from tck.show.matrix import CapabilityRow, Matrix, ScenarioRow, line_up
from tck.suite.requirements import Level
from tck.suite.situations import Situation
from tck.verification.result import Verification


class ReportStatus(StrEnum):
    """The result of verifying a report."""

    VERIFIED = "verified"
    UNCHECKED = "not fully checked"
    UNSOUND = "failed verification"
    UNREADABLE = "unreadable"


_STATUSES = {
    Exit.HOLDS: ReportStatus.VERIFIED,
    Exit.INCONCLUSIVE: ReportStatus.UNCHECKED,
    Exit.PROBLEM: ReportStatus.UNSOUND,
}


def _is_empty(value: object) -> bool:
    return not value


class ShownProblem(ResultPart):
    code: str
    message: str
    file: Literal["envelope", "stream"] = Field(serialization_alias="in")
    line: int


class ShownScenario(ResultPart):
    """One report's result for one scenario."""

    id: str
    outcome: Outcome
    level: Level
    situation: Situation = Situation.UNKNOWN
    harm: Harm | None = Field(exclude_if=_is_empty, description="Only if it failed.")
    cause: str | None = Field(exclude_if=_is_empty, description="Only if it failed. Failures of one cause share it.")
    contradicts: tuple[str, ...] = Field(
        default=(), exclude_if=_is_empty, description="The requirements that its failure contradicts, if any."
    )
    attempts: list[AttemptJson] = Field(exclude_if=_is_empty, description="Only if it was repeated.")
    unexamined: tuple[str, ...] = Field(
        default=(), exclude_if=_is_empty, description="What a pass about leaks could not see."
    )
    result: NotInJson[ScenarioResult]


class ShownReport(ResultPart):
    """One report."""

    label: str = Field(serialization_alias="name", description="Unique in this document.")
    verification: NotInJson[Verification]
    error: NotInJson[SetupError | None] = None

    @property
    def report(self) -> Report | None:
        return self.verification.report

    @computed_field
    @property
    def path(self) -> str:
        return str(self.verification.path)

    @computed_field(alias="verification", description="What a report that failed verification says is only a claim.")
    @property
    def status(self) -> ReportStatus:
        return ReportStatus.UNREADABLE if self.error else _STATUSES[self.verification.soundness]

    @computed_field(alias="error", description="Why it was unreadable.")
    @property
    def error_text(self) -> str | None:
        return str(self.error) if self.error else None

    @computed_field
    @property
    def problems(self) -> list[ShownProblem]:
        return [
            ShownProblem(
                code=p.code.value, message=p.message, file="envelope" if p.in_envelope else "stream", line=p.line
            )
            for p in self.verification.problems
        ]

    @computed_field(description="The suite that its sources were recognised as.")
    @property
    def suite(self) -> str | None:
        return self.verification.suite

    @computed_field(description="The report's own envelope, which has its own schema.")
    @property
    def envelope(self) -> dict[str, Any] | None:
        return self.verification.envelope.to_json() if self.verification.envelope else None

    @computed_field(description="Null if no results could be read.")
    @property
    def tally(self) -> OutcomeCounts | None:
        return self.verification.tally

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.report)

    @computed_field(alias="assessment")
    @property
    def assessment_summary(self) -> AssessmentJson | None:
        return AssessmentJson.of(self.assessment) if self.report else None

    @computed_field
    @property
    def scenarios(self) -> list[ShownScenario]:
        causes = {id(failure): cause.text for cause in self.assessment.causes for failure in cause.failures}
        return [
            ShownScenario(
                id=result.id,
                outcome=result.outcome,
                level=result.level,
                situation=result.situation,
                harm=result.harm,
                cause=causes.get(id(result)),
                contradicts=result.contradicted,
                attempts=[AttemptJson(result=attempt.result, message=attempt.message) for attempt in result.attempts],
                unexamined=result.unexamined,
                result=result,
            )
            for result in (self.report.results if self.report else ())
        ]

    @computed_field(description="The URL of the provider's package, if the stream names one.")
    @property
    def purl(self) -> str | None:
        return self.report.purl if self.report else None

    @computed_field
    @property
    def backend_version(self) -> str | None:
        return self.report.backend_version if self.report else None

    @computed_field(description="Whether the provider holds one context, as in a browser.")
    @property
    def client_side(self) -> bool:
        return bool(self.report and self.report.is_client_side)

    @property
    def language(self) -> str:
        """The provider's language, marked if it is client-side. Empty if the envelope was unreadable."""
        envelope = self.verification.envelope
        return self.report.language if self.report else envelope.provider.language if envelope else ""


class ShownReports(CommandResult):
    """`tck show --format json`."""

    reports: list[ShownReport] = Field(min_length=1)

    @cached_property
    def matrix(self) -> Matrix:
        return line_up([shown.report for shown in self.reports])

    @computed_field(alias="exit", description="2 if a file was unreadable. It is not a verdict on the reports.")
    @property
    def exit_code(self) -> Annotated[Exit, WithJsonSchema({"enum": [0, 2]})]:
        return Exit.UNUSABLE if any(shown.error for shown in self.reports) else Exit.HOLDS

    @computed_field
    @property
    def capabilities(self) -> list[CapabilityRow]:
        return self.matrix.groups

    @computed_field
    @property
    def scenarios(self) -> list[ScenarioRow]:
        return self.matrix.rows

    def safest_first(self) -> list[ShownReport]:
        """Returns the reports in the order of their headlines. One that is not verified comes after all that are."""
        return sorted(self.reports, key=lambda one: (one.status is not ReportStatus.VERIFIED, one.assessment.rank))
