"""The scorecard of `tck parity`, which is also its JSON."""

from __future__ import annotations

import json
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PlainSerializer, WithJsonSchema, computed_field

from tck.core.status import CheckStatus
from tck.files.results import (
    UNCHECKED,
    CommandResult,
    ExitCode,
    NotInJson,
    ReleaseCheck,
    ReleaseVerdict,
    ResultPart,
    is_none,
    release_verdict,
    worst_status,
)
from tck.parity.bands import Band
from tck.parity.plan import Figure

_MAX_LABEL = 60  # Fits a table's cell.

# A count stays a whole number, where `float` would print 1000.0.
_Number = Annotated[int | float, WithJsonSchema({"type": "number"})]
_Band = Annotated[
    Band,
    UNCHECKED,
    PlainSerializer(lambda band: list(band), return_type=Annotated[list[_Number], Field(min_length=2, max_length=2)]),
]
_Label = Annotated[str, PlainSerializer(lambda label: json.loads(label), return_type=Any)]


class FigureCheck(ReleaseCheck):
    """A figure that was measured, and the band that it must be in."""

    name: Figure = Field(serialization_alias="figure")
    label: _Label | None = Field(
        default=None, serialization_alias="value", exclude_if=is_none, description="The flag value that a share is of."
    )
    is_sentinel: bool = Field(default=False, serialization_alias="sentinel")
    measured: _Number | None = Field(default=None, description="A fraction, except that evaluated is a count.")
    expected: _Number | None = None
    band: _Band | None = Field(default=None, description="The least and the most that pass.")
    size_needed: NonNegativeInt | None = Field(default=None, description="Set if the sample is too small.")

    @computed_field(description="Null for a figure that has no limit.")
    @property
    def verdict(self) -> ReleaseVerdict | None:
        return None if self.status is CheckStatus.NOT_APPLICABLE else release_verdict([self])

    @property
    def title(self) -> str:
        title = self.name if self.label is None else f"share of {short(self.label)}"
        return f"sentinel on {title}" if self.is_sentinel else title


class RolloutScore(ResultPart):
    """The checks of one flag."""

    flag: str
    against: Literal["gold", "weights"] | None
    gold_subjects: NonNegativeInt | None
    checks: list[FigureCheck] = Field(min_length=1)
    resolved: NotInJson[int]  # The number of subjects that got a value.

    @property
    def status(self) -> CheckStatus:
        return worst_status(self.checks)

    @computed_field
    @property
    def verdict(self) -> ReleaseVerdict:
        return release_verdict(self.checks)


class Scorecard(CommandResult):
    """`tck parity --format json`."""

    configuration: str
    provider: str | None
    subjects: NonNegativeInt
    saved: str | None = Field(default=None, description="The file that --save wrote.")
    notes: list[str] = Field(default=[], description="What was asked for and not done.")
    rollouts: list[RolloutScore] = Field(min_length=1)

    @property
    def status(self) -> CheckStatus:
        return CheckStatus.worst(rollout.status for rollout in self.rollouts)

    @computed_field
    @property
    def verdict(self) -> ReleaseVerdict:
        return release_verdict(check for rollout in self.rollouts for check in rollout.checks)

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> ExitCode:
        return self.status.exit_code


def percent(share: float) -> str:
    """Formats a share with enough digits that it is never rounded to 0% or 100%."""
    for digits in range(2, 7):
        text = f"{share * 100:.{digits}f}"
        if share in (0, 1) or 0 < float(text) < 100:
            break
    return f"{text.removesuffix('.00')}%"


def short(label: str) -> str:
    return label if len(label) <= _MAX_LABEL else f"{label[: _MAX_LABEL // 2]}…{label[-_MAX_LABEL // 2 :]}"
