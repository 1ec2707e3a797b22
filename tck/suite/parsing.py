"""Calls Gherkin's parser and its compiler of pickles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gherkin.ast_builder import AstBuilder
from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler
from gherkin.stream.id_generator import IdGenerator

from tck.suite.scenarios import Json, Scenario

Replace = Callable[[str, str, str], str]


@dataclass(frozen=True)
class FeatureFile:
    """A parsed feature file. `text` is exactly as saved. `document` and `pickles` are Cucumber Messages."""

    uri: str
    path: Path | None
    text: str
    document: dict[str, Any]
    pickles: list[dict[str, Any]]
    scenarios: list[Scenario]

    def place(self, line: int) -> str:
        return f"{self.path or self.uri}:{line}"


def parse_document(text: str, uri: str, ids: IdGenerator) -> dict[str, Any]:
    """The Gherkin document. Raises ParserError at the first error."""
    parser = Parser(AstBuilder(ids))
    parser.stop_at_first_error = True
    # Older releases open their argument if it names a file. A final line end prevents that.
    return {**parser.parse(text if text.endswith("\n") else f"{text}\n"), "uri": uri}


def compile_pickles(document: Json, ids: IdGenerator, replace: Replace = str.replace) -> list[dict[str, Any]]:
    """Compiles the document's scenarios, with one for each row of an outline's examples.

    Gherkin's compiler takes a column's name for a regular expression, and so never fills in `<size (kB)>`. It is given
    no columns, and the placeholders are filled in here.
    """
    rows: dict[str, list[tuple[Json, Json]]] = {}

    def without_columns(node: Json) -> Any:
        if "tableHeader" in node:
            header = node["tableHeader"]["cells"]
            rows.update({row["id"]: list(zip(header, row["cells"], strict=True)) for row in node["tableBody"]})
            return {**node, "tableHeader": {"cells": []}}
        inner = {key: without_columns(node[key]) for key in ("feature", "rule", "scenario") if key in node}
        lists = {key: list(map(without_columns, node[key])) for key in ("children", "examples") if key in node}
        return {**node, **inner, **lists}

    pickles: Any = Compiler(ids).compile(without_columns(document))
    for pickle in pickles:
        if cells := rows.get(pickle["astNodeIds"][-1]):
            for holder, key in _texts_of_an_outline(pickle):
                for column, cell in cells if "<" in holder.get(key, "") else ():
                    holder[key] = replace(holder[key], f"<{column['value']}>", cell["value"])
    return list(pickles)


def _texts_of_an_outline(pickle: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Yields each member that may hold placeholders. A background's steps refer to no row, so they have none."""
    yield pickle, "name"
    for step in (step for step in pickle["steps"] if len(step["astNodeIds"]) > 1):
        argument = step.get("argument", {})
        yield step, "text"
        yield from ((argument.get("docString", {}), key) for key in ("content", "mediaType"))
        yield from ((cell, "value") for row in argument.get("dataTable", {}).get("rows", ()) for cell in row["cells"])
