"""Parses slices, by which the rules of a budget or a policy select scenarios."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cucumber_tag_expressions
from cucumber_tag_expressions.model import And, Literal, Not, Or

from tck.core.capabilities import DECLARABLE
from tck.core.errors import SetupError, nearest, suggest
from tck.core.values import FLAG_TYPES, show
from tck.suite.scenarios import EXTENSIONS, Scenario, parse_tag_expression

_SLICES = 'A slice is "all", "mandatory", a tag expression such as "@object", "feature:…", "spec:…" or "type:…".'
_REQUESTED_TYPE = re.compile(rf"\b({'|'.join(FLAG_TYPES)})-flag with key\b", re.IGNORECASE)


class Traits(NamedTuple):
    """The facts that a slice selects by. `feature` is its file without the suffix, and `title` is that feature's."""

    feature: str
    title: str
    tags: Sequence[str]
    spec: Sequence[str]
    types: Sequence[str]

    @classmethod
    def of(cls, scenario: Scenario) -> Traits:
        feature = scenario.uri.removesuffix(".feature")
        return cls(feature, scenario.feature, scenario.tags, scenario.requirements, requested_types(scenario))


@dataclass(frozen=True)
class Slice:
    """A selection of scenarios. `wanted` are the tags that it names, and is empty if it only excludes tags."""

    text: str
    holds: Callable[[Traits], bool]
    wanted: frozenset[str] = frozenset()


def requested_types(scenario: Scenario) -> list[str]:
    """Returns the flag types that the scenario's steps name."""
    return [name for step in scenario.steps for name in _types_in(step.text)]


@functools.lru_cache(maxsize=4096)
def _types_in(step: str) -> tuple[str, ...]:
    """Finds the types in one step. It is cached, since a policy searches the same steps for each rule and report."""
    return tuple(name.lower() for name in _REQUESTED_TYPE.findall(step))


def parse_slice(slice: str, tags: Iterable[str], place: str) -> Slice:
    """Parses a slice. It may use the capabilities and `tags`, and an error's message starts with `place`."""
    text = slice.strip()
    if text.lower() == "all":
        return Slice(text, lambda _: True)
    if text.lower() == "mandatory":
        return Slice(text, lambda it: not it.tags and it.feature.partition("/")[0] != EXTENSIONS)
    kind, colon, name = (part.strip().lower() for part in text.partition(":"))
    if colon and name and kind == "feature":
        name = name.removesuffix(".feature")
        return Slice(text, lambda it: f"/{name}/" in f"/{it.feature.lower()}/" or it.title.lower() == name)
    if colon and kind == "spec" and re.fullmatch(r"\d+(\.\d+)*", name):
        return Slice(text, lambda it: any(f"{number}.".startswith(f"{name}.") for number in it.spec))
    if colon and kind == "type":
        if name not in FLAG_TYPES:
            cause = f"{show(name)} is not a type.{suggest(name, FLAG_TYPES)}"
            raise SetupError(f"{place}: {cause}", f"The types are {', '.join(FLAG_TYPES)}.")
        return Slice(text, lambda it: name in it.types)
    known = {*DECLARABLE, *tags}
    if "@" not in text:
        raise SetupError(
            f"{place}: {show(slice)} is not a slice.{suggest(text, {'all', 'mandatory', *known})}", _SLICES
        )
    holds = parse_tag_expression(text, known, place)
    return Slice(text, lambda it: holds(it.tags), frozenset(() if holds(()) else _not_negated(text)))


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


def _nearest(text: str, known: Sequence[Traits]) -> str:
    """Suggests the feature or requirement that a slice may mean."""
    kind, _, name = text.lower().partition(":")
    names = {
        "feature": {name for it in known for name in (it.feature, it.feature.rpartition("/")[2])},
        "spec": {number for it in known for number in it.spec},
    }
    found = nearest(name.strip(), names.get(kind.strip(), ()))
    return f" Did you mean {kind.strip()}:{found}?" if found else ""


def _not_negated(expression: str) -> Iterator[str]:
    pending: list[tuple[Any, bool]] = [(cucumber_tag_expressions.parse(expression), True)]
    for node, is_wanted in pending:
        if isinstance(node, (And, Or)):
            pending += [(term, is_wanted) for term in node.terms]
        elif isinstance(node, Not):
            pending.append((node.term, not is_wanted))
        elif isinstance(node, Literal) and is_wanted:
            yield node.name
