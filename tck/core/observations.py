"""Defines the records of what a provider was asked and what it did. Steps assert on them, and reports store them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from tck.core.flags import TARGETING_KEY
from tck.core.values import FLAG_TYPES, FlagType, decode, encode, show

Via = Literal["client", "provider"]
# "in-loop" is a synchronous call made while an event loop runs. "minimal" passes no more than the spec requires.
Style = Literal["sync", "async", "in-loop", "minimal"]
EventKind = Literal["ready", "stale", "error", "change", "reconciling", "context-changed"]
EVENT_KINDS: tuple[EventKind, ...] = get_args(EventKind)

UNRECORDED = "unrecorded"

_MANNERS = {
    "provider": "directly",
    "async": "asynchronously",
    "in-loop": "inside an event loop",
    "minimal": "with minimal arguments",
}

_ANSWER_MEMBERS = ("value", "variant", "reason", "errorCode", "errorMessage", "metadata")


@dataclass(frozen=True)
class Context:
    targeting_key: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def flat(self) -> dict[str, Any]:
        """Returns the attributes, with the targeting key as one more. Fixtures, OFREP and rules use this form."""
        return dict(self.attributes) | ({} if self.targeting_key is None else {TARGETING_KEY: self.targeting_key})

    def over(self, base: Context | None) -> Context:
        """Merges this context into `base`. Where they differ, this one wins."""
        if base is None:
            return self
        key = base.targeting_key if self.targeting_key is None else self.targeting_key
        return Context(key, base.attributes | self.attributes)

    def to_json(self) -> dict[str, Any]:
        attributes = {name: encode(value) for name, value in self.attributes.items()}
        return _present(targetingKey=self.targeting_key, attributes=attributes)

    @classmethod
    def from_json(cls, data: Any) -> Context:
        attributes = _member(data, "attributes", dict) or {}
        return cls(_member(data, "targetingKey", str), {name: decode(value) for name, value in attributes.items()})


@dataclass(frozen=True)
class Request:
    """A flag to evaluate. With `tamper`, the harness changes the returned structure in place once it is recorded."""

    flag: str
    type: FlagType
    default: Any
    context: Context | None = None
    via: Via = "client"
    style: Style = "sync"
    tamper: bool = False

    def to_json(self) -> dict[str, Any]:
        return _present(
            flag=self.flag,
            type=self.type,
            default=encode(self.default),
            context=self.context and self.context.to_json(),
            via=self.via,
            style=self.style,
            tamper=self.tamper or None,
        )

    @classmethod
    def from_json(cls, data: Any) -> Request:
        context = _member(data, "context", dict)
        return cls(
            _required(data, "flag", str),
            _one_of(data, "type", FLAG_TYPES),
            decode(data.get("default")),
            None if context is None else Context.from_json(context),
            _one_of(data, "via", get_args(Via)),
            _one_of(data, "style", get_args(Style)),
            bool(data.get("tamper")),
        )

    def __str__(self) -> str:
        text = f"{self.type} {show(self.flag)}, default {show(self.default)}"
        if self.context is not None:
            text += f", context {show(self.context.flat())}"
        manner = [_MANNERS[how] for how in (self.via, self.style) if how in _MANNERS]
        return f"{text} ({', '.join(manner)})" if manner else text


@dataclass(frozen=True)
class Evaluation:
    """The answer to a request.

    `raised` describes an exception that escaped. `altered` names the arguments ("context", "default") that the call
    changed. An `incidental` observation depends on timing, so comparisons and baselines leave it out. `frames` are
    those of the provider's exception, also if the client swallowed it. A report has them only in a failure's message.
    """

    request: Request
    value: Any = None
    variant: Any = None
    reason: Any = None
    error_code: Any = None
    error_message: Any = None
    metadata: Any = None
    raised: str | None = None
    altered: tuple[str, ...] = ()
    incidental: bool = False
    frames: tuple[str, ...] = field(default=(), compare=False)

    def answer_to_json(self) -> dict[str, Any]:
        return _present(
            value=encode(self.value),
            variant=encode(self.variant),
            reason=encode(self.reason),
            errorCode=encode(self.error_code),
            errorMessage=encode(self.error_message),
            metadata=encode(self.metadata),
            raised=self.raised,
            altered=list(self.altered) or None,
            incidental=self.incidental or None,
        )

    @classmethod
    def from_answer(cls, request: Request, data: Any) -> Evaluation:
        raised = _member(data, "raised", str)
        answer = (decode(data.get(name)) for name in _ANSWER_MEMBERS)
        value, variant, reason, error_code, error_message, metadata = answer
        altered = tuple(map(str, _member(data, "altered", list) or ()))
        rest = (raised, altered, _incidental(data), _frames(data))
        return cls(request, value, variant, reason, error_code, error_message, metadata, *rest)

    def to_json(self) -> dict[str, Any]:
        return {"record": "evaluation", "request": self.request.to_json(), **self.answer_to_json()}

    @classmethod
    def from_json(cls, data: Any) -> Evaluation:
        return cls.from_answer(Request.from_json(_required(data, "request", dict)), data)

    @property
    def answer(self) -> str:
        if self.raised:
            return f"raised {self.raised}"
        extras = (("variant", self.variant), ("reason", self.reason), ("error", self.error_code))
        text = ", ".join([show(self.value), *(f"{name} {_word(value)}" for name, value in extras if value is not None)])
        return f"{text} ({_word(self.error_message)})" if self.error_message else text

    def __str__(self) -> str:
        return f"{self.request} → {self.answer}"


@dataclass(frozen=True)
class Event:
    """An event, recorded where it was emitted.

    `source` is "provider", "sdk" (which signals the end of initialisation itself) or "replay" (the current state, told
    to a new handler). `sequence` orders a scenario's events, and `at` counts seconds since its provider was built.
    An event that no step waited for is `incidental`.
    """

    kind: EventKind
    source: Literal["provider", "sdk", "replay"] = "provider"
    sequence: int = 0
    at: float = 0.0
    flags_changed: Any = None
    message: Any = None
    error_code: Any = None
    metadata: Any = None
    incidental: bool = False

    def to_json(self) -> dict[str, Any]:
        return _present(
            record="event",
            kind=self.kind,
            source=self.source,
            sequence=self.sequence,
            at=round(self.at, 6),
            flagsChanged=encode(self.flags_changed),
            message=encode(self.message),
            errorCode=encode(self.error_code),
            metadata=encode(self.metadata),
            incidental=self.incidental or None,
        )

    @classmethod
    def from_json(cls, data: Any) -> Event:
        return cls(
            _one_of(data, "kind", EVENT_KINDS),
            _one_of(data, "source", ("provider", "sdk", "replay")),
            _member(data, "sequence", int) or 0,
            _seconds(data, "at"),
            decode(data.get("flagsChanged")),
            decode(data.get("message")),
            decode(data.get("errorCode")),
            decode(data.get("metadata")),
            _incidental(data),
        )

    def __str__(self) -> str:
        origin = {"provider": "", "sdk": " from the SDK", "replay": " (replayed)"}[self.source]
        details = [_word(detail) for detail in (self.flags_changed, self.error_code, self.message) if detail]
        return f"{self.kind} event{origin}" + (f": {', '.join(details)}" if details else "")


@dataclass(frozen=True)
class Call:
    """Any other call: build, initialize, shutdown, metadata, status, hooks, track or leaks.

    One that is named "unrecorded" stands for the observations of a step that a report had no room for.
    `unexamined` names what a search for leaks could not see.
    """

    name: str
    result: Any = None
    raised: str | None = None
    error_code: str | None = None
    seconds: float = 0.0
    incidental: bool = False
    frames: tuple[str, ...] = field(default=(), compare=False)
    unexamined: tuple[str, ...] = ()

    @property
    def has_steady_result(self) -> bool:
        """Whether the result can be compared between runs. Other calls return names of providers, hooks and threads."""
        return self.name in ("status", "track", UNRECORDED)

    def to_json(self) -> dict[str, Any]:
        return _present(
            record="call",
            name=self.name,
            result=encode(self.result),
            raised=self.raised,
            errorCode=self.error_code,
            seconds=round(self.seconds, 6),
            unexamined=list(self.unexamined) or None,
            incidental=self.incidental or None,
        )

    @classmethod
    def from_json(cls, data: Any) -> Call:
        return cls(
            _required(data, "name", str),
            decode(data.get("result")),
            _member(data, "raised", str),
            _member(data, "errorCode", str),
            _seconds(data, "seconds"),
            _incidental(data),
            _frames(data),
            tuple(map(str, _member(data, "unexamined", list) or ())),
        )

    def __str__(self) -> str:
        if self.raised:
            return f"{self.name} raised {self.raised}"
        return f"{self.name} returned" + ("" if self.result is None else f" {show(self.result)}")


Observation = Evaluation | Event | Call
_RECORDS: dict[str, type[Observation]] = {"evaluation": Evaluation, "event": Event, "call": Call}


def observation_from_json(data: Any) -> Observation:
    """Reads what `to_json` wrote. Raises ValueError if it is malformed."""
    return _RECORDS[_one_of(data, "record", tuple(_RECORDS))].from_json(data)


def _word(value: Any) -> str:
    return value if isinstance(value, str) and 0 < len(value) <= 300 and value.isprintable() else show(value, 300)


def _present(**members: Any) -> dict[str, Any]:
    return {name: member for name, member in members.items() if member is not None}


def _member(data: Any, name: str, kind: type | tuple[type, ...]) -> Any:
    if not isinstance(data, dict):
        raise ValueError(f"expected an object, not {show(data, 40)}")
    member = data.get(name)
    if member is not None and not isinstance(member, kind):
        raise ValueError(f'"{name}" cannot be {show(member, 40)}')
    return member


def _required(data: Any, name: str, kind: type) -> Any:
    if (member := _member(data, name, kind)) is None:
        raise ValueError(f'"{name}" is missing')
    return member


def _one_of(data: Any, name: str, allowed: tuple[str, ...]) -> Any:
    if (member := _required(data, name, str)) not in allowed:
        raise ValueError(f'"{name}" cannot be {show(member, 40)}')
    return member


def _seconds(data: Any, name: str) -> float:
    seconds = _member(data, name, (int, float)) or 0
    if not 0 <= seconds < 1e9:
        raise ValueError(f'"{name}" is not a number of seconds')
    return float(seconds)


def _incidental(data: Any) -> bool:
    return bool(_member(data, "incidental", bool))


def _frames(data: Any) -> tuple[str, ...]:
    return tuple(map(str, _member(data, "frames", list) or ()))
