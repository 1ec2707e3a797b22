"""Steers generated scenarios around known deviations, by avoiding the traits of their failures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tck.core.diagnosis import expected_for
from tck.core.failure import Failure
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.harm import deviation_covers
from tck.core.observations import Request
from tck.core.values import type_of
from tck.exploration.profile import MAX_INT32, is_plain, needs_of_key, parts
from tck.exploration.tables import ROUND
from tck.report.attempt import Attempt
from tck.suite.definitions import Definitions
from tck.suite.traits import SECOND_SHUTDOWN, SHUTDOWN, Trait, declared_traits

MISSING_FLAG = Trait("a missing flag")


@dataclass(frozen=True)
class TracedAttempt:
    """An attempt. If it failed, `traits` are what was unusual in the failing step and before it."""

    attempt: Attempt
    traits: frozenset[Trait] = frozenset()

    @property
    def failure(self) -> Failure:
        assert self.attempt.failure
        return self.attempt.failure

    @property
    def message(self) -> str:
        return self.attempt.message or self.failure.text


@dataclass
class Steering:
    """`avoided` maps each combination of traits to avoid to the reason, which is usually a deviation's summary."""

    avoided: dict[frozenset[Trait], str] = field(default_factory=dict)
    _known: list[tuple[TracedAttempt, str]] = field(default_factory=list)

    def learn(self, failed: TracedAttempt, summary: str) -> None:
        """Records the failure of a scenario that a deviation names, and avoids its traits."""
        self._known.append((failed, summary))
        self.avoid(failed.traits, summary)

    def avoid(self, traits: frozenset[Trait], why: str) -> None:
        # Common traits are left out, unless nothing unusual would remain. An action alone may be a coincidence.
        if any(trait.kind == "unusual" for trait in traits):
            traits = frozenset(trait for trait in traits if trait.kind != "common")
        if traits and self.allows(traits):
            self.avoided = {other: reason for other, reason in self.avoided.items() if not traits < other}
            self.avoided[traits] = why

    def allows(self, traits: Set[Trait]) -> bool:
        return not any(avoided <= traits for avoided in self.avoided)

    def deviation_behind(self, shrunk: TracedAttempt) -> str | None:
        """Returns the summary of the deviation that explains a failure. Shrink it first, to drop needless traits."""
        for known, summary in self._known:
            is_simpler = bool(shrunk.traits) and shrunk.traits <= known.traits
            is_related = bool(_families(shrunk.traits) & _families(known.traits)) or not known.traits
            same_symptom = _symptom(shrunk.failure) == _symptom(known.failure)
            is_no_worse = deviation_covers(known.failure.harm, shrunk.failure.harm)
            if (is_simpler and (same_symptom or is_no_worse)) or (is_related and same_symptom):
                return summary
        return None


def _symptom(failure: Failure) -> tuple[object, ...]:
    return failure.symptom, failure.subject, failure.said


def _families(traits: Set[Trait]) -> set[str]:
    return {trait.family or trait.text for trait in traits}


def traits_of_step(text: str, earlier: Set[Trait]) -> set[Trait]:
    """Returns the traits of what a step does, which stay in the scenario's history."""
    traits = {trait for trait in step_traits(text) if trait.kind == "action"}
    return traits | ({SECOND_SHUTDOWN} if SHUTDOWN in traits & earlier else set())


def trait_of_assertion(text: str) -> Trait:
    """Returns the trait of what a step checks. A step that declares none is its own trait."""
    return next((trait for trait in step_traits(text) if trait.kind != "action"), Trait(f'"{text}"'))


def step_traits(text: str) -> set[Trait]:
    return {
        trait
        for binding in Definitions.load([]).bindings(text, "step")
        for trait in declared_traits(binding.definition.function, [argument.value for argument in binding.arguments])
    }


def lasting_traits(requests: Iterable[Request]) -> set[Trait]:
    """Returns the traits of these requests that may affect later answers too."""
    traits = set()
    for request in requests:
        if request.tamper:
            traits.add(Trait("a caller's edit"))
        if request.style in ("async", "in-loop"):
            traits.add(Trait("an event loop", "common"))
    return traits


def traits_of_request(request: Request, flags: FlagSet) -> set[Trait]:
    unusual = map(Trait, [*_of_key(request.flag), *_of_context(request)])
    return {*unusual, *_of_answer(request, flags), *lasting_traits([request])}


def _of_key(key: str) -> Iterator[str]:
    if needs_of_key(key):
        yield "an unusual key"
        yield from (f"a key with {kind}" for kind in _oddities(key.replace(ROUND, "").replace("-", "")))


def _of_answer(request: Request, flags: FlagSet) -> Iterator[Trait]:
    if (flag := flags.get(request.flag)) is None:
        yield MISSING_FLAG
        if request.type != "string":
            yield Trait(f"asking for {request.type}", "common")
        return
    if not flag.enabled:
        yield Trait("a disabled flag")
        return
    attributes = request.context.flat() if request.context else {}
    rule = flag.matching_rule(attributes)
    if flag.rules and not rule:  # The backend's response says so, whatever type was asked for.
        yield Trait("a rule that does not match", "common")
    if flag.type != request.type:
        yield Trait(f"{flag.type} asked for as {request.type}", family="a wrong type")
        return
    if flag.metadata:
        yield Trait("flag metadata")
    if request.type == "object" and isinstance(request.default, list):
        yield Trait("a list for a default")
    yield from (Trait(f"serving {kind}", "common") for kind in _kinds(expected_for(request, flags).value))
    if rule:
        what = "a targeting key" if rule.attribute == TARGETING_KEY else "an attribute"
        yield Trait(f"a rule that matches {what}", "common", family="a matching rule")
        yield from (Trait(f"a rule on {kind}") for kind in _kinds(rule.value))
        if rule.attribute != TARGETING_KEY and not (rule.attribute.isalpha() and rule.attribute.islower()):
            yield Trait("a rule on an unusual name")
        if TARGETING_KEY not in attributes:
            yield Trait("no targeting key")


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
