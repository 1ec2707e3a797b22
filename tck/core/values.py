"""Copies, encodes, compares and parses flag values and attributes, and preserves their types."""

from __future__ import annotations

import contextlib
import json
import math
import re
from datetime import datetime, timezone
from enum import Enum
from types import MappingProxyType
from typing import Any, Literal, get_args

from tck.core.redaction import TOO_DEEP, TOO_LARGE, TOO_LONG, UNPRINTABLE, shortened
from tck.core.redaction import Opaque as Opaque

FlagType = Literal["boolean", "string", "integer", "float", "object"]
FLAG_TYPES: tuple[FlagType, ...] = get_args(FlagType)

MAX_DEPTH = 32  # Encoding can double the depth, and a report's readers allow 100 levels.
MAX_SAFE_INTEGER = 2**53 - 1
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def snapshot(value: Any, _parents: tuple[int, ...] = ()) -> Any:
    """Makes a deep copy out of plain data. True, 1 and 1.0 stay distinct."""
    kind = type(value)
    if value is None or kind in (bool, str, float, Opaque, datetime):
        return value
    if isinstance(value, Enum):
        return snapshot(value.value)
    if isinstance(value, int):
        # Python refuses to print a longer one.
        return int(value) if value.bit_length() < 4096 else Opaque("int", TOO_LARGE)
    if isinstance(value, (str, float, datetime)):
        return str.__str__(value) if isinstance(value, str) else float(value) if isinstance(value, float) else value
    if id(value) in _parents or len(_parents) >= MAX_DEPTH:
        return Opaque(kind.__name__, TOO_DEEP)
    inside = (*_parents, id(value))
    if isinstance(value, (list, tuple)):
        return [snapshot(item, inside) for item in value]
    if isinstance(value, (dict, MappingProxyType)) and all(isinstance(key, str) for key in value):
        return {snapshot(key): snapshot(item, inside) for key, item in value.items()}
    try:
        text = _ADDRESS.sub("", repr(value))
    except Exception:
        text = UNPRINTABLE
    return Opaque(kind.__name__, text if len(text) <= 1000 else TOO_LONG)


def encode(value: Any) -> Any:
    """Encodes a snapshot as JSON that any language reads without loss. See "Values" in docs/report-format.md."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= MAX_SAFE_INTEGER else {"$integer": str(value)}
    if isinstance(value, float):
        return value if math.isfinite(value) and not value.is_integer() else {"$float": json.dumps(value)}
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        members = {key: encode(item) for key, item in value.items()}
        return {"$object": members} if len(members) == 1 and next(iter(members)).startswith("$") else members
    if isinstance(value, datetime):
        return {"$datetime": value.isoformat()}
    return {"$opaque": {"type": value.type, "text": value.text}}


def decode(data: Any) -> Any:
    """The inverse of `encode`. Raises ValueError for anything that `encode` cannot have written."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if len(data) != 1 or not next(iter(data)).startswith("$"):
        return {key: decode(item) for key, item in data.items()}
    match data:
        case {"$integer": str(text)}:
            return int(text)
        case {"$float": str(text)}:
            return float(text)
        case {"$datetime": str(text)}:
            return datetime.fromisoformat(text.replace("Z", "+00:00"))
        case {"$object": dict(members)}:
            return {key: decode(item) for key, item in members.items()}
        case {"$opaque": {"type": str(kind), "text": str(text)}}:
            return Opaque(kind, text)
    raise ValueError(f"{next(iter(data))} does not hold a value of that kind")


def same(left: Any, right: Any, *, one_number_type: bool = True) -> bool:
    """Whether two snapshots are equal. True never equals 1; 10 equals 10.0 if there is `one_number_type`."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            same(item, right[key], one_number_type=one_number_type) for key, item in left.items()
        )
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(
            same(one, other, one_number_type=one_number_type) for one, other in zip(left, right, strict=True)
        )
    if type(left) is not type(right) and not (one_number_type and {type(left), type(right)} == {int, float}):
        return False
    return bool(left == right) or (isinstance(left, float) and math.isnan(left) and right != right)


def instant(value: Any) -> datetime | None:
    """Converts a datetime or ISO 8601 text to a datetime with a zone, by default UTC. Anything else gives None."""
    with contextlib.suppress(ValueError):
        value = datetime.fromisoformat(value.replace("Z", "+00:00")) if isinstance(value, str) else value
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=timezone.utc)


def type_of(value: Any) -> FlagType | None:
    """The type of flag that would hold this snapshot."""
    types: dict[type, FlagType] = {bool: "boolean", str: "string", int: "integer", float: "float"}
    return "object" if isinstance(value, (dict, list)) else types.get(type(value))


def show(value: Any, limit: int = 200) -> str:
    """Formats a snapshot on one line, redacted and truncated, for a message."""
    text = json.dumps(value, ensure_ascii=False, default=_show_unusual)
    if isinstance(value, (Opaque, datetime)):
        text = _show_unusual(value)
    return shortened(text, limit)


def _show_unusual(value: Opaque | datetime) -> str:
    return f"<{value.type} {value.text}>" if isinstance(value, Opaque) else f"<datetime {value.isoformat()}>"


def parse(text: str, type: FlagType) -> Any:
    """Parses a value from a scenario or a CSV cell. Raises ValueError if it is not of that type."""
    if type == "string":
        return text
    try:
        if type == "boolean":
            return {"true": True, "false": False}[text.strip().lower()]
        if type == "integer":
            return int(text)
        if type == "float":
            return float(text)
        try:
            value = json.loads(text)
        except ValueError:
            value = json.loads(text.replace('\\"', '"'))  # Gherkin authors escape quotes inside quotes.
        if isinstance(value, (dict, list)):
            return value
    except (KeyError, ValueError, RecursionError):
        pass
    raise ValueError(f"{show(text)} is not of type {type}")
