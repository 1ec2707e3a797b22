"""Feature files, parsed once and by Gherkin's own parser."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gherkin.ast_builder import AstBuilder
from gherkin.errors import ParserError
from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler
from gherkin.stream.id_generator import IdGenerator
from gherkin.token_scanner import TokenScanner

from tck.core.errors import SetupError
from tck.files.text import decode, normalised, read_bytes
from tck.suite.scenarios import Scenario, scenarios_of


class LiteralCompiler(Compiler):
    """The stock compiler takes an Examples header for a regular expression, so `| size (kB) |` is never filled in."""

    def _interpolate(self, name: Any, variable_cells: Iterable[Any], value_cells: Sequence[Any]) -> Any:
        if name and "<" in name:
            for variable, value in zip(variable_cells, value_cells, strict=False):
                name = self._replace(name, f"<{variable['value']}>", value["value"])
        return name

    def _replace(self, text: str, placeholder: str, value: str) -> str:
        return text.replace(placeholder, value)


@dataclass(frozen=True)
class FeatureFile:
    """`text` is the file exactly as it was saved. `document` and `pickles` are Cucumber Messages."""

    uri: str
    path: Path | None
    text: str
    document: dict[str, Any]
    pickles: list[dict[str, Any]]
    scenarios: list[Scenario]

    def place(self, line: int) -> str:
        return f"{self.path or self.uri}:{line}"


class _SharedIds(IdGenerator):
    """Files that are parsed at different times still meet in one stream."""

    _numbers = itertools.count()

    def get_next_id(self) -> str:
        return str(next(self._numbers))


class _TextScanner(TokenScanner):
    """The stock scanner opens its argument as a file if there is one of that name."""

    def __init__(self, text: str) -> None:
        super().__init__("")
        self.io.write(text)
        self.io.seek(0)


def parse_feature(text: str, uri: str, path: Path | None = None) -> FeatureFile:
    ids = _SharedIds()
    try:
        document: Any = {**Parser(AstBuilder(ids)).parse(_TextScanner(normalised(text))), "uri": uri}
    except ParserError as error:
        raise SetupError(f"{path or uri} is not valid Gherkin.", detail=str(error)) from None
    pickles: Any = LiteralCompiler(ids).compile(document)
    for step in (step for pickle in pickles for step in pickle["steps"]):
        step["type"] = step.get("type") or "Unknown"  # An outline that opens with "And" gets None, which is invalid.
    return FeatureFile(uri, path, text, document, pickles, scenarios_of(document, pickles))


def read_feature(path: Path, uri: str) -> FeatureFile:
    return parse_feature(decode(read_bytes(path), path), uri, path)
