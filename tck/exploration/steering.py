"""Steering around known deviations: the traits of a failure, and whether a question would meet it again."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tck.core.diagnosis import expected_for
from tck.core.failure import Failure
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.harm import deviation_excuses
from tck.core.observations import Request
from tck.core.values import type_of
from tck.exploration.tables import ROUND
from tck.exploration.terms import MAX_INT32, is_plain, needs_of_key, parts
from tck.report.attempt import Attempt

DELETION, SECOND_SHUTDOWN = "a deletion", "a second shutdown"
_SHUTDOWN = "a shutdown"
# By the words of a step, whether it is the suite's or a generated one.
_HAPPENINGS = {
    "an outage": "connection is lost|an unavailable provider",
    "a failed start": "has tried to start|an unavailable provider",
    "a faulty reply": "backend answers with",
    "a change": "modified|is (switched|edited|changed|undone|disabled|deleted)|are changed",
    DELETION: "is deleted",
    _SHUTDOWN: "is shut down",
    "another initialisation": "initialized again",
    "initialising twice": "with no shutdown before",
    "a second event loop": "event loop has ended",
    "tracking": "was tracked",
    "a second provider": "a second stable provider",
    "overlapping calls": "all at once|overlapping",
}
# Most questions have one of these, so they tell of a cause only where nothing else does.
_ORDINARY = ("a rule that", "serving ", "asking for", "an event loop")
_ASSERTIONS = {
    "its announcement": "event payload|announced as changed|a change event was fired|the change event handler should",
    "the stale status": "a stale event was fired|the stale event handler should|in stale state",
    "the ready status": "a ready event was fired|the ready event handler should|in ready state",
    "whether a call raises": "no exception should|should not have raised",
    "its hooks": "hooks should",
}


@dataclass(frozen=True)
class Sighting:
    """An attempt that failed. `traits` are whatever was unusual in the question that failed, and before it."""

    attempt: Attempt
    traits: frozenset[str] = frozenset()

    @property
    def failure(self) -> Failure:
        assert self.attempt.failure
        return self.attempt.failure

    @property
    def message(self) -> str:
        return self.attempt.message or self.failure.text


@dataclass
class Steering:
    """`avoided` maps each set of traits that must not come together to the reason: mostly a deviation's summary."""

    avoided: dict[frozenset[str], str] = field(default_factory=dict)
    _known: list[tuple[Sighting, str]] = field(default_factory=list)

    def learn(self, sighting: Sighting, summary: str) -> None:
        """From a scenario that a deviation names."""
        self._known.append((sighting, summary))
        self.avoid(sighting.traits, summary)

    def avoid(self, traits: frozenset[str], why: str) -> None:
        telling = frozenset(trait for trait in traits if not trait.startswith(_ORDINARY))
        # A step that was merely there does not explain a failure about a value.
        traits = telling if telling - _HAPPENINGS.keys() else traits
        if traits and self.allows(traits):
            self.avoided = {other: reason for other, reason in self.avoided.items() if not traits < other}
            self.avoided[traits] = why

    def allows(self, traits: Set[str]) -> bool:
        return not any(avoided <= traits for avoided in self.avoided)

    def deviation_behind(self, sighting: Sighting) -> str | None:
        """For a failure that has been shrunk, so that its traits are those that it needs."""
        for known, summary in self._known:
            is_simpler = bool(sighting.traits) and sighting.traits <= known.traits
            is_akin = bool(_families(sighting.traits) & _families(known.traits)) or not known.traits
            looks_alike = sighting.failure.text == known.failure.text
            is_no_worse = deviation_excuses(known.failure.harm, sighting.failure.harm)
            if (is_simpler and (looks_alike or is_no_worse)) or (is_akin and looks_alike):
                return summary
        return None


def _families(traits: Set[str]) -> set[str]:
    """The suite tries only some wrong types and some rules, and a cause that shows in one mostly shows in others."""
    return {re.sub(".*(asked for as|a rule that matches).*", r"\1", trait) for trait in traits}


def traits_of_step(text: str, earlier: Set[str]) -> set[str]:
    """What the step adds to the scenario's history."""
    traits = {trait for trait, words in _HAPPENINGS.items() if re.search(words, text)}
    return traits | ({SECOND_SHUTDOWN} if _SHUTDOWN in traits & earlier else set())


def trait_of_assertion(text: str) -> str:
    return next((trait for trait, words in _ASSERTIONS.items() if re.search(words, text)), f'"{text}"')


def lasting_traits(requests: Iterable[Request]) -> set[str]:
    """Those that may spoil later answers too."""
    traits = set()
    for request in requests:
        if request.tamper:
            traits.add("a caller's edit")
        if request.style in ("async", "in-loop"):
            traits.add("an event loop")
    return traits


def traits_of_request(request: Request, flags: FlagSet) -> set[str]:
    return {*_of_key(request.flag), *_of_answer(request, flags), *_of_context(request), *lasting_traits([request])}


def _of_key(key: str) -> Iterator[str]:
    if needs_of_key(key):
        yield "an unusual key"
        yield from (f"a key with {kind}" for kind in _oddities(key.replace(ROUND, "").replace("-", "")))


def _of_answer(request: Request, flags: FlagSet) -> Iterator[str]:
    if (flag := flags.get(request.flag)) is None:
        yield "a missing flag"
        if request.type != "string":
            yield f"asking for {request.type}"
        return
    if not flag.enabled:
        yield "a disabled flag"
        return
    attributes = request.context.flat() if request.context else {}
    rule = flag.matching_rule(attributes)
    if flag.rules and not rule:  # The backend's reply says so, whatever type was asked for.
        yield "a rule that does not match"
    if flag.type != request.type:
        yield f"{flag.type} asked for as {request.type}"
        return
    if flag.metadata:
        yield "flag metadata"
    if request.type == "object" and isinstance(request.default, list):
        yield "a list for a default"
    yield from (f"serving {kind}" for kind in _kinds(expected_for(request, flags).value))
    if rule:
        what = "a targeting key" if rule.attribute == TARGETING_KEY else "an attribute"
        yield f"a rule that matches {what}"
        yield from (f"a rule on {kind}" for kind in _kinds(rule.value))
        if rule.attribute != TARGETING_KEY and not (rule.attribute.isalpha() and rule.attribute.islower()):
            yield "a rule on an unusual name"
        if TARGETING_KEY not in attributes:
            yield "no targeting key"


def _of_context(request: Request) -> Iterator[str]:
    if request.context is None:
        if request.via == "provider":
            yield "a direct call with no context"
        return
    for part, depth in parts(request.context.attributes):
        if part is None or isinstance(part, datetime):
            yield "a null attribute" if part is None else "a datetime attribute"
        elif depth and isinstance(part, (dict, list)):
            yield "a list as an attribute" if isinstance(part, list) else "a structure as an attribute"


def _kinds(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield "a list"
    elif not value:
        yield f"an empty or zero {type_of(value)}"
    elif isinstance(value, dict):
        yield "a structure"
    elif isinstance(value, str):
        if not is_plain(value):
            yield "unusual text"
    elif isinstance(value, float):
        yield "a float"
    elif value is not True and not 0 <= value <= MAX_INT32:
        yield "a negative integer" if value < 0 else "a large integer"


def _oddities(text: str) -> set[str]:
    def kind(character: str) -> str:
        if not character.isascii():
            return "other scripts"
        if character.isalpha():
            return "capitals"
        return f'"{character}"' if character.isprintable() else "a control character"

    return {kind(c) for c in set(text) if not (c.isascii() and (c.islower() or c.isdigit()))}
