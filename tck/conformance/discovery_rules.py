"""For each capability, what shows `--discover` that a provider does not have it. Any other failure is a defect."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tck.core.capabilities import DECLARABLE
from tck.core.diagnosis import is_left_to_the_client
from tck.core.failure import Failure
from tck.core.flags import FlagSet
from tck.core.harm import Harm
from tck.core.observations import Call, Evaluation, Event, Observation
from tck.core.symptoms import Symptom
from tck.core.values import same
from tck.suite.scenarios import Scenario


@dataclass(frozen=True)
class Probed:
    """What a capability's probes showed. `attempts` has the failures of each, which are none if it passed."""

    attempts: Sequence[Sequence[Failure]]
    observations: Sequence[Observation]
    flags: FlagSet

    @property
    def values(self) -> Iterator[Evaluation]:
        """The evaluations that gave no error."""
        return (o for o in self.observations if isinstance(o, Evaluation) and not (o.error_code or o.raised))

    @property
    def events(self) -> list[str]:
        """The kinds of the provider's own events."""
        return [seen.kind for seen in self.observations if isinstance(seen, Event) and seen.source == "provider"]


def _any_passes(probed: Probed) -> bool:
    return not all(probed.attempts)


def _has_hooks(probed: Probed) -> bool:
    return any(isinstance(o, Call) and o.name == "hooks" and bool(o.result or o.raised) for o in probed.observations)


def _reads_the_context(probed: Probed) -> bool:
    """Whether a flag with rules ever gave anything but the value that it has when none matches."""
    ruled = ((answer, probed.flags.get(answer.request.flag)) for answer in probed.values)
    return any(flag and flag.rules and not same(answer.value, flag.value) for answer, flag in ruled)


def _follows_changes(probed: Probed) -> bool:
    first, *later = [answer.value for answer in probed.values] or [None]
    return "change" in probed.events or not all(same(value, first) for value in later)


def _passes_metadata_on(probed: Probed) -> bool:
    """Whether an answer has any of the flags' metadata. A provider may give only metadata of its own."""
    names = {name for flag in probed.flags.values() for name in flag.metadata}
    given = (answer.metadata for answer in probed.values if answer.metadata)
    return any(not isinstance(metadata, dict) or names & metadata.keys() for metadata in given)


def _works_asynchronously_or_breaks_in_a_loop(probed: Probed) -> bool:
    """A provider that fails in any event loop has a defect, which its asynchronous calls only share."""
    styles = {answer.request.style for answer in probed.values}
    return "async" in styles or "in-loop" not in styles


def _serves_a_structure(probed: Probed) -> bool:
    return any(answer.request.type == "object" for answer in probed.values)


def _serves_other_than_text(probed: Probed) -> bool:
    return any(not isinstance(answer.value, str) for answer in probed.values)


def _converts_or_refuses(probed: Probed) -> bool:
    return _any_passes(probed) or not all(is_left_to_the_client(answer, probed.flags) for answer in probed.values)


@dataclass(frozen=True)
class Lacks:
    """Absent if the provider does not define this optional member. Its scenarios would pass because nothing happens.

    `probes` are never run for it. They match the scenarios without which a driver shows nothing of it.
    """

    reason: str
    member: str
    probes: tuple[str, ...]


@dataclass(frozen=True)
class Shows:
    """Absent if its probes show that. They are the scenarios that match `probes`, and run with the full timeouts.

    A probe must fail, and each one that does must begin with one of `symptoms`, about one of `subjects` if those are
    given, and must not crash. Without `symptoms`, failures say nothing. The capability is present if `unless` holds.
    One that `is_in_the_protocols` is never absent over OFREP or flagd's protocols, whose replies call for it.
    The first of `probes` tells most.
    """

    reason: str
    probes: tuple[str, ...]
    symptoms: tuple[Symptom, ...] = ()
    subjects: tuple[str, ...] = ()
    unless: Callable[[Probed], bool] = _any_passes
    is_in_the_protocols: bool = False

    def holds(self, probed: Probed) -> bool:
        failed = [failures for failures in probed.attempts if failures]
        is_explained = not self.symptoms or (bool(failed) and all(map(self._explains, failed)))
        return bool(probed.attempts) and is_explained and not self.unless(probed)

    def _explains(self, failures: Sequence[Failure]) -> bool:
        first = failures[0]
        is_a_sign = first.symptom in self.symptoms and (not self.subjects or first.subject in self.subjects)
        return is_a_sign and all(failure.harm is not Harm.CRASH for failure in failures)


