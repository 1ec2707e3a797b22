"""Parses a flag's targeting into branches, and finds the branches that a context can reach."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from tck.core.flags import TARGETING_KEY, Flag, FlagSet
from tck.core.privacy import addresses_in
from tck.rules.conditions import EQUALITIES, ORDERINGS, Condition, Junction, Negation, RuleTest, condition_of, tests_in
from tck.rules.logic import (
    RuleError,
    attributes_in,
    described,
    evaluate,
    expanded,
    operation,
    unknown_in,
)

_PREDICATES = (*EQUALITIES, *ORDERINGS, "!", "!!", "in", "starts_with", "ends_with", "sem_ver", "all", "some", "none")
# Each test that we cannot evaluate may double the outcomes of a context. With more, no answer would single one out.
_MAX_OUTCOMES = 1024


class Way(NamedTuple):
    """How a context gets to a part of a rule.

    `place` is the part's path in the JSON. `conditions` must each have the given truth. `steps` are the conditions and
    buckets that lead to it, as logic or as words. `splits` are those that it lies in, and `is_closed` says that one of
    them gives its bucket no weight.
    """

    place: str = "targeting"
    conditions: tuple[tuple[Condition, bool], ...] = ()
    steps: tuple[Any, ...] = ()
    splits: tuple[Split, ...] = ()
    is_closed: bool = False

    @property
    def text(self) -> str:
        return ", then ".join(step.words if isinstance(step, _Words) else described(step) for step in self.steps)

    @property
    def tests(self) -> list[RuleTest]:
        """The tests that decide it, the nearest first."""
        return [test for condition, _ in reversed(self.conditions) for test in tests_in(condition)]


class _Words(NamedTuple):
    words: str


@dataclass(frozen=True, eq=False)
class Branch:
    """An end of a rule. `result` names a variant, or is None for the default. `logic` is set if that is computed."""

    way: Way
    result: Any
    logic: Any = None


@dataclass(frozen=True, eq=False)
class Choice:
    """An `if`."""

    arms: Sequence[tuple[Condition, Node]]
    otherwise: Node


@dataclass(frozen=True, eq=False)
class Split:
    """A `fractional`. `by` is the logic that is hashed, or None for the targeting key. A computed weight is None."""

    way: Way
    by: Any
    weights: Sequence[int | None]
    buckets: list[Node]

    @property
    def attributes(self) -> tuple[str, ...]:
        return (TARGETING_KEY,) if self.by is None else attributes_in(self.by)

    @property
    def shares(self) -> list[float] | None:
        weights = [weight for weight in self.weights if weight is not None]
        total = sum(weights)
        return [weight / total for weight in weights] if total and len(weights) == len(self.weights) else None


Node = Branch | Choice | Split
Truths = tuple[tuple[RuleTest, bool], ...]


class Outcome(NamedTuple):
    """A branch that a context may reach. Which bucket it falls in depends on the vendor's hash, so each is possible.

    `variant` is None for the code default, and `is_defined` is false if the flag lacks it. `truths` are those of the
    unsolved tests on the way. For an opaque test, both truths are possible.
    """

    branch: Branch
    variant: str | None
    is_defined: bool
    truths: Truths


class FlagRule:
    """A flag's targeting, with its `$ref`s expanded."""

    def __init__(self, flag: Flag, evaluators: Mapping[str, Any]) -> None:
        self.flag, self.variants = flag, flag.variants
        self.logic = expanded(flag.targeting, evaluators)
        self.attributes = attributes_in(self.logic)
        self.branches: list[Branch] = []
        self.splits: list[Split] = []
        self.ways: dict[RuleTest, Way] = {}  # To the condition that each test is in.
        self.root = Branch(Way(), None) if self.logic is None else self._node(self.logic, Way())
        self.tests = list(self.ways)
        if any(split.by is None for split in self.splits) and TARGETING_KEY not in self.attributes:
            self.attributes += (TARGETING_KEY,)

    @cached_property
    def addresses(self) -> list[str]:
        """The e-mail addresses that the rule names, in its order."""
        return addresses_in(json.dumps(self.logic, ensure_ascii=False))

    def variant_for(self, result: Any) -> str | None:
        """Returns the name of the variant that flagd serves for a rule's result."""
        if result is None:
            return self.flag.default_variant
        return str(result).lower() if isinstance(result, bool) else str(result)

    def data_for(self, context: Mapping[str, Any] | None) -> dict[str, Any]:
        return {**(context or {}), "$flagd": {"flagKey": self.flag.key}}

    def outcomes(self, context: Mapping[str, Any] | None) -> list[Outcome]:
        """Returns where the context may end. There is no outcome if evaluators would fail or disagree on the way."""
        found = list(islice(self._outcomes(self.root, self.data_for(context), ()), _MAX_OUTCOMES + 1))
        return found if len(found) <= _MAX_OUTCOMES else []

    def _outcomes(self, node: Node, data: Mapping[str, Any], truths: Truths) -> Iterator[Outcome]:
        if isinstance(node, Choice):
            pending = [(0, truths)]
            while pending:
                position, before = pending.pop()
                if position == len(node.arms):
                    yield from self._outcomes(node.otherwise, data, before)
                    continue
                condition, then = node.arms[position]
                for holds, after in _truths(condition, data, before):
                    if holds:
                        yield from self._outcomes(then, data, after)
                    else:
                        pending.append((position + 1, after))
        elif isinstance(node, Split):
            for weight, bucket in zip(node.weights, node.buckets, strict=True) if _has_subject(node, data) else ():
                if weight != 0:
                    yield from self._outcomes(bucket, data, truths)
        else:
            try:
                variant = self.variant_for(node.result if node.logic is None else evaluate(node.logic, data))
            except RuleError:
                return
            yield Outcome(node, variant, variant is None or variant in self.variants, truths)

    def _node(self, logic: Any, way: Way) -> Node:
        name, arguments = operation(logic)
        if name in ("if", "?:"):
            return self._choice(name, arguments, way)
        if name == "fractional" and (split := self._split(arguments, way)):
            return split
        return self._branch(Branch(way, logic)) if name is None else self._computed(logic, way)

    def _choice(self, name: str, arguments: list[Any], way: Way) -> Choice:
        arms = []
        for position in range(1, len(arguments), 2):
            condition, then, way = self._fork(arguments[position - 1], way)
            arms.append(
                (condition, self._node(arguments[position], then._replace(place=f"{way.place}/{name}/{position}")))
            )
        last = arguments[-1] if len(arguments) % 2 else None
        return Choice(arms, self._node(last, _otherwise(way, f"{way.place}/{name}/{2 * len(arms)}")))

    def _fork(self, logic: Any, way: Way) -> tuple[Condition, Way, Way]:
        """Parses a condition. Returns it with the way on if it holds, and the way on if it does not."""
        condition = condition_of(logic)
        self.ways |= dict.fromkeys(tests_in(condition), way)
        met = way._replace(conditions=(*way.conditions, (condition, True)), steps=(*way.steps, logic))
        return condition, met, way._replace(conditions=(*way.conditions, (condition, False)))

    def _split(self, arguments: list[Any], way: Way) -> Split | None:
        first = int(bool(arguments) and not isinstance(arguments[0], list))
        buckets = arguments[first:]
        if not buckets or not all(isinstance(bucket, list) and len(bucket) in (1, 2) for bucket in buckets):
            return None
        given = [bucket[1] if len(bucket) == 2 else 1 for bucket in buckets]
        weights = [max(int(one), 0) if type(one) in (int, float) and one % 1 == 0 else None for one in given]
        split = Split(way, arguments[0] if first else None, weights, [])
        self.splits.append(split)
        for number, bucket in enumerate(buckets):
            inside = way._replace(
                place=f"{way.place}/fractional/{first + number}",
                steps=(*way.steps, _Words(f"bucket {number + 1} of the split")),
                splits=(*way.splits, split),
                is_closed=way.is_closed or weights[number] == 0,
            )
            split.buckets.append(self._node(bucket[0], inside))
        return split

    def _computed(self, logic: Any, way: Way) -> Choice:
        """Makes a branch for each result of logic that computes the variant's name, such as a bare condition."""
        is_predicate, known = _is_predicate(logic), None if unknown_in(logic) else logic
        arms: list[tuple[Condition, Node]] = []
        for result in [True] if is_predicate else self.variants:
            condition, then, way = self._fork(logic if is_predicate else {"==": [logic, result]}, way)
            place = f"{way.place}/{self.variant_for(result)}"
            arms.append((condition, self._branch(Branch(then._replace(place=place), result, known))))
        if is_predicate:
            return Choice(arms, self._branch(Branch(_otherwise(way, f"{way.place}/false"), False, known)))
        return Choice(arms, Branch(way, None, known))  # A result that names no variant need not be reached.

    def _branch(self, branch: Branch) -> Branch:
        self.branches.append(branch)
        return branch


