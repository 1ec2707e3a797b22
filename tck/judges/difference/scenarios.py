"""Findings about scenarios that cannot be held against each other, or not in full."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tck.core.observations import EVENT_KINDS
from tck.judges.difference.acts import outcome_of, unawaited_events
from tck.judges.difference.behaviour import Match
from tck.judges.difference.findings import SIDES, Finding, other
from tck.judges.difference.leftovers import leftover_findings
from tck.judges.difference.pairing import Group, Pairing
from tck.report.report import MANDATORY, ScenarioResult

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
