"""The result of `tck driver check`, which is also its JSON."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, computed_field

from tck.core.errors import Exit
from tck.core.status import CheckStatus
from tck.files.results import Check, CommandResult, ExitCode, ResultPart, worst_status, written_as

_WORDS = {
    CheckStatus.HOLDS: "kept",
    CheckStatus.BROKEN: "broken",
    CheckStatus.INCONCLUSIVE: "unclear",
    CheckStatus.NOT_APPLICABLE: "inexpressible",
}


class DriverCheck(Check):
    """One rule of the protocol, and whether the driver keeps it."""

    name: str = Field(serialization_alias="id")
    status: Annotated[CheckStatus, written_as(_WORDS)] = Field(
        serialization_alias="outcome",
        description='"unclear" means inconclusive: the check was not tried, or the provider may be at fault.',
    )
    rule: str
    stderr: str | None = Field(default=None, description="The last lines that the driver printed.")


class DriverSdk(ResultPart):
    name: str
    version: str


class DriverFeatures(ResultPart):
    """The features of the protocol that a driver has."""

    is_announced: bool = Field(description="False if it lists none, and so has those of version 1.")
    present: list[str]
    working: list[str] = Field([], description="Present, and every check that tries it holds.")
    broken: list[str] = Field([], description="Present, and a check that tries it is broken.")
    lacking: list[str] = Field(description="Those that it could announce.")
    unknown: list[str] = Field(description="Announced, and unknown to this release.")
    unexamined: list[str] = Field(description="What its search for leaks cannot see.")


class NextFeatures(ResultPart):
    features: list[str]
    scenarios: int = Field(description="How many more these admit, once the earlier ones are there.")


class DriverReach(ResultPart):
    """How much of the full suite a driver can ask. A broken feature counts as missing."""

    admitted: int
    total: int = Field(description="All the scenarios that its SDK can express.")
    next: list[NextFeatures] = Field(description="What to add, the most rewarding first.")


class CheckedDriver(ResultPart):
    name: str = Field(description="The adoption's name.")
    language: str | None = Field(description="Null if the handshake failed, like the SDK.")
    sdk: DriverSdk | None
    checks: list[DriverCheck]
    features: DriverFeatures | None = None
    reach: DriverReach | None = None

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return worst_status(self.checks).exit_code


class DriverCheckResult(CommandResult):
    """`tck driver check --format json`."""

    drivers: list[CheckedDriver]

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return Exit.worst(driver.exit_code for driver in self.drivers)
