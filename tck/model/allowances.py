"""The entries of an allow list: differences that someone has looked at and accepts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tck.core.answers import FIELDS

# That one side raises or never answers is not a matter of one field.
ALLOWABLE_FIELDS = tuple(field for field in FIELDS if field != "outcome")


@dataclass(frozen=True)
class PinnedAllowance:
    """One finding, for as long as its evidence is exactly `left` and `right`."""

    finding: str
    left: Any
    right: Any
    rationale: str

    def __str__(self) -> str:
        return self.finding


@dataclass(frozen=True)
class FieldAllowance:
    """Any difference in one field, for the flags whose keys match a glob."""

    field: str
    flags: str
    rationale: str

    def __str__(self) -> str:
        return f"{self.field} of {self.flags}"


Allowance = PinnedAllowance | FieldAllowance
