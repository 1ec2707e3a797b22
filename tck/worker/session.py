"""The state of one scenario, and its way to the provider and the backend."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from tck.backends.control import Control
from tck.core import values
from tck.core.adoption import Timeouts
from tck.core.endpoint import Endpoint
from tck.core.errors import Hang, ProviderFault, SetupError
from tck.core.flags import Flag
from tck.core.observations import Call, Context, Evaluation, Event, EventKind, Observation, Request
from tck.core.values import same, show
from tck.providers.harness import Subject


class Mismatch(ProviderFault):
    def __init__(self, asked: str | None, expected: str, observed: str) -> None:
        lines = (("asked:   ", asked), ("expected:", expected), ("observed:", observed))
        super().__init__("\n".join(f"{label} {text}" for label, text in lines if text))

    @staticmethod
    def together(mismatches: list[Mismatch]) -> ProviderFault:
        return ProviderFault("\n".join(map(str, mismatches)))


def expect(evaluation: Evaluation, holds: bool, expected: str, observed: str | None = None) -> None:
    """Fail unless `holds`. Nothing holds of an evaluation from which an exception escaped."""
    if evaluation.raised or not holds:
        answer = observed if observed and not evaluation.raised and not evaluation.error_code else evaluation.answer
        raise Mismatch(str(evaluation.request), expected, answer)


def expect_members(evaluation: Evaluation, structure: Any, wanted: dict[str, Any], name: str) -> None:
    """Other members may be there too. All that are wrong are reported together."""
    members = structure if isinstance(structure, dict) else {}
    wrong = {key: value for key, value in wanted.items() if key not in members or not same(members[key], value)}
    observed = f"{name} {show(structure)}" if structure else f"no {name} at all"
    expect(evaluation, not wrong, f"{name} {show(wrong or wanted)}", observed)


_REPLAYED: dict[str, EventKind] = {"ready": "ready", "stale": "stale", "error": "error", "fatal": "error"}


class Inbox:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._events: list[Event] = []
        self._consumed: set[int] = set()
        self._listening_from: dict[EventKind, int] = {}
        self._replays: dict[EventKind, Event] = {}

    def all(self, wait: float = 0) -> list[Event]:
        """Every event so far, after waiting that long at most for a new one."""
        self._events += self._subject.events(len(self._events), wait)
        return self._events

    def listen(self, kind: EventKind) -> None:
        """Like adding a handler: earlier events are missed, but the current state is replayed."""
        events = self.all()
        self._listening_from[kind] = len(events)
        if _REPLAYED.get(self._subject.status()) == kind:
            self._replays[kind] = Event(kind, "replay", len(events), events[-1].at if events else 0)

    def take(self, kind: EventKind, seconds: float) -> Event | None:
        """Wait for the oldest unconsumed event of that kind, and consume it. Other kinds stay."""
        if kind in self._replays:
            return self._replays.pop(kind)
        deadline, wait = time.monotonic() + seconds, 0.0
        position = self._listening_from.get(kind, 0)
        while wait >= 0:
            for event in self.all(wait)[position:]:
                position += 1
                if event.kind == kind and event.sequence not in self._consumed:
                    self._consumed.add(event.sequence)
                    return event
            wait = deadline - time.monotonic()
        return None

    def consume(self, event: Event) -> bool:
        """Whether it was still unconsumed."""
        fresh = event.sequence not in self._consumed
        self._consumed.add(event.sequence)
        return fresh

    def leftovers(self) -> list[Event]:
        return [replace(event, incidental=True) for event in self.all() if self.consume(event)]


T = TypeVar("T")
Record = TypeVar("Record", bound=Observation)

_MAX_LEFTOVER_EVENTS = 50


class ScenarioError(SetupError):
    """The scenario itself is written wrongly."""


@dataclass
class Identity:
    """What the provider says of itself, learnt from the first instance that will tell."""

    name: str | None = None
    version: str | None = None


class Session:
    def __init__(
        self,
        subject: Subject,
        control: Control,
        timeouts: Timeouts,
        identity: Identity,
        make_tmp_path: Callable[[], Path],
    ) -> None:
        self.control, self.timeouts = control, timeouts
        self.seeded = control.flags
        self.endpoint: Endpoint = control.endpoint(make_tmp_path)
        self.observations: list[Observation] = []
        self.table: Sequence[Sequence[str]] | None = None
        self.context: Context | None = None
        self.remembered: Evaluation | None = None
        # The sequence numbers of the events that came while a step initialised the provider again.
        self.reinitialisation: range | None = None
        self.events_set_aside = 0
        self._subject, self._identity, self._make_tmp_path = subject, identity, make_tmp_path
        self._inbox: Inbox | None = None
        self._request: Request | None = None
        self._started = False

    @property
    def subject(self) -> Subject:
        needed(self._inbox, "a provider")
        return self._subject

    @property
    def inbox(self) -> Inbox:
        return needed(self._inbox, "a provider")

    @property
    def request(self) -> Request:
        """The chosen flag, with the context as it is now."""
        return replace(needed(self._request, "a flag"), context=self.context)

    @request.setter
    def request(self, request: Request) -> None:
        self._request = request

    @property
    def evaluation(self) -> Evaluation:
        return needed(self.latest(Evaluation), "an evaluation")

    def latest(self, record: type[Record], where: Callable[[Record], bool] = lambda _: True) -> Record | None:
        return next((o for o in reversed(self.observations) if isinstance(o, record) and where(o)), None)

    def latest_call(self, name: str) -> Call:
        return needed(self.latest(Call, lambda call: call.name == name), f"a call of {name}")

    def rows(self, *header: str) -> list[dict[str, str]]:
        """The step's table, which must have at least these columns."""
        if not self.table or len(self.table) < 2 or not set(header) <= set(self.table[0]):
            raise ScenarioError(f"The step needs a table with the columns {', '.join(header)}, and a row.")
        return [dict(zip(self.table[0], row, strict=True)) for row in self.table[1:]]

    def record(self, observation: Record) -> Record:
        self.observations.append(observation)
        return observation

    def witness(self, event: Event) -> Event:
        """Put an event on record as one that the scenario's verdict rests on."""
        return self.record(event) if self.inbox.consume(event) else event

    def build(self, *, dead: bool = False) -> None:
        """A new provider, for the backend as it is, or for a dead one."""
        self._release()
        if dead and not self._subject.has_unavailable_factory and not self.control.is_networked:
            self.control.stop()
        elif dead:
            self.endpoint = self.control.endpoint(self._make_tmp_path, closed_ports=True)
        elif self.endpoint.flags is not self.control.flags or self.observations:
            self.endpoint = self.control.endpoint(self._make_tmp_path)
        call = self._subject.build(self.endpoint, unavailable=dead)
        if call.raised:
            self.record(call)
            raise Mismatch("build the provider", "a provider", f"its constructor raised {call.raised}")
        self._inbox = Inbox(self._subject)

    def register(self) -> Call:
        try:
            call = self.record(self.subject.register())
            self._started = not call.raised
            return call
        finally:
            self._learn_identity()

    def evaluate(self, request: Request | None = None) -> Evaluation:
        return self.record(self.subject.evaluate([request or self.request])[0])

    def poll(self, ask: Callable[[], T], holds: Callable[[T], bool]) -> T:
        """Ask until the answer holds or the event timeout is over, and give the last answer."""
        deadline, pause = time.monotonic() + self.timeouts.event, 0.002
        while not holds(answer := ask()) and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 2, 0.05)
        return answer

    def flag(self, key: str | None = None) -> Flag:
        """The chosen flag, or another, as the backend holds it now."""
        key = self.request.flag if key is None else key
        if key not in self.control.flags:
            raise ScenarioError(f"The step needs the flag {key}, which the backend was not given.")
        return self.control.flags[key]

    def finish(self) -> None:
        try:
            self._release()
        finally:
            self.control.restore()

    def _learn_identity(self) -> None:
        if self._identity.name is not None:
            return
        try:
            name = self._subject.metadata().result
            self._identity.name = name if isinstance(name, str) else ""
            self._identity.version = self._identity.version or self._subject.version()
        except ProviderFault as fault:
            self._identity.name = "" if isinstance(fault, Hang) else None  # One hang is enough.

    def _release(self) -> None:
        if self._inbox is None:
            return
        inbox, started, self._inbox, self._started = self._inbox, self._started, None, False
        try:
            self.observations += inbox.leftovers()[:_MAX_LEFTOVER_EVENTS]
        finally:
            call = self._subject.release()
        # How a provider that never started shuts down is a question of its own.
        if call and call.raised and started:
            self.record(call)
            raise Mismatch("shut the provider down after the scenario", "no exception", f"it raised {call.raised}")


def needed(value: T | None, what: str) -> T:
    if value is None:
        raise ScenarioError(f"The step needs {what}, and no earlier step gives one.")
    return value


def parsed(text: str, type: str) -> Any:
    flag_type = next((known for known in values.FLAG_TYPES if known == type.lower()), None)
    if flag_type is None:
        raise ScenarioError(f"{type!r} is not Boolean, String, Integer, Float or Object.")
    try:
        return values.parse(text, flag_type)
    except ValueError as error:
        raise ScenarioError(f"{error}.") from None
