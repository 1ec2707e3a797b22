"""Flags in a form that any vendor can express, and their translation to and from flagd's format."""

from __future__ import annotations

import copy
import graphlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tck.core.errors import BadMember, folded, meant_by
from tck.core.values import FlagType, instant, same, snapshot, type_of

TARGETING_KEY = "targetingKey"
CHANGING_FLAG = "changing-flag"
MISSING_FLAG = "missing-flag"
# The key of the flag that the faults "malformed-rule" and "malformed-flag" add.
MALFORMED_FLAG = "malformed-flag"

_FILE_MEMBERS = ("flags", "$evaluators", "metadata")
_FLAG_MEMBERS = ("state", "variants", "defaultVariant", "targeting", "metadata")
_MAX_FROM_REFERENCES = 64 * 2**20  # Characters. A thousand flags can share a segment of 64 KB.


@dataclass(frozen=True)
class Rule:
    """Serve `variant` when the context's `attribute` equals `value`. The first rule that matches wins.

    A rule whose `operator` is "after" is seeded only for an adoption that names `@date-rules`.
    """

    operator: ClassVar[str] = "equals"

    attribute: str
    value: bool | int | float | str
    variant: str

    def matches(self, attributes: Mapping[str, Any]) -> bool:
        return self.attribute in attributes and same(attributes[self.attribute], self.value)


class DateRule(Rule):
    """Matches a datetime that is later than `value`. Either may be ISO 8601 text, and is in UTC if it has no zone."""

    operator = "after"

    def matches(self, attributes: Mapping[str, Any]) -> bool:
        given, limit = instant(attributes.get(self.attribute)), instant(self.value)
        return given is not None and limit is not None and given > limit


class Flag:
    """An immutable flag: `value`, `variants` and `metadata` are fresh, plain copies each time.

    `targeting` is JSONLogic from a flag file, and passes through `to_flagd()` untouched. If it is more than a list of
    equalities, `rules` is empty and the flag `has_complex_targeting`.
    """

    def __init__(
        self,
        key: str,
        type: FlagType | None = None,
        value: Any = None,
        variants: Mapping[str, Any] | None = None,
        default_variant: str | None = None,
        enabled: bool = True,
        metadata: Mapping[str, Any] | None = None,
        rules: Iterable[Rule] = (),
        *,
        targeting: Any = None,
    ) -> None:
        if variants is None:
            default_variant = default_variant or "default"
            variants = {default_variant: value}
        elif default_variant is None and value is not None:
            default_variant = next((name for name, held in variants.items() if same(held, value)), "")
        self.__variants: dict[str, Any] = snapshot(dict(variants))
        self.__metadata: dict[str, Any] = snapshot(dict(metadata or {}))
        self.key = key
        self.type = type or _type_of_variants(key, self.__variants)
        self.default_variant = default_variant
        self.enabled = enabled
        self.rules = tuple(rules)
        self.targeting = targeting
        for name in (default_variant, *(rule.variant for rule in self.rules)):
            if name is not None and name not in self.__variants:
                raise ValueError(f"flag {key!r} has no variant {name!r}")

    @property
    def value(self) -> Any:
        """The value that is served when no rule matches. None if the flag has no default variant."""
        return None if self.default_variant is None else snapshot(self.__variants[self.default_variant])

    @property
    def variants(self) -> dict[str, Any]:
        return dict(snapshot(self.__variants))

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self.__metadata)

    @property
    def has_complex_targeting(self) -> bool:
        return bool(self.targeting) and not self.rules

    def matching_rule(self, attributes: Mapping[str, Any]) -> Rule | None:
        """The first rule that matches. The targeting key is the attribute "targetingKey"."""
        return next((rule for rule in self.rules if rule.matches(attributes)), None)

    def replace(self, **changes: Any) -> Flag:
        """A copy with these arguments changed. It keeps its type, unless new variants need another."""
        kept = ("key", "type", "variants", "default_variant", "enabled", "metadata", "rules", "targeting")
        outdated: dict[str, Any] = {"targeting": None} if "rules" in changes else {}
        if "variants" in changes and "type" not in changes:
            found = _type_of_variants(self.key, changes["variants"])
            outdated["type"] = "float" if (self.type, found) == ("float", "integer") else found
        return Flag(**{name: getattr(self, name) for name in kept} | outdated | changes)

    def with_next_variant(self) -> Flag:
        names = list(self.__variants)
        position = names.index(self.default_variant) if self.default_variant is not None else -1
        return self.replace(default_variant=names[(position + 1) % len(names)])

    def to_flagd(self) -> dict[str, Any]:
        flag: dict[str, Any] = {
            "state": "ENABLED" if self.enabled else "DISABLED",
            "variants": self.variants,
            "defaultVariant": self.default_variant,
        }
        if self.targeting is not None:
            flag["targeting"] = copy.deepcopy(self.targeting)
        elif self.rules:
            flag["targeting"] = _to_json_logic(self.rules)
        if self.__metadata:
            flag["metadata"] = self.metadata
        return flag

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Flag)
            and self.key == other.key
            and (self is other or same(self.to_flagd(), other.to_flagd(), one_number_type=False))
        )

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"Flag({self.key!r}, {self.type!r}, {self.value!r})"


