"""Types that are confused."""

from __future__ import annotations

import json
from typing import Any

from openfeature.exception import (
    ParseError,
    TypeMismatchError,
)

from tck.core.values import FlagType, type_of
from tck.reference.provider import ReferenceProvider


class TypesAreLeftToTheSdk(ReferenceProvider):
    """Returns the value whatever type was asked for."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return value


class TypesAreForced(ReferenceProvider):
    """Casts the value to whatever type was asked for."""

    def convert(self, value: Any, type: FlagType) -> Any:
        try:
            return {"boolean": bool, "string": str, "integer": int, "float": float}[type](value)
        except (KeyError, TypeError, ValueError):
            return super().convert(value, type)


class BooleanIsANumber(ReferenceProvider):
    """Serves true as 1."""

    def convert(self, value: Any, type: FlagType) -> Any:
        is_number = isinstance(value, bool) and type in ("integer", "float")
        return super().convert(int(value) if is_number else value, type)


class JsonTextIsAStructure(ReferenceProvider):
    """Serves text that holds JSON as a structure."""

    def convert(self, value: Any, type: FlagType) -> Any:
        is_json = type == "object" and isinstance(value, str) and value.startswith("{")
        return json.loads(value) if is_json else super().convert(value, type)


class FalsySkipsTheTypeCheck(ReferenceProvider):
    """Checks the type only of a value that is truthy."""

    def convert(self, value: Any, type: FlagType) -> Any:
        zero = {"boolean": False, "string": "", "integer": 0, "float": 0.0, "object": value}[type]
        return super().convert(value, type) if value else zero


class FractionIsDropped(ReferenceProvider):
    """Serves 0.5 as the integer 0."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return int(value) if isinstance(value, float) and type == "integer" else super().convert(value, type)


class NumbersNeverConvert(ReferenceProvider):
    """Refuses 10.0 as an integer, and 10 as a float."""

    def convert(self, value: Any, type: FlagType) -> Any:
        if type_of(value) != type:
            raise TypeMismatchError(type)
        return value


class MismatchIsAParseError(ReferenceProvider):
    """Reports a wrong type as PARSE_ERROR."""

    def convert(self, value: Any, type: FlagType) -> Any:
        try:
            return super().convert(value, type)
        except TypeMismatchError as error:
            raise ParseError(error.error_message) from None
