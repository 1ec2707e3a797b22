"""Lists the features of the driver protocol, and checks that a request uses only those that its driver has.

A driver ignores a member that it does not know. So each request, member and choice belongs to one feature here, and
`require_features` refuses whatever is not listed. To extend the protocol, add a feature with the source `ANNOUNCED`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from tck.core.errors import MissingFeatures


class Source(Enum):
    """How a driver comes to have a feature."""

    EVERY_DRIVER = auto()
    # It lists the feature under "features", or it has no such list.
    VERSION_1 = auto()
    # It lists the feature under "features", or under the older "requests".
    ANNOUNCED = auto()
    # Its module has the function, so it lists the feature under "exports".
    EXPORTED = auto()
    CLIENT_SIDE = auto()


@dataclass(frozen=True)
class Feature:
    """A part of the protocol. A driver that lacks it cannot `ability`.

    `parts` are separated by spaces. Each is a request, a member as "owner.member", or a choice as "owner.member=value".
    A feature with no parts is a promise about replies. If a driver has no list of features, and lacks one that
    `rules_out` a capability, that capability is inexpressible.
    """

    name: str
    ability: str
    source: Source
    parts: str = ""
    includes: str | None = None
    rules_out: str | None = None
    # If it means something only in some languages. In the others, its scenarios are ordinary ones.
    languages: tuple[str, ...] = ()


_V1, _ANNOUNCED = Source.VERSION_1, Source.ANNOUNCED
FEATURES = (
    Feature(
        "core",
        "build, register, evaluate and release a provider",
        Source.EVERY_DRIVER,
        """
        hello hello.version hello.timeouts timeouts.event timeouts.ready timeouts.call timeouts.quiet
        build build.endpoint build.unavailable=false register release
        endpoint.flags endpoint.rules endpoint.host endpoint.ports endpoint.urls endpoint.tmpPath
        rule.attribute rule.value rule.variant context.targetingKey context.attributes
        evaluate evaluate.requests evaluate.together=false
        request.flag request.default request.context request.via=client request.style=sync
        request.type=boolean request.type=string request.type=integer request.type=float request.type=object
        """,
    ),
    Feature("events", "report events", _V1, "events events.start events.wait"),
    Feature("status", "report the client's status", _V1, "status"),
    Feature("metadata", "read the provider's name", _V1, "metadata"),
    Feature("version", "find the provider's package", _V1, "version version.withPurl"),
    Feature("drop", "shut a provider down", _V1, "shutdown"),
    Feature("shutdown", "use a provider after its shutdown", _V1, includes="drop"),
    Feature("initialize", "initialise a provider without the SDK", _V1, "initialize"),
    Feature("batch", "take several evaluations in one request", _V1),
    Feature("tagged", "pass on datetimes, or tell 10.0 from 10", _V1),
    Feature("altered", "tell whether a call changed its arguments", _V1),
    Feature("echo", "echo a value", _V1, "echo echo.value"),
    Feature("baseContext", "initialise a provider with a context", _V1, "hello.context"),
    Feature("direct", "call a resolver directly", _V1, "request.via=provider"),
    Feature("minimal", "leave out optional arguments", _V1, "request.style=minimal"),
    Feature("async", "evaluate in an event loop", _V1, "request.style=async request.style=in-loop"),
    Feature("together", "make evaluations overlap", _V1, "evaluate.together=true"),
    Feature("tamper", "change a returned structure", _V1, "request.tamper"),
    Feature("watch", "evaluate in an event handler", _V1, "watch watch.request"),
    Feature("hooks", "run the provider's hooks", _V1, "hooks hooks.request"),
    Feature(
        "track",
        "track an event",
        _V1,
        """
        track track.name track.context track.details details.value details.attributes track.via=client
        track.via=provider track.style=sync track.style=async track.style=in-loop track.style=minimal
        """,
    ),
    Feature("leaks", "tell what a provider left running", _V1, "leaks leaks.wait"),
    Feature("dateRules", "pass on a rule that compares dates", _V1, "rule.operator=after"),
    Feature("swap", "hold two providers at a time", _ANNOUNCED, "swap", rules_out="@multiple-providers"),
    Feature(
        "blockers",
        "tell what would keep a process from exiting",
        _ANNOUNCED,
        "blockers blockers.wait",
        rules_out="@clean-exit",
    ),
    Feature("endLoop", "end its event loop", _ANNOUNCED, "endLoop"),
    Feature("holdsLoop", "tell whether an evaluation holds the event loop", _ANNOUNCED, "holdsLoop holdsLoop.request"),
    Feature(
        "interrupted",
        "call from an interrupted thread",
        _ANNOUNCED,
        "evaluate.interrupted=true shutdown.interrupted=true",
        languages=("go", "java", "kotlin"),
    ),
    Feature(
        "insecurePage",
        "open a page that is no secure context",
        _ANNOUNCED,
        "build.insecurePage=true",
        languages=("javascript",),
    ),
    Feature("startUp", "measure its runtime's start-up", _ANNOUNCED, "startUp startUp.from startUp.to"),
    Feature("hold", "hold back an event during initialisation", _ANNOUNCED, "register.hold initialize.hold"),
    Feature("caFile", "pass a certificate on", _ANNOUNCED, "endpoint.caFile"),
    Feature("debug", "open a debugger", _ANNOUNCED, "debug debug.explanation debug.frames debug.request"),
    Feature("seed", "seed its module's backend", Source.EXPORTED, "seed seed.flags seed.rules"),
    Feature("stop", "stop its module's backend", Source.EXPORTED, "stop"),
    Feature("start", "start its module's backend", Source.EXPORTED, "start"),
    Feature("unavailable", "build a provider whose backend is dead", Source.EXPORTED, "build.unavailable=true"),
    Feature(
        "client",
        "hold a client-side provider",
        Source.CLIENT_SIDE,
        "setContext setContext.context setContext.wait build.keepStorage=true watch.on=context-changed",
    ),
)
FEATURE_OF_PART = {part: feature for feature in FEATURES for part in feature.parts.split()}
_CHOICES = frozenset(part.partition("=")[0] for part in FEATURE_OF_PART if "=" in part)
# The members that hold objects of the protocol, and what those are called as owners. Other members hold plain data.
OWNERS = {
    "timeouts": "timeouts",
    "endpoint": "endpoint",
    "context": "context",
    "details": "details",
    "request": "request",
    "requests": "request",
    "rules": "rule",
}


def names_from(*sources: Source) -> tuple[str, ...]:
    return tuple(feature.name for feature in FEATURES if feature.source in sources)


def features_of(
    announced: Iterable[str] | None, requests: Iterable[str], exports: Iterable[str], *, is_client_side: bool
) -> frozenset[str]:
    """Returns the names of a driver's features, from its handshake. Names of a later release are left out."""
    listed = {*(names_from(Source.VERSION_1) if announced is None else announced), *requests}
    listed |= {feature.includes for feature in FEATURES if feature.includes and feature.name in listed}
    implied = names_from(Source.EVERY_DRIVER, *[Source.CLIENT_SIDE] * is_client_side)
    return frozenset({*listed.intersection(names_from(Source.VERSION_1, Source.ANNOUNCED)), *exports, *implied})