class FlagSet(Mapping[str, Flag]):
    """Flags by key. `shared` holds the other members of a flagd file, such as `$evaluators`."""

    def __init__(self, flags: Iterable[Flag] | Mapping[str, Flag] = (), shared: Mapping[str, Any] | None = None):
        self.__flags = {flag.key: flag for flag in (flags.values() if isinstance(flags, Mapping) else flags)}
        self.__shared = dict(shared or {})

    def __getitem__(self, key: str) -> Flag:
        return self.__flags[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__flags)

    def __len__(self) -> int:
        return len(self.__flags)

    def __repr__(self) -> str:
        return f"FlagSet({list(self.__flags)})"

    def with_flags(self, flags: Iterable[Flag]) -> FlagSet:
        return FlagSet([*self.__flags.values(), *flags], self.__shared)

    def without(self, keys: Iterable[str]) -> FlagSet:
        dropped = set(keys)
        return FlagSet((flag for key, flag in self.__flags.items() if key not in dropped), self.__shared)

    def keys_that_differ(self, other: FlagSet) -> list[str]:
        return [key for key in {**self.__flags, **other.__flags} if self.get(key) != other.get(key)]

    def to_flagd(self) -> dict[str, Any]:
        return {**copy.deepcopy(self.__shared), "flags": {key: flag.to_flagd() for key, flag in self.__flags.items()}}

    @classmethod
    def from_flagd(cls, document: Any) -> FlagSet:
        """Reads a document in flagd's format. Raises ValueError, naming the flag, if it is malformed."""
        if isinstance(document, dict):
            _refuse_near_misses(document, _FILE_MEMBERS)
            if isinstance(document.get("flags"), list):
                document = document | {"flags": _by_key(document["flags"])}
        if not isinstance(document, dict) or not isinstance(document.get("flags"), dict):
            raise ValueError('expected an object with a "flags" object in it')
        for name, member in document.items():
            is_flag = isinstance(member, dict) and member.keys() >= {"state", "variants"}
            if name not in _FILE_MEMBERS and (is_flag or name in _FLAG_MEMBERS):
                raise BadMember(f'{name!r} stands outside "flags", where it would be ignored', name)
        _refuse_runaway_references(document)
        flags = []
        for key, flag in _uncommented(document["flags"]).items():
            try:
                flags.append(_from_flagd(key, flag))
            except ValueError as error:
                raise BadMember(str(error), "flags", key, *getattr(error, "names", ())) from None
        return cls(flags, {name: document[name] for name in ("$evaluators", "metadata") if name in document})


