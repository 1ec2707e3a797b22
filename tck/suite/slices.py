"""Parses slices, by which the rules of a budget or a policy select scenarios."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cucumber_tag_expressions
from cucumber_tag_expressions.model import And, Literal, Not, Or

from tck.core.capabilities import DECLARABLE
from tck.core.errors import SetupError, nearest, suggest
from tck.core.values import FLAG_TYPES, show
from tck.suite.requirements import Level
from tck.suite.scenarios import EXTENSIONS, Scenario, parse_tag_expression
from tck.suite.situations import Situation

_SLICES = (
    'A slice is "all", "mandatory", "declared", a tag such as "@object", "level:…", "situation:…", "feature:…", '
    '"spec:…" or "type:…". They combine by and, or and not.'
)
_REQUESTED_TYPE = re.compile(rf"\b({'|'.join(FLAG_TYPES)})-flag with key\b", re.IGNORECASE)
_WORD = re.compile(r"[^\s()]+")
_OPERATORS = ("and", "or", "not")
_CHOICES = {"type": FLAG_TYPES, "level": tuple(map(str, Level))[:-1], "situation": tuple(map(str, Situation))[:-1]}


class Traits(NamedTuple):
    """The facts that a slice selects by. `feature` is its file without the suffix, and `title` is that feature's."""

    feature: str
    title: str
    tags: Sequence[str]
    spec: Sequence[str]
    types: Sequence[str]
    level: Level = Level.UNKNOWN
    situation: Situation = Situation.UNKNOWN
    # Whether the provider declares each of its capabilities.
    is_declared: bool = True

    @classmethod
    def of(cls, scenario: Scenario) -> Traits:
        feature, types = scenario.uri.removesuffix(".feature"), requested_types(scenario)
        return cls(
            feature, scenario.feature, scenario.tags, scenario.requirements, types, scenario.level, scenario.situation
        )


Predicate = Callable[[Traits], bool]

_KEYWORDS: dict[str, Predicate] = {
    "all": lambda _: True,
    "mandatory": lambda it: not it.tags and it.feature.partition("/")[0] != EXTENSIONS,
    "declared": lambda it: it.is_declared,
}


@dataclass(frozen=True)
class Slice:
    """A selection of scenarios. `wanted` are the tags that it names, and is empty if it only excludes tags.

    `grades` has "level" and "situation", if it selects by them. `alternatives` are wanted tags that an `or` joins.
    `beside` are the capabilities that the rest of its rule demands.
    """

    text: str
    holds: Predicate
    wanted: frozenset[str] = frozenset()
    grades: frozenset[str] = frozenset()
    alternatives: tuple[str, ...] = ()
    beside: frozenset[str] = frozenset()


def requested_types(scenario: Scenario) -> list[str]:
    """Returns the flag types that the scenario's steps name."""
    return [name for step in scenario.steps for name in _types_in(step.text)]


@functools.lru_cache(maxsize=4096)
def _types_in(step: str) -> tuple[str, ...]:
    """Finds the types in one step. It is cached, since a policy searches the same steps for each rule and report."""
    return tuple(name.lower() for name in _REQUESTED_TYPE.findall(step))


def parse_slice(slice: str, tags: Iterable[str], place: str) -> Slice:
    """Parses a slice. It may use the capabilities and `tags`, and an error's message starts with `place`."""
    text, known = slice.strip(), {*DECLARABLE, *tags}
    expression = re.sub(" ?: ?", ":", " ".join(text.split()))
    words = [word for word in dict.fromkeys(_WORD.findall(expression)) if word not in _OPERATORS]
    terms = {word: term for word in words if not word.startswith("@") and (term := _term(word, place))}
    if strangers := [word for word in words if word not in terms and not word.startswith("@")] or [text] * (not words):
        if expression.lower().startswith("feature:") and (title := _term(expression, place)):  # It may have spaces.
            return Slice(text, title)
        if "@" not in text:
            near = suggest(strangers[0], {*_KEYWORDS, *known, *(f"{k}:{c}" for k in _CHOICES for c in _CHOICES[k])})
            raise SetupError(f"{place}: {show(slice)} is not a slice.{near}", _SLICES)
    matches = parse_tag_expression(expression, known | terms.keys(), place)

    def holds(it: Traits) -> bool:
        return matches([*it.tags, *(word for word, term in terms.items() if term(it))])

    grades = frozenset(word.lower().partition(":")[0] for word in terms) & {"level", "situation"}
    # A slice of tags alone that also holds for an untagged scenario only excludes.
    named = {} if matches(()) and not terms else dict(_wanted_tags(expression))
    return Slice(text, holds, frozenset(named), grades, tuple(tag for tag, is_joined in named.items() if is_joined))


def _term(word: str, place: str) -> Predicate | None:
    """Returns what a word other than a tag selects, or None if it is no term."""
    kind, colon, name = word.lower().partition(":")
    if not (colon and name):
        return None if colon else _KEYWORDS.get(kind)
    if kind == "feature":
        name = name.removesuffix(".feature")
        return lambda it: f"/{name}/" in f"/{it.feature.lower()}/" or it.title.lower().replace(": ", ":") == name
    if kind == "spec" and re.fullmatch(r"\d+(\.\d+)*", name):
        return lambda it: any(f"{number}.".startswith(f"{name}.") for number in it.spec)
    if kind not in _CHOICES:
        return None
    if name not in (choices := _CHOICES[kind]):
        cause = f"{show(name)} is not a {kind}.{suggest(name, choices)}"
        raise SetupError(f"{place}: {cause}", f"The {kind}s are {', '.join(choices)}.")
    return (lambda it: name in it.types) if kind == "type" else lambda it: getattr(it, kind) == name


def refuse_empty_slice(slice: Slice, known: Iterable[Traits], place: str, among: str = "a known suite") -> None:
    """Raises SetupError unless the slice selects a known scenario, and one for each tag that it asks for.

    It reads only as much of `known` as that takes.
    """
    lacking, seen, selects_any = set(slice.wanted), [], False
    for traits in known:
        seen.append(traits)
        if slice.holds(traits):
            lacking, selects_any = lacking.difference(traits.tags), True
            if not lacking:
                return
    if selects_any:
        cause = f"selects no scenario for {', '.join(sorted(lacking))} in {among}."
    else:
        cause = f"selects no scenario of {among}.{_nearest(slice.text, seen)}"
    raise SetupError(f"{place}: {show(slice.text, 200)} {cause}", "`tck suite list` shows the scenarios.")


def _nearest(text: str, known: Collection[Traits]) -> str:
    """Suggests the feature or requirement that a slice may mean."""
    kind, _, name = text.lower().partition(":")
    names = {
        "feature": {name for it in known for name in (it.feature, it.feature.rpartition("/")[2])},
        "spec": {number for it in known for number in it.spec},
    }
    found = nearest(name.strip(), names.get(kind.strip(), ()))
    return f" Did you mean {kind.strip()}:{found}?" if found else ""


def _wanted_tags(expression: str) -> Iterator[tuple[str, bool]]:
    """Yields each tag that is not negated, and whether it is one side of an `or`."""
    pending: list[tuple[Any, bool, bool]] = [(cucumber_tag_expressions.parse(expression), True, False)]
    for node, is_wanted, is_joined in pending:
        if isinstance(node, (And, Or)):
            pending += [(term, is_wanted, is_joined or isinstance(node, Or) == is_wanted) for term in node.terms]
        elif isinstance(node, Not):
            pending.append((node.term, not is_wanted, is_joined))
        elif isinstance(node, Literal) and is_wanted and node.name.startswith("@"):
            yield node.name, is_joined