def lacks_of(features: Set[str], language: str) -> dict[str, str]:
    """Returns what a driver with these features cannot do, by the name of the feature that it could announce."""
    lacking = set(names_from(Source.VERSION_1, Source.ANNOUNCED)) - features
    return {f.name: f.ability for f in FEATURES if f.name in lacking and language in (f.languages or [language])}


def missing_features(names: Iterable[str]) -> MissingFeatures:
    return MissingFeatures({feature.name: feature.ability for feature in FEATURES if feature.name in names})


def require_features(op: str, arguments: Mapping[str, Any], features: Set[str]) -> None:
    """Raises MissingFeatures if the request uses a feature that is not among these."""
    for part in dict.fromkeys([op, *_parts_in(op, arguments)]):
        if (feature := FEATURE_OF_PART.get(part)) is None:
            raise LookupError(f"{part} belongs to no feature of the driver protocol.")
        if feature.name not in features:
            raise missing_features([feature.name])


def _parts_in(owner: str, members: Mapping[str, Any]) -> Iterator[str]:
    for name, value in members.items():
        part = f"{owner}.{name}"
        yield f"{part}={str(value).lower()}" if part in _CHOICES else part
        if name in OWNERS and value:
            for held in _objects_in(name, value):
                yield from _parts_in(OWNERS[name], held)


def _objects_in(name: str, value: Any) -> Iterable[Mapping[str, Any]]:
    if name == "rules":
        return (rule for of_one_flag in value.values() for rule in of_one_flag)
    return value if isinstance(value, list) else [value]
