"""Says which flags have a right answer that a language's SDK cannot hold."""

from __future__ import annotations

from typing import Any

from tck.core.flags import Flag


def inexpressible_answer(language: str, flag: Flag, *, is_value_left_out: bool) -> str | None:
    if language != "rust":
        return None
    if is_value_left_out or not flag.enabled or flag.default_variant is None:
        return "the code default without an error"
    if any(isinstance(value, list) for value in flag.variants.values()):
        return "a list as a flag's value"
    return "null" if _holds_null(flag.variants) else None


def _holds_null(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_holds_null, members))
