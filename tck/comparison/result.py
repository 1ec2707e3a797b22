"""The result of `tck compare`, which `tck.compare` returns and `--format json` prints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, NonNegativeInt, computed_field

from tck.comparison.allowances import Summary, UnusedEntry, exit_status, unused_clause
from tck.comparison.causes import Difference
from tck.comparison.findings import SIDES, DiffFinding, DiffVerdict, Side, any_verdict_but
from tck.core.evidence import Evidence
from tck.core.privacy import without_urls
from tck.files.results import CommandResult, ExitCode, NotInJson, ResultPart
from tck.output.document import counted
from tck.report.envelope import Envelope
from tck.report.problems import some_of


class ComparedReport(ResultPart):
    name: str
    provider: str
    version: str | None
    language: str
    fully_checked: bool
    purl: str | None = Field(description="The URL of the provider's package, if the stream names one.")


class ScenarioCounts(ResultPart):
    compared: NonNegativeInt = Field(description="Those that both sides ran.")
    skipped_by_both: NonNegativeInt
    tested_by_neither: list[str]


class Comparison(CommandResult):
    """`tck compare --format json`."""

    outcomes_only: bool
    summary: Summary
    findings: tuple[DiffFinding, ...]
    unused: tuple[UnusedEntry, ...] = Field(serialization_alias="unusedAllowances")
    causes: list[Difference] = Field(description="Worst first.")
    unsteady: list[str] = Field(
        description="The scenarios that are unsteady on either side. With any, it never exits 0."
    )

    left: NotInJson[Envelope]
    right: NotInJson[Envelope]
    purls: NotInJson[tuple[str | None, str | None]]
    evidence: NotInJson[Evidence]
    compared: NotInJson[int]
    skipped_by_both: NotInJson[int]
    untested: NotInJson[tuple[str, ...]]  # The scenarios that neither side could test.
    unanswered: NotInJson[tuple[str, ...]]  # The scenarios in which a missing answer may hide a difference.
    not_fully_checked: NotInJson[tuple[Side, ...]] = ()
    superseded: NotInJson[tuple[Side, ...]] = ()  # The reports beside which a newer run did not finish.

    @computed_field
    @property
    def verdict(self) -> Annotated[DiffVerdict, any_verdict_but(DiffVerdict.INFORMATION)]:
        is_enough = self.evidence.is_enough and not (self.may_lack_scenarios or self.superseded or self.unsteady)
        return DiffVerdict.worst(
            [self.summary.verdict, DiffVerdict.EQUIVALENT if is_enough else DiffVerdict.INCONCLUSIVE]
        )

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return exit_status(self.verdict, self.unused)

    @computed_field
    @property
    def message(self) -> str:
        return _conclusion(self)

    @computed_field
    @property
    def notes(self) -> list[str]:
        return list(_notes(self))

    @computed_field(alias="left")
    @property
    def left_report(self) -> ComparedReport:
        return self._report("left", self.left)

    @computed_field(alias="right")
    @property
    def right_report(self) -> ComparedReport:
        return self._report("right", self.right)

    @computed_field
    @property
    def scenarios(self) -> ScenarioCounts:
        return ScenarioCounts(
            compared=self.compared, skipped_by_both=self.skipped_by_both, tested_by_neither=list(self.untested)
        )

    @property
    def may_lack_scenarios(self) -> bool:
        """Whether both reports might be incomplete. One fully checked report would show what the other lacks."""
        return len(self.not_fully_checked) == len(SIDES)

    @property
    def suites_differ(self) -> bool:
        return self.left.tck.spec_revision != self.right.tck.spec_revision

    def _report(self, side: Side, envelope: Envelope) -> ComparedReport:
        provider = envelope.provider
        return ComparedReport(
            name=without_urls(envelope.name),
            provider=without_urls(provider.name),
            version=provider.version and without_urls(provider.version),
            language=provider.language,
            fully_checked=side not in self.not_fully_checked,
            purl=self.purls[SIDES.index(side)],
        )


def _notes(comparison: Comparison) -> Iterator[str]:
    for side in comparison.not_fully_checked:
        yield f"The {side} report could not be fully checked. `tck verify` says why."
    for side in comparison.superseded:
        yield f"The {side} report is not the latest result: a newer run did not finish."
    if comparison.may_lack_scenarios:
        yield "Both reports may lack the same scenarios. Compare with one that `tck verify` accepts."
    if comparison.suites_differ:
        yield "The suites differ. To compare scenario by scenario, run both sides with the same --suite DIR."
    if unsteady := comparison.unsteady:
        yield f"Unsteady, so not compared: {some_of(unsteady)}. `tck show` prints the attempts."
    if untested := comparison.untested:
        scope = counted(len(untested), "scenario")
        yield f"Neither side could test {scope}, which is no provider's fault: {some_of(untested)}"
    if unanswered := comparison.unanswered:
        yield (
            f"A general error, a hang or a skip may hide a difference in {counted(len(unanswered), 'scenario')}. "
            f"If such a failure is expected, declare it as a known deviation: {some_of(unanswered)}"
        )


def _conclusion(comparison: Comparison) -> str:
    verdicts = [finding.verdict for finding in comparison.findings]
    scope = counted(comparison.compared, "scenario")
    if comparison.verdict is DiffVerdict.DIVERGENT:
        proven = counted(verdicts.count(DiffVerdict.DIVERGENT), "proven difference")
        causes = sum(found.verdict is DiffVerdict.DIVERGENT for found in comparison.causes)
        text = f"Divergent: {proven}, with {counted(causes, 'cause')}; both sides ran {scope}."
    elif comparison.verdict is DiffVerdict.INCONCLUSIVE:
        text = f"Inconclusive: nothing is proven to diverge, but not all could be compared; both sides ran {scope}."
    else:
        allowed = verdicts.count(DiffVerdict.ALLOWED)
        text = f"Found no difference in {scope}" + (f" but the {allowed:,} allowed." if allowed else ".")
    text += f" {comparison.evidence.sentence()}"
    text += " Only outcomes were compared." if comparison.outcomes_only else ""
    text += f" Both sides skipped {comparison.skipped_by_both:,} more." if comparison.skipped_by_both else ""
    return text + unused_clause(comparison.unused)
