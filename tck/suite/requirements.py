"""The OpenFeature requirements that bind a provider and can be observed, and a scenario's level."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from tck.core.diagnosis import WITH_NO_SHUTDOWN

Keyword = Literal["MUST", "SHOULD", "MAY"]

WITH_NO_INITIALISER = "with no initialiser of its own"
WITH_NO_CONTEXT_HANDLER = "with no handler of context changes"


@dataclass(frozen=True)
class Requirement:
    """It does not bind a provider whose failure has the circumstance `unless`."""

    level: Keyword
    summary: str
    unless: str | None = None


REQUIREMENTS = {
    "2.1.1": Requirement("MUST", "has a name"),
    "2.2.1": Requirement("MUST", "resolvers take a key, a default and an optional context"),
    "2.2.2.1": Requirement("MUST", "has a resolver for each type"),
    "2.2.3": Requirement("MUST", "gives the flag's value"),
    "2.2.4": Requirement("SHOULD", "names the variant"),
    "2.2.5": Requirement("SHOULD", "gives a reason"),
    "2.2.6": Requirement("MUST", "has no error code on success"),
    "2.2.7": Requirement("MUST", "has an error code on failure"),
    "2.2.9": Requirement("SHOULD", "gives flag metadata"),
    "2.2.10": Requirement("MUST", "keeps flag metadata flat and primitive"),
    "2.3.1": Requirement("MUST", "can list its hooks"),
    "2.3.2": Requirement("MUST", "has no error message on success"),
    "2.3.3": Requirement("MAY", "has a message on failure"),
    "2.4.1": Requirement("MAY", "has an initialiser"),
    "2.4.2.1": Requirement("SHOULD", "fails a start that cannot get ready"),
    "2.5.1": Requirement("MAY", "has a shutdown"),
    "2.5.2": Requirement("SHOULD", "is uninitialised again after shutdown", WITH_NO_SHUTDOWN),
    "2.5.3": Requirement("SHOULD", "can be shut down twice", WITH_NO_SHUTDOWN),
    "2.6.1": Requirement("MAY", "follows a change of its context, if it is client-side"),
    "2.7.1": Requirement("MAY", "tracks, with context and details optional"),
    "2.8.1": Requirement("MUST", "emits an event for each change of status"),
    "2.8.2": Requirement("MUST", "emits READY itself before initialise returns", WITH_NO_INITIALISER),
    "2.8.3": Requirement("MUST", "emits ERROR itself before a failed initialise ends", WITH_NO_INITIALISER),
    "2.8.4": Requirement("MUST", "emits CONTEXT_CHANGED or ERROR itself for a new context", WITH_NO_CONTEXT_HANDLER),
    "4.1.3": Requirement("MUST", "its hooks leave key, type and default alone"),
    "4.3.1": Requirement("MUST", "each of its hooks has a stage"),
    "4.3.2.1": Requirement("MUST", "a before stage returns a context or nothing"),
    "4.5.3": Requirement("MUST", "its hooks leave the hints alone"),
    "5.1.1": Requirement("MUST", "emits events with details"),
    "5.1.4": Requirement("SHOULD", "an ERROR event has a message"),
    "5.1.5": Requirement("SHOULD", "an ERROR event has a code"),
}

# These apply to the SDK. A scenario may cite one, and gets no level from it.
ALSO_CITED = {
    "1.3.4": "the client returns only the type that was asked for",
    "3.1.2": "a context holds custom fields of each type",
    "4.1.4.1": "only a before stage may change the context",
    "4.4.1": "hooks can be registered at each level",
    "5.3.4.1": "reconciling is announced while the context changes",
    "5.3.4.2": "the new context is announced when the last change ends well",
    "5.3.4.3": "an error is announced when the last change fails",
}


class Level(StrEnum):
    """How strongly the spec requires what a scenario asserts, strongest first."""

    MUST = "must"
    SHOULD = "should"
    QUALITY = "quality"
    UNKNOWN = "unknown"

    @classmethod
    def firmest(cls, levels: Iterable[Level]) -> Level:
        """Returns the strongest. "unknown" comes before "quality", since it may stand for a MUST."""
        return min(levels, key=[cls.MUST, cls.SHOULD, cls.UNKNOWN, cls.QUALITY].index, default=cls.UNKNOWN)


def level_of(cited: Iterable[str], quality: str | None) -> Level:
    """Returns the level of the weakest cited requirement, or "quality" if there is a `Quality:` line."""
    keywords = {REQUIREMENTS[number].level for number in cited if number in REQUIREMENTS}
    if quality or keywords == {"MAY"}:
        return Level.QUALITY
    return Level.SHOULD if "SHOULD" in keywords else Level.MUST if keywords else Level.UNKNOWN


def cited_at(level: Level, cited: Iterable[str]) -> list[str]:
    """Returns the cited requirements that have this level. "quality" and "unknown" have none."""
    return [number for number in cited if number in REQUIREMENTS and REQUIREMENTS[number].level.lower() == level]


def level_under(circumstances: Container[str | None], level: Level, cited: Iterable[str]) -> Level:
    """Returns "quality" if the circumstances free the provider from all that gives the scenario its level."""
    grounds = [REQUIREMENTS[number] for number in cited_at(level, cited)]
    return Level.QUALITY if grounds and all(ground.unless in circumstances for ground in grounds) else level
