"""How a target or a factory is named: `file.py` or `module`, with an optional `:variable`."""

from __future__ import annotations


def split_target(target: str) -> tuple[str, str | None]:
    source, _, variable = target.rpartition(":")
    return (source, variable) if source and variable.isidentifier() else (target, None)


def names_a_file(source: str) -> bool:
    """Otherwise it is a module's dotted name."""
    return source.endswith(".py") or not all(part.isidentifier() for part in source.split("."))
