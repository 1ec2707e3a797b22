"""What counts as a difference, and the finding that reports one."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, NamedTuple, get_args

from tck.core.harm import Harm
from tck.core.privacy import is_hidden, kind_of, vague_labels
from tck.core.redaction import REDACTED
from tck.core.values import Opaque, encode, same
from tck.suite.requirements import Level
from tck.suite.scenarios import digest

Category = Literal["capability", "scenario", "case", "deviation", "setup"]
# "conflict" is reserved, and never emitted.
FindingType = Literal["missing", "different", "capability-gap", "scope-gap", "unknown"]
Severity = Literal["medium", "low", "info"]
Side = Literal["left", "right"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
SIDES: tuple[Side, Side] = ("left", "right")

# Something that was compared: a capability, a scenario, an evaluation…
Entity = tuple[Category, Hashable]
# JSON, with values as `encode` writes them. None is a side on which the thing does not exist.
SideEvidence = Mapping[str, Any] | None
Fields = Mapping[str, Any]
_Disagreement = Literal["difference", "doubt"]

_MINOR_FIELDS = frozenset({"metadata"})

_UNSAFE_IN_KEY = re.compile(r"[^\w@.,/+#~-]+", re.ASCII)
_MAX_KEY = 160
_MAX_CANDIDATES = 10


class DiffVerdict(StrEnum):
    """From the gravest down. An entity has the gravest among its findings'."""

    DIVERGENT = "divergent"
    UNKNOWN = "unknown"
    ALLOWED = "allowed"
    INFORMATION = "information"
    EQUIVALENT = "equivalent"

    @classmethod
    def gravest(cls, verdicts: Iterable[DiffVerdict]) -> DiffVerdict:
        found = set(verdicts)
        return next((verdict for verdict in cls if verdict in found), cls.EQUIVALENT)


