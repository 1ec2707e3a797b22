"""Reads and validates an allow list."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, ValidationError

from tck.comparison.allowances import ALLOWABLE_FIELDS, Allowance, FieldAllowance, PinnedAllowance
from tck.core.errors import SetupError, suggest
from tck.core.values import show
from tck.files.documents import parse_json, read_toml
from tck.files.models import JsonModel, refuse_unknown_version

_SHAPES = "An [[allow]] entry has finding, left, right and rationale, or else field, flags and rationale."


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


_Text = Annotated[str, AfterValidator(_not_blank)]
_Rationale = Annotated[_Text, Field(json_schema_extra={"pattern": r"\S"})]
if TYPE_CHECKING:
    _FieldName = str
else:
    _FieldName = Literal[*ALLOWABLE_FIELDS]


class PinnedEntry(JsonModel):
    finding: _Text
    left: _Text = Field(description="The finding's evidence, as JSON text.")
    right: _Text
    rationale: _Rationale


class FieldEntry(JsonModel):
    field: _FieldName
    flags: _Text = Field(description="A glob of flag keys.")
    rationale: _Rationale


def _kind_of(entry: Any) -> str:
    is_by_field = isinstance(entry, dict) and "finding" not in entry and entry.keys() & {"field", "flags"}
    return "field" if is_by_field else "pinned"


_Entry = Annotated[Annotated[PinnedEntry, Tag("pinned")] | Annotated[FieldEntry, Tag("field")], Discriminator(_kind_of)]


class AllowListFile(JsonModel):
    """An allow list, once its TOML is parsed."""

    version: Literal[1] = 1
    allow: list[_Entry] = Field(default_factory=list)


def read_allow_list(path: Path) -> tuple[Allowance, ...]:
    document = read_toml(path)
    refuse_unknown_version(document, path)
    try:
        entries = AllowListFile.model_validate(document).allow
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and says more.
        raise _explained(min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden"), path) from None
    return tuple(_allowance(entry, f"{path}: entry {number}") for number, entry in enumerate(entries, 1))


def _allowance(entry: PinnedEntry | FieldEntry, place: str) -> Allowance:
    if isinstance(entry, FieldEntry):
        return FieldAllowance(entry.field, entry.flags, entry.rationale.strip())
    left, right = parse_json(entry.left, f"{place}: left"), parse_json(entry.right, f"{place}: right")
    return PinnedAllowance(entry.finding, left, right, entry.rationale.strip())


def _explained(problem: Any, path: Path) -> SetupError:
    if (key := problem["loc"][0]) != "allow":
        return SetupError(f"{path}: unknown key {key}.{suggest(key, ['allow'])}", _SHAPES)
    if len(problem["loc"]) < 4:
        return SetupError(f"{path}: each entry begins with [[allow]], in double brackets.", _SHAPES)
    _, index, kind, key = problem["loc"]
    place, given = f"{path}: entry {index + 1}", problem["input"]
    match key, problem["type"]:
        case _, "extra_forbidden":
            known = (FieldEntry if kind == "field" else PinnedEntry).model_fields
            return SetupError(f"{place}: {key} does not belong here.{suggest(key, known)}", _SHAPES)
        case "rationale", "missing" | "value_error":
            return SetupError(f"{place} gives no rationale.", "Say why this difference does your application no harm.")
        case _, "missing":
            return SetupError(f"{place}: {key} is missing.", _SHAPES)
        case "field", _ if isinstance(given, str):
            message = f"{place}: {show(given)} is not a field.{suggest(given, ALLOWABLE_FIELDS)}"
            return SetupError(message, f"The fields are {', '.join(ALLOWABLE_FIELDS)}.")
    return SetupError(f"{place}: {key} must be text in quotes.", "The output offers entries ready to paste.")
