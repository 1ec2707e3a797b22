"""Generates seeded values, names and keys that an adoption's profile allows."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tck.core.values import FLAG_TYPES, FlagType
from tck.exploration import samples
from tck.exploration.profile import MAX_INT32, Profile, needs_of_key

T = TypeVar("T")

_ATTEMPTS = 20  # Most samples are allowed, so more tries would only slow down a profile that allows none.


class ValueGenerator:
    """Generates values from a seed."""

    def __init__(self, profile: Profile, seed: int) -> None:
        self.profile, self.random = profile, random.Random(seed)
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
        if not self._decks.get(deck):
            self._decks[deck] = self.some(cards, len(cards))
        card: T = self._decks[deck].pop()
        return card

    def such_that(self, make: Callable[[], T], holds: Callable[[T], object], otherwise: T) -> T:
        """Calls `make` until its result `holds`. Returns `otherwise` if that takes too many tries."""
        return next((made for made in (make() for _ in range(_ATTEMPTS)) if holds(made)), otherwise)

    def size(self, use: str, sizes: Sequence[int]) -> int:
        return self.draw(f"{use} size", sizes) if self.allows_large else self.random.choice(sizes[:2])

    def word(self) -> str:
        return self.random.choice(samples.WORDS)

    def text(self, use: str) -> str:
        match self.random.choices(["sample", "word", "joined", "any", "long"], [74, 5, 8, 6, 7])[0]:
            case "sample":
                return self.draw(f"{use} text", samples.TEXTS)
            case "joined":
                return "".join(self.some([self.word(), *self.some(samples.TEXTS, 2)], 2))
            case "any":
                script = samples.characters(self.random.randrange(100))
                return "".join(map(chr, self.random.choices(script, k=self.random.randint(1, 12))))
            case "long":
                length = self.size(f"{use} text", samples.LENGTHS if self.chance(0.3) else samples.LENGTHS[:12])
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
            return self.draw(f"{use} integer", self._integers) if is_sample else self.random.randint(-size, size)
        if type == "float":
            any_float = self.random.uniform(-1, 1) * 10 ** self.random.randint(-8, 12)
            return self.draw(f"{use} float", samples.FLOATS) if is_sample else any_float
        return self.chance(0.5)

    def any_scalar(self, use: str) -> Any:
        return self.scalar(self.random.choices(FLAG_TYPES[:4], [1, 5, 2, 2])[0], use)

    def name(self, use: str) -> str:
        if self.chance(0.5):
            return self.draw(f"{use} name", samples.RESERVED_NAMES)
        return self.random.choice(samples.NAMES) if self.chance(0.9) else self.random.choice(samples.TEXTS)

    def structure(self, use: str, depth: int = 0) -> Any:
        """Generates an object or a list. It has datetimes only if it is for a context."""

        def member() -> Any:
            if self.chance(0.3 if depth < (2 if self.allows_large else 1) else 0.08):
                return self.structure(use, depth + 1)
            if self.chance(0.2):
                return self.random.choice([None, None, [], {}, "", 0, False, *samples.MOMENTS[:3] * (use == "context")])
            return self.any_scalar(f"{use} member")

        shapes = ["object", "list", "deep", "wide", "repeats", "numbered", "twins", "wrapped", "alike"]
        match self.random.choices(shapes, [12, 6 if depth else 3, *[1 if depth else 2] * 6, 5 if depth else 2])[0]:
            case "list":
                return [member() for _ in range(self.random.randint(0, 4))]
            case "deep" if depth < 2:
                value = member()
                for _ in range(self.size(f"{use} depth", samples.DEPTHS)):
                    value = [value] if self.chance(0.3) else {self.word(): value}
                return {self.word(): value}
            case "wide" if depth < 2:
                numbers = self.some(range(2000), self.size(f"{use} structure", samples.SIZES))
                return {"items": numbers} if self.chance(0.5) else {f"m{number}": number for number in numbers}
            case "repeats":
                items = [member(), self.word(), self.word()]
                return {
                    self.word(): self.random.choices(items[self.random.randint(0, 2) :], k=self.random.randint(1, 5))
                }
            case "alike":
                type = self.random.choice(["string", "string", *FLAG_TYPES])
                return [self.plain(type) for _ in range(self.random.choice([1, 3, 4]))]
            case "numbered":
                return {str(number): member() for number in range(self.random.randint(1, 3))}
            case "twins":
                name = self.name(use)
                return {name: member(), self.random.choice(samples.twins_of(name)): member()}
            case "wrapped":
                return {self.draw("wrapper", ["value", "values", "data", "fields", "errorCode", "variant"]): member()}
        return {self.name(use): member() for _ in range(self.random.randint(0, 5))}

    def flag_value(self, type: FlagType, use: str = "value") -> Any:
        plain = self.plain(type)
        if not self.profile.has("@nested-values") or self.chance(0.05):
            return plain
        return self.such_that(
            lambda: self.structure(use) if type == "object" else self.scalar(type, use),
            lambda value: self.profile.can_carry([[value]]),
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
        return self.draw("odd attribute", [None, None, None, *samples.MOMENTS])

    def key(self) -> str:
        def make() -> str:
            first, second = self.word(), self.word()
            shape = self.random.choices(["plain", "part", "whole", "long"], [8, 9, 2, 1])[0]
            if shape == "part":
                part = self.draw("key part", samples.KEY_PARTS)
                return self.random.choice([first + part + second] * 2 + [f"{part}{first}-flag", f"{first}-flag{part}"])
            if shape == "long":
                return (f"{first}-" * 999)[: self.size("key", samples.LENGTHS[:12])] + "z"
            return self.draw("whole key", samples.WHOLE_KEYS) if shape == "whole" else f"{first}-{second}"

        return self.such_that(make, self.may_name, f"{self.word()}-flag")

    def may_name(self, key: str) -> bool:
        return self.profile.can_name(key) and self.profile.has(*needs_of_key(key))
