"""A finding, and the verdict that it carries."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, get_args

from tck.suite.scenarios import digest

Category = Literal["capability", "scenario", "case", "deviation", "setup"]
# "conflict" is reserved, and never emitted.
Type = Literal["missing", "different", "capability-gap", "scope-gap", "unknown"]
Severity = Literal["medium", "low", "info"]
Side = Literal["left", "right"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
SIDES: tuple[Side, Side] = ("left", "right")

# Something that was compared: a capability, a scenario, an evaluation…
Entity = tuple[Category, Hashable]
# JSON, with values as `encode` writes them. None is a side on which the thing does not exist.
Evidence = Mapping[str, Any] | None

OPTIONAL_FIELDS = frozenset({"metadata"})

_UNSAFE_IN_KEY = re.compile(r"[^\w@.,/+#~-]+", re.ASCII)
_MAX_KEY = 160


class Verdict(StrEnum):
    """From the gravest down. An entity has the gravest among its findings'."""

    DIVERGENT = "divergent"
    UNKNOWN = "unknown"
    ALLOWED = "allowed"
    INFORMATION = "information"
    EQUIVALENT = "equivalent"

    @classmethod
    def gravest(cls, verdicts: Iterable[Verdict]) -> Verdict:
        found = set(verdicts)
        return next((verdict for verdict in cls if verdict in found), cls.EQUIVALENT)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One root cause.

    `key` is readable. `identity` is whatever else tells it from others, direction included, and never a value or a
    wording. `covers` are the entities that it decides. It has `rationales` once it is allowed.
    """

    category: Category
    type: Type
    key: str
    identity: tuple[Any, ...] = ()
    message: str
    left: Evidence
    right: Evidence
    covers: tuple[Entity, ...]
    fields: tuple[str, ...] = ()
    flag: str | None = None
    stacks: tuple[str, ...] = ()
    rationales: tuple[str, ...] = ()
    id: str = ""

    def __post_init__(self) -> None:
        if not self.id:
            readable = _UNSAFE_IN_KEY.sub("_", self.key)[:_MAX_KEY]
            short = digest([self.category, self.type, self.key, self.identity], 8)
            object.__setattr__(self, "id", f"{self.category}:{self.type}:{readable}:{short}")

    @property
    def verdict(self) -> Verdict:
        if self.category == "setup":
            return Verdict.INFORMATION
        if self.type == "unknown":
            return Verdict.UNKNOWN
        return Verdict.ALLOWED if self.rationales else Verdict.DIVERGENT

    @property
    def severity(self) -> Severity:
        if self.category == "setup" or self.type == "unknown":
            return "info"
        return "low" if self.fields and OPTIONAL_FIELDS.issuperset(self.fields) else "medium"


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (CATEGORIES.index(f.category), SEVERITIES.index(f.severity), f.id)))


def other(side: Side) -> Side:
    return "right" if side == "left" else "left"


_MAX_CANDIDATES = 10


def leftover_findings(category: Category, group: str, left: Sequence[str], right: Sequence[str]) -> Iterator[Finding]:
    """One for each entity. Nobody can tell which ones are the surplus, so they are numbered and not named."""
    longer: Side = "left" if len(left) > len(right) else "right"
    left_evidence, right_evidence = _candidates(left), _candidates(right)
    doubtful = min(len(left), len(right))
    for position in range(max(len(left), len(right))):
        is_surplus = position >= doubtful
        yield Finding(
            category=category,
            type="missing" if is_surplus else "unknown",
            key=f"{group}~{position - doubtful * is_surplus + 1}",
            identity=(longer,) if is_surplus else (),
            message=f"The {other(longer)} side lacks a {category} that the {longer} side has."
            if is_surplus
            else f"A {category} on each side has no partner, and one may be the other reworded.",
            left=left_evidence,
            right=right_evidence,
            covers=((category, ("leftover", group, position)),),
        )


def _candidates(names: Sequence[str]) -> Evidence:
    ordered = sorted(names)
    if len(ordered) <= _MAX_CANDIDATES:
        return {"candidates": ordered} if ordered else None
    return {"candidates": ordered[:_MAX_CANDIDATES], "count": len(ordered), "digest": digest(ordered, 8)}
