"""Generates flags, edits of flags, and requests that match or nearly match a flag's rules."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tck.core.diagnosis import expected_for
from tck.core.flags import TARGETING_KEY, Flag, FlagSet, Rule
from tck.core.observations import Context, Request
from tck.core.values import FLAG_TYPES, FlagType
from tck.exploration import samples
from tck.exploration.profile import is_plain, needs_of_flag
from tck.exploration.values import ValueGenerator
from tck.suite.definitions import MANNERS

_TWINS = 10  # For each survey. Three surveys then cover all of `samples.TWINS`.
_EDITS = [
    *("variant", "value", "nudge", "nudge", "ruled", "rename", "state"),
    *("rule", "rules", "order", "metadata", "note", "type", "all"),
]


class RequestGenerator(ValueGenerator):
    @property
    def types(self) -> list[FlagType]:
        return [type for type in FLAG_TYPES if type != "object" or self.profile.has("@object")]

    def flag(self, key: str | None = None, type: FlagType | None = None) -> Flag:
        key = self.key() if key is None else key
        chosen = type or self.draw("type", [*self.types, *self.types[1:], "string", "string", "string", self.types[-1]])
        simple = Flag(key, variants={"a": self.plain(chosen), "b": self.plain(chosen)}, default_variant="a")
        return self.such_that(lambda: self._flag(key, chosen), self.is_allowed, simple)

    def is_allowed(self, flag: Flag) -> bool:
        return self.profile.has(*needs_of_flag(flag)) and self.profile.can_hold(flag)

    def _flag(self, key: str, type: FlagType) -> Flag:
        names = ["a", "b", "c", "d"][: self.random.choice([2, 2, 3, 3, 4])]
        if self.chance(0.3):
            names = list(dict.fromkeys([*(self.draw("variant", samples.VARIANT_NAMES) for _ in names), "other"]))
        values = [self.flag_value(type) for _ in names]
        if type == "boolean":
            values[1] = not values[0]
        elif self.chance(0.05):
            values[1] = values[0]
        # A survey evaluates every variant, so each needs a rule.
        ruled = names[1 : len(names) if self.allows_large else self.random.randint(2, 4)]
        rules = (
            [rule for name in ruled if (rule := self.rule(name))]
            if self.chance(0.85 if self.allows_large else 0.65)
            else []
        )
        if rules and self.chance(0.15):  # One that serves the default variant, or loses to an earlier one.
            rules.insert(self.random.randint(0, 1), self.rule(names[0]) or rules[0])
        if rules and self.allows_large and self.chance(0.03):
            rules[:0] = [replace(rules[0], value=f"filler-{number}", variant=names[0]) for number in range(40)]
        variants = dict(self.some(list(zip(names, values, strict=True)), len(names)))
        enabled = not (self.profile.has("@disabled-flags") and self.chance(0.08))
        metadata = self.metadata() if self.chance(0.35) else {}
        return Flag(key, None, None, variants, names[0], enabled, metadata, rules)

    def rule(self, variant: str) -> Rule | None:
        if self.profile.has("@targeting") and self.chance(0.3 if self.profile.has("@context-attributes") else 1):
            return Rule(TARGETING_KEY, self.text("targeting key") or "someone", variant)
        if not self.profile.has("@context-attributes"):
            return None
        return Rule(
            self.such_that(lambda: self.name("rule"), self.profile.can_rule_on, "tier"),
            self.any_scalar("rule"),
            variant,
        )

    def metadata(self) -> dict[str, Any]:
        if not self.profile.has("@flag-metadata"):
            return {}
        if self.chance(0.06):
            return {f"note{number}": number for number in range(self.size("metadata", samples.SIZES[:6]))}
        return {self.name("metadata"): self.any_scalar("metadata") for _ in range(self.random.randint(1, 4))}

    def twin_flag(self, flag: Flag) -> Flag:
        """Generates a flag with nearly the same key and other values. It may have the same variant names."""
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
            lambda: self._edited(flag), lambda new: new != flag and self.is_allowed(new), flag.with_next_variant()
        )

    def _edited(self, flag: Flag) -> Flag:
        variants, rules, served = flag.variants, list(flag.rules), str(flag.default_variant)
        match self.draw("edit", _EDITS):
            case "value":
                return flag.replace(variants=variants | {served: self.flag_value(flag.type)})
            case "nudge":
                return flag.replace(variants=variants | {served: self.slightly_changed(flag.value)})
            case "ruled" if rules:
                return flag.replace(
                    variants=variants | {rules[0].variant: self.slightly_changed(variants[rules[0].variant])}
                )
            case "rename":
                return flag.replace(variants=variants | {f"{served}2": flag.value}, default_variant=f"{served}2")
            case "state":
                return flag.replace(enabled=not flag.enabled)
            case "rule" if rules:
                change = {"value": self.slightly_changed(rules[-1].value)} if self.chance(0.6) else {"variant": served}
                return flag.replace(rules=[*rules[:-1], replace(rules[-1], **change)])
            case "rules" | "rule" | "ruled":
                added = self.rule(self.random.choice([name for name in variants if name != served] or [served]))
                return flag.replace(rules=[] if not added or (rules and self.chance(0.6)) else [*rules, added])
            case "order":
                return flag.replace(rules=rules[::-1])
            case "metadata":
                return flag.replace(metadata={} if flag.metadata and self.chance(0.5) else self.metadata())
            case "note":
                return flag.replace(
                    metadata={name: self.slightly_changed(value) for name, value in flag.metadata.items()}
                )
            case "type" if flag.type in ("boolean", "integer"):  # Python finds 1 and True equal.
                other = int if flag.type == "boolean" else bool
                return flag.replace(variants={name: other(value) for name, value in variants.items()})
            case "type" | "all":
                return self.flag(flag.key, None if self.chance(0.7) else flag.type)
        return flag.with_next_variant()

    def slightly_changed(self, value: Any) -> Any:
        """Returns the value with a change so small that a careless comparison misses it."""
        if not isinstance(value, (dict, list)):
            return self.random.choice(samples.twins_of(value)) if value is not None else False
        if not value:
            return {"added": None} if isinstance(value, dict) else [None]
        if isinstance(value, list):
            return value[::-1] if self.chance(0.4) else [*value[:-1], self._slightly_changed_member(value[-1])]
        name = self.random.choice(list(value))
        if self.chance(0.3):
            return {other: member for other, member in value.items() if other != name}
        return value | {name: self._slightly_changed_member(value[name])}

    def _slightly_changed_member(self, value: Any) -> Any:
        if type(value) in (bool, int) and value in (0, 1):
            return int(value) if isinstance(value, bool) else bool(value)
        return self.slightly_changed(value)

    def request(self, flag: Flag, context: Context | None, type: FlagType | None = None) -> Request:
        """Generates a request in a random manner. Its default usually differs from the flag's value."""
        manners = [how for how in MANNERS.values() if self.profile.has("@async") or how[1] not in ("async", "in-loop")]
        via, style = self.random.choice([MANNERS["with details"]] * 5 + manners)
        type = type or flag.type
        request = Request(flag.key, type, self.plain(type), context, via, style)
        served = expected_for(replace(request, type=flag.type), FlagSet([flag])).value
        if self.chance(0.08) and type == flag.type and (self.profile.has("@nested-values") or is_plain(served)):
            return replace(request, default=served)
        if type == "boolean":
            return replace(request, default=not served)
        return replace(request, default=self.flag_value(type, "default")) if self.chance(0.2) else request

    def unrelated_context(self) -> Context:
        """Generates a context that no rule is meant to match."""
        key = None if self.chance(0.25) else f"user-{self.random.randint(1, 3)}"
        if self.profile.has("@targeting") and self.chance(0.15):
            key = self.text("caller")
        attributes: dict[str, Any] = {}
        if self.profile.has("@context-attributes") and self.chance(0.5):
            attributes = {self.name("context"): self.attribute() for _ in range(self.random.randint(1, 3))}
            if self.chance(0.08):
                attributes |= {
                    f"extra{number}": number for number in range(self.size("attributes", samples.SIZES[:-1]))
                }
        context = Context(key, attributes)
        return context if self.profile.can_ask(Request("flag", "string", "", context)) else Context("user-1")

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
        """Generates sets of attributes that a careless cache key confuses. Only the first matches the rule."""
        name, value, twin = rule.attribute, rule.value, self.random.choice(samples.twins_of(rule.value))
        other, separators = f"{name}z", ["", *",&;|:", self.draw("separator", samples.SEPARATORS)]
        match self.draw("collision", ["joined", "values", "swapped", "shifted", "padded", "padded"]):
            case "joined":
                joined = ({name: f"{value}{separator}{other}{equals}x"} for separator in separators for equals in "=:")
                return [{name: value, other: "x"}, {name: f"{value}{other}x"}, *joined]
            case "values":
                pairs: Iterator[list[dict[str, Any]]] = (
                    [{name: value, other: f"x{separator}y"}, {name: f"{value}{separator}x", other: "y"}]
                    for separator in separators
                )
                return [case for pair in pairs for case in pair]
            case "swapped":
                return [{name: value, other: twin}, {name: twin, other: value}, {other: value, name: twin}]
            case "shifted":
                return [{name: value}, {name[:-1]: f"{name[-1:]}{value}"}]
        padding = {"a": "x" * self.draw("padding", [140, 300, 600, 1100])}
        return [padding | {name: value}, padding | {name: twin}]

    def twins(self) -> list[tuple[Flag, list[Request]]]:
        """Generates flags and requests that differ only by twin keys, targeting keys, values or names."""
        found = []
        for number in range(_TWINS):
            texts = self.draw("twins", samples.TWINS)
            numbers = self.draw("number twins", samples.NUMBER_TWINS)
            for position, key in enumerate(texts):
                found.append((Flag(key, value=position), [Request(key, "integer", 7, Context("user-1"))]))
            pairs: dict[str, list[tuple[str, Any]]] = {
                "caller": [(TARGETING_KEY, text) for text in texts],
                "value": [("plan", text) for text in texts],
                "name": [(text, "pro") for text in texts],
                "number": [("seats", one) for one in numbers],
            }
            for use, pair in pairs.items():
                rules = [Rule(name, value, variant) for (name, value), variant in zip(pair, "bc", strict=True)]
                flag = Flag(f"twin-{use}-{number}", None, None, {"a": 0, "b": 1, "c": 2}, "a", rules=rules)
                contexts = (self.with_attributes(Context("user-1"), {name: value}) for name, value in pair)
                found.append((flag, [Request(flag.key, "integer", 7, context) for context in contexts]))
        return [(flag, requests) for flag, requests in found if self.is_allowed(flag)]

    def extremes(self) -> list[Flag]:
        """Generates flags that exceed common limits on length, depth and size."""
        text = "abcdefghij" * (
            self.draw("extreme text", [7000, 500, 1700, 11_000]) if self.profile.has_known_rules else 490
        )
        deep: Any = {"leaf": [1]}
        for level in range(19 if self.profile.has_known_rules else 5):
            deep = {"inner": deep} if level % 5 != 2 else [deep]
        many = range(self.draw("extreme size", [1100, 300]))
        rules = [Rule("note", text[:4200] + "z", "b"), Rule(TARGETING_KEY, text[:1100] + "z", "b")]
        structures = {"deep": deep, "list": {"items": list(many)}, "wide": {f"m{number}": number for number in many}}
        return [
            Flag("long-text", value=text + "z"),
            Flag(f"long-{text[:1100]}", value=1),
            *(Flag(f"{name}-structure", value=value) for name, value in structures.items()),
            *(Flag(f"long-rule-{n}", None, None, {"a": 1, "b": 2}, "a", rules=[rule]) for n, rule in enumerate(rules)),
        ]

    def questions(self, flag: Flag) -> list[Request]:
        """Generates requests that match each rule or nearly do, and are otherwise equal. Some come twice."""
        around = self.unrelated_context()
        contexts: list[Context | None] = [self.random.choice([None, Context(), around, around])]
        for rule in flag.rules[-3:]:
            cases = [{rule.attribute: rule.value}, *self.near_misses(rule), *self.collisions(rule)]
            contexts += [self.with_attributes(around, case) for case in cases]
            contexts.append(self.with_attributes(self.unrelated_context(), cases[0]))
        if len(flag.rules) > 1:
            contexts.append(self.with_attributes(around, {rule.attribute: rule.value for rule in flag.rules}))
        first = self.request(flag, contexts[0])
        # Most requests share one default, since a cache's key may include it.
        requests = [replace(first, context=context) for context in self.some(contexts, len(contexts))]
        return [*requests, *(self.request(flag, context) for context in self.some(contexts, 3)), requests[0]]

    def survey(self, flag: Flag, around: Context) -> list[Request]:
        """Generates one request that matches each rule, and one near miss."""
        cases = [{rule.attribute: rule.value} for rule in flag.rules[-3:]]
        cases += [{rule.attribute: self.random.choice(samples.twins_of(rule.value))} for rule in flag.rules[-1:]]
        first = self.request(flag, around)
        return [replace(first, context=self.with_attributes(around, case)) for case in cases] or [first]

    def sample_requests(self, flag: Flag) -> list[Request]:
        """Generates one request for the default variant, and one for each rule."""
        around = self.unrelated_context() if self.chance(0.3) else Context("user-1")
        hits = [self.with_attributes(around, {rule.attribute: rule.value}) for rule in flag.rules[-3:]]
        return [self.request(flag, context) for context in (around if self.chance(0.5) else None, *hits)]

    def as_other_types(self, flag: Flag) -> list[Request]:
        own = self.random.choice(self.sample_requests(flag))
        others = [self.request(flag, own.context, type) for type in self.some(self.types, 5) if type != flag.type]
        return [*self.some([own, *others], 5), own]

    def for_missing(self, flag: Flag) -> list[Request]:
        """Generates requests for missing flags. Most keys are twins of this flag's key."""
        own, value = self.random.choice(self.sample_requests(flag)), flag.value
        inner = [f"{flag.key}.{name}" for name in value][:1] if isinstance(value, dict) else []
        keys = [key for key in (*self.some(samples.twins_of(flag.key), 4), *inner) if self.may_name(key)]
        unrelated_flag = self.flag(type=self.random.choice(self.types))
        unrelated_flags = [self.request(unrelated_flag, own.context) for _ in range(2)]
        return [*self.some([own, *(replace(own, flag=key) for key in keys), *unrelated_flags], 8), own]
