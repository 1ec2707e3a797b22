"""The results of `tck capture` and `tck equivalence`, which are also their JSON."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, WithJsonSchema, computed_field

from tck.comparison.allowances import Summary, UnusedEntry, exit_status, unused_clause
from tck.comparison.causes import Difference
from tck.comparison.findings import DiffFinding, DiffVerdict
from tck.core.errors import Exit
from tck.core.evidence import Evidence
from tck.equivalence.cases import OBSTACLES, MissingAttribute, StackFacts
from tck.files.results import CommandResult, ExitCode, NotInJson, ResultPart, is_none, written_as
from tck.output.document import counted

_JSON_WORDS = {
    DiffVerdict.DIVERGENT: "divergent",
    DiffVerdict.INCONCLUSIVE: "unknown",
    DiffVerdict.ALLOWED: "allowed-difference",
    DiffVerdict.EQUIVALENT: "equal",
}
_Verdict = Annotated[DiffVerdict, written_as(_JSON_WORDS)]
_GAP_VERDICTS = {"gap": DiffVerdict.INCONCLUSIVE, "accepted": DiffVerdict.ALLOWED}
_COUNTS_BY_OBSTACLE = {
    "type": "object",
    "additionalProperties": False,
    "properties": {obstacle: {"type": "integer", "minimum": 0} for obstacle in OBSTACLES},
}


_GeneratedContext = Annotated[
    dict[str, Any] | None,
    Field(exclude_if=is_none, description="Only if it was generated. The rule's e-mail addresses are numbered."),
]


class BranchCoverage(ResultPart):
    """An end of a flag's rule, or a truth of a test that we cannot solve."""

    id: str = Field(description="Its place in the rule, and a digest of the conditions that lead to it.")
    branch: str = Field(description="Those conditions and its variant, for people.")
    status: Literal["reached", "unreachable", "gap", "accepted"]
    attributes: tuple[str, ...] = Field(description="Those that the conditions read, the nearest first.")
    operators: tuple[str, ...] = Field(description="Those in the conditions that we cannot solve.")
    why: str | None = Field(description="Why it was not reached.")
    rationales: tuple[str, ...] = Field(description="Of the entries that accept the gap.")


class FlagCoverage(ResultPart):
    """What the cases that every stack answered reached of one flag. Fixtures with an equal flag count together."""

    flag: str
    fixture: NotInJson[str]
    branches: list[BranchCoverage]
    variants: dict[str, bool] = Field(description="Whether each was served where the rule says so.")
    unsolved: tuple[str, ...] = Field(description="The rule's operators for which contexts can only be guessed.")
    is_compared: NotInJson[bool]  # False if all its cases have an inconclusive finding, which then explains the gaps.

    @property
    def gaps(self) -> list[BranchCoverage]:
        return [branch for branch in self.branches if branch.status == "gap"]


class CaptureResult(CommandResult):
    """`tck capture --format json`."""

    stack: StackFacts
    file: str | None = Field(
        description="Null if nothing was written: nothing was answered, or a run that mostly failed would have "
        "replaced a file."
    )
    answered: NonNegativeInt
    resolved: NonNegativeInt
    errors: Annotated[int, WithJsonSchema({"type": "integer", "minimum": 1})] = Field(
        exclude_if=lambda count: not count,
        description="Answered cases that gave an unexpected error, raised or hung. Absent if there are none.",
    )
    unanswered: Annotated[dict[str, int], WithJsonSchema(_COUNTS_BY_OBSTACLE)]
    coverage: list[FlagCoverage]
    missing_attributes: list[MissingAttribute]

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.answered - self.errors, self.answered, "cases")

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> Annotated[Exit, WithJsonSchema({"enum": [0, 3]})]:
        return Exit.INCONCLUSIVE if self.unanswered or not self.evidence.is_enough else Exit.HOLDS


class StackFinding(DiffFinding):
    stacks: tuple[str, ...] = Field(description="The left and the right one, or the one that could not be asked.")
    context: _GeneratedContext = None


class FixtureVerdict(ResultPart):
    fixture: str
    cases: NonNegativeInt
    findings: tuple[StackFinding, ...]
    coverage: list[FlagCoverage]
    answered: NotInJson[int]  # The number of cases in which every stack's answer could be compared.

    @computed_field
    @property
    def verdict(self) -> _Verdict:
        statuses = {branch.status for flag in self.coverage for branch in flag.branches}
        by_gaps = [verdict for status, verdict in _GAP_VERDICTS.items() if status in statuses]
        return DiffVerdict.worst([*by_gaps, *(finding.verdict for finding in self.findings)])


