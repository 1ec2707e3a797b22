"""Pairs the scenarios of two reports, and reports those that cannot be compared."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from tck.comparison.behaviour import ScenarioPair, compared_outcome
from tck.comparison.findings import SIDES, DiffFinding, leftover_findings, other
from tck.report.report import MANDATORY, ScenarioResult
from tck.suite.scenarios import Scenario, digest

# Their contexts are our own constants, so their ids need no redaction.
_OUR_SUITES = ("core", "extended")
_ABOUT_CONTEXT = re.compile("context|targeting key|attribute", re.IGNORECASE)
_LONGEST_WHOLE_CELL = 40  # An id cuts a longer cell short.

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
_Partners = tuple[ScenarioResult, ScenarioResult]
_Group = tuple[list[ScenarioResult], list[ScenarioResult]]


@dataclass
class Pairing:
    """The pairs. `alike` have the same steps, and `reworded` only the same id. `leftovers` are grouped by tags."""

    alike: list[_Partners] = field(default_factory=list)
    reworded: list[_Partners] = field(default_factory=list)
    ambiguous: list[_Group] = field(default_factory=list)
    leftovers: dict[tuple[str, ...], _Group] = field(default_factory=dict)


def pair_scenarios(
    left: Sequence[ScenarioResult], right: Sequence[ScenarioResult], what_happened: Callable[[ScenarioResult], str]
) -> Pairing:
    """Pairs by id and steps, then by steps, then by id. `what_happened` tells exact copies of a scenario apart."""
    pairing = Pairing()
    rest: _Group = (list(left), list(right))

    def take_matching(key: Callable[[ScenarioResult], Hashable]) -> Iterator[_Group]:
        nonlocal rest
        groups, rest = grouped(*rest, key).values(), ([], [])
        for ones, others in groups:
            if ones and others:
                yield ones, others
            else:
                rest[0].extend(ones)
                rest[1].extend(others)

    def settle(group: _Group, pairs: list[_Partners]) -> None:
        if len(group[0]) == len(group[1]) == 1:
            pairs.append((group[0][0], group[1][0]))
        else:
            pairing.ambiguous.append(group)

    for group in take_matching(lambda result: (result.id, _steps_of(result))):
        if copies := _copies_paired(group, what_happened):
            pairing.alike += copies
        else:
            settle(group, pairing.alike)
    for group in take_matching(lambda result: (_steps_of(result), result.scenario.tags)):
        settle(group, pairing.alike)
    for group in take_matching(_steps_of):
        settle(group, pairing.alike)
    for group in take_matching(lambda result: result.id):
        settle(group, pairing.reworded)
    pairing.leftovers = grouped(*rest, lambda result: result.scenario.tags)
    return pairing


def grouped(left: Iterable[T], right: Iterable[T], key: Callable[[T], Key]) -> dict[Key, tuple[list[T], list[T]]]:
    groups: dict[Key, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for position, items in enumerate((left, right)):
        for item in items:
            groups[key(item)][position].append(item)
    return groups


def _steps_of(result: ScenarioResult) -> tuple[Hashable, ...]:
    return tuple(
        (
            _with_plain_line_ends(step.text),
            step.table,
            None if step.docstring is None else _with_plain_line_ends(step.docstring),
        )
        for step in result.scenario.steps
    )


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def _copies_paired(group: _Group, what_happened: Callable[[ScenarioResult], str]) -> list[_Partners]:
    """Pairs copies of a scenario if both sides have the same results, or if any pairing would give the same."""
    if not len(group[0]) == len(group[1]) > 1:
        return []
    ones, others = (sorted(map(what_happened, side)) for side in group)
    if ones != others and (ones[0] != ones[-1] or others[0] != others[-1]):
        return []
    return list(zip(sorted(group[0], key=what_happened), sorted(group[1], key=what_happened), strict=True))


def unpaired_findings(pairing: Pairing) -> Iterator[DiffFinding]:
    """Yields a finding for each scenario that is reworded, ambiguous or missing."""
    for left, right in pairing.reworded:
        message = f"The steps of {left.id} differ between the sides, and may or may not ask the same."
        yield _unknown(left.id, "reworded", message, _described(left), _described(right))
    for group in pairing.ambiguous:
        ones, others = (sorted(result.id for result in side) for side in group)
        message = f"{ones[0]} has duplicates, so it is ambiguous which scenario goes with which."
        yield _unknown(ones[0], "ambiguous", message, {"candidates": ones}, {"candidates": others})
    for tags, group in pairing.leftovers.items():
        if all(group):
            ids = ([result.id for result in side] for side in group)
            yield from leftover_findings("scenario", "+".join(tags) or MANDATORY, *ids)
        else:
            yield from _missing(group)


def retagged_finding(pair: ScenarioPair) -> DiffFinding:
    return DiffFinding(
        category="scenario",
        type="scope-gap",
        key=pair.id,
        message=f"The steps of {pair.id} stand under different tags.",
        left={"tags": list(pair.left.scenario.tags)},
        right={"tags": list(pair.right.scenario.tags)},
        covers=(pair.entity,),
    )


def untested_finding(pair: ScenarioPair) -> DiffFinding:
    side = "left" if compared_outcome(pair.left) == "not tested" else "right"
    return DiffFinding(
        category="scenario",
        type="unknown",
        key=pair.id,
        identity=("not tested", side),
        message=f"{pair.id} was not tested on the {side} side, through no fault of the provider's.",
        left={"scenario": compared_outcome(pair.left)},
        right={"scenario": compared_outcome(pair.right)},
        covers=(pair.entity,),
    )


def unsteady_finding(pair: ScenarioPair) -> DiffFinding:
    outcomes = [compared_outcome(pair.left), compared_outcome(pair.right)]
    sides = [side for side, outcome in zip(SIDES, outcomes, strict=True) if outcome == "unsteady"]
    return DiffFinding(
        category="scenario",
        type="unknown",
        key=pair.id,
        identity=("unsteady", *sides),
        message=f"{pair.id} is unsteady on the {' and the '.join(sides)} side, so it cannot be compared.",
        left={"scenario": outcomes[0]},
        right={"scenario": outcomes[1]},
        covers=(pair.entity,),
    )


def unobserved_finding(pairs: Sequence[ScenarioPair]) -> DiffFinding:
    return DiffFinding(
        category="case",
        type="unknown",
        key="observations",
        message=f"In {len(pairs)} of the scenarios that both sides ran, a side has no observations. Their outcomes "
        "were compared, and their behaviour is unknown. --outcomes-only asks no more than that.",
        left={"observed": sum(bool(pair.left.observations) for pair in pairs)},
        right={"observed": sum(bool(pair.right.observations) for pair in pairs)},
        covers=tuple(pair.entity for pair in pairs),
    )


def _missing(group: _Group) -> Iterator[DiffFinding]:
    for side, results in zip(SIDES, group, strict=True):
        copies: Counter[str] = Counter()
        for result in results:
            copies[result.id] += 1
            described = {"tags": list(result.scenario.tags)}
            yield DiffFinding(
                category="scenario",
                type="missing",
                key=result.id,
                identity=(side, copies[result.id]),
                message=f"The {other(side)} side has no scenario like {result.id}.",
                left=described if side == "left" else None,
                right=described if side == "right" else None,
                covers=(("scenario", (side, result.id, copies[result.id])),),
            )


def _unknown(id: str, why: str, message: str, left: dict[str, Any], right: dict[str, Any]) -> DiffFinding:
    return DiffFinding(
        category="scenario",
        type="unknown",
        key=id,
        identity=(why,),
        message=message,
        left=left,
        right=right,
        covers=(("scenario", (why, id)),),
    )


def _described(result: ScenarioResult) -> dict[str, Any]:
    return {"scenario": compared_outcome(result), "fingerprint": result.scenario.fingerprint}


def without_context_in_id(result: ScenarioResult) -> ScenarioResult:
    """Removes context values from an id. An outline's ids spell out its Examples, which may be personal data."""
    scenario = result.scenario
    outline, _, row = scenario.id.rpartition("/")
    if scenario.origin in _OUR_SUITES or outline.count("/") <= scenario.uri.count("/"):
        return result
    values = _context_values(scenario)
    cells = re.split("[+@]", row)[0].split(",")
    shown = ["context" if any(_occurs_in(cell, value) for value in values) else cell for cell in cells]
    if shown == cells:
        return result
    return replace(result, scenario=replace(scenario, id=f"{outline}/{','.join(shown)}+{digest(row, 6)}"))


def _context_values(scenario: Scenario) -> list[str]:
    steps = [step for step in scenario.steps if _ABOUT_CONTEXT.search(re.sub('"[^"]*"', "", step.text))]
    return [
        *(text for step in steps for text in (step.text, step.docstring or "")),
        *(cell for step in steps for row in step.table or () for cell in row),
    ]


def _occurs_in(cell: str, text: str) -> bool:
    """Whether a cell of an id occurs in the text. An id has "_" for unsafe characters, and cuts a long cell short."""
    end = "" if len(cell) >= _LONGEST_WHOLE_CELL else "(?![A-Za-z0-9])"
    spelling = "[^A-Za-z0-9.-]+".join(map(re.escape, cell.split("_")))
    return bool(cell and re.search(f"(?<![A-Za-z0-9]){spelling}{end}", text))
