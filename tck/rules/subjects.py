"""Generates the subjects of a `fractional` split."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import cbor2
import mmh3

from tck.rules.branches import FlagRule, Split
from tck.rules.logic import RuleError, evaluate, nested, unknown_in
from tck.rules.probes import FILLER

# With any hash, 7/p subjects miss a share p less than once in a thousand times.
_PER_SHARE = 7
_FEWEST, _MOST = 700, 7000  # For a shift of one percentage point, and for a bucket of 0.1%.
_NEAR = 0.002  # How close to a bucket's edge a subject is sought. That takes about as many tries as `_FEWEST`.
_MAX_TRIES = 1_000_000  # Some seconds, in which a bucket of 0.001% is found.
_PATTERNS = ("user-{n}", "user-{n}{value}", "{value}-{n}", "{start}{n}{end}", "{value}+{n}")


class Subjects(NamedTuple):
    """Values of one attribute. `edges` fall just inside each bucket's edges, if the provider hashes as flagd does."""

    attribute: str
    many: list[str]
    edges: list[str]


def subjects_of(rule: FlagRule, split: Split, values: dict[str, Any]) -> Subjects | None:
    """`values` reach the split. Returns None if the hashed attribute cannot vary and still reach it."""
    if not split.attributes:
        return None
    attribute = split.attributes[-1]
    value = str(values.get(attribute) or "")
    middle = value.find(FILLER) if FILLER in value else len(value) // 2
    for pattern in _PATTERNS:

        def subject(n: int, pattern: str = pattern) -> str:
            return pattern.format(n=n, value=value, start=value[:middle], end=value[middle:])

        outcomes = rule.outcomes(nested(values | {attribute: subject(1)}))
        if any(split in outcome.branch.way.splits for outcome in outcomes):
            rarest = min(filter(None, split.shares or [1]))
            count = min(max(math.ceil(_PER_SHARE / rarest), _FEWEST), _MOST)
            edges = _edges(split.shares or [], subject, _hasher(rule, split, values, attribute))
            return Subjects(attribute, list(map(subject, range(1, count + 1))), list(dict.fromkeys(edges)))
    return None


def _hasher(rule: FlagRule, split: Split, values: dict[str, Any], attribute: str) -> Callable[[str], list[float]]:
    """Returns a function that places a subject between 0 and 1, once for each of flagd's two ways of hashing.

    flagd's core 0.16 and JavaScript's evaluator hash the text. Core 0.19 and Python's evaluator hash its CBOR.
    """
    key, is_known = rule.flag.key, not unknown_in(split.by)

    def places(subject: str) -> list[float]:
        try:
            text: Any
            if split.by is None:
                text, whole = key + subject, cbor2.dumps([key, subject])
            else:
                text = is_known and evaluate(split.by, rule.data_for(nested(values | {attribute: subject})))
                whole = cbor2.dumps(text)
            hashed = (text.encode(), whole) if isinstance(text, str) else ()
        except (RuleError, UnicodeError):
            return []
        return [mmh3.hash(data, signed=False) / 2**32 for data in hashed]

    return places


def _edges(
    shares: Sequence[float], subject: Callable[[int], str], places: Callable[[str], list[float]]
) -> Iterator[str]:
    ranges = []
    for low, high in pairwise([0.0, *accumulate(filter(None, shares))]):
        ranges += [(low, min(low + _NEAR, high))] * (low > 0)
        ranges += [(max(high - _NEAR, low), high)] * (not math.isclose(high, 1, abs_tol=1e-12))
    if places(subject(1)) == places(subject(2)):  # The hash is unknown, or ignores the part that varies.
        return
    sought = [(way, low, high) for way in (0, 1) for low, high in ranges if (high - low) * _MAX_TRIES >= 1]
    for n in range(1, _MAX_TRIES):
        if not sought or not (found := places(name := subject(n))):
            return
        if len(rest := [(way, low, high) for way, low, high in sought if not low <= found[way] < high]) < len(sought):
            sought = rest
            yield name
