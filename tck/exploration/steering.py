"""Steers generated scenarios around known deviations, by avoiding the traits of their failures."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any

from tck.core.diagnosis import expected_for
from tck.core.failure import Failure
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.harm import Cover, Harm, deviation_covers
from tck.core.observations import Request
from tck.core.symptoms import Symptom
from tck.core.values import type_of
from tck.exploration.profile import EVERYDAY_NAMES, MAX_INT32, is_plain, is_plain_key, parts
from tck.exploration.tables import InnerRule
from tck.report.attempt import Attempt
from tck.suite.definitions import Definitions
from tck.suite.traits import SECOND_SHUTDOWN, SHUTDOWN, Trait, declared_traits


class Check(Enum):
    """What a scenario can check apart from a value, and the symptoms that it finds. Some come with their subject."""

    FORM = "an answer's form", Symptom.METADATA_NOT_FLAT, Symptom.MESSAGE_ON_SUCCESS, Symptom.MESSAGE_NOT_TEXT
    INTEGERS = "integers in a structure", Symptom.INTEGER_BECOMES_FLOAT
    CODE = "the error code", Symptom.WRONG_ERROR_CODE, Symptom.MISLEADING_ERROR_CODE
    VARIANT = "the variant", (Symptom.DETAIL_WRONG, "variant"), (Symptom.DETAIL_VARIES, "variant")
    REASON = "the reason", (Symptom.DETAIL_WRONG, "reason"), (Symptom.DETAIL_VARIES, "reason")
    METADATA = "flag metadata", (Symptom.DETAIL_WRONG, "flag metadata"), Symptom.OTHER_FLAGS_METADATA
    ARGUMENTS = "the caller's arguments", Symptom.ARGUMENTS_CHANGED, Symptom.TRACKING_CHANGES_ARGUMENTS
    ANNOUNCEMENT = "the change event", (Symptom.EVENT_MISSING, "change"), Symptom.CHANGED_FLAG_UNNAMED
    STALE = "the stale status", (Symptom.EVENT_MISSING, "stale"), (Symptom.WRONG_STATUS, "stale")
    READY = "the ready status", (Symptom.EVENT_MISSING, "ready"), (Symptom.WRONG_STATUS, "ready")
    EXTRA_EVENTS = "for extra events", Symptom.EVENT_REPEATED, Symptom.EVENT_NOT_DUE
    EVENT_DETAILS = "the details of events", Symptom.EVENT_INCOMPLETE
    SIGNAL = "who signals a start", Symptom.START_NOT_SIGNALLED
    HOOKS = "hooks", Symptom.HOOK_BREAKS_A_RULE, Symptom.HOOK_FAILS_THE_EVALUATION, Symptom.HOOKS_PILE_UP
    LEFTOVERS = "what is left running", Symptom.LEFT_RUNNING
    DELIVERY = "what reaches the backend", Symptom.ATTRIBUTE_NOT_SENT, Symptom.ATTRIBUTE_CHANGED

    def __init__(self, text: str, *symptoms: Symptom | tuple[Symptom, str]) -> None:
        self.trait, self.symptoms = Trait(f"checking {text}", "check"), symptoms

    @classmethod
    def that_finds(cls, failure: Failure) -> Check | None:
        symptom = Symptom.with_id(failure.underlying) or failure.symptom
        return next((check for check in cls if {symptom, (symptom, failure.subject)} & {*check.symptoms}), None)


@dataclass(frozen=True)
class TracedAttempt:
    """An attempt. If it failed, `traits` are the check that failed and what was unusual up to then."""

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
    # The failures of deviations' scenarios, and what the deviations that did not show say of themselves.
    _shown: list[tuple[TracedAttempt, str]] = field(default_factory=list)
    unshown: list[tuple[Cover, str]] = field(default_factory=list)

    def learn(self, failed: TracedAttempt, summary: str) -> None:
        """Records the failure of a scenario that a deviation names, and avoids its traits."""
        failure = failed.failure
        # Otherwise no generated step looks for it, such as a blank name, and it disturbs none.
        if failure.request or Check.that_finds(failure) or not failure.harm.is_within(Harm.RESOURCE):
            self._shown.append((failed, summary))
            self.avoid(failed.traits, summary)

    def avoid(self, traits: frozenset[Trait], why: str) -> None:
        if any(trait.kind == "unusual" for trait in traits):
            traits = frozenset(trait for trait in traits if trait.kind != "common")
        if traits and self.allows(traits):
            self.avoided = {other: reason for other, reason in self.avoided.items() if not traits < other}
            self.avoided[traits] = why

    def allows(self, traits: Set[Trait]) -> bool:
        return not any(avoided <= traits for avoided in self.avoided)

    def deviation_behind(self, shrunk: TracedAttempt) -> str | None:
        """Returns the summary of the deviation that explains a failure. Shrink it first, to drop needless traits."""
        new = shrunk.failure
        for known, summary in self._shown:
            old, causes = known.failure, _families(known.traits)
            # The provider's words may quote the request, so they count only where nothing unusual is shared.
            is_shared = bool(causes & _families({trait for trait in shrunk.traits if trait.kind == "unusual"}))
            is_alike = (new.symptom, new.subject) == (old.symptom, old.subject) and (is_shared or new.said == old.said)
            is_simpler = bool(shrunk.traits) and shrunk.traits <= known.traits
            is_related = not causes or bool(causes & _families(shrunk.traits))
            is_no_worse = Check.that_finds(new) is Check.that_finds(old) and deviation_covers(old.harm, new.harm)
            if (is_alike and is_related) or (is_simpler and (is_alike or is_no_worse)):
                return summary
        return next((summary for cover, summary in self.unshown if cover.includes(new.symptom.id, new.harm)), None)


def _families(traits: Set[Trait]) -> set[str]:
    return {trait.family or trait.text for trait in traits if trait.kind != "check"}


def traits_of_step(text: str, earlier: Set[Trait] = frozenset()) -> set[Trait]:
    """Returns the traits that the step's definition declares. They hold for the rest of the scenario."""
    traits = {
        trait
        for binding in Definitions.load([]).bindings(text, "step")
        for trait in declared_traits(binding.definition.function, [argument.value for argument in binding.arguments])
    }
    return traits | ({SECOND_SHUTDOWN} if SHUTDOWN in traits & earlier else set())


