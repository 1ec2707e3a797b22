"""Compares the fields of two answers, events or calls. A redacted part is never called equal to another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tck.comparison.older_captures import has_vague_label, without_conversions
from tck.core.privacy import is_hidden, kind_of
from tck.core.redaction import REDACTED
from tck.core.values import Opaque, encode, same

Fields = Mapping[str, Any]
_Disagreement = Literal["difference", "doubt"]


@dataclass(frozen=True)
class Comparer:
    """Compares two answers, events or calls. 10 equals 10.0 only if a side has `one_number_type`."""

    one_number_type: bool

    def compare(self, left: Fields, right: Fields, context: Fields | None = None) -> tuple[tuple[str, ...], bool]:
        """Returns the fields that differ, and whether redaction prevented a full comparison.

        `context` is the evaluation context of two captured answers.
        """
        if left.get("outcome") != right.get("outcome"):
            return ("outcome",), False
        differing, in_doubt = [], False
        for name, one in left.items():
            another = right[name]
            if one is another is None:
                continue
            found = set(self._disagreements(one, another, context))
            in_doubt = in_doubt or "doubt" in found
            if "difference" in found:
                differing.append(name)
        return tuple(differing), in_doubt

    def _disagreements(self, one: Any, another: Any, context: Fields | None) -> Iterator[_Disagreement]:
        if not (_is_partly_hidden(one, context) or _is_partly_hidden(another, context)):
            if same(one, another, one_number_type=self.one_number_type):
                return
            if not same(without_conversions(one), without_conversions(another), one_number_type=self.one_number_type):
                yield "difference"
            elif not self.one_number_type:
                yield "doubt"  # An older capture does not say whether an echoed number kept its type.
            return
        yield "doubt"
        pairs: Iterable[tuple[Any, Any]] = ()
        if isinstance(one, list) and isinstance(another, list):
            if len(one) != len(another):
                yield "difference"
            pairs = zip(one, another, strict=False)
        elif isinstance(one, dict) and isinstance(another, dict):
            if one.keys() != another.keys() and not _is_partly_hidden([*one, *another], context):
                yield "difference"
            pairs = ((one[key], another[key]) for key in one if key in another and not _is_partly_hidden(key, context))
        elif _kinds(one).isdisjoint(_kinds(another)):
            yield "difference"
        for pair in pairs:
            yield from self._disagreements(*pair, context)


def evidence(fields: Fields, names: Iterable[str]) -> dict[str, Any]:
    """Returns the named fields as JSON, with keys sorted at every depth so that the output is stable."""
    return {name: encode(_sorted(fields[name])) for name in names}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _is_partly_hidden(value: Any, context: Fields | None) -> bool:
    if isinstance(value, str):
        return "[" in value and (REDACTED in value or has_vague_label(value, context))
    if isinstance(value, dict):
        return _is_partly_hidden([*value, *value.values()], context)
    if isinstance(value, list):
        return any(_is_partly_hidden(item, context) for item in value)
    if isinstance(value, Opaque):
        return is_hidden(value) or not value.is_recorded or _is_partly_hidden(value.text, context)
    return False


def _kinds(value: Any) -> set[str]:
    """Returns the kinds of value that it may be. --redact turns an echoed number into "other"."""
    return {"number", "other"} if isinstance(value, Opaque) and value.type == "number" else {kind_of(value)}
