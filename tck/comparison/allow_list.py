"""Reads and validates an allow list."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from tck.comparison.allowances import (
    ALLOWABLE_FIELDS,
    Allowance,
    ContextAllowance,
    FieldAllowance,
    GapAllowance,
    PinnedAllowance,
)
from tck.core.errors import SetupError, suggest
from tck.core.values import show
from tck.files.documents import parse_json, read_toml
from tck.files.models import StrictModel, refuse_unknown_version, validated

_SHAPES = (
    "An [[allow]] entry has finding, left, right and rationale, or else flags, rationale and one of field, contexts "
    "and gap, each as text in quotes. The rationale says why the difference does your application no harm."
)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _known_field(name: Any) -> Any:
    if isinstance(name, str) and name not in ALLOWABLE_FIELDS:
        known = ", ".join(ALLOWABLE_FIELDS)
        raise ValueError(f"{show(name)} is not a field.{suggest(name, ALLOWABLE_FIELDS)} The fields are {known}")
    return name


_Text = Annotated[str, AfterValidator(_not_blank)]
_Rationale = Annotated[_Text, Field(json_schema_extra={"pattern": r"\S"})]
if TYPE_CHECKING:
    _FieldName = str
else:
    _FieldName = Literal[*ALLOWABLE_FIELDS]


class PinnedEntry(StrictModel):
    finding: _Text
    left: _Text = Field(description="The finding's evidence, as JSON text.")
    right: _Text
    rationale: _Rationale


class FieldEntry(StrictModel):
    field: Annotated[_FieldName, BeforeValidator(_known_field)]
    flags: _Text = Field(description="A glob of flag keys.")
    rationale: _Rationale


class ContextEntry(StrictModel):
    contexts: Literal["absent", "wrong-type"] = Field(description="A kind of generated context.")
    flags: _Text = Field(description="A glob of flag keys.")
    rationale: _Rationale


class GapEntry(StrictModel):
    gap: _Text = Field(description="A glob of the ids of what no case reached.")
    flags: _Text = Field(description="A glob of flag keys.")
    rationale: _Rationale


def _kind_of(entry: Any) -> str:
    if not isinstance(entry, dict) or "finding" in entry or not entry.keys() & {"field", "contexts", "gap", "flags"}:
        return "pinned"
    return next((kind for kind in ("field", "contexts", "gap") if kind in entry), "field")


_Entry = Annotated[
    Annotated[PinnedEntry, Tag("pinned")]
    | Annotated[FieldEntry, Tag("field")]
    | Annotated[ContextEntry, Tag("contexts")]
    | Annotated[GapEntry, Tag("gap")],
    Discriminator(_kind_of),
]


class AllowListFile(StrictModel):
    """An allow list, once its TOML is parsed."""

    version: Literal[1] = 1
    allow: list[_Entry] = Field(default_factory=list)


def read_allow_list(path: Path) -> tuple[Allowance, ...]:
    document = read_toml(path)
    refuse_unknown_version(document, path)
    entries = document.pop("allow", [])
    validated(AllowListFile, document, path, _SHAPES)
    if not isinstance(entries, list):
        raise SetupError(f"{path}: each entry begins with [[allow]], in double brackets.", _SHAPES)
    return tuple(_allowance(entry, f"{path}: entry {number}") for number, entry in enumerate(entries, 1))


def _allowance(data: Any, place: str) -> Allowance:
    if _kind_of(data) == "field":
        by_field = validated(FieldEntry, data, place, _SHAPES)
        return FieldAllowance(by_field.field, by_field.flags, by_field.rationale.strip())
    if _kind_of(data) == "contexts":
        by_contexts = validated(ContextEntry, data, place, _SHAPES)
        return ContextAllowance(by_contexts.contexts, by_contexts.flags, by_contexts.rationale.strip())
    if _kind_of(data) == "gap":
        gap = validated(GapEntry, data, place, _SHAPES)
        return GapAllowance(gap.gap, gap.flags, gap.rationale.strip())
    entry = validated(PinnedEntry, data, place, _SHAPES)
    left, right = parse_json(entry.left, f"{place}: left"), parse_json(entry.right, f"{place}: right")
    return PinnedAllowance(entry.finding, left, right, entry.rationale.strip())
