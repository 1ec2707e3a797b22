"""Parses a rule's condition into `and`, `or` and `!` over single tests, and recognises the tests that we can solve."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from tck.rules.logic import (
    VERSION_TESTS,
    attributes_in,
    nested,
    operation,
    parts_of,
    path_of,
    truth_of,
    unknown_in,
    value_at,
    version_of,
)

EQUALITIES, ORDERINGS = ("==", "===", "!=", "!=="), ("<", "<=", ">", ">=")
ShapeKind = Literal["truthy", "equal", "order", "member", "part", "holds", "prefix", "suffix", "version"]


class Shape(NamedTuple):
    """A test of one `var` against constants. "part" is `in` a text, and "holds" is a constant `in` the attribute."""

    kind: ShapeKind
    var: Any
    constants: list[Any]

    @property
    def attribute(self) -> str:
        return path_of(self.var) or ""


@dataclass(frozen=True, eq=False)
class RuleTest:
    """A condition that is not made of others.

    `unsolved` names an operator for which we cannot derive values. If the test `is_opaque`, we cannot even evaluate it.
    """

    logic: Any
    attributes: tuple[str, ...]
    shape: Shape | None
    unsolved: str | None
    is_opaque: bool

    def truth(self, data: Mapping[str, Any]) -> bool | None:
        """Evaluates it for a context. Returns None if that fails."""
        if self.shape and not isinstance(value := value_at(self.attributes[0], data), (dict, list)):
            return _truth_for(self, value)
        return truth_of(self.logic, data)


# A rule's contexts repeat a few values, and evaluating takes ten times as long as looking one up.
@lru_cache(maxsize=4096, typed=True)
def _truth_for(test: RuleTest, value: Hashable) -> bool | None:
    return truth_of(test.logic, nested({test.attributes[0]: value}))


@dataclass(frozen=True, eq=False)
class Junction:
    """An `and` if it `needs_all` of its parts, and otherwise an `or`."""

    needs_all: bool
    parts: tuple[Condition, ...]


@dataclass(frozen=True, eq=False)
class Negation:
    part: Condition


Condition = RuleTest | Junction | Negation


def condition_of(logic: Any) -> Condition:
    match operation(logic):
        case "and" | "or" as name, [_, *_] as parts:
            return Junction(name == "and", tuple(map(condition_of, parts)))
        case "!", [part, *_]:
            return Negation(condition_of(part))
        case "!!", [part, *_]:
            return condition_of(part)
        case "if" | "?:", [_, _, *_] as parts:
            return _choice_of(list(map(condition_of, parts)))
    attributes, shape, unknown = attributes_in(logic), shape_of(logic), unknown_in(logic)
    unsolved = unknown or (_unsolved_in(logic) if attributes and not shape else None)
    return RuleTest(logic, attributes, shape, unsolved, unknown is not None)


def _choice_of(parts: list[Condition]) -> Condition:
    """Rewrites an `if` whose results are conditions: one arm is the first to match, and its result holds."""
    arms, missed = [], list[Condition]()
    for test, result in zip(parts[0::2], parts[1::2], strict=False):
        arms.append(Junction(True, (*missed, test, result)))
        missed.append(Negation(test))
    return Junction(False, (*arms, *[Junction(True, (*missed, parts[-1]))] * (len(parts) % 2)))


def tests_in(condition: Condition) -> Iterator[RuleTest]:
    if isinstance(condition, RuleTest):
        yield condition
    else:
        for part in condition.parts if isinstance(condition, Junction) else (condition.part,):
            yield from tests_in(part)


def shape_of(logic: Any) -> Shape | None:
    if path_of(logic):
        return Shape("truthy", logic, []) if _are_constants(operation(logic)[1]) else None
    name, arguments = operation(logic)
    variables = [argument for argument in arguments if path_of(argument)]
    if len(variables) != 1 or not shape_of(variables[0]):
        return None
    [var] = variables
    others, is_first = [argument for argument in arguments if argument is not var], arguments[0] is var
    if name == "in" and is_first and len(others) == 1 and isinstance(others[0], list):
        return Shape("member", var, others[0]) if _are_constants(others[0]) else None
    if not _are_constants(others):
        return None
    match name, others:
        case _, [_] if name in EQUALITIES:
            return Shape("equal", var, others)
        case _, [_] | [_, _] if name in ORDERINGS:
            return Shape("order", var, others)
        case "in", [_]:
            return Shape("part" if is_first else "holds", var, others)
        case "starts_with" | "ends_with", [str()] if is_first:
            return Shape("prefix" if name == "starts_with" else "suffix", var, others)
        case "sem_ver", [_, _] if isinstance(arguments[1], str) and arguments[1] in VERSION_TESTS:
            version = str(others[1] if is_first else others[0])
            return Shape("version", var, [version] if version_of(version) else [])
    return None


def _are_constants(values: list[Any]) -> bool:
    return not any(isinstance(value, (dict, list)) for value in values)


def _unsolved_in(logic: Any) -> str | None:
    """Names the operator that keeps a test from having a shape. Presence and comparing two attributes need none."""
    name, arguments = operation(logic)
    if name in ("missing", "missing_some") or (name in (*EQUALITIES, *ORDERINGS) and all(map(path_of, arguments))):
        return None
    inner = (found for found, _ in map(operation, parts_of(arguments)) if found not in (None, "var"))
    return next(inner, name) if name in (*EQUALITIES, *ORDERINGS, "in", "starts_with", "ends_with", "sem_ver") else name
