"""Reads YAML the way flagd does, which is with Go's yaml.v3 and then as JSON.

PyYAML only parses here, and builds no objects: its own loaders follow YAML 1.1, where the variant `on` is true.
A value that flagd would silently convert, such as 007, is refused.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from tck.core.errors import SetupError
from tck.core.values import show

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# Aliases may expand to this many values, or to as much text as the largest YAML file holds.
_MAX_FROM_ALIASES = 1_000_000
_CHARACTERS_PER_VALUE = 32
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"bool": bool, "int": int, "float": float, "null": type(None)}
_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")
_INTEGER = re.compile(r"[-+]?([0-9]+|0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_DAY, _TIME = r"\d{4}-\d\d?-\d\d?", r"\d\d?:\d\d?:\d\d?([.,]\d+)?"
_TIMESTAMP = re.compile(rf"{_DAY}([Tt]{_TIME}(Z|[-+]\d\d:\d\d)| +{_TIME})?", re.ASCII)
_AS_GO_WRITES_IT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{0,8}[1-9])?(Z|[-+](?!00:00)\d\d:\d\d)")
_QUOTE_IT = "If it is text, put it in quotes."


class _Node(NamedTuple):
    """A value, with its size and depth after its aliases are expanded."""

    value: Any
    size: int = 1
    depth: int = 0


def parse_yaml(text: str, name: object, max_depth: int) -> Any:
    """Parses YAML into plain JSON values. Aliases of one anchor share an object."""
    try:
        return _Builder(yaml.parse(text, _LOADER), name, max_depth).document()
    except yaml.MarkedYAMLError as error:
        place = f"{name}:{mark.line + 1}:{mark.column + 1}" if (mark := error.problem_mark) else name
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise SetupError(f"{place}: this is not YAML: {cause}.") from None
    except yaml.YAMLError as error:
        raise SetupError(f"{name}: this is not YAML: {str(error).splitlines()[0]}.") from None


class _Builder:
    def __init__(self, events: Iterator[Any], name: object, max_depth: int) -> None:
        self._events, self._name, self._max_depth = events, name, max_depth
        self._anchors: dict[str, _Node] = {}
        self._from_aliases = 0

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        found = None
        for number, start in enumerate(starts):
            if (value := self._node(next(self._events), 0).value) is not None:
                if number:
                    raise self._error(start, "a second document starts here, and flagd reads only the first")
                found = value
        if found is None:
            raise SetupError(f"{self._name} is empty.")
        return found

    def _node(self, event: Any, depth: int) -> _Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        self._anchors.pop(event.anchor, None)
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(self._scalar(event), 1 + len(event.value) // _CHARACTERS_PER_VALUE)
        else:
            self._check_depth(event, depth + 1)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            if event.tag not in (None, _TAG + ("seq" if is_list else "map")):
                raise self._unknown_tag(event)
            node = self._sequence(depth + 1) if is_list else self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> _Node:
        if (node := self._anchors.get(event.anchor)) is None:
            raise self._error(event, f"*{event.anchor[:40]} names no anchor that is complete before it", _QUOTE_IT)
        self._check_depth(event, depth + node.depth)
        self._from_aliases += node.size
        if self._from_aliases > _MAX_FROM_ALIASES:
            raise self._error(event, f"the aliases stand for more than the limit of {_MAX_FROM_ALIASES:,} values")
        return node

    def _sequence(self, depth: int) -> _Node:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._node(event, depth))
        return _around([item.value for item in items], items)

    def _mapping(self, depth: int) -> _Node:
        members: dict[str, Any] = {}
        merged: list[Any] | None = None
        parts = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, part = self._key(event, depth), self._node(next(self._events), depth)
            parts += [_Node(key, len(key) // _CHARACTERS_PER_VALUE), part]
            if key in members or (key == "<<" and merged is not None):
                raise self._error(event, f"the key {show(key, 80)} appears twice in one mapping")
            if key == "<<" and not getattr(event, "style", None):
                merged = part.value if isinstance(part.value, list) else [part.value]
                if not all(isinstance(source, dict) for source in merged):
                    raise self._error(event, "<< takes a mapping, or a list of mappings")
            else:
                members[key] = part.value
        for source in merged or ():  # A mapping's own keys win, and then those of the earlier source.
            members |= {key: value for key, value in source.items() if key not in members}
        return _around(members, parts)

    def _key(self, event: Any, depth: int) -> str:
        """Reads a key. One such as 1 or true is accepted only if flagd's conversion to text keeps its spelling."""
        if isinstance(key := self._node(event, depth).value, str):
            return key
        if isinstance(key, int) and str(key).lower() == getattr(event, "value", None):
            return str(event.value)
        what = f"the key {show(event.value, 40)}" if isinstance(event, yaml.ScalarEvent) else "this key"
        raise self._error(event, f"{what} is not text", "Put it in quotes.")

    def _scalar(self, event: Any) -> Any:
        if event.tag == f"{_TAG}str" or (event.tag is None and event.style):
            return event.value
        wanted = _TAGGED_TYPES.get(event.tag.removeprefix(_TAG)) if event.tag else None
        if event.tag and not wanted:
            raise self._unknown_tag(event)
        try:
            value = _plain(event.value)
        except ValueError as error:
            raise self._error(event, f"{show(event.value, 40)} {error}", _QUOTE_IT) from None
        value = float(value) if wanted is float and type(value) is int else value
        if wanted and type(value) is not wanted:
            raise self._error(event, f"{show(event.value, 40)} does not fit its tag")
        return value

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > self._max_depth:
            raise self._error(event, f"this is nested more deeply than the limit of {self._max_depth} levels")

    def _unknown_tag(self, event: Any) -> SetupError:
        return self._error(
            event, f"the tag {show(event.tag.replace(_TAG, '!!'), 60)} has no meaning in JSON", _QUOTE_IT
        )

    def _error(self, event: Any, cause: str, hint: str | None = None) -> SetupError:
        return SetupError(f"{self._name}:{event.start_mark.line + 1}: {cause}.", hint)


def _around(value: Any, parts: list[_Node]) -> _Node:
    return _Node(value, 1 + sum(part.size for part in parts), 1 + max((part.depth for part in parts), default=0))


def _plain(text: str) -> Any:
    """Parses an unquoted scalar. A ValueError's message continues a sentence that starts with the scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _TIMESTAMP.fullmatch(text) and not _AS_GO_WRITES_IT.fullmatch(text):
        raise ValueError("could be text, or a time that flagd rewrites in the form 2030-01-31T00:00:00Z")
    # Go ignores any underscore, but after a leading dot only one between digits.
    digits = re.sub(r"(?<=\d)_(?=\d)", "", text) if text[0] == "." else text.replace("_", "")
    if _LEADING_ZERO.fullmatch(digits):
        raise ValueError("could be text, a decimal number or an octal one, and flagd would drop its zero")
    if _INTEGER.fullmatch(digits):
        if len(digits) > 70 or not -(2**63) <= int(digits, 0) < 2 ** (63 if digits[0] == "+" else 64):
            raise ValueError("is too large a whole number for flagd to keep")
        return int(digits, 0)
    if _NOT_FINITE.fullmatch(text) or (_FLOAT.fullmatch(digits) and not math.isfinite(float(digits))):
        raise ValueError("is a number that JSON cannot hold")
    return float(digits) if _FLOAT.fullmatch(digits) else text
