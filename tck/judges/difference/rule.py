"""The one rule for what counts as a difference between two answers, two events or two calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tck.model.privacy import is_hidden, kind_of
from tck.model.secrets import REDACTED
from tck.model.values import Opaque, encode, same

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Rule:
    """10 equals 10.0 only if a side has `one_number_type`."""

    one_number_type: bool

    def apply(self, left: Fields, right: Fields) -> tuple[tuple[str, ...], bool]:
        """The fields that differ, and whether any other is hidden, and so cannot be called equal."""
        if left.get("outcome") != right.get("outcome"):
            return ("outcome",), False
        differing, in_doubt = [], False
        for name, one in left.items():
            another = right[name]
            if one is another is None:
                continue
            if _is_incomplete(one) or _is_incomplete(another):
                if kind_of(one) == kind_of(another):
                    in_doubt = True
                else:
                    differing.append(name)
            elif not same(one, another, one_number_type=self.one_number_type):
                differing.append(name)
        return tuple(differing), in_doubt


def evidence(fields: Fields, names: Iterable[str]) -> dict[str, Any]:
    """Keys are sorted at every depth, since their order means nothing and must not show in the output."""
    return {name: encode(_sorted(fields[name])) for name in names}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _is_incomplete(value: Any) -> bool:
    if isinstance(value, str):
        return REDACTED in value
    if isinstance(value, dict):
        return any(map(_is_incomplete, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(_is_incomplete, value))
    return isinstance(value, Opaque) and (is_hidden(value) or not value.is_recorded or REDACTED in value.text)
