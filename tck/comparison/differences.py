"""The one rule for what counts as a difference between two answers, two events or two calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tck.core.privacy import is_hidden, kind_of, vague_labels
from tck.core.redaction import REDACTED
from tck.core.values import Opaque, encode, same

Fields = Mapping[str, Any]
_Disagreement = Literal["difference", "doubt"]


@dataclass(frozen=True)
class Comparer:
    """10 equals 10.0 only if a side has `one_number_type`."""

    one_number_type: bool

    def apply(self, left: Fields, right: Fields, context: Fields | None = None) -> tuple[tuple[str, ...], bool]:
        """The fields that differ, and whether anything is hidden, and so can neither be called equal nor allowed.

        `context` is the one that two captured answers were given for.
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
        if not (_is_incomplete(one, context) or _is_incomplete(another, context)):
            if same(one, another, one_number_type=self.one_number_type):
                return
            if not same(_unconverted(one), _unconverted(another), one_number_type=self.one_number_type):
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
            if one.keys() != another.keys() and not _is_incomplete([*one, *another], context):
                yield "difference"
            pairs = ((one[key], another[key]) for key in one if key in another and not _is_incomplete(key, context))
        elif _kinds(one).isdisjoint(_kinds(another)):
            yield "difference"
        for pair in pairs:
            yield from self._disagreements(*pair, context)


def evidence(fields: Fields, names: Iterable[str]) -> dict[str, Any]:
    """Keys are sorted at every depth, since their order means nothing and must not show in the output."""
    return {name: encode(_sorted(fields[name])) for name in names}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _is_incomplete(value: Any, context: Fields | None) -> bool:
    if isinstance(value, str):
        if "[" not in value:
            return False
        vague = vague_labels(context) if context and "[context." in value else ()
        # Older captures have a bare "[url]" for any address in metadata.
        return any(mark in value for mark in (REDACTED, "[url]", *vague))
    if isinstance(value, dict):
        return _is_incomplete([*value, *value.values()], context)
    if isinstance(value, list):
        return any(_is_incomplete(item, context) for item in value)
    if isinstance(value, Opaque):
        return is_hidden(value) or not value.is_recorded or _is_incomplete(value.text, context)
    return False


def _kinds(value: Any) -> set[str]:
    """An echoed number is a number, and with --redact it has become "other"."""
    return {"number", "other"} if _is_echoed_number(value) else {kind_of(value)}


def _is_echoed_number(value: Any) -> bool:
    return isinstance(value, Opaque) and value.type == "number"


def _unconverted(value: Any) -> Any:
    """Without the note that an echoed integer came back as a float, or the other way round."""
    if isinstance(value, dict):
        return {key: _unconverted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unconverted(item) for item in value]
    if _is_echoed_number(value):
        return Opaque(value.type, value.text.removesuffix(" as float").removesuffix(" as integer"))
    return value
