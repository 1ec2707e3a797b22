"""Decides which scenario on the left is which on the right, and has findings for those that cannot be paired."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from tck.comparison.behaviour import Match, outcome_of, unawaited_events
from tck.comparison.findings import SIDES, Finding, leftover_findings, other
from tck.core.observations import EVENT_KINDS
from tck.report.report import MANDATORY, ScenarioResult
from tck.suite.scenarios import Scenario, digest

# Their contexts are constants of ours, and nobody's data.
_OUR_SUITES = ("core", "extended")
_ABOUT_CONTEXT = re.compile("context|targeting key|attribute", re.IGNORECASE)
_LONGEST_WHOLE_CELL = 40


def discreetly_named(result: ScenarioResult) -> ScenarioResult:
    scenario = result.scenario
    outline, _, row = scenario.id.rpartition("/")
    if scenario.origin in _OUR_SUITES or outline.count("/") <= scenario.uri.count("/"):
        return result
    values = _context_values(scenario)
    cells = re.split("[+@]", row)[0].split(",")
    shown = ["context" if any(_stands_in(cell, value) for value in values) else cell for cell in cells]
    if shown == cells:
        return result
    return replace(result, scenario=replace(scenario, id=f"{outline}/{','.join(shown)}+{digest(row, 6)}"))


def _context_values(scenario: Scenario) -> list[str]:
    steps = [step for step in scenario.steps if _ABOUT_CONTEXT.search(re.sub('"[^"]*"', "", step.text))]
    return [
        *(text for step in steps for text in (step.text, step.docstring or "")),
        *(cell for step in steps for row in step.table or () for cell in row),
    ]


def _stands_in(cell: str, text: str) -> bool:
    """An id spells a cell with "_" for whatever is unsafe in a shell, and cuts a long one short."""
    end = "" if len(cell) >= _LONGEST_WHOLE_CELL else "(?![A-Za-z0-9])"
    spelling = "[^A-Za-z0-9.-]+".join(map(re.escape, cell.split("_")))
    return bool(cell and re.search(f"(?<![A-Za-z0-9]){spelling}{end}", text))


T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Pair = tuple[ScenarioResult, ScenarioResult]
Group = tuple[list[ScenarioResult], list[ScenarioResult]]


@dataclass
class Pairing:
    """`alike` have the same steps, `reworded` only the same id. `leftovers` are grouped by their tags."""

    alike: list[Pair] = field(default_factory=list)
    reworded: list[Pair] = field(default_factory=list)
    ambiguous: list[Group] = field(default_factory=list)
    leftovers: dict[tuple[str, ...], Group] = field(default_factory=dict)


def pair(
    left: Sequence[ScenarioResult], right: Sequence[ScenarioResult], conduct: Callable[[ScenarioResult], str]
) -> Pairing:
    """`conduct` tells exact copies of a scenario apart, by what happened in them."""
    pairing = Pairing()
    rest: Group = (list(left), list(right))

    def matches(key: Callable[[ScenarioResult], Hashable]) -> Iterator[Group]:
        nonlocal rest
        groups, rest = grouped(*rest, key).values(), ([], [])
        for ones, others in groups:
            if ones and others:
                yield ones, others
            else:
                rest[0].extend(ones)
                rest[1].extend(others)

    def settle(group: Group, pairs: list[Pair]) -> None:
        if len(group[0]) == len(group[1]) == 1:
            pairs.append((group[0][0], group[1][0]))
        else:
            pairing.ambiguous.append(group)

    for group in matches(lambda result: (result.id, steps_of(result))):
        if copies := _copies_paired(group, conduct):
            pairing.alike += copies
        else:
            settle(group, pairing.alike)
    for group in matches(lambda result: (steps_of(result), result.scenario.tags)):
        settle(group, pairing.alike)
    for group in matches(steps_of):
        settle(group, pairing.alike)
    for group in matches(lambda result: result.id):
        settle(group, pairing.reworded)
    pairing.leftovers = grouped(*rest, lambda result: result.scenario.tags)
    return pairing


def grouped(left: Iterable[T], right: Iterable[T], key: Callable[[T], Key]) -> dict[Key, tuple[list[T], list[T]]]:
    groups: dict[Key, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for position, items in enumerate((left, right)):
        for item in items:
            groups[key(item)][position].append(item)
    return groups


def steps_of(result: ScenarioResult) -> tuple[Hashable, ...]:
    return tuple(
        (_plain(step.text), step.table, None if step.docstring is None else _plain(step.docstring))
        for step in result.scenario.steps
    )


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def _copies_paired(group: Group, conduct: Callable[[ScenarioResult], str]) -> list[Pair]:
    """Copies pair up if both sides hold the same ones, or if it makes no odds which goes with which."""
    if not len(group[0]) == len(group[1]) > 1:
        return []
    ones, others = (sorted(map(conduct, side)) for side in group)
    if ones != others and (ones[0] != ones[-1] or others[0] != others[-1]):
        return []
    return list(zip(sorted(group[0], key=conduct), sorted(group[1], key=conduct), strict=True))


# An event that timing alone decides would fall on one side this often in about one comparison of a million.
_HABIT = 20


def unpaired_findings(pairing: Pairing) -> Iterator[Finding]:
    """Each covers one scenario, which nothing else covers."""
    for left, right in pairing.reworded:
        message = f"The steps of {left.id} differ between the sides, and may or may not ask the same."
        yield _unknown(left.id, "reworded", message, _described(left), _described(right))
    for group in pairing.ambiguous:
        ones, others = (sorted(result.id for result in side) for side in group)
        message = f"{ones[0]} has duplicates, so nobody can tell which scenario goes with which."
        yield _unknown(ones[0], "ambiguous", message, {"candidates": ones}, {"candidates": others})
    for tags, group in pairing.leftovers.items():
        if all(group):
            ids = ([result.id for result in side] for side in group)
            yield from leftover_findings("scenario", "+".join(tags) or MANDATORY, *ids)
        else:
            yield from _missing(group)


def retagged_finding(match: Match) -> Finding:
    return Finding(
        category="scenario",
        type="scope-gap",
        key=match.id,
        message=f"The steps of {match.id} stand under different tags.",
        left={"tags": list(match.left.scenario.tags)},
        right={"tags": list(match.right.scenario.tags)},
        covers=(match.entity,),
    )


def untested_finding(match: Match) -> Finding:
    side = "left" if outcome_of(match.left) == "not tested" else "right"
    return Finding(
        category="scenario",
        type="unknown",
        key=match.id,
        identity=("not tested", side),
        message=f"{match.id} was not tested on the {side} side, through no fault of the provider's.",
        left={"scenario": outcome_of(match.left)},
        right={"scenario": outcome_of(match.right)},
        covers=(match.entity,),
    )


def unobserved_finding(matches: Sequence[Match]) -> Finding:
    return Finding(
        category="case",
        type="unknown",
        key="observations",
        message=f"In {len(matches)} of the scenarios that both sides ran, a side has no observations. Their outcomes "
        "were compared, and their behaviour is unknown. --outcomes-only asks no more than that.",
        left={"observed": sum(bool(match.left.observations) for match in matches)},
        right={"observed": sum(bool(match.right.observations) for match in matches)},
        covers=tuple(match.entity for match in matches),
    )


def habit_findings(matches: Sequence[Match]) -> Iterator[Finding]:
    """One event that no step waited for proves nothing. Many on one side and none on the other are no accident."""
    ones = Counter(kind for match in matches for kind in unawaited_events(match.left))
    others = Counter(kind for match in matches for kind in unawaited_events(match.right))
    for kind in EVENT_KINDS:
        for side, emitted, on_the_other in zip(SIDES, (ones, others), (others, ones), strict=True):
            if emitted[kind] >= _HABIT and not on_the_other[kind]:
                yield Finding(
                    category="case",
                    type="missing",
                    key=f"{kind}-events",
                    identity=(side,),
                    message=f"The {side} side emits {kind} events that no step waits for, in scenario after scenario. "
                    f"The {other(side)} side never does.",
                    left={"emitted": side == "left"},
                    right={"emitted": side == "right"},
                    covers=(("case", kind),),
                )


def _missing(group: Group) -> Iterator[Finding]:
    for side, results in zip(SIDES, group, strict=True):
        copies: Counter[str] = Counter()
        for result in results:
            copies[result.id] += 1
            described = {"tags": list(result.scenario.tags)}
            yield Finding(
                category="scenario",
                type="missing",
                key=result.id,
                identity=(side, copies[result.id]),
                message=f"The {other(side)} side has no scenario like {result.id}.",
                left=described if side == "left" else None,
                right=described if side == "right" else None,
                covers=(("scenario", (side, result.id, copies[result.id])),),
            )


def _unknown(id: str, why: str, message: str, left: dict[str, Any], right: dict[str, Any]) -> Finding:
    return Finding(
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
    return {"scenario": outcome_of(result), "fingerprint": result.scenario.fingerprint}
