"""The two halves of a case, a flag to ask for and a context, from JSON, NDJSON or CSV."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from tck.core.errors import BadMember, SetupError, suggest
from tck.core.flags import TARGETING_KEY
from tck.core.values import FLAG_TYPES, FlagType, show, type_of
from tck.files.lines import read_lines
from tck.files.tables import open_table
from tck.files.text import MEGABYTE, read_text
from tck.model.fixtures import Question, check_context, refuse_misspelt_key

FILE_LIMIT = 256 * MEGABYTE
QUESTION_KEYS = ("flag", "type", "default")
REMARKS = ("$comment", "description")

_TABLES = (".csv", ".tsv", ".txt")
_LINES = (".ndjson", ".jsonl")

_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest_of(value: Any) -> str:
    """The order of keys does not count. True, 1 and 1.0 do."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:12]


def refuse_unknown_keys(data: Any, known: frozenset[str]) -> None:
    """Like all that take one parsed value here, it raises ValueError, and the caller names the place."""
    if not isinstance(data, dict):
        raise ValueError("it must be an object.")
    if not known.issuperset(data):
        key = min(data.keys() - known)
        raise BadMember(f"unknown key {show(key, 60)}.{suggest(key, known)}", key)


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
    return Question(flag, type, default)


def listed_question(data: Any) -> Question:
    refuse_unknown_keys(data, frozenset({*QUESTION_KEYS, *REMARKS}))
    return question_from(data)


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


def read_contexts(path: Path, attributes: Collection[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its line. A column that is one of the `attributes` in another case takes that spelling."""
    if _is_table(path):
        with open_table(path, likely=attributes) as table:
            if not table.find(TARGETING_KEY):
                try:
                    refuse_misspelt_key([column.name for column in table.columns], attributes)
                except ValueError as error:
                    raise SetupError(f"{path}:{table.header.line}: {error}") from None
            spellings = {name.casefold(): name for name in sorted(attributes)}
            names = {
                c.name: spellings.get(c.name.casefold(), c.name) for c in table.columns if c.name not in attributes
            }
            for row in table:
                yield row.line, {names.get(name, name): cell for name, cell in table.context(row).flat().items()}
        return
    for line, data in _values(path):
        try:
            check_context(data, attributes)
            yield line, data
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
