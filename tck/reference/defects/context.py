"""Contexts that are lost, mangled or changed."""

from __future__ import annotations

import json
from datetime import datetime
from typing import Any

from tck.core.flags import TARGETING_KEY
from tck.core.values import FlagType
from tck.reference.provider import Details, MaybeContext, ReferenceProvider


class TargetingKeyIsDropped(ReferenceProvider):
    """Does not pass the targeting key on."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return dict(context.attributes) if context else {}


class TargetingKeyInLowerCase(ReferenceProvider):
    """Lowers the case of the targeting key."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {
            name: value.lower() if name == TARGETING_KEY else value
            for name, value in super().attributes(context).items()
        }


class TargetingKeyMustBeAscii(ReferenceProvider):
    """Puts the targeting key into a header, so it fails unless the key is ASCII."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        if context and context.targeting_key:
            context.targeting_key.encode("ascii")
        return super().attributes(context)


class NoContextRaises(ReferenceProvider):
    """Raises when the context is None."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        if context is None:
            raise AttributeError("'NoneType' object has no attribute 'attributes'")
        return super().attributes(context)


class AttributesAreDropped(ReferenceProvider):
    """Passes on the targeting key alone."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {name: value for name, value in super().attributes(context).items() if name == TARGETING_KEY}


class AttributesNeedATargetingKey(ReferenceProvider):
    """Ignores a context that has no targeting key."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) if context and context.targeting_key else {}


class FalsyAttributesAreDropped(ReferenceProvider):
    """Leaves out attributes that are false, 0 or empty."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {name: value for name, value in super().attributes(context).items() if value}


class AttributesAsText(ReferenceProvider):
    """Sends every attribute as text."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {name: str(value) for name, value in super().attributes(context).items()}


class DigitsBecomeNumbers(ReferenceProvider):
    """Sends text that looks like a number as a number."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context).items()
        return {name: int(value) if isinstance(value, str) and value.isdecimal() else value for name, value in given}


class AttributeNamesInLowerCase(ReferenceProvider):
    """Lowers the case of attribute names."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {
            name if name == TARGETING_KEY else name.lower(): value
            for name, value in super().attributes(context).items()
        }


class OnlyTheFirstAttributes(ReferenceProvider):
    """Passes on no more than ten attributes."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return dict(list(super().attributes(context).items())[:10])


class DatetimeRaises(ReferenceProvider):
    """Writes the context as JSON, which has no datetime."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return dict(json.loads(json.dumps(super().attributes(context))))


class NestedDatetimeRaises(ReferenceProvider):
    """Converts a datetime attribute, but not one inside a structure."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        json.dumps([value for value in given.values() if not isinstance(value, datetime)])
        return given


class NullAttributeRaises(ReferenceProvider):
    """Raises for an attribute that is None."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        if None in (given := super().attributes(context)).values():
            raise TypeError("unsupported attribute type NoneType")
        return given


class ContextSticks(ReferenceProvider):
    """Merges each context into one that it keeps."""

    kept: dict[str, Any] | None = None

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        self.kept = (self.kept or {}) | super().attributes(context)
        return self.kept


class ContextIsChanged(ReferenceProvider):
    """Writes the targeting key into the caller's attributes."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if context and context.targeting_key and isinstance(context.attributes, dict):
            context.attributes[TARGETING_KEY] = context.targeting_key
        return super().resolve(type, key, default, context)


class AttributesAreConvertedInPlace(ReferenceProvider):
    """Converts the caller's own attributes to JSON values, in place."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if context and isinstance(context.attributes, dict):
            fit = json.loads(json.dumps(context.attributes, default=str))
            context.attributes.update({name: "" if value is None else value for name, value in fit.items()})
        return super().resolve(type, key, default, context)


class DefaultIsChanged(ReferenceProvider):
    """Uses the caller's default as a scratch dict."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if isinstance(default, dict) and "title" in default:
            default["key"] = key
        return super().resolve(type, key, default, context)


class TargetingKeyIsTrimmed(ReferenceProvider):
    """Strips white space from the targeting key."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        return given | ({TARGETING_KEY: given[TARGETING_KEY].strip()} if TARGETING_KEY in given else {})


class AttributeReplacesTheTargetingKey(ReferenceProvider):
    """Lets an attribute called "key" overwrite the targeting key."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        return given | ({TARGETING_KEY: given["key"]} if "key" in given else {})