class FlagCause(ResultPart):
    """One way in which two stacks differ on one flag."""

    flag: str
    fixture: str
    stacks: tuple[str, ...] = Field(description="The left and the right one.")
    cause: str
    verdict: _Verdict
    changes_value: bool
    contexts: int = Field(ge=1, description="How many of the flag's cases have this cause.")
    asked: int = Field(ge=1, description="How many cases the flag has in the fixture.")
    context: _GeneratedContext = None
    users: NotInJson[int]  # How many of the contexts are from a file.
    only_kinds: NotInJson[frozenset[str]]  # Set if only contexts with an absent or mistyped attribute show it.
    difference: NotInJson[Difference]
    example: NotInJson[DiffFinding]
    place: NotInJson[str]  # The example's line in a file of contexts, or else its case's id.

    @computed_field(alias="example", description="The id of one of its findings.")
    @property
    def example_id(self) -> str:
        return self.example.id

    @property
    def sort_key(self) -> tuple[Any, ...]:
        return *self.difference.sort_key[:3], self.flag, self.fixture, self.stacks, self.cause


class Equivalence(CommandResult):
    """`tck equivalence --format json`, and diff.json."""

    stacks: list[StackFacts] = Field(min_length=2)
    summary: Summary
    verdicts: list[FixtureVerdict] = Field(min_length=1)
    unused: tuple[UnusedEntry, ...] = Field(serialization_alias="unusedAllowances")
    causes: list[FlagCause] = Field(description="One for each flag and cause. Changes of value come first.")
    values_only: bool
    missing_attributes: list[MissingAttribute]

    @property
    def coverage(self) -> list[FlagCoverage]:
        return [flag for verdict in self.verdicts for flag in verdict.coverage]

    @property
    def evidence(self) -> Evidence:
        # No case is counted as unexcused, since each of those has a finding.
        return Evidence(sum(v.answered for v in self.verdicts), sum(v.cases for v in self.verdicts), "cases")

    @computed_field
    @property
    def verdict(self) -> _Verdict:
        by_evidence = DiffVerdict.EQUIVALENT if self.evidence.is_enough else DiffVerdict.INCONCLUSIVE
        return DiffVerdict.worst([*(fixture.verdict for fixture in self.verdicts), by_evidence])

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return exit_status(self.verdict, self.unused)

    @computed_field
    @property
    def message(self) -> str:
        counts = self.summary.entities["case"]
        scope = counted(sum(counts.values()), "case")
        allowed, uncompared = counts[DiffVerdict.ALLOWED], counts[DiffVerdict.INCONCLUSIVE]
        statuses = [branch.status for flag in self.coverage for branch in flag.branches]
        gaps, accepted = statuses.count("gap"), statuses.count("accepted")
        if self.verdict is DiffVerdict.DIVERGENT:
            text = f"Divergent in {counts[DiffVerdict.DIVERGENT]:,} of {scope}"
            text += f", and inconclusive in {uncompared:,}." if uncompared else "."
        elif self.verdict is DiffVerdict.INCONCLUSIVE:
            gap = f"{uncompared:,} of {scope} could not be compared" if uncompared else "too little was compared"
            if gaps and not uncompared:
                gap = f"no case reached {gaps:,} of the rules' {len(statuses):,} branches"
            text = f"Inconclusive: nothing is proven to diverge, but {gap}."
        else:
            text = f"Found no difference in {scope}" + (f" but the {allowed:,} allowed." if allowed else ".")
            text += f" The allow list accepts {counted(accepted, 'gap')}." if accepted else ""
        text += " Only values and errors were compared." if self.values_only else ""
        return f"{text} {self.evidence.sentence('were really compared')}{unused_clause(self.unused)}"

    @computed_field
    @property
    def notes(self) -> list[str]:
        names_by_library = defaultdict(list)
        for stack in self.stacks:
            names_by_library[stack.evaluator].append(stack.name)
        return [
            f"{' and '.join(names)} evaluate targeting rules with the same library, {library}. So this cannot show how "
            "another one reads a rule or splits a rollout: compare with the stack that you will really run, too."
            for library, names in names_by_library.items()
            if library and len(names) > 1
        ]