def lasting_traits(request: Request) -> set[Trait]:
    """Returns the traits of a request that may affect later answers too."""
    possible = {
        Trait("a caller's edit"): request.tamper,
        Trait("an event loop", "common"): request.style in ("async", "in-loop"),
    }
    return {trait for trait, holds in possible.items() if holds}


def traits_of_request(request: Request, flags: FlagSet) -> set[Trait]:
    traits = {*map(Trait, _of_arguments(request)), *traits_of_key(request.flag), *lasting_traits(request)}
    if (flag := flags.get(request.flag)) is None or not flag.enabled:
        return traits | {Trait("a disabled flag" if flag else "a missing flag")}
    attributes = request.context.flat() if request.context else {}
    rule = flag.matching_rule(attributes)
    if flag.rules and not rule:  # The backend's response says so, whatever type was asked for.
        traits.add(Trait("a rule that does not match", "common"))
    if flag.type != request.type:
        return traits | {Trait(f"{flag.type} asked for as {request.type}", family="a wrong type")}
    traits |= {Trait("flag metadata")} if flag.metadata else set()
    if flag.has_complex_targeting or any(isinstance(rule, InnerRule) for rule in flag.rules):
        traits.add(Trait("a rule in JSONLogic"))
    traits |= {Trait(f"serving {kind}", "common") for kind in _kinds(expected_for(request, flags).value)}
    read = [one for one in flag.rules if one is rule or one.attribute in attributes]
    traits |= {Trait(f"a rule on {kind}") for one in read for kind in _kinds(one.value)}
    if rule:
        what = "a targeting key" if rule.attribute == TARGETING_KEY else "an attribute"
        traits.add(Trait(f"a rule that matches {what}", "common", family="a matching rule"))
        if rule.attribute != TARGETING_KEY and not (rule.attribute.isalpha() and rule.attribute.islower()):
            traits.add(Trait("a rule on an unusual name"))
        traits |= set() if TARGETING_KEY in attributes else {Trait("no targeting key")}
    return traits


def traits_of_key(key: str) -> set[Trait]:
    if is_plain_key(key):
        return set()
    odd = {c for c in key if not (c.isascii() and (c.islower() or c.isdigit() or c == "-"))}
    kinds = {"other scripts" if not c.isascii() else "capitals" if c.isalpha() else repr(c) for c in odd}
    return {Trait("an unusual key"), *(Trait(f"a key with {kind}") for kind in kinds)}


def _of_arguments(request: Request) -> Iterator[str]:
    if isinstance(request.default, list):
        yield "a list for a default"
    if request.context is None and request.via == "provider":
        yield "a direct call with no context"
    if request.context and not request.context.attributes.keys().isdisjoint(EVERYDAY_NAMES):
        yield "an everyday attribute name"
    for part, depth in parts(request.context.attributes if request.context else {}):
        if part is None or isinstance(part, datetime):
            yield "a null attribute" if part is None else "a datetime attribute"
        elif depth and isinstance(part, (dict, list)):
            yield "a list as an attribute" if isinstance(part, list) else "a structure as an attribute"


def _kinds(value: Any) -> Iterator[str]:
    if isinstance(value, float) and value.is_integer():
        yield "a whole float"
    if isinstance(value, list):
        yield "a list"
    elif not value:
        yield f"an empty or zero {type_of(value)}"
    elif isinstance(value, (dict, float)):
        yield "a float" if isinstance(value, float) else "a structure"
    elif isinstance(value, str):
        yield from () if is_plain(value) else ["unusual text"]
    elif not 0 <= value <= MAX_INT32:
        yield "a negative integer" if value < 0 else "a large integer"
