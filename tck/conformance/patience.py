"""How long a step waits, and the signs by which `--discover` knows that a wait is hopeless."""

from __future__ import annotations

from collections.abc import Sequence

from tck.core.adoption import Timeouts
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
# Most of what discovery waits for never comes.
FIRST_LOOK = Timeouts(event=2)
_SIGNS_OF_FOLLOWING = ("changed answer", "change")
_SHARE_OF_A_HOPELESS_WAIT = 0.05


class Patience:
    """A conformance run waits in full every time."""

    def begin(self, scenario: Scenario, implements: Sequence[str] | None) -> None: ...

    def end(self, scenario: Scenario, *, has_passed: bool) -> None: ...

    def seconds(self, what: str, limit: float) -> float:
        return limit

    def note(self, what: str, *, came: bool) -> None:
        """How a wait ended."""


class Impatience(Patience):
    """For `--discover`: what has been awaited in vain, and has never come, is not awaited in full again.

    Nor is anything in a scenario that needs a capability which the provider has shown that it lacks.
    After a `first_look`, a provider that has followed a change of its backend gets as long as a run would give it.
    """

    def __init__(self, longest: float, *, first_look: bool) -> None:
        self._longest = longest
        self._stretch = Timeouts().event / FIRST_LOOK.event if first_look else 1
        self._has_come: dict[str, bool] = {}
        self._is_proven: dict[str, bool] = {}
        self._is_hopeless = False

    def begin(self, scenario: Scenario, implements: Sequence[str] | None) -> None:
        lacking = {tag for tag, member in MEMBERS.items() if implements is not None and member not in implements}
        lacking |= {tag for tag, holds in self._is_proven.items() if not (holds or scenario.is_named_by(PROOFS[tag]))}
        self._is_hopeless = not lacking.isdisjoint(scenario.tags)

    def end(self, scenario: Scenario, *, has_passed: bool) -> None:
        for tag in (tag for tag, pattern in PROOFS.items() if scenario.is_named_by(pattern)):
            self._is_proven[tag] = has_passed or self._is_proven.get(tag, False)

    def seconds(self, what: str, limit: float) -> float:
        is_hopeless = self._is_hopeless or not self._has_come.get(what, True)
        stretch = self._stretch if any(map(self._has_come.get, _SIGNS_OF_FOLLOWING)) else 1
        return min(limit, self._longest) * (_SHARE_OF_A_HOPELESS_WAIT if is_hopeless else stretch)

    def note(self, what: str, *, came: bool) -> None:
        if came or not self._is_hopeless:
            self._has_come[what] = came or self._has_come.get(what, False)
