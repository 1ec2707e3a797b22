"""The two halves of a case, a flag to ask for and a context, from JSON, NDJSON or CSV."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from tck.files.lines import read_lines
from tck.files.tables import open_table
from tck.files.text import MEGABYTE, read_text
from tck.model.errors import SetupError, suggest
from tck.model.flags import TARGETING_KEY
from tck.model.observations import Context
from tck.model.values import FLAG_TYPES, FlagType, encode, show, snapshot, type_of

FILE_LIMIT = 256 * MEGABYTE
QUESTION_KEYS = ("flag", "type", "default")
REMARKS = ("$comment", "description")

_TABLES = (".csv", ".tsv", ".txt")
_LINES = (".ndjson", ".jsonl")

_canonical = json.JSONEncoder(sort_keys=True, default=encode, check_circular=False).encode


class Question(NamedTuple):
    flag: str
    type: FlagType
    default: Any


def digest_of(value: Any) -> str:
    """The order of keys does not count. True, 1 and 1.0 do."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:12]


def refuse_unknown_keys(data: Any, known: Collection[str]) -> None:
    """Like all that take one parsed value here, it raises ValueError, and the caller names the place."""
    if not isinstance(data, dict):
        raise ValueError("it must be an object.")
    for key in data:
        if key not in known:
            raise ValueError(f"unknown key {show(key, 60)}.{suggest(key, known)}")


def question_from(data: dict[str, Any]) -> Question:
    for key in QUESTION_KEYS:
        if key not in data:
            raise ValueError(f'"{key}" is missing.')
    flag, type, default = data["flag"], _flag_type(data["type"]), data["default"]
    if not isinstance(flag, str) or not flag:
        raise ValueError('"flag" must be the key of a flag, as text.')
    given = type_of(default)
    # JSON has one kind of number, and tools write 10.0 as 10 and the other way round.
    if (given, type) == ("integer", "float") and abs(default) <= 2**53:
        return Question(flag, type, float(default))
    if (given, type) == ("float", "integer") and default.is_integer():
        return Question(flag, type, int(default))
    if given != type:
        raise ValueError(f"the default {show(default, 40)} is not of type {type}.")
    return Question(flag, type, snapshot(default) if type == "object" else default)


def listed_question(data: Any) -> Question:
    refuse_unknown_keys(data, (*QUESTION_KEYS, *REMARKS))
    return question_from(data)


def context_from(data: Any) -> Context:
    if not isinstance(data, dict):
        raise ValueError("a context must be an object.")
    attributes = dict(data)
    if not isinstance(key := attributes.pop(TARGETING_KEY, None), (str, type(None))):
        raise ValueError(f"{TARGETING_KEY} must be text. Put it in quotes.")
    for name, value in attributes.items():
        if isinstance(value, dict) and value.keys() == {"$datetime"}:
            try:
                attributes[name] = datetime.fromisoformat(value["$datetime"])
            except (TypeError, ValueError):
                raise ValueError(f"the $datetime of {show(name, 40)} is not like 2030-01-31T12:00:00Z.") from None
    return Context(key, attributes)


def read_questions(path: Path) -> Iterator[Question]:
    if _is_table(path):
        with open_table(path, QUESTION_KEYS) as table:
            flag, type, default = map(table.require, QUESTION_KEYS)
            for row in table:
                try:
                    kind = _flag_type(row.cells[type.index])
                    given = {"flag": row.cells[flag.index], "type": kind, "default": table.value(row, default, kind)}
                    yield question_from(given)
                except ValueError as error:
                    raise SetupError(f"{path}:{row.line}: {error}") from None
        return
    for line, data in _values(path):
        try:
            yield listed_question(data)
        except ValueError as error:
            raise SetupError(f"{path}:{line}: {error}") from None


def read_contexts(path: Path) -> Iterator[tuple[int, Context]]:
    """Each with its line."""
    if _is_table(path):
        with open_table(path) as table:
            yield from ((row.line, table.context(row)) for row in table)
        return
    for line, data in _values(path):
        try:
            yield line, context_from(data)
        except ValueError as error:
            raise SetupError(f"{path}:{line}: {error}") from None


def _flag_type(name: Any) -> FlagType:
    for type in FLAG_TYPES:
        if isinstance(name, str) and name.lower() == type:
            return type
    raise ValueError(f"the type {show(name, 40)} is none of {', '.join(FLAG_TYPES)}.")


def _is_table(path: Path) -> bool:
    if path.suffix.lower() not in (*_TABLES, *_LINES):
        raise SetupError(f"{path} is neither CSV nor NDJSON.", "Save it as one, and end its name in .csv or .ndjson.")
    return path.suffix.lower() in _TABLES


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    return read_lines(read_text(path, FILE_LIMIT).split("\n"), path)
