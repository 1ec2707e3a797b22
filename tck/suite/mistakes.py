"""Finds what Gherkin accepts and then does not run. To its parser, a line with a mistyped keyword is description."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gherkin.dialect import DIALECTS

from tck.core.errors import folded, meant_by, suggest
from tck.core.values import show
from tck.files.text import normalised
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Json

_PLACEHOLDER = re.compile(r"<(\w[\w .()-]{0,60})>")
_HEADING = re.compile(r"([^:\uff1a;]{1,40})[:\uff1a;]")
_FIRST_WORD = re.compile(r"([^\s:,]+)[\s:,]*(.*)")
_END_OF_SENTENCE = tuple(".!?:;,。")


class Mistake(NamedTuple):
    code: str
    line: int
    message: str


def mistakes_in(file: FeatureFile, is_defined: Callable[[str], bool] | None = None) -> list[Mistake]:
    """`is_defined` tells whether some text is a step's, which is the surest sign that a line is no prose."""
    found: list[Mistake] = []
    if feature := file.document.get("feature"):
        keywords = _Keywords(feature["language"], is_defined or (lambda text: False))
        lines = normalised(file.text).split("\n")
        for kind, node in _nodes("feature", feature):
            found += keywords.mistakes_in_description(kind, node, _description(node, lines))
            if kind == "scenario":
                found += _mistakes_in_scenario(node, node["keyword"] in keywords.outlines)
    return found if found or file.scenarios else [Mistake("no-scenario", 1, "this file has no scenario")]


def _nodes(kind: str, node: Json) -> Iterator[tuple[str, Json]]:
    yield kind, node
    yield from (("examples", examples) for examples in node.get("examples", ()))
    for child in node.get("children", ()):
        for child_kind, child_node in child.items():
            yield from _nodes(child_kind, child_node)


class _Line(NamedTuple):
    """A line of a description. `continues` is whether the line above leaves a sentence open."""

    number: int
    text: str
    continues: bool


def _description(node: Json, lines: Sequence[str]) -> list[_Line]:
    """The lines of a node's description, numbered. The parser keeps neither numbers nor the comments between."""
    found: list[_Line] = []
    number, above = node["location"]["line"], ""
    for text in map(str.strip, node["description"].split("\n")):
        if text:
            number = next((n for n in range(number, len(lines)) if lines[n].strip() == text), number) + 1
            is_open = bool(above) and not above.endswith(tuple(".!?。")) and not above.startswith("Spec:")
            found.append(_Line(number, text, is_open))
        above = text
    return found


