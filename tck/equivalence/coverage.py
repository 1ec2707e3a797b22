"""Finds which branches of each flag's rule were really compared.

A branch is reached if the rule leads a case to it, every stack answered that case, and a stack served the branch's
variant. The last shows that the file describes what the stacks evaluate, and it tells the buckets of a split apart
whatever the vendor's hash.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from tck.comparison.fields import Comparer
from tck.comparison.findings import Entity
from tck.core.answers import Answer
from tck.core.privacy import comparable, map_text, without_addresses, words_of
from tck.core.redaction import Redactor
from tck.core.values import same
from tck.equivalence.cases import CaseReply, Fixture, FixtureCase
from tck.equivalence.result import BranchCoverage, FlagCoverage
from tck.rules.branches import Branch, FlagRule, Outcome, Way
from tck.rules.conditions import RuleTest
from tck.rules.logic import described
from tck.rules.proof import Prover
from tck.suite.scenarios import digest

# What a case can show: a branch, or a truth of a test that we cannot solve.
Mark = Branch | tuple[RuleTest, bool]
# Returns the rationales for accepting a gap, from its id and its flag.
Accepting = Callable[[str, str], tuple[str, ...]]

_ANY_NUMBER = Comparer(one_number_type=True)
_URLS_ONLY = Redactor()


class Witnesses:
    """Collects what the cases of all fixtures have shown."""

    def __init__(self) -> None:
        self._flags: dict[str, _FlagWitnesses] = {}

    def add(
        self, fixture: Fixture, sides: Sequence[Mapping[str, CaseReply]], uncompared: Container[Entity] = ()
    ) -> None:
        """`sides` has each stack's replies by case id. `uncompared` are the cases with an inconclusive finding."""
        by_key = {}
        for key, rule in fixture.rules.items():
            definition = repr((key, rule.flag.enabled, rule.flag.default_variant, rule.variants, rule.logic))
            by_key[key] = self._flags.setdefault(definition, _FlagWitnesses(rule, fixture.name))
        for case in fixture.cases:
            if flag := by_key.get(case.flag):
                flag.is_compared = flag.is_compared or ("case", (fixture.name, case.id)) not in uncompared
                if not flag.is_complete:
                    flag.add(case, [side.get(case.id) for side in sides])

    def coverage(self, accepting: Accepting = lambda *_: ()) -> list[FlagCoverage]:
        return [flag.coverage(accepting) for flag in self._flags.values()]


