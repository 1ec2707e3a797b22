"""Invents flags, changes and questions that belong together: a rule, what matches it, and what only just does not."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tck.core.diagnosis import expected_for
from tck.core.flags import TARGETING_KEY, Flag, FlagSet, Rule
from tck.core.observations import Context, Request
from tck.core.values import FLAG_TYPES, FlagType
from tck.exploration import samples
from tck.exploration.terms import MAX_INT32, Terms, is_plain, needs_of_flag, needs_of_key
from tck.suite.definitions import MANNERS

T = TypeVar("T")

_ATTEMPTS = 20
_SIZES = [11, 17, 33, 51, 65, 101, 129, 257, 1001]


class Values:
    """Samples are dealt like cards, so that a short exploration has met each of them before any comes twice."""

    def __init__(self, terms: Terms, seed: int) -> None:
        self.terms, self.random = terms, random.Random(seed)
        # Whether values may be large. They are not for flags and contexts that are used again and again.
        self.is_lavish = False
        self._decks: dict[str, list[Any]] = {}
        largest = 2**64 if terms.has("@large-integers") else MAX_INT32
        self._integers = [number for number in samples.INTEGERS if abs(number) <= largest and terms.can_carry(number)]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def some(self, among: Sequence[T], most: int) -> list[T]:
        return self.random.sample(among, min(most, len(among)))

    def deal(self, deck: str, cards: Sequence[T]) -> T:
        if not self._decks.get(deck):
            self._decks[deck] = self.some(cards, len(cards))
        card: T = self._decks[deck].pop()
        return card

    def such_that(self, make: Callable[[], T], holds: Callable[[T], object], otherwise: T) -> T:
        return next((made for made in (make() for _ in range(_ATTEMPTS)) if holds(made)), otherwise)

    def size(self, use: str, sizes: Sequence[int]) -> int:
        return self.deal(f"{use} size", sizes) if self.is_lavish else self.random.choice(sizes[:2])

    def word(self) -> str:
        return self.random.choice(samples.WORDS)

    def text(self, use: str) -> str:
        match self.random.choices(["sample", "word", "joined", "any", "long"], [66, 8, 10, 8, 8])[0]:
            case "sample":
                return self.deal(f"{use} text", samples.TEXTS)
            case "joined":
                return "".join(self.some([self.word(), *self.some(samples.TEXTS, 2)], 2))
            case "any":
                script = samples.characters(self.random.randrange(100))
                return "".join(map(chr, self.random.choices(script, k=self.random.randint(1, 12))))
            case "long":
                length = self.size(f"{use} text", samples.LENGTHS if self.chance(0.4) else samples.LENGTHS[:12])
                filling = self.random.choice(["abcdefghij", "abcdefghij", "two words ", "aé旗🚩", "0123456789"])
                length = length if filling.isascii() else min(length, 2049)
                return (filling * length)[: length - 1] + "z"
        return self.word()

    def scalar(self, type: FlagType, use: str) -> Any:
        is_sample = self.chance(0.75)
        if type == "string":
            return self.text(use)
        if type == "integer":
            size = 10 ** self.random.randint(1, 9)
            return self.deal(f"{use} integer", self._integers) if is_sample else self.random.randint(-size, size)
        if type == "float":
            any_float = self.random.uniform(-1, 1) * 10 ** self.random.randint(-8, 12)
            return self.deal(f"{use} float", samples.FLOATS) if is_sample else any_float
        return self.chance(0.5)

    def any_scalar(self, use: str) -> Any:
        return self.scalar(self.random.choices(FLAG_TYPES[:4], [1, 5, 2, 2])[0], use)

    def name(self, use: str) -> str:
        if self.chance(0.5):
            return self.deal(f"{use} name", samples.RESERVED_NAMES)
        return self.random.choice(samples.NAMES) if self.chance(0.9) else self.random.choice(samples.TEXTS)

    def structure(self, use: str, depth: int = 0) -> Any:
        """Only an attribute may hold a datetime."""

        def member() -> Any:
            if self.chance(0.3 if depth < (2 if self.is_lavish else 1) else 0.08):
                return self.structure(use, depth + 1)
            if self.chance(0.2):
                return self.random.choice([None, None, [], {}, "", 0, False, *samples.MOMENTS[:3] * (use == "context")])
            return self.any_scalar(use)

        shapes = ["object", "list", "deep", "wide", "repeats", "numbered", "twins", "wrapped"]
        match self.random.choices(shapes, [12, 6 if depth else 3, *[1 if depth else 2] * 6])[0]:
            case "list":
                return [member() for _ in range(self.random.randint(0, 4))]
            case "deep" if depth < 2:
                value = member()
                for _ in range(self.size(f"{use} depth", [3, 4, 5, 6, 7, 9, 11, 13, 17, 20])):
                    value = [value] if self.chance(0.3) else {self.word(): value}
                return {self.word(): value}
            case "wide" if depth < 2:
                numbers = self.some(range(2000), self.size(f"{use} structure", _SIZES))
                return {"items": numbers} if self.chance(0.5) else {f"m{number}": number for number in numbers}
            case "repeats":
                items = [member(), self.word(), self.word()]
                return {
                    self.word(): self.random.choices(items[self.random.randint(0, 2) :], k=self.random.randint(1, 5))
                }
            case "numbered":
                return {str(number): member() for number in range(self.random.randint(1, 3))}
            case "twins":
                name = self.name(use)
                return {name: member(), self.random.choice(samples.twins_of(name)): member()}
            case "wrapped":
                return {self.deal("wrapper", ["value", "values", "data", "fields", "errorCode", "variant"]): member()}
        return {self.name(use): member() for _ in range(self.random.randint(0, 5))}

    def flag_value(self, type: FlagType, use: str = "value") -> Any:
        plain = self.plain(type)
        if not self.terms.has("@nested-values") or self.chance(0.1):
            return plain
        return self.such_that(
            lambda: self.structure(use) if type == "object" else self.scalar(type, use),
            lambda value: self.terms.can_carry([[value]]),
            plain,
        )

    def plain(self, type: FlagType) -> Any:
        number = self.random.randint(0, 99)
        structure = {self.word(): number, "title": self.word()}
        return {"string": self.word(), "integer": number, "float": number + 0.5, "object": structure}.get(
            type, number < 50
        )

    def attribute(self) -> Any:
        if self.chance(0.6):
            return self.any_scalar("context")
        if self.chance(0.6):
            return self.structure("context", 1)
        return self.deal("odd attribute", [None, None, None, *samples.MOMENTS])

    def key(self) -> str:
        def make() -> str:
            first, second = self.word(), self.word()
            shape = self.random.choices(["plain", "part", "whole", "long"], [8, 9, 2, 1])[0]
            if shape == "part":
                part = self.deal("key part", samples.KEY_PARTS)
                return self.random.choice([first + part + second] * 2 + [f"{part}{first}-flag", f"{first}-flag{part}"])
            if shape == "long":
                return (f"{first}-" * 999)[: self.size("key", samples.LENGTHS[:12])] + "z"
            return self.deal("whole key", samples.WHOLE_KEYS) if shape == "whole" else f"{first}-{second}"

        return self.such_that(make, self.may_name, f"{self.word()}-flag")

    def may_name(self, key: str) -> bool:
        return self.terms.can_name(key) and self.terms.has(*needs_of_key(key))


class Inventor(Values):
    @property
    def types(self) -> list[FlagType]:
        return [type for type in FLAG_TYPES if type != "object" or self.terms.has("@object")]

    def flag(self, key: str | None = None, type: FlagType | None = None) -> Flag:
        key = self.key() if key is None else key
        chosen = type or self.deal("type", [*self.types, "string", self.types[-1]])
        simple = Flag(key, variants={"a": self.plain(chosen), "b": self.plain(chosen)}, default_variant="a")
        return self.such_that(lambda: self._flag(key, chosen), self.is_fit, simple)

    def is_fit(self, flag: Flag) -> bool:
        return self.terms.has(*needs_of_flag(flag)) and self.terms.can_hold(flag)

    def _flag(self, key: str, type: FlagType) -> Flag:
        names = ["a", "b", "c", "d"][: self.random.randint(2, 4)]
        if self.chance(0.3):
            names = list(dict.fromkeys([*(self.deal("variant", samples.VARIANT_NAMES) for _ in names), "other"]))
        values = [self.flag_value(type) for _ in names]
        if type == "boolean":
            values[1] = not values[0]
        elif self.chance(0.05):
            values[1] = values[0]
        rules = (
            [rule for name in names[1:] if self.chance(0.7) and (rule := self.rule(name))] if self.chance(0.7) else []
        )
        if rules and self.chance(0.15):  # One that serves the default variant, or loses to an earlier one.
            rules.insert(self.random.randint(0, 1), self.rule(names[0]) or rules[0])
        if rules and self.is_lavish and self.chance(0.03):
            rules[:0] = [replace(rules[0], value=f"filler-{number}", variant=names[0]) for number in range(40)]
        variants = dict(self.some(list(zip(names, values, strict=True)), len(names)))
        enabled = not (self.terms.has("@disabled-flags") and self.chance(0.08))
        metadata = self.metadata() if self.chance(0.35) else {}
        return Flag(key, None, None, variants, names[0], enabled, metadata, rules)

    def rule(self, variant: str) -> Rule | None:
        if self.terms.has("@targeting") and self.chance(0.3 if self.terms.has("@context-attributes") else 1):
            return Rule(TARGETING_KEY, self.text("targeting key") or "someone", variant)
        if not self.terms.has("@context-attributes"):
            return None
        return Rule(
            self.such_that(lambda: self.name("rule"), self.terms.can_rule_on, "tier"), self.any_scalar("rule"), variant
        )

    def metadata(self) -> dict[str, Any]:
        if not self.terms.has("@flag-metadata"):
            return {}
        if self.chance(0.06):
            return {f"note{number}": number for number in range(self.size("metadata", _SIZES[:6]))}
        return {self.name("metadata"): self.any_scalar("metadata") for _ in range(self.random.randint(1, 4))}

    def twin_flag(self, flag: Flag) -> Flag:
        """With nearly the same key, or the same variants' names, and other values."""
        keys = [key for key in samples.twins_of(flag.key) if self.may_name(key)]
        twin = self.flag(self.random.choice(keys) if keys else None, flag.type)
        if self.chance(0.5):
            variants = {
                n: not v if flag.type == "boolean" else self.flag_value(flag.type) for n, v in flag.variants.items()
            }
            return flag.replace(key=twin.key, variants=variants)
        return twin

    def edited(self, flag: Flag) -> Flag:
        return self.such_that(
            lambda: self._edited(flag), lambda new: new != flag and self.is_fit(new), flag.with_next_variant()
        )

    def _edited(self, flag: Flag) -> Flag:
        variants, rules, served = flag.variants, list(flag.rules), str(flag.default_variant)
        edits = "variant value nudge nudge ruled rename state rule rules order metadata note type all".split()
        match self.deal("edit", edits):
            case "value":
                return flag.replace(variants=variants | {served: self.flag_value(flag.type)})
            case "nudge":
                return flag.replace(variants=variants | {served: self.nudged(flag.value)})
            case "ruled" if rules:
                return flag.replace(variants=variants | {rules[0].variant: self.nudged(variants[rules[0].variant])})
            case "rename":
                return flag.replace(variants=variants | {f"{served}2": flag.value}, default_variant=f"{served}2")
            case "state":
                return flag.replace(enabled=not flag.enabled)
            case "rule" if rules:
                change = {"value": self.nudged(rules[-1].value)} if self.chance(0.6) else {"variant": served}
                return flag.replace(rules=[*rules[:-1], replace(rules[-1], **change)])
            case "rules" | "rule" | "ruled":
                added = self.rule(self.random.choice([name for name in variants if name != served] or [served]))
                return flag.replace(rules=[] if not added or (rules and self.chance(0.6)) else [*rules, added])
            case "order":
                return flag.replace(rules=rules[::-1])
            case "metadata":
                return flag.replace(metadata={} if flag.metadata and self.chance(0.5) else self.metadata())
            case "note":
                return flag.replace(metadata={name: self.nudged(value) for name, value in flag.metadata.items()})
            case "type" if flag.type in ("boolean", "integer"):  # Equal in Python, and yet another value.
                other = int if flag.type == "boolean" else bool
                return flag.replace(variants={name: other(value) for name, value in variants.items()})
            case "type" | "all":
                return self.flag(flag.key, None if self.chance(0.7) else flag.type)
        return flag.with_next_variant()

    def nudged(self, value: Any) -> Any:
        """With the least change, which a careless comparison misses."""
        if not isinstance(value, (dict, list)):
            return self.random.choice(samples.twins_of(value)) if value is not None else False
        if not value:
            return {"added": None} if isinstance(value, dict) else [None]
        if isinstance(value, list):
            return value[::-1] if self.chance(0.4) else [*value[:-1], self._nudged_member(value[-1])]
        name = self.random.choice(list(value))
        if self.chance(0.3):
            return {other: member for other, member in value.items() if other != name}
        return value | {name: self._nudged_member(value[name])}

    def _nudged_member(self, value: Any) -> Any:
        if type(value) in (bool, int) and value in (0, 1):
            return int(value) if isinstance(value, bool) else bool(value)
        return self.nudged(value)

    def request(self, flag: Flag, context: Context | None, type: FlagType | None = None) -> Request:
        """In any manner. Mostly its default cannot be taken for the flag's value."""
        manners = [how for how in MANNERS.values() if self.terms.has("@async") or how[1] not in ("async", "in-loop")]
        via, style = self.random.choice([("client", "sync")] * 5 + manners)
        type = type or flag.type
        request = Request(flag.key, type, self.plain(type), context, via, style)
        served = expected_for(replace(request, type=flag.type), FlagSet([flag])).value
        if self.chance(0.08) and type == flag.type and (self.terms.has("@nested-values") or is_plain(served)):
            return replace(request, default=served)
        if type == "boolean":
            return replace(request, default=not served)
        return replace(request, default=self.flag_value(type, "default")) if self.chance(0.2) else request

    def surroundings(self) -> Context:
        """What no rule is meant to read."""
        key = None if self.chance(0.25) else f"user-{self.random.randint(1, 3)}"
        if self.terms.has("@targeting") and self.chance(0.15):
            key = self.text("caller")
        attributes: dict[str, Any] = {}
        if self.terms.has("@context-attributes") and self.chance(0.5):
            attributes = {self.name("context"): self.attribute() for _ in range(self.random.randint(1, 3))}
            if self.chance(0.08):
                attributes |= {f"extra{number}": number for number in range(self.size("attributes", _SIZES[:-1]))}
            if self.chance(0.06):
                attributes[TARGETING_KEY] = self.word()
        context = Context(key, attributes)
        return context if self.terms.can_ask(Request("flag", "string", "", context)) else Context("user-1")

    def with_attributes(self, around: Context, attributes: dict[str, Any]) -> Context:
        rest = {name: value for name, value in attributes.items() if name != TARGETING_KEY}
        key = attributes.get(TARGETING_KEY, around.targeting_key)
        key = key if isinstance(key, str) else None
        return Context(key, around.attributes | rest if self.chance(0.8) else rest | around.attributes | rest)

    def near_misses(self, rule: Rule) -> list[dict[str, Any]]:
        name, value = rule.attribute, rule.value
        twins = samples.twins_of(value)
        misses = [{name: twin} for twin in self.some(twins, 3)]
        if name == TARGETING_KEY:
            return [*misses, {name: None, self.random.choice(["key", "id", "userId", "targeting_key"]): value}]
        other = self.random.choice(samples.twins_of(name))
        odd: list[dict[str, Any]] = [{}, {other: value}, {"other": {name: value}}, {name: twins[0], other: value}]
        odd += [{name: value, other: twins[0]}, {other: twins[0], name: value}, {name: None}]
        return [*misses, {name: self.random.choice(samples.lookalikes_of(value))}, *self.some(odd, 2)]

    def collisions(self, rule: Rule) -> list[dict[str, Any]]:
        """Pairs of attributes, of which one matches, that read alike once they are joined, sorted or cut short."""
        name, value, joint = rule.attribute, rule.value, self.random.choice(samples.SEPARATORS)
        equals, twin = self.random.choice("=:"), self.random.choice(samples.twins_of(value))
        pairs: list[list[dict[str, Any]]] = [
            [{name: value, "zone": "x"}, {name: f"{value}{joint}zone{equals}x"}],
            [{name: value, "zone": f"x{joint}y"}, {name: f"{value}{joint}x", "zone": "y"}],
            [{name: value, "zone": twin}, {name: twin, "zone": value}],
            [{name: value}, {name[:-1]: f"{name[-1:]}{value}"}],
        ]
        if self.chance(0.15):
            padding = {"a": "x" * self.deal("padding", [70, 140, 300, 300, 600, 1100])}
            return [padding | {name: value}, padding | {name: twin}]
        return self.random.choice(pairs)

    def questions(self, flag: Flag) -> list[Request]:
        """Each rule's match among its near misses, all else being equal, and some of them twice."""
        around = self.surroundings()
        contexts: list[Context | None] = [self.random.choice([None, Context(), around, around])]
        for rule in flag.rules[-3:]:
            cases = [{rule.attribute: rule.value}, *self.near_misses(rule), *self.collisions(rule)]
            contexts += [self.with_attributes(around, case) for case in cases]
            contexts.append(self.with_attributes(self.surroundings(), cases[0]))
        if len(flag.rules) > 1:
            contexts.append(self.with_attributes(around, {rule.attribute: rule.value for rule in flag.rules}))
        first = self.request(flag, contexts[0])
        # A cache's key may well hold the default, so most share one.
        requests = [replace(first, context=context) for context in self.some(contexts, len(contexts))]
        return [*requests, *(self.request(flag, context) for context in self.some(contexts, 3)), requests[0]]

    def survey(self, flag: Flag) -> list[Request]:
        """As few questions as show each rule's match, a near miss and the default variant, with no two alike."""
        contexts: list[Context] = []
        for rule in flag.rules[-3:]:
            around, twin = self.surroundings(), self.random.choice(samples.twins_of(rule.value))
            contexts += [self.with_attributes(around, {rule.attribute: value}) for value in (rule.value, twin)]
        first = self.request(flag, None)
        return [replace(first, context=context) for context in contexts or [self.surroundings()]]

    def glance(self, flag: Flag) -> list[Request]:
        """One question for each answer that it has."""
        around = self.surroundings() if self.chance(0.3) else Context("user-1")
        hits = [self.with_attributes(around, {rule.attribute: rule.value}) for rule in flag.rules[-3:]]
        return [self.request(flag, context) for context in (around if self.chance(0.5) else None, *hits)]

    def as_other_types(self, flag: Flag) -> list[Request]:
        own = self.random.choice(self.glance(flag))
        others = [self.request(flag, own.context, type) for type in self.some(self.types, 5) if type != flag.type]
        return [*self.some([own, *others], 5), own]

    def for_missing(self, flag: Flag) -> list[Request]:
        """Keys that are nearly this flag's, and one that is not."""
        own, value = self.random.choice(self.glance(flag)), flag.value
        inner = [f"{flag.key}.{name}" for name in value][:1] if isinstance(value, dict) else []
        keys = [key for key in (*self.some(samples.twins_of(flag.key), 4), *inner) if self.may_name(key)]
        stranger = self.flag(type=self.random.choice(self.types))
        strangers = [self.request(stranger, own.context) for _ in range(2)]
        return [*self.some([own, *(replace(own, flag=key) for key in keys), *strangers], 8), own]
