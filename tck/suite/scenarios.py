"""Builds scenarios from Gherkin's pickles, and selects them by capability or tag expression."""

from __future__ import annotations

import functools
import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import cucumber_tag_expressions
from cucumber_tag_expressions.model import And, Not, Or

from tck.core.capabilities import CLIENT_ONLY, DECLARABLE, SERVER_ONLY, Capability
from tck.core.errors import SetupError, suggest
from tck.core.flags import CHANGING_FLAG
from tck.core.globs import matches_glob
from tck.suite.requirements import Level, level_of
from tck.suite.situations import Situation

Json = Mapping[str, Any]

EXTENSIONS = "extensions"
ORIGINS = ("core", "extended", "gherkin", EXTENSIONS)

_ORIGIN = re.compile(r"(?:^|[/:])((?:gherkin|extensions)/.+)")
_SPEC_LINE = re.compile(r"^[ \t]*Spec:(.*)$", re.MULTILINE)
_SITUATION_LINE = re.compile(r"^[ \t]*Situation:(.*)$", re.MULTILINE)
_QUALITY_LINE = re.compile(r"^[ \t]*Quality:(.*)", re.MULTILINE | re.DOTALL)
_REQUIREMENT = re.compile(r"(?<!\d)\d++(?:\.\d+)+")  # The lookbehind keeps it linear on a long run of digits.
_UNSAFE_IN_CELL = re.compile(r"[^A-Za-z0-9.-]+")
_UNSAFE_IN_PATH = re.compile(r"[^A-Za-z0-9._/-]+")
_MAX_CELL = 40  # Released ids depend on it.
_MAX_EXPRESSION = 100_000  # Thousands of terms. Each is evaluated for every distinct set of tags.
_MODIFYING = ("the flag was modified", "the answer should stay right while another flag changes")


@dataclass(frozen=True)
class Step:
    keyword: str
    text: str
    line: int
    table: tuple[tuple[str, ...], ...] | None = None
    docstring: str | None = None


@dataclass(frozen=True)
class Scenario:
    """One pickle. `id` names it across runs, and `fingerprint` changes when its steps do."""

    id: str
    fingerprint: str
    pickle_id: str
    uri: str
    line: int
    feature: str
    name: str
    tags: tuple[str, ...]
    requirements: tuple[str, ...]
    quality: str | None
    steps: tuple[Step, ...]
    # Its row of an outline, as written.
    example: tuple[str, ...] = ()
    # An export has the core's files in gherkin/. Deviations and --only may use that path, as other tools' ids do.
    alias: str | None = None
    # What its `Situation:` line says, or that of its Examples.
    situation_text: str | None = None

    @property
    def situation(self) -> Situation:
        return Situation.named(self.situation_text)

    @property
    def level(self) -> Level:
        return level_of(self.requirements, self.quality)

    @property
    def origin(self) -> str:
        return self.uri.partition("/")[0]

    @property
    def is_extension(self) -> bool:
        return self.origin == EXTENSIONS

    def is_named_by(self, pattern: str) -> bool:
        return is_named_by(self.id, pattern) or (self.alias is not None and is_named_by(self.alias, pattern))

    def mentioned(self, flags: Iterable[str]) -> list[str]:
        """Returns the flag keys that a step quotes, lists in a table or modifies."""
        words = {word for step in self.steps for word in step.text.split('"')[1:-1]}
        words.update(cell for step in self.steps for row in step.table or () for cell in row)
        words.update(CHANGING_FLAG for step in self.steps if step.text in _MODIFYING)
        return [flag for flag in flags if flag in words]


def is_named_by(id: str, pattern: str) -> bool:
    """Whether the pattern is the scenario's id, a glob for it, or the id of its outline or file."""
    return matches_glob(id, pattern) or id.startswith(pattern.rstrip("/") + "/")