class Unwitnessed(Shows):
    """Absent if none of its probes could be tested, because the provider never did what they are about."""

    def holds(self, probed: Probed) -> bool:
        return not probed.attempts


_REFUSED = (Symptom.GENERAL_ERROR, Symptom.NEEDLESS_ERROR)
# For a flag without rules, the first is right and the others are false. DEFAULT and UNKNOWN say nothing.
_TELLING_REASONS = ("STATIC", "TARGETING_MATCH", "SPLIT", "DISABLED", "ERROR")
_A_CHANGE, _AN_OUTAGE = "core/events/a-change-is-announced-*", "core/events/an-outage-makes-*"
_OWN_READY = "extended/starting/it-emits-ready-itself"
UNDISCOVERABLE = "the driver lacks a feature that would show whether the provider has it"
_IN_TIME = "within Timeouts(event=)"

# A provider cannot be without a capability that is not listed in a harmless way, so each failure of one is a defect.
# Whatever its rule, a capability is absent if the one that it builds on is.
RULES: dict[str, Lacks | Shows] = {
    "@async": Shows(
        "it refuses asynchronous calls",
        (
            "extended/async/an-asynchronous-answer-*/string-flag",
            "extended/async/asynchronous-calls-go-on-*",
            "extended/async/a-synchronous-call-works-*/string-flag",
        ),
        (Symptom.GENERAL_ERROR,),
        unless=_works_asynchronously_or_breaks_in_a_loop,
    ),
    "@configuration-change": Shows(
        f"no change event comes {_IN_TIME}",
        (_A_CHANGE,),
        (Symptom.EVENT_MISSING,),
        unless=lambda probed: probed.events not in ([], ["ready"]),
    ),
    "@context-attributes": Shows(
        "it ignores the context's attributes",
        # The second asks for a match first, which tells this from a cache that ignores attributes.
        ("extended/attributes/an-attribute-arrives-*", "extended/attributes/attributes-count-without-*"),
        (Symptom.OTHER_CONTEXTS_VALUE,),
        unless=_reads_the_context,
    ),
    "@context-delivery": Shows(
        "it sends no context to its backend", ("extended/delivery/*/a_long_text",), (Symptom.ATTRIBUTE_NOT_SENT,)
    ),
    "@events": Shows(
        f"it emits no event {_IN_TIME}", (_A_CHANGE, _AN_OUTAGE, _OWN_READY), unless=lambda probed: bool(probed.events)
    ),
    "@flag-metadata": Shows(
        "its answers lack the flag's metadata",
        ("extended/flag-metadata/a-flags-metadata-comes-*/*string*",),
        (Symptom.DETAIL_WRONG,),
        unless=_passes_metadata_on,
        is_in_the_protocols=True,
    ),
    "@fully-typed-values": Shows(
        "it serves a float or a structure as text",
        ("core/errors/*/float-flag,String,*", "core/errors/*/object-flag,String,*"),
        (Symptom.WRONG_TYPE_SERVED,),
        unless=_serves_other_than_text,
    ),
    "@hooks": Shows("it has no hooks", ("extended/hooks/hooks-do-what-*",), unless=_has_hooks),
    "@integers-in-structures": Shows(
        "every number in a structure is a float",
        ("extended/values/an-integer-in-a-structure-*",),
        (Symptom.INTEGER_BECOMES_FLOAT,),
    ),
    "@json-logic": Shows(
        "no rule on a list or a structure matches",
        ("extended/json-logic/a-rule-looks-into-*",),
        (Symptom.VALUE_UNEXPECTED,),
    ),
    "@large-integers": Shows(
        "it refuses an integer of more than 32 bits", ("core/evaluation/the-largest-safe-integer-*",), _REFUSED
    ),
    "@lifecycle": Lacks("it has no initialize of its own", "initialize", ("core/lifecycle/the-provider-is-ready-*",)),
    "@live-updates": Shows(
        f"it serves no change {_IN_TIME}",
        ("extended/updates/one-change-after-another-*/with_details",),
        (Symptom.OLD_ANSWER,),
        unless=_follows_changes,
    ),
    "@numeric-coercion": Shows(
        "it keeps integers and floats apart",
        ("core/numbers",),
        (Symptom.NUMBER_REFUSED,),
        unless=lambda probed: any(probed.values),
        is_in_the_protocols=True,
    ),
    "@object": Shows(
        "it refuses structures",
        ("core/evaluation/a-structure-resolves-*", "extended/calling/a-resolver-takes-*/object-flag*"),
        _REFUSED,
        unless=_serves_a_structure,
    ),
    "@reinitialization": Shows(
        "it stays not ready after a shutdown",
        ("core/lifecycle/the-provider-works-again-*",),
        (Symptom.GENERAL_ERROR,),
        ("PROVIDER_NOT_READY", "PROVIDER_FATAL"),
    ),
    "@retries": Shows("it reports a reply of 503 at once", ("extended/passing-faults/a-single-503-*",), _REFUSED),
    "@self-signalling": Shows("it leaves it to the SDK to signal READY", (_OWN_READY,), (Symptom.START_NOT_SIGNALLED,)),
    "@stale": Shows(
        f"it does not go STALE {_IN_TIME}",
        (_AN_OUTAGE,),
        (Symptom.EVENT_MISSING,),
        unless=lambda probed: "stale" in probed.events,
    ),
    "@standard-errors": Shows(
        "it gives another error code for a missing flag",
        (
            "extended/failures/a-missing-flag-is-not-found-*/String,*",
            "extended/failures/a-missing-flag-is-not-*/Float,*",
        ),
        (Symptom.WRONG_ERROR_CODE,),
    ),
    "@standard-reasons": Shows(
        "it never gives the reason STATIC",
        ("core/reasons/*/string-flag,*,STATIC", "core/reasons/*/integer-flag,*,STATIC"),
        (Symptom.DETAIL_WRONG,),
        unless=lambda probed: any(answer.reason in _TELLING_REASONS for answer in probed.values),
    ),
    "@streaming": Unwitnessed("it opens no SSE or WebSocket stream", ("extended/streams/a-change-is-served-*",)),
    "@string-typing": Shows(
        "it serves a boolean or an integer as text",
        ("core/errors/*/boolean-flag,String,*", "core/errors/*/integer-flag,String,*"),
        (Symptom.WRONG_TYPE_SERVED,),
        unless=lambda probed: _any_passes(probed) or _serves_other_than_text(probed),
    ),
    "@targeting": Shows(
        "it ignores the targeting key",
        # The last waits, which tells this from a client-side provider that is late to follow its context.
        ("core/targeting/*-is-a-hit", "core/targeting/*-is-a-miss", "extended/client-side/the-new-contexts-values-*"),
        (Symptom.OTHER_CONTEXTS_VALUE,),
        unless=_reads_the_context,
    ),
    "@tracking": Lacks("it has no track of its own", "track", ("extended/tracking",)),
    "@tracking-delivery": Shows(
        f"no tracking event reaches its backend {_IN_TIME}",
        ("extended/delivery/a-tracking-event-*/nothing",),
        (Symptom.TRACKING_NOT_SENT,),
    ),
    "@type-checks": Shows(
        "it leaves the check of the type to the client",
        ("extended/failures/the-provider-itself-refuses-*",),
        (Symptom.WRONG_TYPE_SERVED,),
        unless=_converts_or_refuses,
    ),
    "@unavailable": Shows(
        "it starts without its backend, and reports that only in its answers",
        ("core/lifecycle/a-dead-backend-is-reported-*", "extended/starting/without-a-backend-*/string-flag"),
        (Symptom.EVENT_MISSING,),
        unless=lambda probed: False,
    ),
    "@variants": Shows(
        "it names no variant",
        ("core/evaluation/the-variant-is-named/string-flag,*", "core/evaluation/the-variant-is-named/integer-flag,*"),
        (Symptom.DETAIL_WRONG,),
        unless=lambda probed: any(answer.variant for answer in probed.values),
    ),
}


def probes_of(tag: str, rule: Shows, suite: Sequence[Scenario]) -> list[Scenario]:
    """Returns the scenarios that decide a capability. In a suite without our ids, they are its simplest ones."""
    carrying = [scenario for scenario in suite if tag in scenario.tags and not scenario.is_extension]
    return [scenario for scenario in carrying if any(map(scenario.is_named_by, rule.probes))] or simplest(carrying)


def simplest(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Returns those whose capabilities do not include all of another one's, and more."""
    tag_sets = {frozenset(scenario.tags) for scenario in scenarios}
    return [scenario for scenario in scenarios if not any(other < set(scenario.tags) for other in tag_sets)]


def with_dependants(absent: dict[str, str]) -> dict[str, str]:
    """Adds the capabilities that build on an absent one. That is the reason, even if they have another."""
    built_on = {tag: one.requires for tag, one in DECLARABLE.items() if one.requires in absent}
    return absent | {tag: f"it builds on {required}" for tag, required in built_on.items()}
