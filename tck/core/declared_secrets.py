"""Reads the `secrets=` of an adoption from its source, without running it.

A file can print a secret, or fail with one in its traceback, before it reaches the call of `Adoption`.
"""

from __future__ import annotations

import ast
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any


def declared_secrets(path: Path, variables: Mapping[str, Any] | None = None) -> list[str]:
    """The secrets that are literals or environment variables, or variables that are assigned one of those once.

    `variables` are the module's globals if it has run in part. Any secret that they hold is found too.
    """
    try:
        source = path.read_bytes()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The import gives them again.
            nodes = list(ast.walk(ast.parse(source))) if b"secrets" in source else []
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []
    assigned = _assigned_once(nodes)
    calls = [node for node in nodes if isinstance(node, ast.Call) and _last_name(node.func) == "Adoption"]
    given = [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "secrets"]
    return [secret for node in given for secret in _strings(node, assigned, variables or {})]


def _assigned_once(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    stores = Counter(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    assigned = {}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if stores[name] == 1:
                    assigned[name] = value
    return assigned


def _strings(node: ast.expr, assigned: dict[str, ast.expr], variables: Mapping[str, Any]) -> Iterator[str]:
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            for item in items:
                yield from _strings(item, assigned, variables)
        case ast.Starred(inner):
            yield from _strings(inner, assigned, variables)
        case ast.Name(name) if name in variables:
            yield from strings_in(variables[name])
        case ast.Name(name) if name in assigned:
            yield from _strings(assigned.pop(name), assigned, variables)  # Once, since it may refer to itself.
        case ast.Subscript(source, ast.Constant(str(name))) if _last_name(source) == "environ":
            yield os.environ.get(name, "")
        case ast.Call(function, [ast.Constant(str(name)), *default]) if _reads_the_environment(function):
            yield from [os.environ[name]] if name in os.environ else _strings(ast.List(default), assigned, variables)


def strings_in(given: Any) -> list[str]:
    """The strings in a value of `secrets=`. An iterator is left unread, for the adoption."""
    items = given if isinstance(given, (list, tuple, set, frozenset)) else [given]
    return [item for item in items if isinstance(item, str)]


def _reads_the_environment(function: ast.expr) -> bool:
    is_get = isinstance(function, ast.Attribute) and function.attr == "get" and _last_name(function.value) == "environ"
    return is_get or _last_name(function) == "getenv"


def _last_name(node: ast.expr) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else None
