"""For each capability, the rule by which `--discover` decides whether a provider implements it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tck.core.observations import Call, Event, Observation
from tck.suite.scenarios import Scenario


class Always:
    """The capability takes nothing to implement, so every failure is a defect."""


@dataclass(frozen=True)
class HasMember:
    """The provider defines this optional member. Without it, the scenarios would pass because nothing happens."""

    member: str
    in_words: str


@dataclass(frozen=True)
class IsObserved:
    """Some observation of the run meets `test`. `otherwise` is the reason that is given if none does."""

    test: Callable[[Observation], bool]
    otherwise: str


@dataclass(frozen=True)
class AnyPasses:
    """At least one of the scenarios that match the pattern passes."""

    pattern: str


# A capability with no rule here is implemented if more than half of its simplest scenarios pass.
RULES: dict[str, Always | HasMember | IsObserved | AnyPasses] = {
    "@async": HasMember("async", "asynchronous resolvers"),
    "@backend-faults": Always(),
    "@clean-exit": Always(),
    "@clean-shutdown": Always(),
    "@client-side": Always(),
    "@concurrency": Always(),
    "@configuration-change": AnyPasses("core/events/a-change-is-announced-*"),
    "@context-attributes": AnyPasses("extended/attributes/an-attribute-arrives-*"),
    "@context-delivery": AnyPasses("extended/delivery/an-attribute-arrives-*/a_long_text"),
    "@events": IsObserved(lambda seen: isinstance(seen, Event) and seen.source == "provider", "it emits no event"),
    "@flag-metadata": AnyPasses("extended/flag-metadata/*-comes-with-*"),
    "@hooks": IsObserved(
        lambda seen: isinstance(seen, Call) and seen.name == "hooks" and bool(seen.result or seen.raised),
        "it has no hooks",
    ),
    "@isolation": Always(),
    "@lifecycle": HasMember("initialize", "initialize"),
    "@live-updates": AnyPasses("extended/updates/one-change-after-another-*"),
    "@malformed-flags": Always(),
    "@object": AnyPasses("core/evaluation/a-structure-resolves-*"),
    "@overlapping-changes": Always(),
    "@special-keys": Always(),
    "@targeting": AnyPasses("core/targeting/the-matching-key-is-a-hit"),
    "@tracking": HasMember("track", "track"),
    "@tracking-delivery": AnyPasses("extended/delivery/a-tracking-event-*/nothing"),
    "@unavailable": AnyPasses("core/lifecycle/a-dead-backend-is-reported-promptly"),
}


class MissingSoFar:
    """Applies the rules during a run, so that the scenarios of a missing capability can use short timeouts."""

    def __init__(self) -> None:
        self._has_passed: dict[str, bool] = {}

    def note(self, scenario: Scenario, *, has_passed: bool) -> None:
        for tag, rule in RULES.items():
            if isinstance(rule, AnyPasses) and scenario.is_named_by(rule.pattern):
                self._has_passed[tag] = has_passed or self._has_passed.get(tag, False)

    def lacks_a_capability_of(self, scenario: Scenario, implements: Sequence[str] | None) -> bool:
        def is_missing(tag: str) -> bool:
            match RULES.get(tag):
                case HasMember(member):
                    return implements is not None and member not in implements
                case AnyPasses(pattern):
                    return not self._has_passed.get(tag, True) and not scenario.is_named_by(pattern)
            return False

        return any(map(is_missing, scenario.tags))