class _FlagWitnesses:
    def __init__(self, rule: FlagRule, fixture: str) -> None:
        self._rule, self._fixture = rule, fixture
        self._unsolved = [test for test in rule.tests if test.unsolved]
        marks = [
            *(rule.branches if rule.branches else [rule.root]),
            *((test, truth) for test in self._unsolved for truth in (True, False)),
        ]
        self._wanted: set[Any] = set(marks) if rule.flag.enabled else set()
        self._tried: set[Mark] = set()  # By a case, whatever its answers.
        self._well_typed: set[Mark] = set()
        self._answered: set[Mark] = set()
        self._served: set[str | None] = set()
        self.is_compared = False

    @property
    def is_complete(self) -> bool:
        return not self._wanted

    def add(self, case: FixtureCase, replies: Sequence[CaseReply | None]) -> None:
        outcomes = self._rule.outcomes(_as_sent(case.context))
        if self._wanted.isdisjoint(marks := {mark for outcome in outcomes for mark in _marks_of(outcome)}):
            return
        self._tried |= marks
        self._well_typed |= set() if case.kind == "wrong-type" else marks
        if not all(map(case.is_answered_by, replies)):
            return
        self._answered |= marks
        for answer in (reply.answer for reply in replies if reply and reply.answer):
            # Only what follows from the answer however the opaque tests came out is shown.
            by_guess: dict[Any, set[Mark]] = defaultdict(set)
            for outcome in self._explaining(outcomes, answer, case):
                by_guess[tuple(pair for pair in outcome.truths if pair[0].is_opaque)].update(_marks_of(outcome))
                self._served.add(outcome.variant)
            self._wanted -= set.intersection(*by_guess.values()) if by_guess else set()

    def _explaining(self, outcomes: Sequence[Outcome], answer: Answer, case: FixtureCase) -> list[Outcome]:
        """Returns the outcomes that give this answer. Another vendor may have other names for the variants."""
        defined = [outcome for outcome in outcomes if outcome.is_defined]
        by_value = [outcome for outcome in defined if self._is_value_of(outcome.variant, answer, case)]
        by_name = [outcome for outcome in by_value or defined if outcome.variant == answer.variant is not None]
        return by_name or by_value

    def _is_value_of(self, variant: str | None, answer: Answer, case: FixtureCase) -> bool:
        if variant is not None and answer.error_code is not None:
            return False
        value = case.question.default if variant is None else self._rule.variants[variant]
        if same(value, answer.value):
            return True
        # A value that is partly hidden may be this one. That case has a finding of its own.
        stored = comparable(Answer(value=value), case.context or {}, _URLS_ONLY, self._own_words).value
        return not _ANY_NUMBER.compare({"value": stored}, {"value": answer.value})[0]

    @cached_property
    def _own_words(self) -> Collection[Any]:
        return words_of([self._rule.flag])

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self._rule)

    def coverage(self, accepting: Accepting) -> FlagCoverage:
        return FlagCoverage(
            flag=self._rule.flag.key,
            fixture=self._fixture,
            branches=list(self._branches(accepting)),
            variants={name: name in self._served for name in self._rule.variants},
            unsolved=_operators_of(self._unsolved) if self._rule.flag.enabled else (),
            is_compared=self.is_compared,
        )

    def _branches(self, accepting: Accepting) -> Iterator[BranchCoverage]:
        rule = self._rule
        in_gaps: set[RuleTest] = set()
        for branch in rule.branches:
            variant = rule.variant_for(branch.result)
            text = f"{branch.way.text or 'always'} → {'the code default' if variant is None else variant}"
            yield (found := self._judged(branch, branch.way, branch.way.tests, text, accepting))
            in_gaps.update(branch.way.tests if found.status in ("gap", "accepted") else ())
        # A test in an `or` may never have held, though its branch was reached.
        for number, test in enumerate(self._unsolved, 1):
            for truth in (True, False) if test not in in_gaps else ():
                if (test, truth) in self._wanted:
                    way = rule.ways[test]
                    place = f"{way.place}/unsolved-{number}/{json.dumps(truth)}"
                    way = way._replace(place=place, conditions=(*way.conditions, (test, truth)), steps=(test.logic,))
                    text = f"{described(test.logic)} being {json.dumps(truth)}"
                    yield self._judged((test, truth), way, [test], text, accepting)

    def _judged(
        self, mark: Mark, way: Way, tests: Sequence[RuleTest], text: str, accepting: Accepting
    ) -> BranchCoverage:
        logic = [test.logic for test in tests]
        id = f"{way.place}:{digest(map_text(logic, without_addresses), 6)}"
        hashed = (name for split in way.splits for name in split.attributes)
        attributes = tuple(dict.fromkeys([*hashed, *(name for test in tests for name in test.attributes)]))
        status: Literal["reached", "unreachable", "gap", "accepted"]
        rationales: tuple[str, ...] = ()
        if not self._rule.flag.enabled:
            status, why = "unreachable", "It cannot be reached, since the flag is disabled."
        elif mark not in self._wanted:
            status, why = "reached", None
        elif self._prover.is_unreachable(way):
            cause = "its weight is 0" if way.is_closed else "no context meets its conditions"
            status, why = "unreachable", f"It cannot be reached, since {cause}."
        else:
            rationales = accepting(id, self._rule.flag.key)
            status, why = "accepted" if rationales else "gap", self._why_missed(mark, way, attributes, tests)
        return BranchCoverage(
            id=id,
            branch=text,
            status=status,
            attributes=attributes,
            operators=_operators_of(tests),
            why=why,
            rationales=rationales,
        )

    def _why_missed(self, mark: Mark, way: Way, attributes: Sequence[str], tests: Sequence[RuleTest]) -> str:
        if mark in self._tried and isinstance(mark, Branch) and not self._has_variant(mark):
            cause = "The flag has no such variant."
        elif mark not in self._tried or any(test.is_opaque for test in tests):
            cause = "No case is known to have reached it." if mark in self._tried else "No case reached it."
        elif mark not in self._well_typed:
            cause = "Only values of the wrong type were found to reach it, and the stacks did not serve it for those."
        elif mark not in self._answered:
            cause = "No case that reaches it had an answer from every stack."
        elif way.splits:
            cause = "No subject was served it."
        else:
            cause = "Cases meet its conditions, but no stack served its variant. Do the stacks have this rule?"
        cause += f" It reads {', '.join(attributes)}." if attributes else ""
        return cause + (f" We cannot solve {', '.join(operators)}." if (operators := _operators_of(tests)) else "")

    def _has_variant(self, branch: Branch) -> bool:
        return self._rule.variant_for(branch.result) in (None, *self._rule.variants)


def _marks_of(outcome: Outcome) -> tuple[Mark, ...]:
    return outcome.branch, *outcome.truths


def _operators_of(tests: Sequence[RuleTest]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test.unsolved for test in tests if test.unsolved))


def _as_sent(context: dict[str, Any] | None) -> dict[str, Any]:
    """Returns the context as a rule sees it, where a time is text."""
    return {
        name: held.get("$datetime", held) if isinstance(held, dict) else held for name, held in (context or {}).items()
    }