def bulky_flags() -> list[Flag]:
    """Returns flags that together outgrow a network's buffers, with characters that a buffer's end can split."""
    return [Flag(f"bulky-flag-{number}", value=f"{number} {'旗ü' * 200}") for number in range(80)]


def _by_key(listed: list[Any]) -> dict[str, Any]:
    """Reads flagd's other form, a list of flags that each have a key."""
    flags = {}
    for number, flag in enumerate(listed, 1):
        if not isinstance(flag, dict) or not isinstance(key := flag.get("key"), str):
            raise BadMember(f'flag {number} of the list has no "key" that is text', "flags")
        if key in flags:
            raise BadMember(f"the flag {key!r} is listed twice, so put each flag set in a file of its own", "flags")
        flags[key] = {name: member for name, member in flag.items() if name != "key"}
    return flags


def _refuse_runaway_references(document: dict[str, Any]) -> None:
    """Refuses `$ref`s that form a cycle or expand beyond the limit. flagd replaces each one by its evaluator."""
    if not isinstance(evaluators := document.get("$evaluators"), dict):
        return
    references = {name: _references_in(logic) for name, logic in evaluators.items()}
    try:
        order = [name for name in graphlib.TopologicalSorter(references).static_order() if name in evaluators]
    except graphlib.CycleError as cycle:
        raise BadMember(f"the evaluator {cycle.args[1][0]!r} refers to itself", "$evaluators") from None
    sizes: dict[str, int] = {}
    added = 0
    for name in order:
        inserted = sum(sizes.get(other, 0) for other in references[name])
        sizes[name] = len(repr(evaluators[name])) + inserted
        if (added := added + inserted) > _MAX_FROM_REFERENCES:
            break
    if added + sum(sizes.get(name, 0) for name in _references_in(document["flags"])) > _MAX_FROM_REFERENCES:
        raise BadMember(f"the $refs expand to more than the limit of {_MAX_FROM_REFERENCES >> 20} MB", "$evaluators")


def _references_in(logic: Any) -> list[str]:
    parts = [logic]
    for part in parts:
        parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return [part["$ref"] for part in parts if isinstance(part, dict) and isinstance(part.get("$ref"), str)]


def _refuse_near_misses(members: dict[str, Any], known: tuple[str, ...], owner: str = "") -> None:
    """Refuses a member that looks like a misspelling of a known one. flagd allows any other member."""
    for name in members:
        if name in known or not isinstance(name, str):
            continue
        # Such as "default", or "targetingRules" with a rule in it.
        word, is_structure = folded(name), isinstance(members[name], (dict, list))
        stems = (
            other
            for other in known
            if other not in members
            and (
                (len(word) > 3 and folded(other).startswith(word)) or (is_structure and word.startswith(folded(other)))
            )
        )
        meant = meant_by(name, known) or next(stems, None)
        # Many short words are similar: a flag may have both "stage" and "state".
        if meant in ("state", "flags") and meant in members and word != meant and not is_structure:
            continue
        if meant:
            raise BadMember(f'{name!r}{owner} would be ignored: the member is spelled "{meant}"', name)


def _holds_json_logic(member: Any) -> bool:
    """Whether the member contains a rule: an "if" or a "fractional", or any operator on a "var"."""
    pending = [member]
    for item in pending:
        match list(_uncommented(item).items()) if isinstance(item, dict) else None:
            case [("if" | "fractional", [_, *_])] | [(_, [{"var": _}, *_] | [_, {"var": _}, *_])]:
                return True
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    return False


def _uncommented(members: dict[str, Any]) -> dict[str, Any]:
    # flagd's Python core rejects "$comment" members, which the official flag file has.
    return {name: member for name, member in members.items() if name != "$comment"}


