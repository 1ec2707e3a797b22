"""Limits generated flags and requests to what an adoption declares, and its backend and language support."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from tck.core.errors import folded
from tck.core.flags import TARGETING_KEY, Flag, FlagSet, is_numeral
from tck.core.observations import Request
from tck.core.values import same, type_of
from tck.exploration.tables import ROUND, InnerRule

# "model" is the reference's store, which holds our flags as they are. "flagd" takes them in flagd's format, and
# "vendor" translates them in a way that we cannot see. "canonical" serves no flags of ours.
BackendKind = Literal["model", "flagd", "vendor", "canonical"]

MAX_INT32, MAX_SAFE_INTEGER = 2**31 - 1, 2**53 - 1
_PLAIN_KEY = re.compile(r"[a-z][a-z0-9-]{0,63}")
_PLAIN_TEXT = re.compile(
    r"(?!true$|false$|null$|none$|nan$|inf)([A-Za-z][A-Za-z0-9 !-]{0,62}[A-Za-z0-9!]|[a-z]|)", re.I
)
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
# Vendors treat these names specially, so a rule on one may not read the attribute.
_VENDORS_NAME = re.compile(
    "anonymous|appname|country|currenttime|email|environment|id|identifier|key|kind|name|privateattributes|properties|"
    "remoteaddress|sessionid|targetingkey|traits|transient|userid|value"
)
# Applications target these most, so a rule on one must work everywhere, as long as it holds text.
EVERYDAY_NAMES = ("email", "country")
# Every JavaScript object inherits these, including a context.
_INHERITED = frozenset({"__proto__", "constructor", "toString", "valueOf", "hasOwnProperty"})


@dataclass(frozen=True)
class Profile:
    """The facts about an adoption that limit its scenarios. `base` names the attributes of its base context."""

    declared: frozenset[str]
    backend: BackendKind
    language: str = "python"
    can_change: bool = True
    # Whether an evaluation stays in one process, and so takes microseconds.
    is_in_process: bool = False
    is_client_side: bool = False
    base: Sequence[str] = ()
    canonical: FlagSet = field(default_factory=FlagSet)
    driver_lacks: Sequence[str] = ()

    def has(self, *tags: str) -> bool:
        return self.declared.issuperset(tags)

    @property
    def follows_changes(self) -> bool:
        return self.can_change and (self.has("@live-updates") or self.has("@configuration-change"))

    @property
    def has_known_rules(self) -> bool:
        """Whether we know exactly how the backend evaluates rules."""
        return self.backend in ("model", "flagd")

    def can_serve(self, flag: Flag) -> bool:
        """Whether the provider has promised to serve the flag, and the backend can store it unchanged."""
        if not self.has(*needs_of_flag(flag)):
            return False
        if self.backend == "canonical":
            return flag.key in self.canonical
        if self.backend != "model" and len({isinstance(value, list) for value in flag.variants.values()}) > 1:
            return False  # A backend may refuse a list, and with it the flag's other variants.
        inner = [rule for rule in flag.rules if isinstance(rule, InnerRule)]
        if inner and (len(inner) < len(flag.rules) or not self.has_known_rules):
            return False
        names = [*flag.variants, *flag.metadata]
        return (
            self.can_name(flag.key)
            and all(self._can_be_a_member(name) for name in names)
            # The Python SDK treats an empty targeting key as absent.
            and all((rule.attribute, rule.value) != (TARGETING_KEY, "") for rule in flag.rules)
            and all(
                self.can_rule_on(r.attribute.partition(".")[0] if inner else r.attribute, r.value) for r in flag.rules
            )
            and self.can_carry([flag.variants, flag.metadata, [rule.value for rule in flag.rules]])
        )

    def can_name(self, key: str) -> bool:
        """Whether the backend supports this flag key.

        A URL path cannot have an empty or dot segment, and an environment variable's name cannot have an equals sign.
        """
        if self.backend == "model":
            return True
        if self.backend == "flagd":
            return key not in ("", ".", "..", "$comment") and len(quote(key)) < 4000
        return 2 < len(key) <= 200 and key.isprintable() and "=" not in key

    def can_rule_on(self, name: str, value: Any) -> bool:
        """Whether a rule can read an attribute with this name and value."""
        if name == TARGETING_KEY:
            return True
        if name in self.base or (self.language == "javascript" and name in _INHERITED):
            return False
        if self.backend == "flagd":  # In JSONLogic a dot reaches into a structure, and a number into a list.
            return bool(name) and "." not in name and not name.startswith("$flagd") and not name.isdecimal()
        is_ordinary = bool(_PLAIN_NAME.fullmatch(name)) and not _VENDORS_NAME.fullmatch(folded(name))
        return self.backend == "model" or is_ordinary or (name in EVERYDAY_NAMES and isinstance(value, str))

    def can_carry(self, value: Any) -> bool:
        """Whether the value is within the backend's and the language's limits on depth, size and integers."""
        is_tagged = "tagged" not in self.driver_lacks
        largest = 2**64 if (self.backend, self.language) == ("model", "python") and is_tagged else MAX_SAFE_INTEGER
        deepest, longest = (24, 200_000) if self.has_known_rules else (10, 5000)
        for part, depth in parts(value):
            if depth > deepest or (type(part) is int and abs(part) > largest):
                return False
            if not is_tagged and (isinstance(part, datetime) or (isinstance(part, float) and not math.isfinite(part))):
                return False
            if isinstance(part, str) and (len(part) > longest or ("\0" in part and not self.has_known_rules)):
                return False
        return True

    def can_ask(self, request: Request) -> bool:
        if not self.can_name(request.flag) or not self.can_carry(request.default):
            return False
        uses = {"direct": request.via == "provider", "minimal": request.style == "minimal", "tamper": request.tamper}
        if any(uses.get(feature) for feature in self.driver_lacks):
            return False
        if (context := request.context) is None:
            return True
        if context.targeting_key == "" and (TARGETING_KEY in self.base or not self.has_known_rules):
            return False
        for name, value in context.attributes.items():
            # The spec does not say whether an attribute of that name or the targeting key itself counts.
            if name == TARGETING_KEY or not (self.can_rule_on(name, value) or self._can_be_unread(name)):
                return False
        return self.can_carry([context.targeting_key, context.attributes])

    def decides(self, flag: Flag, request: Request) -> bool:
        """Whether only one choice of rule is right for this request.

        A vendor may decide whether "42" matches 42 or "042", and which of two matching rules wins.
        """
        attributes = request.context.flat() if request.context else {}
        for rule in flag.rules:
            # JSONLogic's libraries differ on other types, and on paths through text or through nothing.
            is_read = rule.attribute.partition(".")[0] in attributes
            if (
                isinstance(rule, InnerRule)
                and is_read
                and {*map(type, rule.found_in(attributes))} != {type(rule.value)}
            ):
                return False
        for rule in (rule for rule in flag.rules if rule.attribute in attributes):
            given = attributes[rule.attribute]
            if not self.has_known_rules and given != rule.value and is_numeral(given) and is_numeral(rule.value):
                return False
            kinds = {type_of(given), type_of(rule.value)}
            if len(kinds) > 1 and self.backend != "model":
                is_word = isinstance(rule.value, str) and rule.value[:1].isalnum()  # It is compared with "==".
                is_loose = is_word or kinds & {None, "object"} or kinds == {"integer", "float"}
                if is_loose or not self.has_known_rules:
                    return False
        return self.has_known_rules or sum(rule.matches(attributes) for rule in flag.rules) < 2

    def _can_be_a_member(self, name: str) -> bool:
        if self.has_known_rules:
            return name not in ("", "$comment") and not (self.language == "javascript" and name in _INHERITED)
        return bool(_PLAIN_NAME.fullmatch(name)) and name not in _INHERITED

    def _can_be_unread(self, name: str) -> bool:
        """Whether a context can have an attribute with this name, if no rule reads it."""
        if self.language == "javascript" and name in _INHERITED:
            return False
        return self.has_known_rules or (name[:1].isalpha() and not _VENDORS_NAME.fullmatch(folded(name)))


def parts(value: Any) -> Iterator[tuple[Any, int]]:
    """Yields the value and all its members and member names, each with its depth."""
    pending = [(value, 0)]
    for part, depth in pending:
        yield part, depth
        if isinstance(part, (dict, list)):
            pending += [(inner, depth + 1) for inner in ([*part, *part.values()] if isinstance(part, dict) else part)]


def is_plain(value: Any) -> bool:
    """Whether the value is as simple as those of the canonical flags, which every provider must serve."""
    if isinstance(value, dict):
        return all(
            name.isalpha() and name.isascii() and type_of(v) != "object" and is_plain(v) for name, v in value.items()
        )
    if isinstance(value, str):
        return bool(_PLAIN_TEXT.fullmatch(value))
    if isinstance(value, float):
        return value > 0 and len(repr(value)) < 6 and "e" not in repr(value)
    return isinstance(value, int) and value >= 0


def is_plain_key(key: str) -> bool:
    return bool(_PLAIN_KEY.fullmatch(key.replace(ROUND, "1")))


def needs_of_flag(flag: Flag) -> frozenset[str]:
    """Returns the capabilities that a provider needs to serve this flag."""
    values = list(flag.variants.values())
    needs = {"@targeting" if rule.attribute == TARGETING_KEY else "@context-attributes" for rule in flag.rules}
    possible = {
        "@object": flag.type == "object",
        "@nested-values": not all(map(is_plain, values)),
        "@disabled-flags": not flag.enabled,
        "@flag-metadata": flag.metadata,
        "@json-logic": any(isinstance(rule, InnerRule) for rule in flag.rules),
        "@large-integers": _has_a_large_integer([values, flag.metadata, [rule.value for rule in flag.rules]]),
        "@special-keys": not is_plain_key(flag.key),
    }
    return frozenset(needs | {tag for tag, holds in possible.items() if holds})


def needs_of_request(request: Request) -> set[str]:
    attributes = request.context.attributes if request.context else {}
    key = request.context and request.context.targeting_key
    possible = {
        "@object": request.type == "object",
        "@nested-values": not is_plain(request.default),
        "@async": request.style in ("async", "in-loop"),
        "@isolation": request.tamper,
        "@targeting": key is not None and not (key and is_plain(key.replace(ROUND, "1"))),
        "@context-attributes": attributes and not same(attributes, {"plan": "pro"}),
        "@large-integers": _has_a_large_integer([request.default, attributes]),
        "@special-keys": not is_plain_key(request.flag),
    }
    return {tag for tag, holds in possible.items() if holds}


def needs_of_another_type(value: Any, request: Request) -> set[str] | None:
    """Returns the capabilities that promise the result of asking for this value as another type, or None."""
    held, asked = type_of(value), request.type
    if {held, asked} == {"integer", "float"}:
        if abs(value) > MAX_SAFE_INTEGER:
            return None
        return {"@numeric-coercion", *(["@large-integers"] if abs(value) > MAX_INT32 else [])}
    if "string" in (held, asked):
        return {"@string-typing", *(["@fully-typed-values"] if {held, asked} & {"float", "object"} else [])}
    return {"@type-checks"} if asked == "object" else set()


def _has_a_large_integer(value: Any) -> bool:
    return any(type(part) is int and not -MAX_INT32 - 1 <= part <= MAX_INT32 for part, _ in parts(value))
