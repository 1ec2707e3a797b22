"""Compiles feature files, a suite's or a report's, and refuses those that would expand beyond the limits."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gherkin.errors import ParserError
from gherkin.stream.id_generator import IdGenerator

from tck.core.errors import SetupError
from tck.files.text import MEGABYTE, normalised
from tck.suite.parsing import FeatureFile, compile_pickles, parse_document
from tck.suite.scenarios import Json, Scenario, scenarios_of

# Far above any real suite: ours has about 1% of each. Gherkin's parser takes some seconds at these limits.
_MAX_SOURCE = 8 * MEGABYTE
_MAX_LINES = 250_000
_MAX_EXPANSION = 64 * MEGABYTE
_MAX_SUITE_EXPANSION = 32 * MEGABYTE  # Lower, because a suite's pickles stay in memory, at ten times this size.

# What a step, a cell or a tag costs beside its text, so that many empty ones count too.
_COST_OF_A_PART = 100
_SHORT_LINE = 200  # Runs in a shorter line cost too little to be worth finding.
_RUN = re.compile(r"\s+")


class TooLarge(Exception):
    """The sources of a suite or a report exceed a limit."""


class ExpansionBudget:
    """Counts the characters that scenarios expand to, and raises TooLarge at the limit."""

    def __init__(self, limit: int = _MAX_EXPANSION) -> None:
        self._limit = self._left = limit

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise TooLarge(f"its scenarios expand to more than the limit of {self._limit // MEGABYTE} MB")


def cost_of(text: str) -> int:
    """The text's length, plus the square of each run of blanks, on which Gherkin's parser takes quadratic time."""
    long_lines = (line for line in text.split("\n") if len(line) > _SHORT_LINE) if len(text) > _SHORT_LINE else ()
    return len(text) + sum(len(run) ** 2 for line in long_lines for run in _RUN.findall(line))


class _SharedIds(IdGenerator):
    """Ids that are unique in this process, since files that are parsed separately go into one stream."""

    _numbers = itertools.count()

    def get_next_id(self) -> str:
        return str(next(self._numbers))


def parse_features(sources: Iterable[tuple[str, str, Path | None]]) -> tuple[FeatureFile, ...]:
    """Parses each text, with its uri and path. The limits hold for all of them together."""
    compiler, files = BoundedCompiler(_MAX_SUITE_EXPANSION), []
    for text, uri, path in sources:
        try:
            document, pickles = compiler.compile(text, uri)
        except ValueError as error:
            raise SetupError(f"{path or uri} is not valid Gherkin.", detail=str(error)) from None
        except TooLarge as error:
            raise SetupError(f"{path or uri}: {error}.", "The limit includes the files before this one.") from None
        for step in (step for pickle in pickles for step in pickle["steps"]):
            step["type"] = (
                step.get("type") or "Unknown"
            )  # An outline that opens with "And" gets None, which is invalid.
        files.append(FeatureFile(uri, path, text, document, pickles, scenarios_of(document, pickles)))
    return tuple(files)


def parse_feature(text: str, uri: str, path: Path | None = None) -> FeatureFile:
    return parse_features([(text, uri, path)])[0]


class BoundedCompiler:
    """Compiles the files of one suite or report. Raises TooLarge before they expand beyond the limits."""

    def __init__(self, limit: int = _MAX_EXPANSION) -> None:
        self._ids = _SharedIds()
        self._characters = self._lines = 0
        self._spend = ExpansionBudget(limit).spend

    def scenarios(self, text: str, uri: str) -> list[Scenario]:
        return scenarios_of(*self.compile(text, uri))

    def compile(self, text: str, uri: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The document and its pickles. Raises ValueError if the text is not Gherkin."""
        text = normalised(text)
        self._characters += len(text)
        self._lines += text.count("\n")
        if self._characters > _MAX_SOURCE or self._lines > _MAX_LINES:
            raise TooLarge(f"its sources pass the limit of {_MAX_SOURCE // MEGABYTE} MB or {_MAX_LINES:,} lines")
        self._spend(cost_of(text) + _COST_OF_A_PART * (text.count("|") + text.count("@")))
        try:
            document = parse_document(text, uri, self._ids)
        except ParserError as error:
            raise ValueError(str(error)) from None
        if "feature" in document:
            self._spend_on_pickles(document["feature"], 0)
        return document, compile_pickles(document, self._ids, self._replace)

    def _spend_on_pickles(self, node: Json, inherited: int) -> None:
        """Counts the pickles before they are made. Each repeats the tags and backgrounds that cost `inherited`."""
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
    """The cost of one copy of the node's own tags and steps."""
    texts = ["" for _ in node.get("tags", ())]
    for step in node.get("steps", ()):
        texts.append(step["text"])
        texts += [cell["value"] for row in step.get("dataTable", {}).get("rows", ()) for cell in row["cells"]]
        texts += [text for key, text in step.get("docString", {}).items() if key in ("content", "mediaType")]
    return sum(_COST_OF_A_PART + len(text) for text in texts)
