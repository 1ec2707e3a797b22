"""The signs by which `--discover` knows that a provider lacks a capability."""

from __future__ import annotations

from collections.abc import Sequence

from tck.suite.scenarios import Scenario

# A provider that has no such member passes their scenarios by doing nothing.
MEMBERS = {"@async": "async", "@clean-shutdown": "shutdown", "@lifecycle": "initialize", "@tracking": "track"}
# The capability is implemented if any of these scenarios passes, whatever becomes of the others.
PROOFS = {
    "@configuration-change": "core/events/a-change-is-announced-*",
    "@context-attributes": "extended/attributes/an-attribute-arrives-*",
    "@context-delivery": "extended/delivery/an-attribute-arrives-*/a_long_text",
    "@flag-metadata": "extended/flag-metadata/*-comes-with-*",
    "@live-updates": "extended/updates/one-change-after-another-*",
    "@object": "core/evaluation/a-structure-resolves-*",
    "@targeting": "core/targeting/the-matching-key-is-a-hit",
    "@tracking-delivery": "extended/delivery/a-tracking-event-*/nothing",
    "@unavailable": "core/lifecycle/a-dead-backend-is-reported-promptly",
}


class Signs:
    """Collects the signs during a run, so that scenarios of a missing capability need not wait in full."""

    def __init__(self) -> None:
        self._is_proven: dict[str, bool] = {}

    def note(self, scenario: Scenario, *, has_passed: bool) -> None:
        for tag in (tag for tag, pattern in PROOFS.items() if scenario.is_named_by(pattern)):
            self._is_proven[tag] = has_passed or self._is_proven.get(tag, False)

    def lacks_a_capability_of(self, scenario: Scenario, implements: Sequence[str] | None) -> bool:
        lacking = {tag for tag, member in MEMBERS.items() if implements is not None and member not in implements}
        lacking |= {tag for tag, holds in self._is_proven.items() if not (holds or scenario.is_named_by(PROOFS[tag]))}
        return not lacking.isdisjoint(scenario.tags)
