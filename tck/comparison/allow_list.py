"""Reads an allow list."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tck.comparison.allowances import ALLOWABLE_FIELDS, Allowance, FieldAllowance, PinnedAllowance
from tck.core.errors import SetupError, suggest
from tck.core.values import show
from tck.files.documents import parse_json, read_toml
from tck.files.models import refuse_unknown_version

_PINNED = ("finding", "left", "right", "rationale")
_BY_FIELD = ("field", "flags", "rationale")
_SHAPES = "An [[allow]] entry has finding, left, right and rationale, or else field, flags and rationale."


def read_allow_list(path: Path) -> tuple[Allowance, ...]:
    document = read_toml(path)
    refuse_unknown_version(document, path)
    document.pop("version", None)
    entries = document.pop("allow", [])
    for key in document:
        raise SetupError(f"{path}: unknown key {key}.{suggest(key, ['allow'])}", _SHAPES)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise SetupError(f"{path}: each entry begins with [[allow]], in double brackets.", _SHAPES)
    return tuple(_allowance(entry, f"{path}: entry {number}") for number, entry in enumerate(entries, 1))


def _allowance(entry: dict[str, Any], place: str) -> Allowance:
    keys = _BY_FIELD if "finding" not in entry and entry.keys() & {"field", "flags"} else _PINNED
    for key in sorted(entry.keys() - set(keys)):
        raise SetupError(f"{place}: {key} does not belong here.{suggest(key, keys)}", _SHAPES)
    if not str(entry.get("rationale", "")).strip():
        raise SetupError(f"{place} gives no rationale.", "Say why this difference does your application no harm.")
    for key in keys:
        if key not in entry:
            raise SetupError(f"{place}: {key} is missing.", _SHAPES)
        if not isinstance(entry[key], str) or not entry[key].strip():
            raise SetupError(f"{place}: {key} must be text in quotes.", "The output offers entries ready to paste.")
    if keys is _PINNED:
        left, right = (parse_json(entry[side], f"{place}: {side}") for side in ("left", "right"))
        return PinnedAllowance(entry["finding"], left, right, entry["rationale"].strip())
    if (field := entry["field"]) not in ALLOWABLE_FIELDS:
        message = f"{place}: {show(field)} is not a field.{suggest(field, ALLOWABLE_FIELDS)}"
        raise SetupError(message, f"The fields are {', '.join(ALLOWABLE_FIELDS)}.")
    return FieldAllowance(field, entry["flags"], entry["rationale"].strip())
