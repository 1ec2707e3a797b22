"""The result of `tck verify`. `tck.verify` returns one `Verification`, and `--format json` prints them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, computed_field

from tck.core.errors import Exit, SetupError
from tck.core.harm import Harm
from tck.core.status import CheckStatus
from tck.files.results import UNCHECKED, Check, CommandResult, ExitCode, NotInJson, ResultPart, written_as
from tck.output.document import counted, shortened
from tck.report.assessment import assess
from tck.report.causes import causes_of
from tck.report.envelope import Envelope, Provenance
from tck.report.headline import AssessmentJson, headline
from tck.report.problems import Code, Problem, clipped, some_of
from tck.report.report import Report, ScenarioResult, tally
from tck.report.summary import OutcomeCounts, outcome_counts
from tck.suite.requirements import Level
from tck.verification.policy import Waiver

SOUNDNESS_WORDS = {Exit.HOLDS: "sound", Exit.PROBLEM: "unsound", Exit.INCONCLUSIVE: "inconclusive"}
FULFILMENT_WORDS = {Exit.HOLDS: "met", Exit.PROBLEM: "not met", Exit.INCONCLUSIVE: "inconclusive"}
_AS_RELEASED = {Exit.INCONCLUSIVE: "cannot tell"}  # The JSON keeps its released spelling.

ShortfallKind = Literal[
    "package", "suite", "language", "age", "failure", "unsteady", "not-asked", "not-tested", "unanswered"
]
_Fulfilment = Annotated[Exit, written_as(FULFILMENT_WORDS | _AS_RELEASED)]
_Path = Annotated[Path, UNCHECKED, PlainSerializer(lambda path: str(path), return_type=str)]


class Shortfall(Check):
    """One reason why a policy is not met, or may not be."""

    name: ShortfallKind = Field(serialization_alias="kind")
    status: Annotated[CheckStatus, PlainSerializer(lambda status: status is CheckStatus.BROKEN, return_type=bool)] = (
        Field(default=CheckStatus.BROKEN, serialization_alias="proven", description="False if it is inconclusive.")
    )
    reason: str = Field(serialization_alias="message", description="For a failure, its cause.")
    slice: str | None = Field(default=None, description="That of the rule. Null if it is not about one rule.")
    harm: Harm | None = None
    level: Level | None = None
    results: NotInJson[Sequence[ScenarioResult]] = ()

    @computed_field
    @property
    def scenarios(self) -> list[str]:
        return [result.id for result in self.results]

    def sentence(self, *, with_scenarios: bool = False) -> str:
        facts = [
            f"{name} unknown" if grade == "unknown" else str(grade)
            for name, grade in (("harm", self.harm), ("level", self.level))
            if grade
        ]
        if self.results:
            named = f": {some_of(self.scenarios)}" if with_scenarios else ""
            facts.append(counted(len(self.results), "scenario") + named)
        text = f"{shortened(self.slice or self.name, 60)}: {clipped(self.reason)}"
        return f"{text} ({', '.join(facts)})." if facts else f"{text}."


class WaiverUse(ResultPart):
    """A waiver that applies to this provider."""

    number: int = Field(ge=1)
    reason: str
    until: str
    ended: bool
    scenarios: list[str] = Field(description="The failures that it excuses, or would if it had not ended.")
    crashes: list[str] = Field(description="Those of them that are a hang or a crash.")
    waiver: NotInJson[Waiver]


class RuleCoverage(ResultPart):
    """How much of a rule's slice its verdict rests on."""

    slice: str
    covered: int = Field(ge=0, description="The scenarios that the rule judges.")
    answered: int = Field(ge=0, description="Those of them that got answers from the provider.")
    left_out: list[str] = Field(description="Scenarios of the slice that need a capability that it does not name.")

    def sentence(self) -> str:
        text = f"{shortened(self.slice, 60)}: {self.answered:,} of {counted(self.covered, 'scenario')} had answers."
        others = f" It leaves out {len(self.left_out):,} that also need a capability that it does not name."
        return text + others * bool(self.left_out)