def _from_flagd(key: str, flag: Any) -> Flag:
    if isinstance(flag, dict):
        _refuse_near_misses(flag, _FLAG_MEMBERS, f" of flag {key!r}")
        for name, member in flag.items():
            if name == "$evaluators" or (
                isinstance(member, dict) and name not in _FLAG_MEMBERS and "variants" in member
            ):
                raise BadMember(f"{name!r} stands inside flag {key!r}, where it would be ignored", name)
            if name not in (*_FLAG_MEMBERS, "$comment") and not flag.get("targeting") and _holds_json_logic(member):
                raise BadMember(f'{name!r} of flag {key!r} would be ignored: a rule belongs in "targeting"', name)
    if not isinstance(flag, dict) or not isinstance(flag.get("variants"), dict):
        raise ValueError(f'flag {key!r} needs a "variants" object')
    if flag.get("state") not in ("ENABLED", "DISABLED"):
        raise ValueError(f'flag {key!r} needs a "state" of "ENABLED" or "DISABLED"')
    if not isinstance(flag.get("defaultVariant"), (str, type(None))):
        raise ValueError(f'the "defaultVariant" of flag {key!r} must be the name of a variant')
    if not isinstance(flag.get("metadata", {}), dict):
        raise ValueError(f'the "metadata" of flag {key!r} must be an object')
    targeting = flag.get("targeting") or None
    if isinstance(targeting, dict):
        targeting = _uncommented(targeting) or None
    elif (
        flag.get("targeting") == {}
    ):  # flagd's tools write it for a flag without rules, and a provider must read it so.
        targeting = {}
    rules = _simple_rules(targeting, flag["variants"])
    return Flag(
        key,
        variants=_uncommented(flag["variants"]),
        default_variant=flag.get("defaultVariant") or None,
        enabled=flag["state"] == "ENABLED",
        metadata=_uncommented(flag.get("metadata", {})),
        rules=rules,
        targeting=targeting,
    )


def _type_of_variants(key: str, variants: dict[str, Any]) -> FlagType:
    types = {type_of(value) for value in variants.values()}
    if types == {"integer", "float"}:
        return "float"
    if len(types) != 1 or (only := types.pop()) is None:
        raise ValueError(f"flag {key!r} needs variants that are all booleans, strings, numbers or structures")
    return only


def _operator(value: Any) -> str:
    # JSONLogic's "==" holds 0, false, "" and an absent attribute equal. The canonical rule must keep "==".
    return "==" if isinstance(value, str) and value[:1].isalnum() and not is_numeral(value) else "==="


def is_numeral(text: object) -> bool:
    """Whether it is text that a rule engine may take for a number or a boolean."""
    if not isinstance(text, str):
        return False
    try:
        float(text)
    except ValueError:
        return text in ("true", "false")
    return True


def _to_json_logic(rules: tuple[Rule, ...]) -> dict[str, Any]:
    branches: list[Any] = []
    for rule in rules:
        operator = rule.operator if isinstance(rule, DateRule) else _operator(rule.value)
        branches += [{operator: [{"var": rule.attribute}, rule.value]}, rule.variant]
    return {"if": [*branches, None]}


def _simple_rules(targeting: Any, variants: dict[str, Any]) -> tuple[Rule, ...]:
    """Extracts the rules, if this JSONLogic is a list of equalities that falls through to the default."""
    branches = targeting.get("if") if isinstance(targeting, dict) and len(targeting) == 1 else None
    if not isinstance(branches, list) or (len(branches) % 2 and branches[-1] is not None):
        return ()
    rules = []
    for test, variant in zip(branches[0::2], branches[1::2], strict=False):
        is_on_a_date = isinstance(test, dict) and DateRule.operator in test  # flagd has no such operator.
        match test.get("==", test.get("===", test.get(DateRule.operator))) if isinstance(test, dict) else None:
            # In JSONLogic a dot reaches into a structure.
            case [{"var": str(name)}, bool() | int() | float() | str() as value] if "." not in name:
                rules.append((DateRule if is_on_a_date else Rule)(name, value, variant))
            case _:
                return ()
    return tuple(rules) if all(isinstance(r.variant, str) and r.variant in variants for r in rules) else ()