class _Keywords:
    """Recognises mistyped keywords: those of a file's language, and English ones, which slip into any file."""

    def __init__(self, language: str, is_defined: Callable[[str], bool]) -> None:
        def words(*kinds: str) -> list[str]:
            dialects: Sequence[Json] = (DIALECTS["en"], DIALECTS[language])
            return [word for dialect in dialects for kind in kinds for word in dialect[kind] if word != "* "]

        self._is_defined = is_defined
        self.outlines = set(words("scenarioOutline")) - set(words("scenario"))
        self._rules = words("rule")
        self._headings = words("scenario", "scenarioOutline", "background", "rule")
        self._plurals = {folded(word) for word in (*words("examples"), *(f"{word}s" for word in self._headings))}
        self._plurals -= set(map(folded, self._headings))
        self._openers = words("given", "when")
        self._main_steps = words("given", "when", "then")
        self._steps = sorted(words("given", "when", "then", "and", "but"), key=len, reverse=True)

    def mistakes_in_description(self, kind: str, node: Json, lines: Sequence[_Line]) -> Iterator[Mistake]:
        """The first line that was meant as a heading or a step. Later ones mostly follow from that mistake."""
        takes_steps = kind in ("scenario", "background")
        for index, line in enumerate(lines):
            rest = lines[index + 1 :]
            if keyword := self._heading_meant(line, rest, node):
                cause = f'is only description, so it starts nothing. Did you mean "{keyword}:"?'
            elif self._is_step(line, rest, takes_steps):
                fix = "Check its keyword" if takes_steps else "It needs a scenario's or a background's keyword above it"
                cause = f"is only description, so it would not run. {fix}, or reword it if it is prose"
            else:
                continue
            yield Mistake("mistyped-keyword", line.number, f"{show(line.text, 80)} {cause}")
            return

    def _heading_meant(self, line: _Line, rest: Sequence[_Line], node: Json) -> str | None:
        heading = _HEADING.match(line.text)
        is_wrapped_prose = line.continues and line.text[0].islower()
        is_heading = heading and folded(heading[1]) not in self._plurals and not is_wrapped_prose
        if heading and is_heading and (keyword := meant_by(heading[1], self._headings)):
            return keyword
        # Without its colon a keyword is a word like any other, so what follows must bear it out.
        following = next((other for other in rest if not other.text.startswith(("Spec:", "Quality:"))), None)
        if line.text.endswith("."):
            return None
        if following:
            has_steps = self._is_step(following, rest[rest.index(following) + 1 :], False)
            candidates = self._headings if has_steps else []
        else:
            candidates = self._rules if "background" in next(iter(node.get("children", ())), ()) else []
        words = line.text.replace(":", " ").split()
        return next(filter(None, (meant_by(" ".join(words[:size]), candidates, 0.85) for size in (3, 2, 1))), None)

    def _is_step(self, line: _Line, rest: Sequence[_Line], takes_steps: bool) -> bool:
        text = line.text
        keyword = next((word for word in self._steps if text.casefold().startswith(word.casefold())), None)
        first, after = found.groups() if (found := _FIRST_WORD.match(text)) else ("", "")
        if keyword and self._is_defined(text[len(keyword) :].strip()):
            return True
        if (not line.continues or meant_by(first, [*self._steps, "*"], 0.6)) and self._is_defined(after):
            return True
        if text.endswith(_END_OF_SENTENCE):
            return False
        if not takes_steps:
            # One line that starts with "When" may be prose. Two in a row, with no full stop, are a scenario.
            pair = [line, *rest[:1]]
            is_pair = len(pair) == 2 and pair[1].text.startswith(tuple(self._main_steps))
            return is_pair and text.startswith(tuple(self._main_steps)) and not pair[1].text.endswith(_END_OF_SENTENCE)
        if not line.continues and self._is_defined(text):
            return True
        if _PLACEHOLDER.search(text) and first != "The" and meant_by(first, self._main_steps, 0.75) and not rest:
            return True
        is_sentence = any(other.text.endswith(_END_OF_SENTENCE) for other in rest)
        return not line.continues and not is_sentence and self._opens_like_a_step(text)

    def _opens_like_a_step(self, text: str) -> bool:
        words = text.replace(":", " ").split()
        return text.casefold().startswith(tuple(map(str.casefold, self._main_steps))) or any(
            meant_by(" ".join(words[: len(keyword.split())]), [keyword], 0.85) for keyword in self._openers
        )


def _mistakes_in_scenario(scenario: Json, is_outline: bool) -> Iterator[Mistake]:
    line = scenario["location"]["line"]
    if not scenario["steps"]:
        yield Mistake("no-assertion", line, "this scenario has no steps, so it would pass unexamined")
    if is_outline and not scenario["examples"]:
        yield Mistake("no-rows", line, "this outline has no examples to run with")
    for examples in scenario["examples"]:
        if not examples["tableBody"]:
            message = "these examples have no row below their header, so nothing would run"
            yield Mistake("no-rows", examples["location"]["line"], message)
            continue
        header = examples["tableHeader"]
        columns = [cell["value"] for cell in header["cells"]]
        for column in {column for column in columns if column and columns.count(column) > 1}:
            message = f"the column {show(column, 40)} appears twice, and only the first would be used"
            yield Mistake("bad-placeholder", header["location"]["line"], message)
        for step in scenario["steps"]:
            for name in _placeholders(step, columns):
                cause = f"<{name}> is no column of the examples on line {header['location']['line']}."
                yield Mistake("bad-placeholder", step["location"]["line"], cause + suggest(name, columns))


def _placeholders(step: Json, columns: Sequence[str]) -> Iterator[str]:
    """Placeholders that have no column. Markup differs by its closing tag, or by standing within longer data."""
    cells = [cell["value"] for row in step.get("dataTable", {}).get("rows", ()) for cell in row["cells"]]
    for text in (step["text"], *cells, step.get("docString", {}).get("content", "")):
        for name in _PLACEHOLDER.findall(text):
            stands_out = text in (step["text"], f"<{name}>") or f'"<{name}>"' in text or meant_by(name, columns)
            if name not in columns and stands_out and f"</{name}>" not in text:
                yield name
