"""Checks that our suites still have every released flag, step and scenario id, except the retired ids."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tck.core.errors import suggest
from tck.suite.ledger import Released
from tck.suite.loading import OUR_SUITES, Suite
from tck.suite.scenarios import Scenario

# A problem's code, its place (a scenario, or a name in the ledger), and its message.
Breach = tuple[str, Scenario | str, str]


@dataclass(frozen=True)
class History:
    """`lost_steps` are the released steps that no longer have exactly one definition."""

    released: Released
    retired: Mapping[str, str]
    lost_steps: tuple[str, ...]


def breaches(suite: Suite, history: History) -> Iterator[Breach]:
    released, retired = history.released, history.retired
    current = {scenario.id: scenario for scenario in suite.scenarios}
    new = {s.fingerprint: s for s in reversed(suite.scenarios) if s.id not in released.scenarios}

    def is_in_suite(id: str) -> bool:
        return suite.name == "full" or id.partition("/")[0] in OUR_SUITES[suite.name]

    for id in filter(is_in_suite, released.scenarios):
        if id in current:
            continue
        if twin := new.get(released.fingerprint(id)):
            yield "renamed-id", twin, f"this was released as {id}; give it that name and row again"
        elif id not in retired:
            nearest = suggest(id, current.keys() - released.scenarios.keys())
            yield "lost-id", id, f"{id} was released, and is gone. Bring it back, or retire it.{nearest}"
    for id in filter(is_in_suite, retired):
        if objection := _objection_to_retiring(id, current, history):
            yield "bad-retirement", id, f"{id} {objection}"
    if suite.name == "full":
        for key in released.flags:
            if key not in suite.flags and key not in suite.extra_flags:
                yield "lost-flag", key, f"{key} was released, and is gone; an adoption's missing_flags may name it"
    for text in history.lost_steps:
        yield "lost-step", text, f"an exported release needs exactly one definition of: {text}"


def _objection_to_retiring(id: str, current: Mapping[str, Scenario], history: History) -> str | None:
    released, successor = history.released, current.get(history.retired[id])
    if id in current:
        return "is retired, but still in the suite"
    if id not in released.scenarios:
        return f"was never released, so it needs no record.{suggest(id, released.scenarios)}"
    if successor is None:
        return f"is replaced by {history.retired[id]}, which is not a scenario.{suggest(history.retired[id], current)}"
    if not id.startswith(successor.uri.removesuffix(".feature") + "/"):
        return f"is replaced by {successor.id}, which is in another feature; a budget's slice would lose it"
    # Both as they were released, since an outline may have gained a tag since.
    tags = released.tags(successor.id) if successor.id in released.scenarios else frozenset(successor.tags)
    if more := sorted(tags - released.tags(id)):
        return f"is replaced by {successor.id}, which runs only with {', '.join(more)}"
    return None
