"""Defines a Declaration: what an author says of a provider, in a file or in an adoption's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from tck.core.adoption import KnownDeviation
from tck.core.harm import NOT_TESTED
from tck.core.symptoms import Symptom

# What a deviation's `symptoms` may hold. Another id excuses nothing, and `--write` replaces it.
SYMPTOM_IDS = frozenset({NOT_TESTED, *(symptom.id for symptom in Symptom)})


@dataclass(frozen=True)
class Declaration:
    """Capabilities and known deviations.

    `declined` and `absent` give the reasons why other capabilities are not declared. The first are the author's
    choice, so discovery does not try them. The second are its own findings, which it checks each time.
    """

    capabilities: tuple[str, ...] = ()
    declined: Mapping[str, str] = field(default_factory=dict)
    absent: Mapping[str, str] = field(default_factory=dict)
    deviations: tuple[KnownDeviation, ...] = ()

    @property
    def withheld(self) -> dict[str, str]:
        """The capabilities that the author leaves out, by choice or because of a bug, with the reasons."""
        bugs = {one.capability: one.summary for one in self.deviations if one.capability and not one.scenarios}
        return {**bugs, **self.declined}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Declaration:
        deviations = tuple(KnownDeviation(**one) for one in data["deviations"])
        return cls(tuple(data["capabilities"]), data["declined"], data["absent"], deviations)
