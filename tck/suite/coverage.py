"""The OpenFeature requirements that bind a server-side provider and can be observed, and which scenarios cite them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tck.core.errors import Exit
from tck.suite.scenarios import Scenario

Level = Literal["MUST", "SHOULD", "MAY"]


@dataclass(frozen=True)
class Requirement:
    level: Level
    summary: str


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
    "2.5.2": Requirement("SHOULD", "is uninitialised again after shutdown"),
    "2.5.3": Requirement("SHOULD", "can be shut down twice"),
    "2.7.1": Requirement("MAY", "tracks, with context and details optional"),
    "2.8.1": Requirement("MUST", "emits an event for each change of status"),
    "2.8.2": Requirement("MUST", "emits READY itself before initialise returns"),
    "2.8.3": Requirement("MUST", "emits ERROR itself before a failed initialise ends"),
    "4.1.3": Requirement("MUST", "its hooks leave key, type and default alone"),
    "4.1.4.1": Requirement("MUST", "its hooks change the context only in the before stage"),
    "4.3.1": Requirement("MUST", "each of its hooks has a stage"),
    "4.3.2.1": Requirement("MUST", "a before stage returns a context or nothing"),
    "4.4.1": Requirement("MUST", "can register hooks"),
    "4.5.3": Requirement("MUST", "its hooks leave the hints alone"),
    "5.1.1": Requirement("MUST", "emits events with details"),
    "5.1.4": Requirement("SHOULD", "an ERROR event has a message"),
    "5.1.5": Requirement("SHOULD", "an ERROR event has a code"),
}

# It binds the SDK, but it says what a provider can be given.
ALSO_CITED = frozenset({"3.1.2"})


@dataclass(frozen=True)
class Coverage:
    """The scenarios that cite each requirement, and those with neither a `Spec:` nor a `Quality:` line."""

    by_requirement: Mapping[str, Sequence[Scenario]]
    uncited: Sequence[Scenario]

    @property
    def gaps(self) -> list[str]:
        return [number for number, scenarios in self.by_requirement.items() if not scenarios]

    @property
    def exit_code(self) -> Exit:
        """Scenarios that cite nothing may well cover a gap."""
        return Exit.HOLDS if not self.gaps else Exit.CANNOT_TELL if self.uncited else Exit.PROBLEM


def judge_coverage(scenarios: Sequence[Scenario]) -> Coverage:
    return Coverage(
        {number: [scenario for scenario in scenarios if number in scenario.requirements] for number in REQUIREMENTS},
        [scenario for scenario in scenarios if not scenario.requirements and not scenario.quality],
    )
