"""JSON, YAML, TOML and flag files, read strictly."""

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

MAX_DEPTH = 100
_MAX_YAML = 32 * MEGABYTE
FEATURES = Path(tck.features.__file__).parent
CANONICAL_FLAGS = FEATURES / "flags/canonical.json"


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


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return False
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return True


def parse_json(text: str, name: object) -> Any:
    too_deep = SetupError(f"{name} is nested more deeply than the limit of {MAX_DEPTH} levels.")
    if not text.strip():
        raise SetupError(f"{name} is empty.")
    try:
        value = json.loads(text, object_pairs_hook=unique_members, parse_constant=refuse_constant)
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file ends too early" if cut_short else error.msg[:1].lower() + error.msg[1:]
        raise SetupError(f"{name}:{error.lineno}:{error.colno}: this is not JSON: {cause}.") from None
    except ValueError as error:
        raise SetupError(f"{name}: {error}.") from None
    except RecursionError:
        raise too_deep from None
    if is_too_deep(value):
        raise too_deep
    return value


def read_json(path: Path, limit: int = 16 * MEGABYTE) -> Any:
    return parse_json(read_text(path, limit), path)


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def read_json_or_yaml(path: Path, limit: int = 16 * MEGABYTE) -> Any:
    """The suffix decides, as it does for flagd."""
    if not is_yaml(path):
        return read_json(path, limit)
    from tck.files.yaml import parse_yaml  # noqa: PLC0415 (every worker would load PyYAML)

    return parse_yaml(read_text(path, min(limit, _MAX_YAML)), path, MAX_DEPTH)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: this is not TOML: {error}.") from None
    if is_too_deep(document):  # Dotted keys nest without the parser's recursing.
        raise SetupError(f"{path} is nested more deeply than the limit of {MAX_DEPTH} levels.")
    return document


def place_of(error: ValueError, path: Path) -> str:
    """The file, with the line of the member at fault if that can be found. The parser keeps no positions."""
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
    """How every JSON file and every `--format json` looks."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


@functools.cache
def canonical_flags() -> FlagSet:
    return read_flags(CANONICAL_FLAGS)
