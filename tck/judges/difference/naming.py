"""A scenario's id holds its Examples row, and a finding must not show the context values in that."""

from __future__ import annotations

import re
from dataclasses import replace

from tck.report.report import ScenarioResult
from tck.suite.scenarios import Scenario, digest

# Their contexts are constants of ours, and nobody's data.
_OUR_SUITES = ("core", "extended")
_ABOUT_CONTEXT = re.compile("context|targeting key|attribute", re.IGNORECASE)
_LONGEST_WHOLE_CELL = 40


def discreetly_named(result: ScenarioResult) -> ScenarioResult:
    scenario = result.scenario
    outline, _, row = scenario.id.rpartition("/")
    if scenario.origin in _OUR_SUITES or outline.count("/") <= scenario.uri.count("/"):
        return result
    values = _context_values(scenario)
    cells = re.split("[+@]", row)[0].split(",")
    shown = ["context" if any(_stands_in(cell, value) for value in values) else cell for cell in cells]
    if shown == cells:
        return result
    return replace(result, scenario=replace(scenario, id=f"{outline}/{','.join(shown)}+{digest(row, 6)}"))


def _context_values(scenario: Scenario) -> list[str]:
    steps = [step for step in scenario.steps if _ABOUT_CONTEXT.search(re.sub('"[^"]*"', "", step.text))]
    return [
        *(text for step in steps for text in (step.text, step.docstring or "")),
        *(cell for step in steps for row in step.table or () for cell in row),
    ]


def _stands_in(cell: str, text: str) -> bool:
    """An id spells a cell with "_" for whatever is unsafe in a shell, and cuts a long one short."""
    end = "" if len(cell) >= _LONGEST_WHOLE_CELL else "(?![A-Za-z0-9])"
    spelling = "[^A-Za-z0-9.-]+".join(map(re.escape, cell.split("_")))
    return bool(cell and re.search(f"(?<![A-Za-z0-9]){spelling}{end}", text))
