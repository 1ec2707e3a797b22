"""Values that come out wrong: mangled, of a confused type, or another flag's."""

from __future__ import annotations

import contextlib
import json
import posixpath
import struct
from collections import UserDict
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from openfeature.exception import FlagNotFoundError, ParseError, TypeMismatchError
from openfeature.flag_evaluation import FlagResolutionDetails, Reason

from tck.core.flags import Flag
from tck.core.values import FlagType, type_of
from tck.reference.provider import Details, MaybeContext, ReferenceProvider


class AlwaysTheDefault(ReferenceProvider):
    """Gives the code default for every flag, with no error."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return FlagResolutionDetails(default)


class FalsyValueIsAbsent(ReferenceProvider):
    """Treats false, 0, "" and an empty structure as no value."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        return replace(details, value=details.value or default)


class FalsyDefaultIsLost(ReferenceProvider):
    """Replaces a default of 0 or "" with None."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return super().resolve(type, key, default or None, context)


class DefaultMeansNotFound(ReferenceProvider):
    """Concludes that a flag is missing when its value equals the default."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        if details.variant and details.value == default:
            raise FlagNotFoundError(key)
        return details


class StructureMergedIntoDefault(ReferenceProvider):
    """Adds the default's members to a structure."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        both = isinstance(default, dict) and isinstance(details.value, dict)
        return replace(details, value=default | details.value) if both else details


class DisabledIsIgnored(ReferenceProvider):
    """Serves a disabled flag as if it were enabled."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        return super().choose(flag.replace(enabled=True), context)


class RuleBeatsDisabled(ReferenceProvider):
    """Applies a disabled flag's rules."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        return super().choose(flag.replace(enabled=True) if flag.rules else flag, context)


class _Mangling(ReferenceProvider):
    """Passes the value, and everything in it, through `mangle`."""

    def mangle(self, value: Any) -> Any:
        raise NotImplementedError

    def convert(self, value: Any, type: FlagType) -> Any:
        return self._walk(super().convert(value, type))

    def _walk(self, value: Any) -> Any:
        if isinstance(value, dict):
            value = {key: self._walk(item) for key, item in value.items()}
        elif isinstance(value, list):
            value = [self._walk(item) for item in value]
        return self.mangle(value)


class SinglePrecisionFloats(_Mangling):
    """Passes floats through 32 bits."""

    def mangle(self, value: Any) -> Any:
        return struct.unpack("f", struct.pack("f", value))[0] if isinstance(value, float) else value


class IntegersOf32Bits(_Mangling):
    """Wraps integers at 32 bits."""

    def mangle(self, value: Any) -> Any:
        return (value + 2**31) % 2**32 - 2**31 if type_of(value) == "integer" else value


class SignIsLost(_Mangling):
    """Drops the sign of a number."""

    def mangle(self, value: Any) -> Any:
        return abs(value) if type_of(value) in ("integer", "float") else value


class TextIsParsed(_Mangling):
    """Reads text as JSON whenever it can."""

    def mangle(self, value: Any) -> Any:
        with contextlib.suppress(TypeError, ValueError):
            return json.loads(value)
        return value


class TextIsTrimmed(_Mangling):
    """Strips white space from text."""

    def mangle(self, value: Any) -> Any:
        return value.strip() if isinstance(value, str) else value


class TextInTheWrongEncoding(_Mangling):
    """Reads UTF-8 as Latin-1."""

    def mangle(self, value: Any) -> Any:
        return value.encode().decode("latin-1") if isinstance(value, str) else value


class NullsAreDropped(_Mangling):
    """Leaves null members out of a structure."""

    def mangle(self, value: Any) -> Any:
        return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


class MemberNamesInLowerCase(_Mangling):
    """Lowers the case of a structure's member names."""

    def mangle(self, value: Any) -> Any:
        return {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else value


class IntegersInsideBecomeFloats(ReferenceProvider):
    """Takes a structure through a wire format that has only floats."""

    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        return json.loads(json.dumps(value), parse_int=float) if type == "object" else value


class WireTypeInside(ReferenceProvider):
    """Converts only the top level of a structure, and leaves wire types inside it."""

    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        if not isinstance(value, dict):
            return value
        return {key: UserDict(item) if isinstance(item, dict) else item for key, item in value.items()}


class StructureAsJsonText(ReferenceProvider):
    """Returns a structure as JSON text."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return json.dumps(super().convert(value, type)) if type == "object" else super().convert(value, type)


class ScalarIsWrapped(ReferenceProvider):
    """Serves any value as a structure with one member."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return {"value": value} if type == "object" != type_of(value) else super().convert(value, type)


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


class KeyIsNotEscaped(ReferenceProvider):
    """Puts the key into a URL as it is."""

    def find(self, key: str) -> Flag:
        return super().find(unquote(posixpath.normpath(urlsplit(f"/{key}").path))[1:])


class KeyIsDecodedAsAForm(ReferenceProvider):
    """Reads a plus sign in the key as a space."""

    def find(self, key: str) -> Flag:
        return super().find(key.replace("+", " "))


class KeyInLowerCase(ReferenceProvider):
    """Lowers the case of the key."""

    def find(self, key: str) -> Flag:
        return super().find(key.lower())


class KeyIsMadeAnIdentifier(ReferenceProvider):
    """Turns all punctuation in the key into hyphens."""

    def find(self, key: str) -> Flag:
        return super().find("".join(c if c.isascii() and c.isalnum() else "-" for c in key))


class KeyIsAPath(ReferenceProvider):
    """Treats a dot in the key as a path into a flag's value."""

    def find(self, key: str) -> Flag:
        return super().find(key.partition(".")[0])


class KeyIsAPrefix(ReferenceProvider):
    """Takes the first flag whose key starts with the one asked for."""

    def find(self, key: str) -> Flag:
        return super().find(next((known for known in self.flags or () if known.startswith(key)), key))


class InheritedNamesAreFlags(ReferenceProvider):
    """Finds a flag for names such as toString, as a lookup on a JavaScript object would."""

    def find(self, key: str) -> Flag:
        return Flag(key, value="[object Object]") if key in ("constructor", "__proto__") else super().find(key)
