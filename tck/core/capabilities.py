"""The capabilities that a provider can declare, and what each one needs."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Set
from enum import Enum
from typing import Any

TAG_PATTERN = re.compile(r"@[a-z0-9-]+")


class Need(Enum):
    """Something that the backend must be able to do before a capability can be exercised."""

    CHANGE = "change a flag"
    OUTAGE = "stop and start"
    DEAD = "be unavailable from the start"
    FLAGS = "serve more than the canonical flags"
    FAULTS = "inject faults"
    FIELDS = "add and omit the fields of a reply"
    MALFORMED = "serve a malformed flag"
    RECORDS = "record what it receives"
    OVERTAKING = "answer requests out of order"
    STREAMS = "disturb an SSE or WebSocket stream"


class Capability(str, Enum):
    """A tag that gates scenarios. A member is equal to its tag."""

    meaning: str
    requires: str | None
    need: Need | None

    def __new__(cls, tag: str, meaning: str = "", requires: str | None = None, need: Need | None = None) -> Capability:
        member = str.__new__(cls, tag)
        member._value_ = tag
        member.meaning, member.requires, member.need = meaning, requires, need
        return member

    EVENTS = "@events", "emits events"
    CONFIGURATION_CHANGE = (
        "@configuration-change",
        "announces a change, names the flag, then serves the new value",
        "@events",
        Need.CHANGE,
    )
    STALE = "@stale", "goes STALE in an outage and READY after it", "@events", Need.OUTAGE
    LIFECYCLE = "@lifecycle", "reaches its backend during initialisation"
    UNAVAILABLE = "@unavailable", "reports an error promptly when the backend is dead", "@lifecycle", Need.DEAD
    REINITIALIZATION = "@reinitialization", "works again after shutdown and initialise", "@lifecycle"
    OBJECT = "@object", "serves structures"
    VARIANTS = "@variants", "names the variant"
    DISABLED_FLAGS = "@disabled-flags", "gives the code default, with no error, for a disabled flag"
    TARGETING = "@targeting", "passes the targeting key on"
    STANDARD_REASONS = "@standard-reasons", "uses the standard reasons with their standard meanings"
    NUMERIC_COERCION = "@numeric-coercion", "converts between integer and float only without loss"
    LARGE_INTEGERS = "@large-integers", "serves 2^53 - 1 exactly"
    STRING_TYPING = "@string-typing", "refuses a boolean or integer flag asked for as a string"
    FULLY_TYPED_VALUES = "@fully-typed-values", "refuses a float or structure asked for as a string", "@string-typing"
    CACHING = "@caching", "is reserved: it may not be declared"

    CONTEXT_ATTRIBUTES = "@context-attributes", "passes context attributes on, with their types", None, Need.FLAGS
    FLAG_METADATA = "@flag-metadata", "returns a flag's metadata", None, Need.FLAGS
    NESTED_VALUES = (
        "@nested-values",
        "serves nested structures, lists and awkward scalars exactly",
        "@object",
        Need.FLAGS,
    )
    SPECIAL_KEYS = (
        "@special-keys",
        "serves flags whose keys hold punctuation, spaces or other scripts",
        None,
        Need.FLAGS,
    )
    ISOLATION = "@isolation", "leaves the caller's context and default alone, and shares no returned object"
    ASYNC = "@async", "answers the asynchronous accessors like the synchronous ones"
    CONCURRENCY = "@concurrency", "answers simultaneous evaluations correctly"
    CLEAN_SHUTDOWN = "@clean-shutdown", "shuts down promptly and leaves nothing running"
    RECOVERY = "@recovery", "serves flags again after an outage or a failed start", None, Need.OUTAGE
    LIVE_UPDATES = "@live-updates", "serves a change in the end, with or without an event", None, Need.CHANGE
    ORDERLY_EVENTS = "@orderly-events", "emits complete events, in order and without repeats", "@events"
    SELF_SIGNALLING = (
        "@self-signalling",
        "emits READY or ERROR itself before initialise returns, and announces a change of context itself",
        "@events",
    )
    BACKEND_FAULTS = "@backend-faults", "survives odd, broken and absent replies", None, Need.FAULTS
    REPLY_FIELDS = (
        "@reply-fields",
        "takes replies that lack optional fields or have unknown ones",
        "@backend-faults",
        Need.FIELDS,
    )
    TRACKING = "@tracking", "accepts tracking events"
    STANDARD_ERRORS = "@standard-errors", "gives FLAG_NOT_FOUND and TYPE_MISMATCH for every type and value"
    TYPE_CHECKS = "@type-checks", "refuses a wrong type itself, and does not leave that to the client"
    HOOKS = "@hooks", "has hooks that keep the rules and do not raise"
    MULTIPLE_PROVIDERS = "@multiple-providers", "works beside another instance of itself"
    CLEAN_EXIT = "@clean-exit", "lets the process exit, also without a shutdown"
    INTEGERS_IN_STRUCTURES = "@integers-in-structures", "keeps an integer in a structure an integer", "@object"
    MALFORMED_FLAGS = "@malformed-flags", "serves good flags beside a malformed one", "@backend-faults", Need.MALFORMED
    CONTEXT_DELIVERY = "@context-delivery", "sends datetimes, lists and structures to its backend", None, Need.RECORDS
    TRACKING_DELIVERY = "@tracking-delivery", "sends tracking events to its backend", "@tracking", Need.RECORDS
    DATE_RULES = "@date-rules", "passes a datetime on so that a rule can compare it", None, Need.FLAGS
    CLIENT_SIDE = "@client-side", "holds one context, and follows its changes"
    OVERLAPPING_CHANGES = (
        "@overlapping-changes",
        "ends with the latest context's values when replies come out of order",
        "@backend-faults",
        Need.OVERTAKING,
    )
    STREAMING = "@streaming", "follows an SSE or WebSocket stream through its faults", "@live-updates", Need.STREAMS
    RETRIES = "@retries", "hides a single reply of 503 from its caller", "@backend-faults", Need.FAULTS
    JSON_LOGIC = "@json-logic", "follows rules on lists and structures, and reports a broken rule", None, Need.FLAGS

    def __str__(self) -> str:
        return str(self.value)

    @classmethod
    def declarable(cls) -> Selection:
        """Selects every capability that the suite, the backend and the language can test. The run resolves it."""
        return Selection()

    @classmethod
    def declarable_except(cls, *tags: str | Iterable[str]) -> Selection:
        """Selects `declarable()` without these tags, and without those that build on them."""
        return Selection() - [tag for given in tags for tag in ([given] if isinstance(given, str) else given)]


RESERVED = frozenset({str(Capability.CACHING)})
DECLARABLE = {str(capability): capability for capability in Capability if capability not in RESERVED}
# The scenarios of these check what the backend received.
DELIVERY = frozenset(tag for tag, capability in DECLARABLE.items() if capability.need is Need.RECORDS)
# A correct provider may fail these, so `declarable()` leaves them out, for this reason.
OPT_IN = {
    "@context-delivery": "a provider may evaluate flags itself, and send no context",
    "@tracking-delivery": "a provider may send its events elsewhere",
    "@date-rules": "the adoption has to translate a rule that compares dates",
    "@streaming": "a provider may poll instead",
    "@retries": "a provider may report a failed request at once",
    "@json-logic": "the backend has to take a flag's JSONLogic as it is",
}

# Being server-side or client-side rules some capabilities out, whatever the adoption declares.
CLIENT_ONLY = dict.fromkeys(("@client-side", "@overlapping-changes"), "the provider is a server-side one")
SERVER_ONLY = {
    "@async": "a client-side provider answers only synchronously",
    "@concurrency": "a client-side provider holds one context at a time",
}

# What a language's SDK cannot express. A driver's handshake may add to it.
_INEXPRESSIBLE: dict[str, dict[str, str]] = {
    "javascript": {
        "@numeric-coercion": "JavaScript has one number type",
        "@integers-in-structures": "JavaScript has one number type",
        "@async": "the JavaScript SDK has no synchronous accessors to compare the asynchronous ones with",
    },
    "java": {"@large-integers": "before 1.22, the Java SDK's integer accessor has 32 bits"},
}
# The release of the SDK that ended such a limit.
_EXPRESSIBLE_SINCE = {("java", "@large-integers"): (1, 22)}


def inexpressible_in(language: str, sdk_version: str, declared: Container[str] = ()) -> dict[str, str]:
    """Returns the capabilities that this SDK cannot express, and why. If its version is unreadable, `declared` wins."""
    release = re.match(r"v?(\d{1,9})\.(\d{1,9})", sdk_version)

    def has_ended(tag: str) -> bool:
        since = _EXPRESSIBLE_SINCE.get((language, tag))
        return since is not None and (tuple(map(int, release.groups())) >= since if release else tag in declared)

    return {tag: why for tag, why in _INEXPRESSIBLE.get(language, {}).items() if not has_ended(tag)}


class Selection(Set[str]):
    """Every capability that can be tested, without `excluded`. Those in `named` count as explicitly declared."""

    def __init__(self, excluded: Iterable[str] = (), named: Iterable[str] = ()) -> None:
        self.excluded = frozenset(map(str, excluded))
        self.named = frozenset(map(str, named))

    def __iter__(self) -> Iterator[str]:
        yield from (
            capability
            for tag, capability in DECLARABLE.items()
            if tag not in self.named and tag not in OPT_IN and not {tag, capability.requires} & self.excluded
        )
        yield from sorted(self.named - RESERVED)

    def __contains__(self, tag: object) -> bool:
        return any(tag == member for member in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __or__(self, tags: Iterable[Any]) -> Selection:
        added = set(map(str, tags))
        return Selection(self.excluded - added, self.named | added)

    __ror__ = __or__

    def __sub__(self, tags: Iterable[Any]) -> Selection:
        removed = set(map(str, tags))
        return Selection(self.excluded | removed, self.named - removed)

    @classmethod
    def _from_iterable(cls, tags: Iterable[Any]) -> frozenset[Any]:
        return frozenset(tags)

    def __repr__(self) -> str:
        excluded = ", ".join(f'"{tag}"' for tag in sorted(self.excluded))
        base = f"Capability.declarable_except({excluded})" if excluded else "Capability.declarable()"
        return f"{base} | {as_source(self.named)}" if self.named else base


def as_source(tags: Iterable[str]) -> str:
    """Formats tags as a Python expression that an adopter can paste."""
    if isinstance(tags, Selection):
        return repr(tags)
    quoted = ", ".join(f'"{tag}"' for tag in sorted(tags))
    return f"{{{quoted}}}" if quoted else "set()"