def plain_uri(uri: str) -> str:
    """Normalises a uri. Other languages put a scheme or folders before `gherkin/`."""
    uri = uri.replace("\\", "/")
    if uri.partition("/")[0] in ORIGINS:
        return uri
    found = _ORIGIN.search(uri)
    return found[1] if found else uri


def scenarios_of(document: Json, pickles: Iterable[Json]) -> list[Scenario]:
    """Builds one file's scenarios. Raises KeyError if a pickle refers to something that is not in the document."""
    feature = document.get("feature") or {}
    nodes = {node["id"]: node for node in _nodes(feature)}
    shared_quality = _quality_in(feature.get("description") or "")
    scenarios = [_scenario(pickle, feature, nodes, shared_quality) for pickle in pickles]
    # Scenarios with one name get a digest of their content, so that reordering changes no id. Exact copies share one.
    uses = Counter(scenario.id for scenario in scenarios)
    return [s if uses[s.id] == 1 else replace(s, id=f"{s.id}@{digest([s.fingerprint, s.tags], 6)}") for s in scenarios]


def digest(value: Any, length: int) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def _nodes(container: Json) -> Iterator[Json]:
    for child in container.get("children") or ():
        if child.get("rule"):
            yield from _nodes(child["rule"])
        elif node := child.get("scenario") or child.get("background"):
            yield node
            yield from node.get("steps") or ()
            for examples in node.get("examples") or ():
                yield from ({**row, "examples": examples} for row in examples.get("tableBody") or ())


def _quality_in(description: str) -> str | None:
    found = _QUALITY_LINE.search(_SITUATION_LINE.sub("", _SPEC_LINE.sub("", description)))
    return " ".join(found[1].split()) if found else None


def _scenario(pickle: Json, feature: Json, nodes: Mapping[str, Json], shared_quality: str | None) -> Scenario:
    node, *rows = (nodes[node_id] for node_id in pickle["astNodeIds"])
    uri = plain_uri(pickle["uri"])
    steps = tuple(_step(step, nodes) for step in pickle.get("steps") or ())
    # What an Examples block says replaces what its outline says.
    descriptions = [part.get("description") or "" for part in (node, *(row["examples"] for row in rows))]
    situations = [line.strip() for text in descriptions for line in _SITUATION_LINE.findall(text)]
    citations = next(filter(None, map(_SPEC_LINE.findall, reversed(descriptions))), [])
    parts = [_path_slug(uri), _name_slug(node.get("name") or "")]
    examples = [[cell.get("value", "") for cell in row["cells"]] for row in rows]
    parts += map(_row_slug, examples)
    return Scenario(
        id="/".join(parts),
        fingerprint=digest([[step.text, step.table, step.docstring] for step in steps], 16),
        pickle_id=pickle["id"],
        uri=uri,
        line=(rows[0] if rows else node)["location"]["line"],
        feature=feature.get("name") or "",
        name=pickle.get("name") or "",
        tags=tuple(sorted({tag["name"] for tag in pickle.get("tags") or ()})),
        requirements=tuple(number for line in citations for number in _REQUIREMENT.findall(line)),
        quality=next(filter(None, map(_quality_in, reversed(descriptions))), shared_quality),
        steps=steps,
        example=tuple(cell for cells in examples for cell in cells),
        situation_text=situations[-1] if situations else None,
    )


def _step(step: Json, nodes: Mapping[str, Json]) -> Step:
    node = nodes[step["astNodeIds"][0]]
    argument = step.get("argument") or {}
    table, docstring = argument.get("dataTable"), argument.get("docString")
    return Step(
        node["keyword"].strip(),
        step["text"],
        node["location"]["line"],
        tuple(tuple(cell.get("value", "") for cell in row["cells"]) for row in table["rows"]) if table else None,
        docstring.get("content", "") if docstring else None,
    )


def _path_slug(uri: str) -> str:
    path = uri.removesuffix(".feature")
    slug = _UNSAFE_IN_PATH.sub("_", path)
    return slug if slug == path else f"{slug}+{digest(path, 6)}"


