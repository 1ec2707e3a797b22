"""Finds text that Gherkin accepts but does not run, such as a step with a mistyped keyword, read as description."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gherkin.dialect import DIALECTS

from tck.core.errors import folded, meant_by, suggest
from tck.core.values import show
from tck.files.text import normalised
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Json

_PLACEHOLDER = re.compile(r"<(\w[\w .()-]{0,60})>")
_HEADING = re.compile(r"([^:\uff1a;]{1,40})[:\uff1a;]")
_FIRST_WORD = re.compile(r"^[^\s:,]+[\s:,]*")
_MAX_PER_SCENARIO = 50  # Each unknown placeholder is a mistake in each table of examples, so there can be millions.


class Mistake(NamedTuple):
    code: str
    line: int
    message: str


def mistakes_in(file: FeatureFile, is_defined: Callable[[str], bool] = lambda text: False) -> list[Mistake]:
    """The file's mistakes. `is_defined` says whether a text matches a step definition."""
    found: list[Mistake] = []
    if feature := file.document.get("feature"):
        keywords = _Keywords(feature["language"])
        lines = normalised(file.text).split("\n")
        for kind, node in _nodes("feature", feature):
            # Only the first, since a mistyped heading also turns the steps below it into description.
            found += islice(_mistakes_in_description(node, lines, keywords, is_defined), 1)
            if kind == "scenario":
                found += islice(_mistakes_in_scenario(node, node["keyword"] in keywords.outlines), _MAX_PER_SCENARIO)
    return found if found or file.scenarios else [Mistake("no-scenario", 1, "this file has no scenario")]


def _nodes(kind: str, node: Json) -> Iterator[tuple[str, Json]]:
    yield kind, node
    yield from (("examples", examples) for examples in node.get("examples", ()))
    for child in node.get("children", ()):
        for child_kind, child_node in child.items():
            yield from _nodes(child_kind, child_node)


class _Keywords:
    """The keywords of a file's language, and the English ones, which authors also type in other languages."""

    def __init__(self, language: str) -> None:
        def words(*kinds: str) -> list[str]:
            dialects: Sequence[Json] = (DIALECTS["en"], DIALECTS[language])
            return [word for dialect in dialects for kind in kinds for word in dialect[kind]]

        self.outlines = set(words("scenarioOutline")) - set(words("scenario"))
        self._headings = words("scenario", "scenarioOutline", "background", "rule")
        # Prose may introduce a list with "Rules:" or "Examples:".
        self._plurals = {folded(word) for word in (*words("examples"), *(f"{word}s" for word in self._headings))}
        self._plurals -= set(map(folded, self._headings))
        self._steps = words("given", "when", "then", "and", "but")

    def heading_in(self, line: str) -> str | None:
        """The heading keyword that the text before the line's colon resembles."""
        label = _HEADING.match(line)
        return meant_by(label[1], self._headings) if label and folded(label[1]) not in self._plurals else None

    def step_texts(self, line: str) -> set[str]:
        """What the line's text would be if it were a step with a missing or mistyped keyword."""
        keywords = (word.strip() for word in self._steps)  # Some languages have no space after theirs.
        rests = (line[len(word) :].strip() for word in keywords if line.casefold().startswith(word.casefold()))
        return {line, _FIRST_WORD.sub("", line), *rests}


def _mistakes_in_description(
    node: Json, lines: Sequence[str], keywords: _Keywords, is_defined: Callable[[str], bool]
) -> Iterator[Mistake]:
    """Each line of a description that looks like a heading or matches a step definition."""
    number = node["location"]["line"]
    for text in filter(None, map(str.strip, node["description"].split("\n"))):
        # The parser keeps neither the line numbers nor the comments in between.
        number = next((n for n in range(number, len(lines)) if lines[n].strip() == text), number) + 1
        if keyword := keywords.heading_in(text):
            cause = f'is only description, so it starts nothing. Did you mean "{keyword}:"? Reword it if it is prose'
        elif any(map(is_defined, keywords.step_texts(_with_first_example(text, node)))):
            cause = "is only description, so it would not run. Check its keyword and heading. Reword it if it is prose"
        else:
            continue
        yield Mistake("mistyped-keyword", number, f"{show(text, 80)} {cause}")


def _with_first_example(text: str, node: Json) -> str:
    """The text with an outline's first row filled in, since a placeholder matches no typed parameter."""
    for examples in node.get("examples", ()):
        if examples["tableBody"] and "<" in text:
            cells = zip(examples["tableHeader"]["cells"], examples["tableBody"][0]["cells"], strict=True)
            values = {column["value"]: cell["value"] for column, cell in cells}
            return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)  # noqa: B023 (used at once)
    return text


def _mistakes_in_scenario(scenario: Json, is_outline: bool) -> Iterator[Mistake]:
    line = scenario["location"]["line"]
    if not scenario["steps"]:
        yield Mistake("no-assertion", line, "this scenario has no steps, so it would pass without testing anything")
    if is_outline and not scenario["examples"]:
        yield Mistake("no-rows", line, "this outline has no examples to run with")
    for examples in scenario["examples"]:
        if not examples["tableBody"]:
            message = "these examples have no row below their header, so nothing would run"
            yield Mistake("no-rows", examples["location"]["line"], message)
            continue
        header = examples["tableHeader"]
        columns = [cell["value"] for cell in header["cells"]]
        for column in (column for column, uses in Counter(columns).items() if column and uses > 1):
            message = f"the column {show(column, 40)} appears twice, and only the first would be used"
            yield Mistake("bad-placeholder", header["location"]["line"], message)
        for step in scenario["steps"]:
            for name in _placeholders(step, columns):
                cause = f"<{name}> is not a column of the examples on line {header['location']['line']}."
                yield Mistake("bad-placeholder", step["location"]["line"], cause + suggest(name, columns))


def _placeholders(step: Json, columns: Sequence[str]) -> Iterator[str]:
    """The step's placeholders that have no column. Markup is left alone: it has a closing tag, or is in longer data."""
    cells = [cell["value"] for row in step.get("dataTable", {}).get("rows", ()) for cell in row["cells"]]
    for text in (step["text"], *cells, step.get("docString", {}).get("content", "")):
        for name in dict.fromkeys(_PLACEHOLDER.findall(text)):
            stands_out = text in (step["text"], f"<{name}>") or f'"<{name}>"' in text or meant_by(name, columns)
            if name not in columns and stands_out and f"</{name}>" not in text:
                yield name
