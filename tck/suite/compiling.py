"""Compiles a stranger's feature files, within limits."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from gherkin.ast_builder import AstBuilder
from gherkin.errors import ParserError
from gherkin.parser import Parser
from gherkin.token_scanner import TokenScanner

from tck.files.text import MEGABYTE, normalised
from tck.suite.parsing import LiteralCompiler
from tck.suite.scenarios import Scenario, scenarios_of

MAX_SOURCE = 8 * MEGABYTE
MAX_SOURCE_LINES = 250_000
MAX_EXPANSION = 64 * MEGABYTE

_COST_OF_A_PART = 100
_SHORT = 200
_RUN = re.compile(r"\s+|\d+")


class TooLarge(Exception):
    pass


class Budget:
    """For the work that a report's text may cause, in characters."""

    def __init__(self) -> None:
        self._left = MAX_EXPANSION

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise TooLarge(f"its scenarios expand to more than the limit of {MAX_EXPANSION // MEGABYTE} MB")


def cost_of(text: str) -> int:
    """The patterns that trim a cell and find a requirement take the square of a run of blanks or digits."""
    long_lines = (line for line in text.split("\n") if len(line) > _SHORT) if len(text) > _SHORT else ()
    return len(text) + sum(len(run) ** 2 for line in long_lines for run in _RUN.findall(line))


class BoundedCompiler(LiteralCompiler):
    """One for each report. It raises TooLarge where a few lines of placeholders or rows would expand without end."""

    def __init__(self) -> None:
        super().__init__()
        self._characters = self._lines = 0
        self._spend = Budget().spend

    def scenarios(self, text: str, uri: str) -> list[Scenario]:
        """Raises ValueError if the text is not Gherkin."""
        text = normalised(text)
        self._characters += len(text)
        self._lines += text.count("\n")
        if self._characters > MAX_SOURCE or self._lines > MAX_SOURCE_LINES:
            raise TooLarge(f"its sources pass the limit of {MAX_SOURCE // MEGABYTE} MB or {MAX_SOURCE_LINES:,} lines")
        self._spend(cost_of(text) + _COST_OF_A_PART * (text.count("|") + text.count("@")))
        scanner = TokenScanner("")  # Given the text, older releases would open a file of that name.
        scanner.io = io.StringIO(text)
        parser = Parser(AstBuilder(self.id_generator))
        parser.stop_at_first_error = True
        try:
            document: Any = {**parser.parse(scanner), "uri": uri}
        except ParserError as error:
            raise ValueError(str(error)) from None
        return scenarios_of(document, self.compile(document))

    def _compile_scenario_outline(self, uri: str, tags: Any, background: Any, scenario: Any, *others: Any) -> None:
        rows = sum(len(examples["tableBody"]) for examples in scenario["examples"])
        self._spend(rows * cost_of(scenario["description"]))
        super()._compile_scenario_outline(uri, tags, background, scenario, *others)

    def _interpolate(self, name: Any, variable_cells: Iterable[Any], value_cells: Sequence[Any]) -> Any:
        self._spend(_COST_OF_A_PART + len(name or ""))
        return super()._interpolate(name, variable_cells, value_cells)

    def _replace(self, text: str, placeholder: str, value: str) -> str:
        self._spend(10 + len(text) // 16 + text.count(placeholder) * len(value))
        return super()._replace(text, placeholder, value)

    def _pickle_step(self, step: Any, keyword_type: str) -> Any:
        self._spend(_COST_OF_A_PART + len(step["text"]))
        return super()._pickle_step(step, keyword_type)

    def _pickle_tags(self, tags: Iterable[Any]) -> Any:
        pickle_tags = super()._pickle_tags(tags)
        self._spend(_COST_OF_A_PART * len(pickle_tags))
        return pickle_tags
