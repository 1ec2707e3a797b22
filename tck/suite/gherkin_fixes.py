"""Gherkin's own parser and compiler, made quicker and literal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler


class QuickParser(Parser):
    """The grammar is untouched. Most of the stock parser's time goes into finding out what a line is not."""

    def match_token(self, state: int, token: Any, context: Any) -> int:
        next_state: int = getattr(self, f"match_token_at_{state}")(token, context)
        return next_state

    def match_EOF(self, context: Any, token: Any) -> bool:
        return not token.line and super().match_EOF(context, token)

    def match_TagLine(self, context: Any, token: Any) -> bool:
        return "@" in _text(token) and super().match_TagLine(context, token)

    def match_TableRow(self, context: Any, token: Any) -> bool:
        return "|" in _text(token) and super().match_TableRow(context, token)

    def match_Comment(self, context: Any, token: Any) -> bool:
        return "#" in _text(token) and super().match_Comment(context, token)

    def match_DocStringSeparator(self, context: Any, token: Any) -> bool:
        return _text(token).startswith(('"""', "```")) and super().match_DocStringSeparator(context, token)

    def match_ExamplesLine(self, context: Any, token: Any) -> bool:
        return ":" in _text(token) and super().match_ExamplesLine(context, token)

    def match_ScenarioLine(self, context: Any, token: Any) -> bool:
        return ":" in _text(token) and super().match_ScenarioLine(context, token)

    def match_RuleLine(self, context: Any, token: Any) -> bool:
        return ":" in _text(token) and super().match_RuleLine(context, token)


def _text(token: Any) -> str:
    return token.line.get_line_text() if token.line else ""


class LiteralCompiler(Compiler):
    """The stock compiler takes an Examples header for a regular expression, so `| size (kB) |` is never filled in."""

    def _interpolate(self, name: Any, variable_cells: Iterable[Any], value_cells: Sequence[Any]) -> Any:
        if name and "<" in name:
            for variable, value in zip(variable_cells, value_cells, strict=False):
                name = self._replace(name, f"<{variable['value']}>", value["value"])
        return name

    def _replace(self, text: str, placeholder: str, value: str) -> str:
        return text.replace(placeholder, value)
