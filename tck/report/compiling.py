"""Compiles a stranger's feature files within limits."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from typing import Any

from gherkin.ast_builder import AstBuilder
from gherkin.errors import ParserError
from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler
from gherkin.token_scanner import TokenScanner

from tck.files.text import MEGABYTE, normalised
from tck.suite.scenarios import Scenario, scenarios_of

MAX_SOURCE_LINES = 250_000
MAX_EXPANSION = 64 * MEGABYTE
_COST_OF_A_PART = 100


class TooLarge(Exception):
    pass


class BoundedCompiler(Compiler):
    """One for each report.

    The stock compiler takes an Examples header for a regular expression, and lets a few lines of placeholders or rows
    expand without end.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lines_left, self._expansion_left = MAX_SOURCE_LINES, MAX_EXPANSION

    def scenarios(self, text: str, uri: str) -> list[Scenario]:
        """Raises ValueError if the text is not Gherkin."""
        text = normalised(text)
        self._lines_left -= text.count("\n") + text.count("|") // 10 + text.count("@") // 10
        if self._lines_left < 0:
            raise TooLarge(f"the sources are longer than the limit of {MAX_SOURCE_LINES:,} lines")
        scanner = TokenScanner("")  # Given the text, older releases would open a file of that name.
        scanner.io = io.StringIO(text)
        try:
            document: Any = {**Parser(AstBuilder(self.id_generator)).parse(scanner), "uri": uri}
        except ParserError as error:
            raise ValueError(str(getattr(error, "errors", [error])[0])) from None
        return scenarios_of(document, self.compile(document))

    def _spend(self, characters: int) -> None:
        self._expansion_left -= characters
        if self._expansion_left < 0:
            raise TooLarge(f"the sources expand to more than the limit of {MAX_EXPANSION // MEGABYTE} MB")

    def _interpolate(self, name: Any, variable_cells: Iterable[Any], value_cells: Sequence[Any]) -> Any:
        if name is None:
            return None
        self._spend(_COST_OF_A_PART + len(name))
        for variable, value in zip(variable_cells, value_cells, strict=False):
            placeholder = f"<{variable['value']}>"
            self._spend(1 + len(name) // 16 + name.count(placeholder) * len(value["value"]))
            name = name.replace(placeholder, value["value"])
        return name

    def _pickle_step(self, step: Any, keyword_type: str) -> Any:
        self._spend(_COST_OF_A_PART + len(step["text"]))
        return super()._pickle_step(step, keyword_type)

    def _pickle_tags(self, tags: Iterable[Any]) -> Any:
        pickle_tags = super()._pickle_tags(tags)
        self._spend(_COST_OF_A_PART * len(pickle_tags))
        return pickle_tags