def _name_slug(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)  # Editors differ on how they store an accent or a space.
    slug = "-".join(re.findall(r"[a-z0-9]+", name.lower().replace("'", ""))) or "scenario"
    return slug if name.isascii() else f"{slug}+{digest(name, 6)}"


def _row_slug(cells: list[str]) -> str:
    """Joins the cells for an id, and adds a digest if replacing unsafe characters lost information."""
    safe = [_UNSAFE_IN_CELL.sub("_", cell).strip("_")[:_MAX_CELL] for cell in cells]
    slug = ",".join(safe)
    return slug if slug and [cell.replace("_", " ") for cell in safe] == cells else f"{slug}+{digest(cells, 6)}"


def capabilities_of(scenario: Scenario, suite_tags: Container[str] = ()) -> tuple[str, ...]:
    """Returns the tags that must be declared for it to run. In an extension, only known capabilities count."""
    if not scenario.is_extension:
        return scenario.tags
    return tuple(tag for tag in scenario.tags if tag in DECLARABLE or tag in suite_tags)


def missing_capabilities(
    scenario: Scenario, declared: Container[str], suite_tags: Container[str] = ()
) -> tuple[str, ...]:
    missing = tuple(tag for tag in capabilities_of(scenario, suite_tags) if tag not in declared)
    # For a server-side provider, a client-side scenario's other tags are irrelevant.
    return tuple(tag for tag in missing if tag in CLIENT_ONLY) if Capability.CLIENT_SIDE in missing else missing


def skip_reason(missing: tuple[str, ...], inexpressible: Mapping[str, str], left_out: Mapping[str, str]) -> str:
    """Explains a skip: each missing tag, and whether the language or the backend is the cause."""

    def why(tag: str) -> str:
        if tag in inexpressible and inexpressible[tag] == (CLIENT_ONLY | SERVER_ONLY).get(tag):
            return f"{tag} does not apply: {inexpressible[tag]}"
        if tag in inexpressible:
            return f"{tag} is beyond the language, which is no choice of the provider's: {inexpressible[tag]}"
        return f"{tag} is not declared" + (f": {left_out[tag]}" if tag in left_out else "")

    return "; ".join(map(why, missing))


def parse_tag_expression(text: str, known: Set[str], place: str) -> Callable[[Iterable[str]], bool]:
    """Parses an expression into a predicate on tags. It refuses an unknown tag, which would match nothing."""
    if len(text) > _MAX_EXPRESSION:
        raise SetupError(f"{place}: the tag expression is longer than the limit of {_MAX_EXPRESSION:,} characters.")
    try:
        expression = cucumber_tag_expressions.parse(text)
    except (cucumber_tag_expressions.TagExpressionError, RecursionError) as error:
        raise SetupError(f"{place}: {text!r} is not a tag expression.", detail=str(error)) from None
    for word in re.findall(r"[^\s()]+", text):
        if word not in ("and", "or", "not") and word not in known:
            raise SetupError(f"{place}: {word} is not a known tag.{suggest(word, known)}")
    holds = functools.cache(functools.partial(_holds, expression))
    return lambda tags: holds(frozenset(tags))


def _holds(expression: Any, tags: frozenset[str]) -> bool:
    """Evaluates the expression without recursion. The library's `evaluate` overflows the stack on a long one."""
    nodes = [expression]
    for node in nodes:
        nodes.extend(node.terms if isinstance(node, (And, Or)) else [node.term] if isinstance(node, Not) else [])
    truth: dict[int, bool] = {}
    for node in reversed(nodes):
        if isinstance(node, (And, Or)):
            truth[id(node)] = (all if isinstance(node, And) else any)(truth[id(term)] for term in node.terms)
        else:
            truth[id(node)] = not truth[id(node.term)] if isinstance(node, Not) else bool(node.evaluate(tags))
    return truth[id(expression)]
