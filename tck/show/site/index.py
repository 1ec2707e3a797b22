"""The model of the site's index.json, from which its pages are rendered too. Addresses start at the site's folder."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, WithJsonSchema, computed_field

from tck.core.errors import Exit
from tck.core.harm import Harm
from tck.files.results import CommandResult, NotInJson, ResultPart
from tck.report.headline import AssessmentJson
from tck.show.overview import OverviewCell
from tck.show.result import ReportStatus


class SiteReport(ResultPart):
    """One report of a release."""

    page: str = ""
    badge: str = ""
    verification: ReportStatus = Field(description="What a report that failed verification says is only a claim.")
    suite: str
    ran_at: str | None = Field(description="When the run began, in UTC.")
    tool: str
    sdk: str
    backend: str
    assessment: AssessmentJson | None = Field(description="Null if no results could be read.")
    cells: NotInJson[list[OverviewCell]]
    rank: NotInJson[tuple[object, ...]]


class ChangedCause(ResultPart):
    cause: str
    harm: Harm | None
    scenarios: list[str]


class ReleaseChanges(ResultPart):
    """How a release differs from the one before it, as `tck gate` would count it."""

    since: str | None = Field(description="The version of that release.")
    fixed: list[ChangedCause]
    regressed: list[ChangedCause]
    declared: list[str] = Field(description="The capabilities that are new.")
    withdrawn: list[str]
    not_compared: int = Field(
        description="Scenarios that only one has, or that the suite or the tool may have changed."
    )


class SiteRelease(ResultPart):
    version: str | None
    reports: list[SiteReport] = Field(
        min_length=1, description="The first stands for the release, and has its address."
    )
    changes: ReleaseChanges | None = Field(description="Null unless it and an earlier release have usable results.")

    @property
    def report(self) -> SiteReport:
        return self.reports[0]


class SiteProvider(ResultPart):
    """One configuration of a package."""

    package: str = Field(description="Its name, or the provider's own if the report names no package.")
    purl: str | None = Field(description="Without a version.")
    configuration: str | None
    language: str
    page: str
    badge: str = Field(description="That of the latest result.")
    latest: int | None = Field(description="Its index in releases. Null if every report failed verification.")
    releases: list[SiteRelease] = Field(min_length=1, description="Oldest first.")

    @property
    def latest_release(self) -> SiteRelease | None:
        return None if self.latest is None else self.releases[self.latest]


class UnplacedReport(ResultPart):
    """A file that does not say what it is a report of."""

    file: str
    verification: ReportStatus


class SiteIndex(CommandResult):
    """The index.json of `tck show -o FOLDER/`."""

    providers: list[SiteProvider] = Field(description="Safest first, by their latest results.")
    unplaced: list[UnplacedReport]

    @computed_field(alias="exit", description="2 if a file was unreadable. It is not a verdict on the reports.")
    @property
    def exit_code(self) -> Annotated[Exit, WithJsonSchema({"enum": [0, 2]})]:
        is_whole = all(one.verification is not ReportStatus.UNREADABLE for one in self.unplaced)
        return Exit.HOLDS if is_whole else Exit.UNUSABLE
