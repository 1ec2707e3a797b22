"""Lists the situations, which say when an application would meet a scenario's failure."""

from __future__ import annotations

from enum import StrEnum


class Situation(StrEnum):
    """When an application would meet a scenario's failure. It is unknown if the scenario does not say."""

    EVERYDAY = "everyday"
    OUTAGE = "outage"
    EDGE_CASE = "edge-case"
    UNKNOWN = "unknown"

    @classmethod
    def named(cls, word: str | None) -> Situation:
        return next((situation for situation in cls if situation == (word or "").lower()), cls.UNKNOWN)

    @property
    def label(self) -> str:
        """Its name in a headline."""
        return {Situation.EDGE_CASE: "edge cases", Situation.UNKNOWN: "situation unknown"}.get(self, self.value)


SITUATION_MEANINGS = {
    Situation.EVERYDAY: "a healthy backend, and what every application does",
    Situation.OUTAGE: "a backend that is down, slow or answers badly, and the recovery",
    Situation.EDGE_CASE: "unusual input or use",
}
