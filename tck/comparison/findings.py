"""The findings of `tck compare` and `tck equivalence`."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import Field, WithJsonSchema, computed_field, model_validator

from tck.comparison.entries import pinned_entry
from tck.core.harm import Harm
from tck.core.privacy import map_text, publishable
from tck.files.results import NotInJson, ResultPart
from tck.suite.requirements import Level
from tck.suite.scenarios import digest

Category = Literal["capability", "scenario", "case", "deviation", "setup"]
FindingType = Literal["missing", "different", "capability-gap", "scope-gap", "unknown"]
Severity = Literal["medium", "low", "info"]
Side = Literal["left", "right"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
SIDES: tuple[Side, Side] = ("left", "right")

# Something that was compared: a capability, a scenario, an evaluation…
Entity = tuple[Category, Hashable]
SideEvidence = Annotated[
    dict[str, Any] | None,
    Field(description="One side's fields, or null where the thing does not exist. Values are encoded as in reports."),
]

_MINOR_FIELDS = frozenset({"metadata"})

_UNSAFE_IN_KEY = re.compile(r"[^\w@.,/+#~-]+", re.ASCII)
# Stored allow lists hold ids and evidence, so these two cannot change.
_MAX_KEY = 160
_MAX_CANDIDATES = 10


class DiffVerdict(StrEnum):
    """How two sides compare, from worst to best. The values are the words of the JSON."""

    DIVERGENT = "divergent"
    INCONCLUSIVE = "unknown"
    ALLOWED = "allowed"
    INFORMATION = "information"
    EQUIVALENT = "equivalent"

    @property
    def word(self) -> str:
        """The word for people."""
        return "inconclusive" if self is DiffVerdict.INCONCLUSIVE else self.value

    @classmethod
    def worst(cls, verdicts: Iterable[DiffVerdict]) -> DiffVerdict:
        found = set(verdicts)
        return next((verdict for verdict in cls if verdict in found), cls.EQUIVALENT)


def any_verdict_but(never: DiffVerdict) -> WithJsonSchema:
    return WithJsonSchema({"enum": [verdict for verdict in DiffVerdict if verdict is not never]})


FindingVerdict = Annotated[DiffVerdict, any_verdict_but(DiffVerdict.EQUIVALENT)]


class SideFailure(ResultPart):
    """How one side failed the scenario of a finding."""

    side: Side
    level: Level
    harm: Harm
    cause: str


class DiffFinding(ResultPart):
    """A difference, or something that could not be compared. There is one for each root cause."""

    id: str = Field(default="", pattern="^[a-z]+:[a-z-]+:[^: ]+:[0-9a-f]+$")
    category: Category
    type: Literal[FindingType, "conflict"] = Field(description="conflict is reserved, and never emitted.")
    confidence: Literal["deterministic"] = "deterministic"
    message: str
    flag: str | None = None
    fields: tuple[str, ...] = Field(default=(), description="Those that differ.")
    left: SideEvidence
    right: SideEvidence
    rationales: tuple[str, ...] = Field(default=(), description="Of the entries that allow it.")
    failures: tuple[SideFailure, ...] = Field(
        default=(), exclude_if=lambda failures: not failures, description="Only where a side failed the scenario."
    )

    # The id is made of these two. Allow lists store it, so neither may hold a value or a message.
    key: NotInJson[str]
    identity: NotInJson[tuple[Any, ...]] = ()
    covers: NotInJson[tuple[Entity, ...]]  # The entities whose verdict it decides.
    gist: NotInJson[str] = ""  # The part of the message that all findings with its cause share.
    allowed_fields: NotInJson[frozenset[str]] = frozenset()  # Set even if other fields are not allowed.
    flags: NotInJson[tuple[str, ...]] = ()  # Set if it covers several cases.
    stacks: NotInJson[tuple[str, ...]] = ()
    asked_with: NotInJson[dict[str, Any] | None] = None  # The evaluation's context.
    context_kind: NotInJson[str | None] = None  # Set if that was generated from a rule.
    public_key: NotInJson[str | None] = None  # Stands for a `key` from which a guessed context could be confirmed.
    is_masked: NotInJson[bool] = False  # Whether `published` removed a part of the evidence.

    @model_validator(mode="before")
    @classmethod
    def _with_id(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"id": _id_of(given["category"], given["type"], given["key"], given.get("identity", ()))}

    @property
    def public_id(self) -> str:
        """The id in what is published. An allow list may have either."""
        return _id_of(self.category, self.type, self.public_key, self.identity) if self.public_key else self.id

    def published(self) -> Self:
        """Returns a copy from which no guessed e-mail address can be confirmed."""
        left, right = map_text([self.left, self.right], publishable)
        is_masked = repr([left, right]) != repr([self.left, self.right])
        return self.model_copy(update={"id": self.public_id, "left": left, "right": right, "is_masked": is_masked})

    @computed_field
    @property
    def verdict(self) -> FindingVerdict:
        if self.category == "setup":
            return DiffVerdict.INFORMATION
        if self.type == "unknown":
            return DiffVerdict.INCONCLUSIVE
        return DiffVerdict.ALLOWED if self.rationales else DiffVerdict.DIVERGENT

    @computed_field
    @property
    def severity(self) -> Severity:
        if self.category == "setup" or self.type == "unknown":
            return "info"
        return "low" if self.fields and _MINOR_FIELDS.issuperset(self.fields) else "medium"

    @computed_field(description="TOML to paste, if it is divergent.")
    @property
    def allow_entry(self) -> str | None:
        can_be_pinned = self.verdict is DiffVerdict.DIVERGENT and not self.is_masked
        return pinned_entry(self.id, self.left, self.right) if can_be_pinned else None

    def as_unknown(self, message: str) -> DiffFinding:
        """Returns a finding, with an id of its own, that says that the same thing could not be compared."""
        return DiffFinding.model_validate(dict(self) | {"type": "unknown", "fields": (), "message": message})


def _id_of(category: str, type: str, key: str, identity: tuple[Any, ...]) -> str:
    return f"{category}:{type}:{_UNSAFE_IN_KEY.sub('_', key)[:_MAX_KEY]}:{digest([category, type, key, identity], 8)}"


AnyFinding = TypeVar("AnyFinding", bound=DiffFinding)


def in_order(findings: Iterable[AnyFinding]) -> tuple[AnyFinding, ...]:
    return tuple(sorted(findings, key=lambda f: (CATEGORIES.index(f.category), SEVERITIES.index(f.severity), f.id)))


def other(side: Side) -> Side:
    return "right" if side == "left" else "left"


def leftover_findings(
    category: Category, group: str, left: Sequence[str], right: Sequence[str]
) -> Iterator[DiffFinding]:
    """Yields a finding for each unpaired item. They are numbered, since we cannot know which ones are surplus."""
    longer: Side = "left" if len(left) > len(right) else "right"
    left_evidence, right_evidence = _candidates(left), _candidates(right)
    doubtful = min(len(left), len(right))
    for position in range(max(len(left), len(right))):
        is_surplus = position >= doubtful
        yield DiffFinding(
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