def rules_of(flags: FlagSet) -> dict[str, FlagRule]:
    evaluators = flags.without(flags).to_flagd().get("$evaluators")
    return {key: FlagRule(flag, evaluators if isinstance(evaluators, dict) else {}) for key, flag in flags.items()}


def _otherwise(way: Way, place: str) -> Way:
    return way._replace(place=place, steps=(*way.steps, _Words("otherwise")))


def _is_predicate(logic: Any) -> bool:
    name, arguments = operation(logic)
    if name in ("and", "or"):
        return all(_is_predicate(part) or operation(part)[0] == "var" for part in arguments) and any(
            map(_is_predicate, arguments)
        )
    return name in _PREDICATES or isinstance(logic, bool)


def _has_subject(split: Split, data: Mapping[str, Any]) -> bool:
    """Whether there is text to hash. Releases of flagd differ on what they do with anything else."""
    if split.by is not None and unknown_in(split.by):
        return True
    try:
        subject = data.get(TARGETING_KEY) if split.by is None else evaluate(split.by, data)
    except RuleError:
        return False
    return isinstance(subject, str) and bool(subject)


def _truths(condition: Condition, data: Mapping[str, Any], before: Truths) -> Iterator[tuple[bool, Truths]]:
    """Yields each truth that the condition may have. As in JSONLogic, `and` and `or` stop once they are decided."""
    if isinstance(condition, Negation):
        yield from ((not holds, after) for holds, after in _truths(condition.part, data, before))
    elif isinstance(condition, Junction):
        pending = [(0, before)]
        while pending:
            position, before = pending.pop()
            for holds, after in _truths(condition.parts[position], data, before):
                if holds == condition.needs_all and position + 1 < len(condition.parts):
                    pending.append((position + 1, after))
                else:
                    yield holds, after
    elif condition.is_opaque:
        yield from ((holds, (*before, (condition, holds))) for holds in (True, False))
    elif (truth := condition.truth(data)) is not None:
        yield truth, (*before, (condition, truth)) if condition.unsolved else before
