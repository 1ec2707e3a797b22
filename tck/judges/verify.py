"""Is a report sound?"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tck.model.errors import Exit
from tck.report.envelope import Envelope
from tck.report.problems import Problem
from tck.report.report import Report


@dataclass(frozen=True)
class Verification:
    """`suite` labels the suite that the sources were recognised as. `unexamined` are declared, but never ran."""

    name: str
    path: Path
    envelope: Envelope | None = None
    report: Report | None = None
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    suite: str | None = None
    unexamined: tuple[str, ...] = ()

    @property
    def exit_code(self) -> Exit:
        if any(problem.is_proven for problem in self.problems):
            return Exit.PROBLEM
        return Exit.CANNOT_TELL if self.problems or self.report is None else Exit.HOLDS
