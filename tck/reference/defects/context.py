"""Contexts that are lost, mangled or changed."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.flag_evaluation import Reason

from tck.core.flags import TARGETING_KEY, Flag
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


class StartingContextWins(ReferenceProvider):
    """Merges the context of its initialisation over each call's."""

    starting: MaybeContext = None

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.starting = evaluation_context
        super().initialize(evaluation_context)

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) | super().attributes(self.starting)


class EverydayNamesAreLost(ReferenceProvider):
    """Takes out the attributes that its vendor has fields for, requires text in them, and then forgets them."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        for name in ("email", "country"):
            given.pop(name, "").strip()
        return given


class DatetimeIsReadInLocalTime(ReferenceProvider):
    """Converts a datetime to the machine's time, and passes that on as UTC."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        moments = {name: one for name, one in given.items() if isinstance(one, datetime)}
        return given | {name: one.astimezone().replace(tzinfo=UTC) for name, one in moments.items()}


class RulesSeeOnlyScalars(ReferenceProvider):
    """Leaves lists and structures out of what a rule can read."""

    def follow_logic(self, flag: Flag, attributes: dict[str, Any]) -> str | None:
        return super().follow_logic(
            flag, {n: one for n, one in attributes.items() if not isinstance(one, (dict, list))}
        )


class RuleHashesItsOperand(ReferenceProvider):
    """Looks an attribute up in a set, which raises for a list or a structure."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        hash(tuple(one for name, one in self.attributes(context).items() if f"'{name}'" in str(flag.targeting)))
        return super().choose(flag, context)


class FlagNeedsADefaultVariant(ReferenceProvider):
    """Raises KeyError for a flag that has no default variant."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if flag.default_variant is None:
            raise KeyError(flag.key)
        return super().choose(flag, context)