@dataclass(frozen=True)
class Acceptance:
    """How a report's results meet a policy, whether or not it is sound. `covered` are the rules' scenarios, by id."""

    shortfalls: Sequence[Shortfall] = ()
    waivers: Sequence[WaiverUse] = ()
    covered: frozenset[str] = frozenset()
    rules: Sequence[RuleCoverage] = ()

    @property
    def exit_code(self) -> Exit:
        return CheckStatus.worst([CheckStatus.HOLDS, *(shortfall.status for shortfall in self.shortfalls)]).exit_code


class PolicyResult(ResultPart):
    verdict: _Fulfilment
    reason: str = Field(description="The worst cause, as the text has it.")
    shortfalls: Sequence[Shortfall] = Field(description="Worst first.")
    waivers: Sequence[WaiverUse]
    rules: Sequence[RuleCoverage] = ()


class LocatedProblem(ResultPart):
    code: Code
    proven: bool = Field(description="False if something could not be checked.")
    file: _Path = Field(description="The envelope or the stream.")
    line: int = Field(ge=1)
    message: str
    hint: str | None


class ReportOrigin(ResultPart):
    purl: str | None = Field(description="The URL of the provider's package. The digest covers it and backendVersion.")
    backend_version: str | None
    run_url: str | None = Field(description="It and the rest come from the envelope, and are not checked.")
    commit: str | None
    timestamp: str | None
    attestation: str | None


