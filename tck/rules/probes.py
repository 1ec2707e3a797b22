"""Chooses the values to try for an attribute: those that meet a test, those that just miss it, and wrong ones."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from tck.core.flags import TARGETING_KEY
from tck.rules.conditions import RuleTest, Shape, shape_of
from tck.rules.logic import operation, parts_of, version_of

# Makes a near miss of a text. It is in no e-mail address that we hide, so "~@acme.com" can be shown.
FILLER = "~"
OTHER = "other"
_MEMBERS_MISSED = 3  # Every member of a list is tried, but near misses of a few show how it is compared.
_AFFIXES_JOINED = 4  # Their near misses are joined in pairs, which grows with the square.
_LITERALS_TRIED = 4  # An unsolved test's attributes are tried in every combination.


class Probes(NamedTuple):
    """An attribute's values of the type that a test expects, the plainest first, and values of another type."""

    ordinary: list[Any]
    wrong: list[Any]


def probes_for(test: RuleTest, attribute: str, neighbours: Sequence[Shape]) -> Probes:
    """`neighbours` are the rule's tests of the same attribute, which a value may have to meet at the same time."""
    ordinary, wrong = _of_shape(test.shape, neighbours) if test.shape else _guessed(test, attribute)
    ordinary = [value for value in ordinary if value is not None and (type(value) is not float or math.isfinite(value))]
    if attribute == TARGETING_KEY:  # The SDKs take only text.
        return Probes([str(value) for value in ordinary if type(value) in (str, int) and value != ""] or [OTHER], [])
    return Probes(ordinary, wrong)


def _of_shape(shape: Shape, neighbours: Sequence[Shape]) -> Probes:
    kind, _, constants = shape
    first = next(iter(constants), None)
    if kind == "truthy":
        return Probes([True, False], ["false", 0])
    if kind == "version":
        return Probes([*_versions_near(constants[0])] if constants else ["1.0.0"], [OTHER, 1])
    if kind == "holds":
        held = list(dict.fromkeys(other.constants[0] for other in neighbours if other.kind == "holds"))
        rest = [value for value in held if value != first]
        lists = [[first], [OTHER], [OTHER, first], *([value] for value in _near(first)), held, rest, []]
        texts = [first, f"{FILLER}{first}{FILLER}", *_near(first)] if isinstance(first, str) else []
        return Probes([*lists, *texts], [1])
    if kind in ("prefix", "suffix"):
        return Probes(list(_affixed(shape, neighbours)), [1])
    near = [value for constant in constants[:_MEMBERS_MISSED] for value in _near(constant)]
    if kind == "part" and isinstance(first, str):
        near += [*first.replace(",", " ").split(), first[1:]]
    if kind == "order" and isinstance(first, str):
        near += [
            text[:-1] + chr(ord(text[-1]) + 1) for text in constants if isinstance(text, str) and "" < text[-1:] < "~"
        ]
    if isinstance(first, bool):
        return Probes([*constants, *near], [str(first).lower(), int(first)])
    if isinstance(first, (int, float)):
        return Probes([*constants, *near], [str(first), OTHER])
    wrong: list[Any] = [int(first) if isinstance(first, str) and _is_digits(first) else 1]
    if kind == "equal" and any(other.kind != kind for other in neighbours):
        wrong.append([first])  # `==` takes it for the text, and `in` does not. It may be the only way to a branch.
    return Probes([*constants, OTHER, *near], wrong)


def _is_digits(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 16  # Every language holds such a number exactly.


def _near(value: Any) -> list[Any]:
    """Returns the values on both sides of this one. A bound of 18 is tried with 17, 19, 17.999 and 18.001."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, str):
        return [value + FILLER, FILLER + value, value[:-1], value.swapcase()]
    if not isinstance(value, (int, float)) or not abs(value) < 2**63:
        return []
    exact = Decimal(str(value))
    unit = Decimal(1).scaleb(min(int(exact.as_tuple().exponent), 0))
    steps = (-unit, unit, -unit / 1000, unit / 1000)
    return [type(value)(exact + step) if abs(step) == unit else float(exact + step) for step in steps]


def _affixed(shape: Shape, neighbours: Sequence[Shape]) -> Iterator[str]:
    [text], is_prefix = shape.constants, shape.kind == "prefix"
    # A changed end and a changed start, for a prefix; the other way round for a suffix.
    misses = [text[:-1] + FILLER, FILLER + text] if is_prefix else [FILLER + text[1:], text + FILLER]
    own = [text + FILLER if is_prefix else FILLER + text, OTHER, text, *misses, text.swapcase()]
    yield from own
    opposite = [other.constants[0] for other in neighbours if other.kind == ("suffix" if is_prefix else "prefix")]
    for affix in opposite[:_AFFIXES_JOINED]:
        yield from (value + affix if is_prefix else affix + value for value in own)


def _versions_near(text: str) -> Iterator[str]:
    bound = version_of(text)
    assert bound is not None
    major, minor, patch, prerelease, _ = bound.to_tuple()
    release = f"{major}.{minor}.{patch}"
    yield from (str(bound), f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}.0", f"{major + 1}.0.0")
    # The releases just before it, and before its minor and major line.
    yield from [f"{major}.{minor}.{patch - 1}"] * bool(patch)
    yield from [f"{major}.{minor - 1}.999"] * bool(minor)
    yield from [f"{major - 1}.999.999"] * bool(major)
    # As text, the last of these sorts before a version that is lower.
    yield from (f"{major}.{minor}.0", f"{major}.0.0", f"{major}.{10 ** len(str(minor))}.0")
    yield from (release, f"{release}-0", f"{release}-{prerelease}.0") if prerelease else [f"{release}-rc.1"]
    yield from (f"v{bound}", f"{bound.replace(build=None)}+build")


def _guessed(test: RuleTest, attribute: str) -> Probes:
    """Guesses values for a test that has no shape, from the tests and constants inside it."""
    parts = list(parts_of(test.logic))
    if operation(test.logic)[0] in ("missing", "missing_some"):
        return Probes([OTHER, ""], [])
    paths = [arguments[0] for name, arguments in map(operation, parts) if name == "var" and arguments]
    literals = [part for part in parts if isinstance(part, (str, int, float)) and part not in paths][:_LITERALS_TRIED]
    shapes = [shape for shape in map(shape_of, parts) if shape and shape.attribute == attribute and shape.constants]
    values = [value for shape in shapes for value in _of_shape(shape, shapes).ordinary]
    values += [value for literal in literals for value in (literal, *_near(literal)[:2])]
    if operation(test.logic)[0] in ("some", "all", "none"):
        return Probes([*([value] for value in values), values, [OTHER], []], [OTHER])
    if operation(test.logic)[0] == "sem_ver":
        return Probes([*values, "1.0.0", "1.0.1", "1.1.0", "2.0.0"], [OTHER])
    if any(isinstance(literal, str) for literal in literals):
        return Probes([*values, OTHER], [1])
    return Probes([*values, 1, 2, 0], [OTHER])
