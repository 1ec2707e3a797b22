"""Proves that no context reaches a branch.

Tests that read one attribute as a number, as text or as a version are decided together, on a list of values that has
one for every way in which those tests can come out. Any other test may come out either way, except that equal tests
agree. That admits more than real contexts can do, so a branch that is impossible here is impossible.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from semver import Version

from tck.rules.branches import FlagRule, Way
from tck.rules.conditions import RuleTest, Shape
from tck.rules.logic import nested, operation, parts_of, truth_of, version_of
from tck.rules.solver import ALWAYS, Encoding, Formula, TooHard, mask_of, one_of_values, solve

_EXACT = 2**52  # Beyond it, a float may not lie between two whole numbers.
_MAX_VALUES = 20_000  # Prefixes times suffixes, or a list's members. Each is tried on each test.
# In Python's evaluator an absent attribute equals 0 and false. In Go's it is ordered like 0, and equals nothing.
_ABSENT_IN_GO = object()
_WITHOUT_EQUALITY: dict[str | None, str] = {"==": "===", "!=": "!==", "<=": "<", ">=": ">"}


class Prover:
    def __init__(self, rule: FlagRule) -> None:
        self._rule = rule
        shapes: dict[tuple[str, str], list[Shape]] = defaultdict(list)
        for test in rule.tests:
            if test.shape and (view := _view_of(test)):
                shapes[view].append(test.shape)
        self._values = {view: _VALUES[view[1]](found) for view, found in shapes.items()}
        self._encoding = Encoding(self._encode)

    def is_unreachable(self, way: Way) -> bool:
        """Whether it is proven that no context goes this way."""
        try:
            return solve(self._encoding.reaching(way)) is None
        except TooHard:
            return False

    def _encode(self, test: RuleTest) -> Sequence[Formula | None]:
        view = _view_of(test)
        if view and test.shape and len(self._values[view]) <= _MAX_VALUES:
            truths = [_truth_for(test, test.shape, value) for value in self._values[view]]
            return [
                one_of_values(view, mask_of(truth in (wanted, None) for truth in truths)) for wanted in (False, True)
            ]
        if _is_constant(test) and (truth := truth_of(test.logic, self._rule.data_for(None))) is not None:
            return [None, ALWAYS] if truth else [ALWAYS, None]
        return [one_of_values(json.dumps(test.logic), mask) for mask in (0b01, 0b10)]


def _truth_for(test: RuleTest, shape: Shape, value: Any) -> bool | None:
    logic = test.logic
    if value is _ABSENT_IN_GO:
        name, arguments = operation(logic)
        logic, value = {_WITHOUT_EQUALITY.get(name, name): arguments}, None
    return truth_of(logic, nested({shape.attribute: value}))


def _is_constant(test: RuleTest) -> bool:
    """Whether the test reads nothing. One without attributes may still read the whole context, or a computed path."""
    reads = ("var", "missing", "missing_some")
    return not test.is_opaque and not any(isinstance(p, dict) and p.keys() & reads for p in parts_of(test.logic))


def _view_of(test: RuleTest) -> tuple[str, str] | None:
    """Returns the test's `var`, and what it reads that as."""
    if test.shape is None or test.is_opaque:
        return None
    kind, var, constants = test.shape
    if kind == "version":
        return json.dumps(var), "version"
    if kind in ("equal", "order", "member") and all(isinstance(c, (int, float)) and abs(c) < _EXACT for c in constants):
        return json.dumps(var), "number"
    if kind in ("equal", "member", "prefix", "suffix") and all(map(_is_plain_text, constants)):
        return json.dumps(var), "text"
    return None


def _is_plain_text(value: Any) -> bool:
    """Whether it is text that `==` holds equal to no number, boolean or structure."""
    if not isinstance(value, str) or "\0" in value or value.strip() in ("", "true", "false", "[object Object]"):
        return False
    for read in (float, lambda text: int(text, 0)):
        try:
            read(value)
        except ValueError:
            continue
        return False
    return True


def _numbers(shapes: Iterable[Shape]) -> list[Any]:
    """Each bound, also as text, which `==` takes for it and `===` does not. Then what lies between, and no number."""
    bounds = sorted({0, 1, *(bound for shape in shapes for bound in shape.constants)})
    between = [(low + high) / 2 for low, high in pairwise([bounds[0] - 2, *bounds, bounds[-1] + 2])]
    return [*bounds, *map(repr, bounds), *between, True, False, None, _ABSENT_IN_GO, "text"]


def _texts(shapes: Sequence[Shape]) -> list[Any]:
    """Each word, also in a list, which `==` takes for it. Other text matters only by its longest prefix and suffix."""
    words = [word for shape in shapes for word in shape.constants]
    starts, ends = ({"", *(s.constants[0] for s in shapes if s.kind == kind)} for kind in ("prefix", "suffix"))
    return [*words, *([word] for word in words), *(f"{start}\0{end}" for start in starts for end in ends), None]


def _versions(shapes: Iterable[Shape]) -> list[Any]:
    """The first version of each range in which no test changes its truth, and no version."""
    firsts = {Version(0, 0, 0, "0")}
    for bound in filter(None, (version_of(text) for shape in shapes for text in shape.constants)):
        major, minor, patch, prerelease, _ = bound.to_tuple()
        after = Version(major, minor, patch, f"{prerelease}.0") if prerelease else Version(major, minor, patch + 1, "0")
        lines = ((major, 0), (major, minor), (major, minor + 1), (major + 1, 0))
        firsts |= {bound, after, *(Version(*line, 0, "0") for line in lines)}
    return [*map(str, firsts), None]


_VALUES = {"number": _numbers, "text": _texts, "version": _versions}
