"""Which scenarios cite each requirement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tck.core.errors import Exit
from tck.suite.requirements import REQUIREMENTS
from tck.suite.scenarios import Scenario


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
