"""Generates values, flags, edits of flags and requests from a seed, within what an adoption's profile allows."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tck.core.diagnosis import request_for
from tck.core.flags import TARGETING_KEY, Flag, Rule
from tck.core.observations import Context, Request
from tck.core.values import FLAG_TYPES, FlagType
from tck.exploration import samples
from tck.exploration.profile import MAX_INT32, Profile, is_plain_key
from tck.exploration.tables import InnerRule
from tck.suite.definitions import MANNERS

T = TypeVar("T")

_TRIES = 20  # Most samples are allowed, so more tries would only slow down a profile that allows none.


class Generator:
    def __init__(self, profile: Profile, seed: int) -> None:
        self.profile, self.random = profile, random.Random(seed)
        self.choice = self.random.choice
        self.types = [type for type in FLAG_TYPES if type != "object" or profile.has("@object")]
        # Whether to generate large values. They would be too slow in requests that are repeated many times.
        self.allows_large = False
        self._decks: dict[str, list[Any]] = {}
        largest = 2**64 if profile.has("@large-integers") else MAX_INT32
        self._integers = [number for number in samples.INTEGERS if abs(number) <= largest and profile.can_carry(number)]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def some(self, among: Sequence[T], most: int) -> list[T]:
        return self.random.sample(among, min(most, len(among)))

    def draw(self, deck: str, cards: Sequence[T]) -> T:
        """Draws from a shuffled deck, so that each sample comes once before any comes twice."""
        self._decks[deck] = self._decks.get(deck) or self.some(cards, len(cards))
        card: T = self._decks[deck].pop()
        return card

    def such_that(self, make: Callable[[], T], holds: Callable[[T], object], otherwise: T) -> T:
        return next((made for made in (make() for _ in range(_TRIES)) if holds(made)), otherwise)

    def size(self, use: str, sizes: Sequence[int]) -> int:
        return self.draw(f"{use} size", sizes) if self.allows_large else self.choice(sizes[:2])

    def scalar(self, use: str, type: FlagType | None = None) -> Any:
        type = type or self.random.choices(FLAG_TYPES[:4], [1, 5, 2, 2])[0]
        if type != "boolean" and self.chance(0.8):
            cards: Any = {"string": samples.TEXTS, "integer": self._integers, "float": samples.FLOATS}[type]
            return self.draw(f"{use} {type}", cards)
        if type == "string" and self.chance(0.4):
            filling = self.choice(["abcdefghij", "two words ", "aé旗🚩", "0123456789"])
            return (filling * 999)[: self.size(f"{use} text", samples.LENGTHS) - 1] + "z"
        if type == "string":
            return "".join(self.some([self.choice(samples.WORDS), *self.some(samples.TEXTS, 2)], 2))
        number = self.random.uniform(-1, 1) * 10 ** self.random.randint(-4 * (type == "float"), 9)
        return number > 0 if type == "boolean" else int(number) if type == "integer" else number

    def name(self, use: str) -> str:
        return self.draw(f"{use} name", samples.RESERVED_NAMES) if self.chance(0.5) else self.choice(samples.NAMES)

    def member(self, use: str, depth: int = 1) -> Any:
        """Generates a part of a structure, or an attribute. Only a context has datetimes."""
        if self.chance(0.25 if depth < 2 + self.allows_large else 0.05):
            return self.structure(use, depth)
        empty: list[Any] = [None, None, [], {}, "", 0, False, *(samples.MOMENTS if use == "context" else ())]
        return self.draw(f"odd {use}", empty) if self.chance(0.25) else self.scalar(f"{use} member")

    def structure(self, use: str, depth: int = 0) -> Any:
        members = [self.member(use, depth + 1) for _ in range(self.random.randint(0, 3))]
        name, word = self.name(use), self.choice(samples.WORDS)
        match self.draw(f"{use} shape", ["list", "alike", "deep", "wide", "repeats", "numbered", "twins", *[""] * 5]):
            case "list":
                return members
            case "alike":
                return [self.plain(type) for type in [self.choice(FLAG_TYPES)] for _ in members]
            case "deep" if depth < 2:
                for _ in range(self.size(f"{use} depth", samples.DEPTHS)):
                    members = [members if self.chance(0.3) else {word: members[0] if members else 1}]
                return {word: members[0]}
            case "wide" if depth < 2:
                numbers = self.some(range(2000), self.size(f"{use} width", samples.SIZES))
                return {"items": numbers} if self.chance(0.5) else {f"m{number}": number for number in numbers}
            case "repeats":
                return {name: [word, *members, word]}
            case "numbered":
                return {str(number): member for number, member in enumerate(members)}
            case "twins":
                return {name: word, self.choice(samples.twins_of(name)): members}
        return {self.name(use): member for member in members}

    def plain(self, type: FlagType) -> Any:
        number, word = self.random.randint(0, 99), self.choice(samples.WORDS)
        others = {"string": word, "integer": number, "float": number + 0.5, "object": {word: number, "title": word}}
        return others.get(type, number < 50)

    def value(self, type: FlagType, use: str = "value") -> Any:
        if not self.profile.has("@nested-values"):
            return self.plain(type)
        make = (lambda: self.structure(use)) if type == "object" else (lambda: self.scalar(use, type))
        return self.such_that(make, lambda value: self.profile.can_carry([[value]]), self.plain(type))

    def key(self) -> str:
        (first, second), part = self.some(samples.WORDS, 2), self.draw("key part", samples.KEY_PARTS)
        odd = [*[first + part + second] * 3, f"{part}{first}-flag", f"{first}-flag{part}"]
        odd += [self.draw("whole key", samples.WHOLE_KEYS), (first * 999)[: self.size("key", samples.LENGTHS[:12])]]
        key = self.choice(odd)
        return key if self.chance(0.6) and self.may_name(key) else f"{first}-{second}"

    def may_name(self, key: str) -> bool:
        return self.profile.can_name(key) and (is_plain_key(key) or self.profile.has("@special-keys"))

    def flag(self, key: str | None = None, type: FlagType | None = None) -> Flag:
        name = self.key() if key is None else key
        chosen = type or self.draw("type", [*self.types, *self.types[1:], "string", "string", "string", self.types[-1]])
        simple = Flag(name, variants={"a": self.plain(chosen), "b": self.plain(chosen)}, default_variant="a")
        return self.such_that(lambda: self._flag(name, chosen), self.profile.can_serve, simple)

    def _flag(self, key: str, type: FlagType) -> Flag:
        names = ["a", "b", "c", "d"][: self.choice([2, 2, 3, 3, 4])]
        if self.chance(0.3):
            names = list(dict.fromkeys([*(self.draw("variant", samples.VARIANT_NAMES) for _ in names), "other"]))
        variants = {name: self.value(type) for name in self.some(names, len(names))}
        if type == "boolean":
            variants[names[1]] = not variants[names[0]]
        # Sometimes a rule serves the default variant.
        ruled = self.some(names if self.chance(0.2) else names[1:], 3 * self.chance(0.8))
        enabled = not (self.profile.has("@disabled-flags") and self.chance(0.08))
        metadata = self.metadata() if self.chance(0.35) else {}
        rules = map(self.inner_rule if self.profile.has("@json-logic") and self.chance(0.15) else self.rule, ruled)
        return Flag(key, None, None, variants, names[0], enabled, metadata, filter(None, rules))

    def rule(self, variant: str) -> Rule | None:
        has_attributes = self.profile.has("@context-attributes")
        if self.profile.has("@targeting") and self.chance(0.3 if has_attributes else 1):
            return Rule(TARGETING_KEY, self.scalar("targeting key", "string") or "someone", variant)
        value = self.scalar("rule")
        name = self.such_that(lambda: self.name("rule"), lambda name: self.profile.can_rule_on(name, value), "tier")
        return Rule(name, value, variant) if has_attributes else None

    def inner_rule(self, variant: str) -> Rule:
        path = self.draw("path", ["{}.*", "{}.{}", "{}.*.{}", "{}.{}.*", "{}.{}.{}"])
        return InnerRule(path.format(*self.some(samples.WORDS, 3)), self.scalar("inner rule"), variant)

    def metadata(self) -> dict[str, Any]:
        count = self.random.randint(1, 4) * self.profile.has("@flag-metadata")
        return {self.name("metadata"): self.scalar("metadata") for _ in range(count)}

    def twin_flag(self, flag: Flag) -> Flag:
        """Generates a flag with nearly the same key, and other values."""
        keys = [key for key in samples.twins_of(flag.key) if self.may_name(key)]
        return self.flag(self.choice(keys) if keys else None, flag.type)

    def edited(self, flag: Flag) -> Flag:
        def is_new(edit: Flag) -> bool:
            return edit != flag and self.profile.can_serve(edit)

        return self.such_that(lambda: self.draw("edit", _EDITS)(self, flag), is_new, flag.with_next_variant())

    def nudged(self, value: Any) -> Any:
        """Returns the value with a change so small that a careless comparison misses it."""
        if not isinstance(value, (dict, list)):
            return False if value is None else self.choice(samples.twins_of(value))
        if isinstance(value, list):
            return value[::-1] if self.chance(0.4) else [*value[:-1], self.nudged(value[-1] if value else None)]
        name = self.choice([*value, "added"])
        member = value.get(name)
        return value | {name: int(member) if isinstance(member, bool) else self.nudged(member)}

    def context(self) -> Context:
        """Generates a context that no rule is meant to match."""
        key = None if self.chance(0.25) else f"user-{self.random.randint(1, 3)}"
        if self.profile.has("@targeting") and self.chance(0.15):
            key = self.scalar("caller", "string")
        count = self.choice([0, 0, 0, 1, 2, 3]) * self.profile.has("@context-attributes")
        attributes = {self.name("context"): self.member("context") for _ in range(count)}
        if count and self.chance(0.08):
            attributes |= {f"extra{number}": number for number in range(self.size("attributes", samples.SIZES[:-1]))}
        context = Context(key, attributes)
        return context if self.profile.can_ask(Request("flag", "string", "", context)) else Context("user-1")

    def request(self, flag: Flag, context: Context | None, type: FlagType | None = None) -> Request:
        """Generates a request in a random manner, by default for the flag's own type."""
        manners = [how for how in MANNERS.values() if self.profile.has("@async") or how[1] not in ("async", "in-loop")]
        via, style = self.choice([MANNERS["with details"]] * 5 + manners)
        request = replace(request_for(flag, context), via=via, style=style)
        type = type or flag.type
        if type == flag.type == "boolean":
            return request
        return replace(
            request, type=type, default=self.value(type, "default") if self.chance(0.2) else self.plain(type)
        )

    def requests(self, flag: Flag, *, thorough: bool = False) -> list[Request]:
        """Generates a request for the default variant, and one for each rule. `thorough` adds near misses.

        They differ only in what the rules read, since a cache's key may include the rest.
        """
        around = self.context()
        cases = [{}, *(_holding(rule, rule.value) for rule in flag.rules)]
        if thorough and flag.rules:
            cases += [{name: value for case in cases for name, value in case.items()}]
            cases += [case for rule in self.some(flag.rules, 2) for case in self._near_misses(rule)]
        first = self.request(flag, around)
        contexts = [with_attributes(around, case) if case else self.choice([None, around]) for case in cases]
        return [replace(first, context=context) for context in self.some(contexts, len(contexts))]

    def _near_misses(self, rule: Rule) -> list[dict[str, Any]]:
        """Generates attributes that a loose comparison or a careless cache key takes for those that match."""
        name, value, twins = rule.attribute, rule.value, self.some(samples.twins_of(rule.value), 3)
        if isinstance(rule, InnerRule):
            return [_holding(rule, twin) for twin in twins]
        other, twin = self.choice(samples.twins_of(name)), twins[0]
        separator, padding = self.draw("separator", samples.SEPARATORS), "x" * self.draw("padding", [140, 300, 1100])
        pairs: list[list[dict[str, Any]]] = [
            [{name: value, "z": "x"}, *({name: f"{value}{separator}z{equals}x"} for equals in ("", "=", ":"))],
            [{name: value, "z": f"x{separator}y"}, {name: f"{value}{separator}x", "z": "y"}],
            [{name: value, other: twin}, {name: twin, other: value}, {other: value, name: twin}],
            [{"a": padding, name: value}, {"a": padding, name: twin}],
            [{name: None}, {"other": {name: value}}, {name[:-1]: f"{name[-1:]}{value}"}],
        ]
        loose = [*twins, self.choice(samples.lookalikes_of(value))]
        return [*({name: one} for one in loose), {other: value}, *self.draw("collision", pairs)]


