"""Evaluates and inspects JSONLogic, with flagd's operators other than `fractional`."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from json_logic import jsonLogic
from json_logic.builtins import BUILTINS, op_var, to_bool
from semver import Version

from tck.core.privacy import map_text, without_addresses
from tck.core.redaction import shortened
from tck.core.values import same

FLAG_KEY, TIMESTAMP = "$flagd.flagKey", "$flagd.timestamp"
# After their first argument, `var` reads an item of that list instead of the context.
_LOOPS = ("all", "some", "none", "map", "filter", "reduce")
_MAX_DEPTH = 100  # As for a document. A chain of `$ref`s could go deeper than Python's stack.
_INFIX = ("==", "===", "!=", "!==", "<", "<=", ">", ">=", "in", "starts_with", "ends_with", "and", "or")
_MEMBERS_SHOWN = 3
VERSION_TESTS: dict[str, Callable[[Version, Version], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "^": lambda one, another: one.major == another.major,
    "~": lambda one, another: (one.major, one.minor) == (another.major, another.minor),
}


class RuleError(Exception):
    """Raised if a rule cannot be evaluated for a context, as after a division by zero."""


@lru_cache(maxsize=4096)
def version_of(text: str) -> Version | None:
    """Parses a version as flagd does: it may start with "v", and may leave out the minor and patch numbers."""
    try:
        return Version.parse(re.sub("^[vV]", "", text), optional_minor_and_patch=True)
    except ValueError:
        return None


def _sem_ver(_: Any, *arguments: Any) -> bool | None:
    match arguments:
        case [left, str(test), right] if test in VERSION_TESTS:
            one, another = version_of(str(left)), version_of(str(right))
            return None if one is None or another is None else VERSION_TESTS[test](one, another)
    return None


def _on_text(test: Callable[[str, str], bool]) -> Callable[..., bool | None]:
    return lambda _, *texts: test(*texts) if list(map(type, texts)) == [str, str] else None


_OPERATORS = BUILTINS | {
    # The library takes true for 1, which flagd itself does not.
    "===": lambda _, one=None, another=None, *__: same(one, another),
    "!==": lambda _, one=None, another=None, *__: not same(one, another),
    "log": lambda _, value=None, *__: value,  # The library's prints the context.
    "starts_with": _on_text(str.startswith),
    "ends_with": _on_text(str.endswith),
    "sem_ver": _sem_ver,
}
_EVALUATED = {*_OPERATORS, *_LOOPS, "if", "?:", "and", "or"}


def evaluate(logic: Any, data: Mapping[str, Any]) -> Any:
    try:
        return jsonLogic(logic, data, _OPERATORS)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise RuleError from error


def truth_of(logic: Any, data: Mapping[str, Any]) -> bool | None:
    """Evaluates a condition. Returns None if that fails."""
    try:
        return bool(to_bool(evaluate(logic, data)))
    except RuleError:
        return None


def value_at(path: str, data: Mapping[str, Any]) -> Any:
    return op_var(data, path)


def operation(logic: Any) -> tuple[str | None, list[Any]]:
    """Splits logic into its operator and arguments. A constant or a list has no operator."""
    if not isinstance(logic, dict) or len(logic) != 1:
        return None, []
    [(name, arguments)] = logic.items()
    return name, arguments if isinstance(arguments, list) else [arguments]


def parts_of(logic: Any, *, in_loops: bool = True) -> Iterator[Any]:
    """Yields the logic, and every operation, list and constant in it."""
    pending = [logic]
    while pending:
        yield (part := pending.pop())
        name, arguments = operation(part)
        inner = part if isinstance(part, list) else arguments[:1] if name in _LOOPS and not in_loops else arguments
        pending += reversed(inner)


def path_of(logic: Any) -> str | None:
    """Returns the path that a `var` reads from the context, such as plan or user.country."""
    match operation(logic):
        case "var", [str(path), *_] if path and path.partition(".")[0] != "$flagd":
            return path
    return None


def attributes_in(logic: Any) -> tuple[str, ...]:
    """Returns the paths that the logic reads from the context."""
    paths: list[Any] = []
    for part in parts_of(logic, in_loops=False):
        match operation(part):
            case ("missing", [[*names]] | [*names]) | ("missing_some", [_, [*names]]):
                paths += names
            case _:
                paths.append(path_of(part))
    return tuple(dict.fromkeys(path for path in paths if path and isinstance(path, str)))


def unknown_in(logic: Any) -> str | None:
    """Names a part whose value does not follow from the context: the time, a hash, or an operator that we lack."""
    for name, arguments in map(operation, parts_of(logic)):
        if name is not None and name not in _EVALUATED:
            return name
        if name == "var" and arguments[:1] == [TIMESTAMP]:
            return TIMESTAMP
    return None


def expanded(logic: Any, evaluators: Mapping[str, Any], depth: int = 0) -> Any:
    """Replaces each `$ref` by its evaluator. One that is undefined or too deep stays, as an unknown operator."""
    if isinstance(logic, list):
        return [expanded(item, evaluators, depth + 1) if isinstance(item, (dict, list)) else item for item in logic]
    if not isinstance(logic, dict):
        return logic
    match operation(logic):
        case "$ref", [str(name)] if name in evaluators and depth < _MAX_DEPTH:
            return expanded(evaluators[name], evaluators, depth + 1)
    return {name: expanded(member, evaluators, depth + 1) for name, member in logic.items()}


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Builds a context from values by path. None is left out, and user.country replaces a `user` that is text."""
    context: dict[str, Any] = {}
    for path in sorted(values):
        if values[path] is not None:
            *outer, last = path.split(".")
            held = context
            for name in outer:
                held[name] = dict(held[name]) if isinstance(held.get(name), dict) else {}
                held = held[name]
            held[last] = values[path]
    return context


def described(logic: Any, limit: int = 120) -> str:
    """Writes logic for people, as in `plan == "pro"`. E-mail addresses are left out."""
    return shortened(_written(map_text(logic, without_addresses)), limit)


def _written(logic: Any, outer: str | None = None) -> str:
    name, arguments = operation(logic)
    if isinstance(logic, list):
        return f"[{', '.join([*map(_written, logic[:_MEMBERS_SHOWN]), *['…'] * (len(logic) > _MEMBERS_SHOWN)])}]"
    if name is None:
        return json.dumps(logic, ensure_ascii=False)
    if name == "var" and arguments and arguments[0]:
        return str(arguments[0])
    if name in _INFIX and len(arguments) > 1:
        text = f" {name} ".join(_written(argument, name) for argument in arguments)
        return text if outer is None or (outer in ("and", "or") and name not in ("and", "or")) else f"({text})"
    return f"{'not' if name == '!' else name}({', '.join(map(_written, arguments))})"
