"""The result of `tck backend check`, which is also its JSON."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import Field, computed_field

from tck.core.errors import Exit
from tck.core.status import CheckStatus
from tck.files.results import Check, CommandResult, ExitCode, NotInJson, ResultPart, worst_status, written_as

# The JSON keeps its released spellings.
_WORDS = {status: str(status) for status in CheckStatus} | {
    CheckStatus.NOT_APPLICABLE: "absent",
    CheckStatus.INCONCLUSIVE: "cannot tell",
}


class BackendCheck(Check):
    """One claim about the backend, and whether it holds."""

    name: str = Field(serialization_alias="id")
    status: Annotated[CheckStatus, written_as(_WORDS)] = Field(
        serialization_alias="verdict", description='"absent" is an optional call that the testbed does not have.'
    )
    reason: str | None = Field(default=None, serialization_alias="detail")
    claim: str

    @classmethod
    def worst_of(cls, name: str, claim: str, found: Iterable[tuple[CheckStatus, str | None]]) -> Self:
        """Takes the worst of the statuses that were found, with its reason. With none, the claim holds."""
        status, reason = max(found, key=lambda one: one[0].severity, default=(CheckStatus.HOLDS, None))
        return cls(name=name, claim=claim, status=status, reason=reason)


class CheckedBackend(ResultPart):
    name: str = Field(description="The adoption's name, or the control URL without its credentials.")
    promises: list[BackendCheck] = Field(description="Empty for a backend that has no HTTP control API.")
    flags: list[BackendCheck] = Field(
        min_length=1,
        description='One for each flag, whose key is its id. If no flag could be read, one with the id "flags".',
    )
    not_found: list[str] = Field(description="Canonical flags that are not found and are not yet in missing_flags.")
    missing_flags: NotInJson[Mapping[str, str]]

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return worst_status([*self.promises, *self.flags]).exit_code


class BackendCheckResult(CommandResult):
    """`tck backend check --format json`."""

    backends: list[CheckedBackend] = Field(min_length=1)

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return Exit.worst(backend.exit_code for backend in self.backends)