def _holding(rule: Rule, value: Any) -> dict[str, Any]:
    """Returns attributes that have the value where the rule looks. In a list, it comes after a twin."""
    twin = samples.twins_of(rule.value)[-1]
    for name in reversed(rule.attribute.split(".") if isinstance(rule, InnerRule) else [rule.attribute]):
        value, twin = ([twin, value], [twin]) if name == "*" else ({name: value}, {name: twin})
    return dict(value)


def with_attributes(around: Context, attributes: dict[str, Any]) -> Context:
    key = attributes.get(TARGETING_KEY, around.targeting_key)
    rest = {name: value for name, value in attributes.items() if name != TARGETING_KEY}
    return Context(key if isinstance(key, str) else None, around.attributes | rest)


def _with_variant(flag: Flag, name: object, value: Any) -> Flag:
    return flag.replace(variants=flag.variants | {str(name): value})


def _retyped(flag: Flag) -> Flag:
    """Turns booleans into integers and back, since Python finds 1 and True equal."""
    other = {"boolean": int, "integer": bool}.get(flag.type)
    return flag.replace(variants={name: other(value) for name, value in flag.variants.items()}) if other else flag


_EDITS: list[Callable[[Generator, Flag], Flag]] = [
    lambda _, f: f.with_next_variant(),
    lambda g, f: _with_variant(f, f.default_variant, g.value(f.type)),
    lambda g, f: _with_variant(f, f.default_variant, g.nudged(f.value)),
    lambda g, f: _with_variant(f, name := g.choice(list(f.variants)), g.nudged(f.variants[name])),
    lambda _, f: _with_variant(f, "renamed", f.value).replace(default_variant="renamed"),
    lambda _, f: f.replace(enabled=not f.enabled),
    lambda g, f: f.replace(rules=[*f.rules[:-1], *(replace(r, value=g.nudged(r.value)) for r in f.rules[-1:])]),
    lambda g, f: f.replace(rules=filter(None, [*f.rules[1:], g.rule(g.choice(list(f.variants)))])),
    lambda _, f: f.replace(rules=f.rules[:0:-1]),
    lambda g, f: f.replace(metadata={} if f.metadata else g.metadata()),
    lambda g, f: f.replace(metadata={name: g.nudged(value) for name, value in f.metadata.items()}),
    lambda _, f: _retyped(f),
    lambda g, f: g.flag(f.key),
]
