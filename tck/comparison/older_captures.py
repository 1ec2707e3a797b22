"""Recognises the labels of older captures, which say less than today's about what they hide."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tck.core.privacy import is_coincidence, labels_of, map_text
from tck.core.redaction import leaves
from tck.core.values import Opaque


def has_vague_label(text: str, context: Mapping[str, Any] | None) -> bool:
    """Whether it has "[url]" for any address, or the label of an attribute with several values without a number."""
    return "[url]" in text or any(
        f"[context.{name}]" in text and len({held for _, held in leaves({name: member})}) > 1
        for name, member in (context or {}).items()
    )


def without_false_echoes(fields: Any, context: Mapping[str, Any] | None) -> Any:
    """Restores short text, such as a variant "1", that older captures and allow lists took for an echo."""
    if not context or not isinstance(fields, dict):
        return fields
    echoes = {label: str(held) for _, label, held in labels_of(context)}

    def restored(member: Any, is_variant: bool) -> Any:
        short = {label: text for label, text in echoes.items() if is_coincidence(text, is_variant=is_variant)}
        return map_text(member, lambda text: short.get(text, text)) if short else member

    return {name: restored(member, name == "variant") for name, member in fields.items()}


def without_conversions(value: Any) -> Any:
    """Removes the note that an echoed integer came back as a float, or the reverse. Older captures lack that note."""
    if isinstance(value, dict):
        return {key: without_conversions(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_conversions(item) for item in value]
    if isinstance(value, Opaque) and value.type == "number":
        return Opaque(value.type, value.text.removesuffix(" as float").removesuffix(" as integer"))
    return value
