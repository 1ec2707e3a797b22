"""Reads JSON, YAML, TOML and flag files, and refuses what is ambiguous or too large."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import tomllib
from pathlib import Path
from typing import Any

import tck.features
from tck.core.errors import BadMember, SetupError
from tck.core.flags import FlagSet
from tck.files.text import MEGABYTE, read_text
from tck.files.yaml import parse_yaml

MAX_DEPTH = 100  # Code that recurses over a document stays well within Python's limit.
_MAX_YAML = 32 * MEGABYTE  # It is parsed event by event in Python, many times slower than JSON.
# tomllib takes about 1 KB for each table or array. An allow list of 16 MB has fewer entries than this.
_MAX_TOML_TABLES = 200_000
# tomllib's pattern for a number takes memory for each digit.
_MAX_TOML_WORD = 1000
_TOML_TEXT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?|'
    r"'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)
FEATURES = Path(tck.features.__file__).parent
CANONICAL_FLAGS = FEATURES / "flags/canonical.json"
EXTENDED_FLAGS = FEATURES / "flags/extended.json"


def unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a key that appears twice in an object, since readers disagree on which one wins."""
    members = dict(pairs)
    if len(members) != len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key[:80]!r} appears twice in one object")
            seen.add(key)
    return members


def refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def without_python_advice(error: ValueError) -> str:
    """The message of the JSON parser's error. For a huge number, Python adds a function to call."""
    return str(error).partition("; use sys.set_int_max_str_digits")[0]


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return False
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return True


def parse_json(text: str, name: object) -> Any:
    if not text.strip():
        raise SetupError(f"{name} is empty.")
    try:
        value = json.loads(text, object_pairs_hook=unique_members, parse_constant=refuse_constant)
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file ends too early" if cut_short else error.msg[:1].lower() + error.msg[1:]
        raise SetupError(f"{name}:{error.lineno}:{error.colno}: this is not JSON: {cause}.") from None
    except ValueError as error:
        raise SetupError(f"{name}: {without_python_advice(error)}.") from None
    except RecursionError:
        raise _too_deep(name) from None
    if is_too_deep(value):
        raise _too_deep(name)
    return value


def _too_deep(name: object) -> SetupError:
    return SetupError(f"{name} is nested more deeply than the limit of {MAX_DEPTH} levels.")


def read_json(path: Path, limit: int = 16 * MEGABYTE) -> Any:
    return parse_json(read_text(path, limit), path)


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def read_json_or_yaml(path: Path, limit: int = 16 * MEGABYTE) -> Any:
    """Reads JSON or YAML. The suffix decides which, as it does in flagd."""
    if not is_yaml(path):
        return read_json(path, limit)
    return parse_yaml(read_text(path, min(limit, _MAX_YAML)), path, MAX_DEPTH)


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, name: object) -> dict[str, Any]:
    """Checks the limits before parsing, since tomllib's memory grows with the square of a dotted key's length."""
    syntax = _TOML_TEXT.sub("", text)
    if sum(map(syntax.count, ".[{")) - syntax.count("[[") > _MAX_TOML_TABLES:
        raise SetupError(f"{name} has more than the limit of {_MAX_TOML_TABLES:,} tables, arrays and dots.")
    if re.search(rf"\.(?:[^.=,\n]*+\.){{{MAX_DEPTH}}}", syntax):
        raise _too_deep(name)
    if re.search(rf"(?<!\w)\w{{{_MAX_TOML_WORD + 1}}}", syntax):
        raise SetupError(f"{name} has a number or key longer than the limit of {_MAX_TOML_WORD:,} characters.")
    try:
        document = tomllib.loads(text)
    except ValueError as error:
        raise SetupError(f"{name}: this is not TOML: {error}.") from None
    except RecursionError:
        raise _too_deep(name) from None
    if is_too_deep(document):
        raise _too_deep(name)
    return document


def place_of(error: ValueError, path: Path) -> str:
    """Returns "file:line" for the member that the error names, or only the file if the text search misses it."""
    if isinstance(error, BadMember) and path.is_file():
        with contextlib.suppress(SetupError):
            text, position = read_text(path, path.stat().st_size), 0
            for name in error.names:
                spellings = "|".join(re.escape(json.dumps(name, ensure_ascii=escaped)) for escaped in (True, False))
                if is_yaml(path):
                    spellings += rf"|(?<![\w$-])'?{re.escape(name)}'?"
                if not (found := re.compile(rf"({spellings})\s*:").search(text, position)):
                    return str(path)
                position = found.end(1)
            line = text.count("\n", 0, position) + 1
            return f"{path}:{line}"
    return str(path)


def read_flags(path: Path) -> FlagSet:
    try:
        return FlagSet.from_flagd(read_json_or_yaml(path))
    except ValueError as error:
        raise SetupError(f"{place_of(error, path)}: {error}.", "Flag files are in flagd's format.") from None


def to_json(value: Any) -> str:
    """Formats a value for a JSON file or for `--format json`."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


@functools.cache
def canonical_flags() -> FlagSet:
    return read_flags(CANONICAL_FLAGS)


@functools.cache
def extended_flags() -> FlagSet:
    return read_flags(EXTENDED_FLAGS)
