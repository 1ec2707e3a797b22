"""Generates contexts from a flag's rule. The same rule always gives the same contexts.

For each test, the other attributes are set so that this test alone decides the flag's value. Its own attribute then
takes each of its probes. A context has only the attributes that this needs, and a targeting key.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any, Literal, NamedTuple, get_args

from tck.core.flags import TARGETING_KEY
from tck.rules.branches import Branch, Choice, FlagRule, Node, Outcome, Split
from tck.rules.conditions import Condition, Negation, RuleTest
from tck.rules.logic import nested
from tck.rules.probes import OTHER, Probes, probes_for
from tck.rules.solver import (
    ALWAYS,
    Encoding,
    Formula,
    Masks,
    TooHard,
    all_of,
    any_of,
    mask_of,
    one_of_values,
    positions_in,
    solve,
)
from tck.rules.subjects import Subjects, subjects_of

# Whether a context leaves out an attribute that the rule needs, or gives one the wrong type.
ContextKind = Literal["ordinary", "absent", "wrong-type"]
KINDS: tuple[ContextKind, ...] = get_args(ContextKind)
_KEY = "user-0"  # Many providers refuse a context without a targeting key.
_MAX_COMBINATIONS = 2500  # Of the values of a test that reads several attributes.
# A test is also tried with the probes of other tests on its attribute, unless there are more than this. The cases of
# a long chain would grow with its square.
_MAX_BORROWED = 100


class GeneratedContext(NamedTuple):
    context: dict[str, Any]
    kind: ContextKind
    outcomes: list[Outcome]


def contexts_for(rule: FlagRule) -> list[GeneratedContext]:
    return (
        _Generator(rule).contexts() if rule.flag.enabled else [GeneratedContext({TARGETING_KEY: _KEY}, "ordinary", [])]
    )


def _worst(*kinds: ContextKind) -> ContextKind:
    return max(kinds, key=KINDS.index, default="ordinary")


class _Domain:
    """The values that one attribute may take: ordinary ones, then None for its absence, then wrong ones."""

    def __init__(self, probes: Sequence[Probes]) -> None:
        ordinary = {repr(value): value for found in probes for value in found.ordinary}
        wrong = {repr(value): value for found in probes for value in found.wrong if repr(value) not in ordinary}
        self.values = [*ordinary.values(), None, *wrong.values()]
        self.absent = 1 << len(ordinary)
        self.ordinary, self.everything = self.absent - 1, (1 << len(self.values)) - 1
        self._positions = {repr(value): position for position, value in enumerate(self.values)}

    def mask(self, probes: Probes) -> int:
        return self.absent | sum({1 << self._positions[repr(value)] for value in (*probes.ordinary, *probes.wrong)})

    def kind(self, position: int) -> ContextKind:
        return "ordinary" if 1 << position < self.absent else "absent" if 1 << position == self.absent else "wrong-type"


class _Generator:
    """The solver's unknowns are the attributes, each opaque test, and each split that a context must fall into."""

    def __init__(self, rule: FlagRule) -> None:
        self._rule = rule
        shapes = defaultdict(list)
        for test in rule.tests:
            if test.shape:
                shapes[test.shape.attribute].append(test.shape)
        self._probes = {(t, name): probes_for(t, name, shapes[name]) for t in rule.tests for name in t.attributes}
        by_attribute: dict[str, list[Probes]] = defaultdict(list)
        for (_, name), probes in self._probes.items():
            by_attribute[name].append(probes)
        self._domains = {name: _Domain(probes) for name, probes in by_attribute.items()}
        self._ordinary: Masks = {name: domain.ordinary for name, domain in self._domains.items()}
        self._alone = {
            name: [rule.data_for(nested({name: value})) for value in domain.values]
            for name, domain in self._domains.items()
        }
        self._encoding = Encoding(self._encode)
        self._serving: dict[tuple[Choice, Hashable, bool], list[Formula | None]] = {}
        self._subjects: dict[Split, Subjects] = {}
        self._like_absent: dict[tuple[str, str], bool] = {}
        self._found: dict[str, GeneratedContext] = {}

    def contexts(self) -> list[GeneratedContext]:
        for split in self._rule.splits:
            self._add_subjects(split)
        for branch in self._rule.branches:
            if (masks := self._solution(self._encoding.reaching(branch.way))) is not None:
                self._add_all(masks, {}, "ordinary")
        self._visit(self._rule.root, ALWAYS)
        self._add({}, "absent" if self._domains or self._subjects else "ordinary")
        return list(self._found.values())

    def _encode(self, test: RuleTest) -> Sequence[Formula | None]:
        if test.is_opaque:
            return [one_of_values(test, 0b01), one_of_values(test, 0b10)]
        if len(test.attributes) == 1:
            [name] = test.attributes
            truths = [test.truth(data) for data in self._alone[name]]
            return [one_of_values(name, mask_of(truth is wanted for truth in truths)) for wanted in (False, True)]
        domains = {name: self._domains[name] for name in test.attributes}
        choices = [list(positions_in(domain.mask(self._probes[test, name]))) for name, domain in domains.items()]
        options: dict[bool | None, list[Formula]] = defaultdict(list)
        for positions in islice(product(*choices), _MAX_COMBINATIONS):
            chosen = dict(zip(domains, positions, strict=True))
            truth = self._truth(test, {name: domains[name].values[position] for name, position in chosen.items()})
            options[truth].append(Formula({name: 1 << position for name, position in chosen.items()}))
        return [any_of(*options[False]), any_of(*options[True])]

    def _truth(self, test: RuleTest, values: dict[str, Any]) -> bool | None:
        return test.truth(self._rule.data_for(nested(values)))

    def _solution(self, formula: Formula | None) -> Masks | None:
        """Solves with ordinary values if possible. If it gives up, coverage will show what was not reached."""
        for allowed in (self._ordinary, None):
            with suppress(TooHard):
                if (masks := solve(formula, allowed)) is not None:
                    return masks
        return None

    def _visit(self, node: Node, reaching: Formula | None) -> None:
        if isinstance(node, Split):
            for bucket in node.buckets:
                self._visit(bucket, all_of(reaching, one_of_values(node, 1)))
        elif isinstance(node, Choice):
            for position, (condition, then) in enumerate(node.arms):
                # The value when this arm is taken differs from the value when it is not.
                matters = any_of(
                    *(
                        all_of(self._serves(then, value, True), self._serves(node, value, False, position + 1))
                        for value in dict.fromkeys(self._values_of(then))
                    )
                )
                for test, deciding in self._deciding(condition, reaching):
                    self._sweep(test, deciding, matters)
                self._visit(then, all_of(reaching, self._encoding.formula(condition, True)))
                reaching = all_of(reaching, self._encoding.formula(condition, False))
            self._visit(node.otherwise, reaching)

    def _values_of(self, node: Node) -> Iterator[Hashable]:
        """Yields a token for each value that the node serves. A split counts as a value of its own."""
        if isinstance(node, Choice):
            for inner in (*(then for _, then in node.arms), node.otherwise):
                yield from self._values_of(inner)
        elif isinstance(node, Branch):
            yield repr(self._rule.variants.get(self._rule.variant_for(node.result) or ""))
        else:
            yield node

    def _serves(self, node: Node, value: Hashable, truth: bool, start: int = 0) -> Formula | None:
        """Returns the formula for the node to serve that value, or not to. An `if` begins at the arm `start`."""
        if not isinstance(node, Choice):
            if (value in self._values_of(node)) != truth:
                return None
            return one_of_values(node, 1) if isinstance(node, Split) else ALWAYS
        if (node, value, truth) not in self._serving:
            tails = [self._serves(node.otherwise, value, truth)]
            for condition, then in reversed(node.arms):
                taken = all_of(self._encoding.formula(condition, True), self._serves(then, value, truth))
                tails.append(any_of(all_of(self._encoding.formula(condition, False), tails[-1]), taken))
            self._serving[node, value, truth] = tails[::-1]
        return self._serving[node, value, truth][start]

    def _deciding(self, condition: Condition, given: Formula | None) -> Iterator[tuple[RuleTest, Formula | None]]:
        """Yields each test with the formula for it to decide the condition."""
        if isinstance(condition, RuleTest):
            yield condition, given
        elif isinstance(condition, Negation):
            yield from self._deciding(condition.part, given)
        else:
            neutral = [self._encoding.formula(part, condition.needs_all) for part in condition.parts]
            for position, part in enumerate(condition.parts):
                yield from self._deciding(part, all_of(given, *neutral[:position], *neutral[position + 1 :]))

    def _sweep(self, test: RuleTest, deciding: Formula | None, matters: Formula | None) -> None:
        """Tries the values of the test's attributes: where the test changes the value, or else only the branch."""
        truths = [self._encoding.formula(test, truth) for truth in (True, False)]
        for name, truth in product(test.attributes, truths if len(test.attributes) > 1 else [ALWAYS]):
            domain = self._domains[name]
            own = domain.mask(self._probes[test, name])
            wanted = domain.everything if len(domain.values) <= _MAX_BORROWED else own
            left = self._try_values(name, wanted, all_of(deciding, truth, matters))
            self._try_values(name, left & own, all_of(deciding, truth))

    def _try_values(self, name: str, wanted: int, formula: Formula | None) -> int:
        """Adds a context for each wanted value with which the formula can hold. Returns the other values."""
        domain = self._domains[name]
        for allowed in (self._ordinary | {name: domain.everything}, None):
            with suppress(TooHard):
                while masks := solve(all_of(formula, one_of_values(name, wanted)), allowed):
                    wanted &= ~masks[name]
                    for position in positions_in(masks.pop(name)):
                        self._add_all(masks, {name: domain.values[position]}, domain.kind(position))
        return wanted

    def _chosen(self, masks: Masks) -> tuple[dict[str, Any], ContextKind]:
        """Picks the plainest value from each attribute's mask."""
        positions = {name: next(positions_in(mask)) for name, mask in masks.items() if isinstance(name, str)}
        kinds = [self._domains[name].kind(position) for name, position in positions.items()]
        values = {name: self._domains[name].values[position] for name, position in positions.items()}
        return values, _worst(*kinds)

    def _add_all(self, masks: Masks, fixed: dict[str, Any], kind: ContextKind) -> None:
        """Adds a solution: as it is, with subjects for the splits that it may fall into, and in its smallest form."""
        chosen, of_chosen = self._chosen(masks)
        values, kind = chosen | fixed, _worst(kind, of_chosen)
        self._add(values, kind)
        for split in masks:
            if isinstance(split, Split) and (subjects := self._subjects.get(split)) and subjects.attribute not in fixed:
                hashed = dict.fromkeys(split.attributes, OTHER)
                for subject in subjects.edges or subjects.many[:1]:
                    self._add(hashed | values | {subjects.attribute: subject}, kind)
        needed = {name: value for name, value in chosen.items() if not self._acts_as_absent(name, value)}
        if len(needed) < len(chosen):
            self._add(needed | fixed, _worst(kind, "absent"))

    def _acts_as_absent(self, name: str, value: Any) -> bool:
        """Whether every test of the attribute comes out the same for this value as without it."""
        if (key := (name, repr(value))) not in self._like_absent:
            self._like_absent[key] = name != TARGETING_KEY and all(
                len(test.attributes) == 1
                and not test.is_opaque
                and self._truth(test, {name: value}) == self._truth(test, {})
                for test in self._rule.tests
                if name in test.attributes
            )
        return self._like_absent[key]

    def _add_subjects(self, split: Split) -> None:
        if (masks := self._solution(self._encoding.reaching(split.way))) is None:
            return
        chosen, kind = self._chosen(masks)
        values = dict.fromkeys(split.attributes, OTHER) | chosen
        if (subjects := subjects_of(self._rule, split, values)) is None:
            self._add(values, kind)
            return
        self._subjects[split] = subjects
        name = subjects.attribute
        outcomes = self._add(values | {name: subjects.many[0]}, kind)
        for subject in (*subjects.many, *subjects.edges):
            self._add(values | {name: subject}, kind, outcomes)
        self._add(values | {name: None}, "absent")
        if name != TARGETING_KEY:
            self._add(values | {name: 1}, "wrong-type")

    def _add(self, values: dict[str, Any], kind: ContextKind, outcomes: list[Outcome] | None = None) -> list[Outcome]:
        context = nested({TARGETING_KEY: _KEY} | values)
        known = self._found.get(spelling := repr(context))
        if known is None or KINDS.index(kind) < KINDS.index(known.kind):
            known = GeneratedContext(context, kind, self._rule.outcomes(context) if outcomes is None else outcomes)
            self._found[spelling] = known
        return known.outcomes
