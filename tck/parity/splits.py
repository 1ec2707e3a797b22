"""Finds which subjects reach each percentage split of a flag's rule."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from tck.core.flags import TARGETING_KEY
from tck.core.observations import Context
from tck.parity.sample import MAX_VALUES, SplitFacts, label_of
from tck.rules.branches import Branch, FlagRule, Split
from tck.rules.proof import Prover

_MAX_REMEMBERED = 10_000  # Combinations of attributes. Plans and countries repeat, and addresses never do.


class SplitFinder:
    """`base` is the adoption's base context, which a subject's own attributes override."""

    def __init__(self, rule: FlagRule, base: Mapping[str, Any]) -> None:
        self._rule, self._base = rule, base
        prover = Prover(rule)
        outermost = [split for split in rule.splits if not split.way.splits and rule.flag.enabled]
        # A subject's split must fit a byte.
        self._splits = [split for split in outermost if not prover.is_unreachable(split.way)][:MAX_VALUES]
        tested = {name for test in rule.tests for name in test.attributes}
        hashed = {name for split in self._splits for name in split.attributes} - {TARGETING_KEY}
        self._read = sorted({path.partition(".")[0] for path in tested | hashed})
        self._known: dict[str, int] = {}

    @property
    def facts(self) -> list[SplitFacts]:
        return list(map(self._facts_of, self._splits))

    def number_for(self, context: Context) -> int:
        """Returns the split that the subject reaches, counted from 1, or else 0."""
        values = {**self._base, **context.flat()} if self._read else {TARGETING_KEY: context.targeting_key}
        if (number := self._known.get(key := repr([values.get(name) for name in self._read]))) is None:
            reached = {split for outcome in self._rule.outcomes(values) for split in outcome.branch.way.splits}
            number = next((n for n, split in enumerate(self._splits, 1) if split in reached), 0)
            if len(self._known) < _MAX_REMEMBERED:
                self._known[key] = number
        return number

    def _facts_of(self, split: Split) -> SplitFacts:
        attributes = dict.fromkeys([*(name for test in split.way.tests for name in test.attributes), *split.attributes])
        shares: dict[str, float] = defaultdict(float)
        for share, bucket in zip(split.shares or (), split.buckets, strict=False):
            if not isinstance(bucket, Branch):
                return SplitFacts(split.way.text, list(attributes), {})
            if share:
                shares[label_of(self._rule.variants.get(self._rule.variant_for(bucket.result) or ""))] += share
        return SplitFacts(split.way.text, list(attributes), dict(shares))
