"""Compiles the feature files in a report, which may be a stranger's, within limits."""

from __future__ import annotations

import re

from gherkin.errors import ParserError
from gherkin.stream.id_generator import IdGenerator

from tck.files.text import MEGABYTE, normalised
from tck.suite.parsing import compile_pickles, parse_document
from tck.suite.scenarios import Json, Scenario, scenarios_of

_MAX_SOURCE = 8 * MEGABYTE
_MAX_LINES = 250_000
_MAX_EXPANSION = 64 * MEGABYTE

# What a step, a cell or a tag costs beside its text.
_COST_OF_A_PART = 100
_SHORT_LINE = 200
_RUN = re.compile(r"\s+|\d+")


class TooLarge(Exception):
    """A report's sources pass one of the limits."""


class ExpansionBudget:
    """How much more work a report's text may cause, in characters."""

    def __init__(self) -> None:
        self._left = _MAX_EXPANSION

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise TooLarge(f"its scenarios expand to more than the limit of {_MAX_EXPANSION // MEGABYTE} MB")


def cost_of(text: str) -> int:
    """The patterns that trim a cell and find a requirement take the square of a run of blanks or digits."""
    long_lines = (line for line in text.split("\n") if len(line) > _SHORT_LINE) if len(text) > _SHORT_LINE else ()
    return len(text) + sum(len(run) ** 2 for line in long_lines for run in _RUN.findall(line))


class BoundedCompiler:
    """One for each report. It raises TooLarge where a few lines of placeholders or rows would expand without end."""

    def __init__(self) -> None:
        self._ids = IdGenerator()
        self._characters = self._lines = 0
        self._spend = ExpansionBudget().spend

    def scenarios(self, text: str, uri: str) -> list[Scenario]:
        """Raises ValueError if the text is not Gherkin."""
        text = normalised(text)
        self._characters += len(text)
        self._lines += text.count("\n")
        if self._characters > _MAX_SOURCE or self._lines > _MAX_LINES:
            raise TooLarge(f"its sources pass the limit of {_MAX_SOURCE // MEGABYTE} MB or {_MAX_LINES:,} lines")
        self._spend(cost_of(text) + _COST_OF_A_PART * (text.count("|") + text.count("@")))
        try:
            document = parse_document(text, uri, self._ids, stop_at_first_error=True)
        except ParserError as error:
            raise ValueError(str(error)) from None
        if "feature" in document:
            self._spend_on_pickles(document["feature"], 0)
        return scenarios_of(document, compile_pickles(document, self._ids, self._replace))

    def _spend_on_pickles(self, node: Json, inherited: int) -> None:
        """Before they are made. Each repeats the tags and backgrounds above it, whose cost is `inherited`."""
        inherited += _cost_of_parts(node)
        for child in node["children"]:
            if "background" in child:
                inherited += _cost_of_parts(child["background"])
            elif "rule" in child:
                self._spend(inherited)
                self._spend_on_pickles(child["rule"], inherited)
            else:
                scenario = child["scenario"]
                each = inherited + _cost_of_parts(scenario)
                row = each + _COST_OF_A_PART + len(scenario["name"]) + cost_of(scenario["description"])
                rows = sum(len(table["tableBody"]) * (row + _cost_of_parts(table)) for table in scenario["examples"])
                self._spend(rows or each)

    def _replace(self, text: str, placeholder: str, value: str) -> str:
        self._spend(10 + len(text) // 16 + text.count(placeholder) * len(value))
        return text.replace(placeholder, value)


def _cost_of_parts(node: Json) -> int:
    """Of one copy of its own tags and steps."""
    texts = ["" for _ in node.get("tags", ())]
    for step in node.get("steps", ()):
        texts.append(step["text"])
        texts += [cell["value"] for row in step.get("dataTable", {}).get("rows", ()) for cell in row["cells"]]
        texts += [text for key, text in step.get("docString", {}).items() if key in ("content", "mediaType")]
    return sum(_COST_OF_A_PART + len(text) for text in texts)