class Failure(NamedTuple):
    """How one side failed the scenario of a finding."""

    side: Side
    level: Level
    harm: Harm
    cause: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A difference, or something that could not be compared. There is one for each root cause.

    `key` is readable. `identity` is whatever else tells it from others, direction included, and never a value or a
    wording. `covers` are the entities that it decides. It has `rationales` once it is allowed, and
    `allowed_fields` even if that is only in part. `gist` is its message without what tells it from others of its cause.
    """

    category: Category
    type: FindingType
    key: str
    identity: tuple[Any, ...] = ()
    message: str
    left: SideEvidence
    right: SideEvidence
    covers: tuple[Entity, ...]
    fields: tuple[str, ...] = ()
    flag: str | None = None
    stacks: tuple[str, ...] = ()
    rationales: tuple[str, ...] = ()
    allowed_fields: frozenset[str] = frozenset()
    gist: str = ""
    # Of a finding that covers several cases.
    flags: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    id: str = ""

    def __post_init__(self) -> None:
        if not self.id:
            readable = _UNSAFE_IN_KEY.sub("_", self.key)[:_MAX_KEY]
            short = digest([self.category, self.type, self.key, self.identity], 8)
            object.__setattr__(self, "id", f"{self.category}:{self.type}:{readable}:{short}")

    @property
    def verdict(self) -> DiffVerdict:
        if self.category == "setup":
            return DiffVerdict.INFORMATION
        if self.type == "unknown":
            return DiffVerdict.UNKNOWN
        return DiffVerdict.ALLOWED if self.rationales else DiffVerdict.DIVERGENT

    @property
    def severity(self) -> Severity:
        if self.category == "setup" or self.type == "unknown":
            return "info"
        return "low" if self.fields and _MINOR_FIELDS.issuperset(self.fields) else "medium"


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (CATEGORIES.index(f.category), SEVERITIES.index(f.severity), f.id)))


def other(side: Side) -> Side:
    return "right" if side == "left" else "left"


def leftover_findings(category: Category, group: str, left: Sequence[str], right: Sequence[str]) -> Iterator[Finding]:
    """One finding for each thing that has no partner. Nobody can tell which are the surplus, so they are numbered."""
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


def _candidates(names: Sequence[str]) -> SideEvidence:
    ordered = sorted(names)
    if len(ordered) <= _MAX_CANDIDATES:
        return {"candidates": ordered} if ordered else None
    return {"candidates": ordered[:_MAX_CANDIDATES], "count": len(ordered), "digest": digest(ordered, 8)}


@dataclass(frozen=True)
class Comparer:
    """Tells how two answers, events or calls differ. 10 equals 10.0 only if a side has `one_number_type`."""

    one_number_type: bool

    def compare(self, left: Fields, right: Fields, context: Fields | None = None) -> tuple[tuple[str, ...], bool]:
        """The fields that differ, and whether anything is hidden, and so can neither be called equal nor allowed.

        `context` is the one that two captured answers were given for.
        """
        if left.get("outcome") != right.get("outcome"):
            return ("outcome",), False
        differing, in_doubt = [], False
        for name, one in left.items():
            another = right[name]
            if one is another is None:
                continue
            found = set(self._disagreements(one, another, context))
            in_doubt = in_doubt or "doubt" in found
            if "difference" in found:
                differing.append(name)
        return tuple(differing), in_doubt

    def _disagreements(self, one: Any, another: Any, context: Fields | None) -> Iterator[_Disagreement]:
        if not (_is_partly_hidden(one, context) or _is_partly_hidden(another, context)):
            if same(one, another, one_number_type=self.one_number_type):
                return
            if not same(_unconverted(one), _unconverted(another), one_number_type=self.one_number_type):
                yield "difference"
            elif not self.one_number_type:
                yield "doubt"  # An older capture does not say whether an echoed number kept its type.
            return
        yield "doubt"
        pairs: Iterable[tuple[Any, Any]] = ()
        if isinstance(one, list) and isinstance(another, list):
            if len(one) != len(another):
                yield "difference"
            pairs = zip(one, another, strict=False)
        elif isinstance(one, dict) and isinstance(another, dict):
            if one.keys() != another.keys() and not _is_partly_hidden([*one, *another], context):
                yield "difference"
            pairs = ((one[key], another[key]) for key in one if key in another and not _is_partly_hidden(key, context))
        elif _kinds(one).isdisjoint(_kinds(another)):
            yield "difference"
        for pair in pairs:
            yield from self._disagreements(*pair, context)


def evidence(fields: Fields, names: Iterable[str]) -> dict[str, Any]:
    """The named fields as JSON. Keys are sorted at every depth, since their order must not show in the output."""
    return {name: encode(_sorted(fields[name])) for name in names}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _is_partly_hidden(value: Any, context: Fields | None) -> bool:
    if isinstance(value, str):
        if "[" not in value:
            return False
        vague = vague_labels(context) if context and "[context." in value else ()
        # Older captures have a bare "[url]" for any address in metadata.
        return any(mark in value for mark in (REDACTED, "[url]", *vague))
    if isinstance(value, dict):
        return _is_partly_hidden([*value, *value.values()], context)
    if isinstance(value, list):
        return any(_is_partly_hidden(item, context) for item in value)
    if isinstance(value, Opaque):
        return is_hidden(value) or not value.is_recorded or _is_partly_hidden(value.text, context)
    return False


def _kinds(value: Any) -> set[str]:
    """An echoed number is a number, and with --redact it has become "other"."""
    return {"number", "other"} if _is_echoed_number(value) else {kind_of(value)}


def _is_echoed_number(value: Any) -> bool:
    return isinstance(value, Opaque) and value.type == "number"


def _unconverted(value: Any) -> Any:
    """Without the note that an echoed integer came back as a float, or the other way round."""
    if isinstance(value, dict):
        return {key: _unconverted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unconverted(item) for item in value]
    if _is_echoed_number(value):
        return Opaque(value.type, value.text.removesuffix(" as float").removesuffix(" as integer"))
    return value