class Verification(ResultPart):
    """What was found about one report."""

    path: _Path
    name: str
    suite: str | None = Field(default=None, description="The release that the sources were recognised as.")
    unexamined: tuple[str, ...] = Field(
        default=(), description="Declared, but none of the suite's scenarios for it ran."
    )
    required: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    envelope: NotInJson[Envelope | None] = None
    report: NotInJson[Report | None] = None  # Set if the stream could be read, even if it is unsound.
    stream_path: NotInJson[Path | None] = None
    problems: NotInJson[tuple[Problem, ...]] = ()
    acceptance: NotInJson[Acceptance | None] = None  # None without a policy.

    @computed_field(alias="verdict", description="Of the report itself, whatever was required.")
    @property
    def soundness(self) -> Annotated[Exit, written_as(SOUNDNESS_WORDS | _AS_RELEASED)]:
        return self._judged_by([problem for problem in self.problems if not problem.is_about_requirement])

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return self._if_conclusive(Exit.worst([self._judged_by(self.problems), self.policy or Exit.HOLDS]))

    @computed_field(description="The scenarios whose attempts disagree. With any, the exit status is never 0.")
    @property
    def unsteady(self) -> list[str]:
        return [result.id for result in self.report.unsteady] if self.report else []

    @computed_field(description="Null without --require.")
    @property
    def requirements(self) -> _Fulfilment | None:
        if not self.required:
            return None
        return self._if_conclusive(self._judged_by([p for p in self.problems if p.is_about_requirement]))

    @property
    def policy(self) -> Exit | None:
        """Whether the provider meets the policy, if there is one."""
        return None if self.acceptance is None else self._if_conclusive(self.acceptance.exit_code)

    @computed_field(alias="policy", description="Null without --policy.")
    @property
    def policy_result(self) -> PolicyResult | None:
        if self.acceptance is None or self.policy is None:
            return None
        return PolicyResult(
            verdict=self.policy,
            reason=self.worst_cause,
            shortfalls=self.acceptance.shortfalls,
            waivers=self.acceptance.waivers,
            rules=self.acceptance.rules,
        )

    @computed_field(alias="problems")
    @property
    def located_problems(self) -> list[LocatedProblem]:
        return [
            LocatedProblem(
                code=p.code, proven=p.is_proven, file=self.file_of(p), line=p.line, message=p.message, hint=p.hint
            )
            for p in self.problems
        ]

    @computed_field(description="Null if the results were not read.")
    @property
    def tally(self) -> OutcomeCounts | None:
        return outcome_counts(tally(self.report.results)) if self.report else None

    @property
    def sound_report(self) -> Report | None:
        return self.report if self.soundness is Exit.HOLDS else None

    @computed_field(description="Its MUSTs and causes in a sentence. Null unless it is sound.")
    @property
    def headline(self) -> str | None:
        return headline(assess(report)).text if (report := self.sound_report) else None

    @computed_field(description="Null unless it is sound.")
    @property
    def assessment(self) -> AssessmentJson | None:
        return AssessmentJson.of(assess(report)) if (report := self.sound_report) else None

    @computed_field(description="Null if the results were not read.")
    @property
    def provenance(self) -> ReportOrigin | None:
        if (report := self.report) is None:
            return None
        run = dict(report.envelope.provenance or Provenance())
        return ReportOrigin(purl=report.purl, backend_version=report.backend_version, **run)

    @property
    def worst_cause(self) -> str:
        """The main reason for the verdict. For an accepted report, it is the worst failure that was accepted."""
        acceptance = self.acceptance or Acceptance()
        reasons = [
            *((p.is_proven, f"{p.code}: {p.message}") for p in self.problems if not p.is_about_requirement),
            *((shortfall.status is CheckStatus.BROKEN, shortfall.sentence()) for shortfall in acceptance.shortfalls),
            *((p.is_proven, p.message) for p in self.problems if p.is_about_requirement),
        ]
        if self.unsteady and not self.acceptance:  # A policy has a shortfall for them.
            reasons.append((False, f"Unsteady: {some_of(self.unsteady)}."))
        if reasons:
            _, worst = max(reasons, key=lambda reason: reason[0])
            return worst + (f" And {len(reasons) - 1:,} more." if len(reasons) > 1 else "")
        if not (causes := causes_of(self.report.results) if self.report else ()):
            return "Nothing failed."
        ids = {failure.id for failure in causes[0].failures}
        is_waived = any(ids.intersection(use.scenarios) for use in acceptance.waivers)
        how = "waived" if is_waived else "tolerated" if ids & acceptance.covered else "outside the rules"
        return f"Its worst cause is {how}: {causes[0].text} ({causes[0].harm}, {causes[0].level})."

    def file_of(self, problem: Problem) -> Path:
        return self.path if problem.in_envelope else self.stream_path or self.path

    def _if_conclusive(self, own: Exit) -> Exit:
        """Turns a pass into INCONCLUSIVE unless the report is sound and has no unsteady scenario."""
        is_conclusive = self.soundness is Exit.HOLDS and not self.unsteady
        return Exit.INCONCLUSIVE if own is Exit.HOLDS and not is_conclusive else own

    def _judged_by(self, problems: Sequence[Problem]) -> Exit:
        if any(problem.is_proven for problem in problems):
            return Exit.PROBLEM
        return Exit.INCONCLUSIVE if problems or self.report is None else Exit.HOLDS


class ReadError(ResultPart):
    message: str
    hint: str | None


class Unusable(ResultPart):
    """A report that could not be read at all."""

    path: _Path
    verdict: Literal["unusable"] = "unusable"
    exit_code: Literal[Exit.UNUSABLE] = Field(default=Exit.UNUSABLE, serialization_alias="exit")
    error: NotInJson[SetupError]

    @computed_field(alias="error")
    @property
    def read_error(self) -> ReadError:
        return ReadError(message=self.error.message, hint=self.error.hint)


class VerifyResult(CommandResult):
    """`tck verify --format json`.

    One entry for each report, in the order given.
    """

    reports: list[Verification | Unusable]
    packages_without_a_report: list[str] = Field(default=[], description="Of those that the policy requires.")

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> Exit:
        return Exit.worst(
            [*(report.exit_code for report in self.reports), *(Exit.PROBLEM for _ in self.packages_without_a_report)]
        )
