"""Takes a provider from construction to release, and keeps its events and observations."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from tck.backends.control import Control
from tck.core.adoption import Endpoint, PortKey, Timeouts
from tck.core.errors import ProviderFault, ScenarioError
from tck.core.failure import call_raised
from tck.core.observations import Call, Context, Event, EventKind, Observation
from tck.providers.harness import Harness
from tck.worker.debugger import now

_REPLAYED: dict[str, EventKind] = {"ready": "ready", "stale": "stale", "error": "error", "fatal": "error"}


class Inbox:
    """A provider's events, and which of them steps have consumed."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._events: list[Event] = []
        self._consumed: set[int] = set()
        self._set_aside = 0
        self._listening_from: dict[EventKind, int] = {}
        self._replays: dict[EventKind, Event] = {}

    def all(self, wait: float = 0) -> list[Event]:
        """Returns every event so far, after waiting up to `wait` seconds for a new one."""
        self._events += self._harness.events(len(self._events), wait)
        return self._events

    def heard(self) -> list[Event]:
        """Like `all`, for a caller that can do without events. It is empty if the driver cannot report them."""
        return self.all() if self._harness.has("events") else []

    def set_aside(self) -> None:
        self._set_aside = len(self.all())

    def recent(self) -> list[Event]:
        """Returns the events since the latest `set_aside`."""
        return self.all()[self._set_aside :]

    def listen(self, kind: EventKind) -> None:
        """Starts listening, as adding a handler does: earlier events are missed, and the current state is replayed."""
        events = self.all()
        self._listening_from[kind] = len(events)
        if _REPLAYED.get(self._harness.status()) == kind:
            self._replays[kind] = Event(kind, "replay", len(events), events[-1].at if events else 0)

    def take(self, kind: EventKind, seconds: float) -> Event | None:
        """Waits for the oldest unconsumed event of that kind, and consumes it. Returns None at the timeout."""
        if kind in self._replays:
            return self._replays.pop(kind)
        deadline, wait = now() + seconds, 0.0
        position = self._listening_from.get(kind, 0)
        while wait >= 0:
            for event in self.all(wait)[position:]:
                position += 1
                if event.kind == kind and event.sequence not in self._consumed:
                    self._consumed.add(event.sequence)
                    return event
            wait = deadline - now()
        return None

    def unconsumed_before(self, event: Event, kind: EventKind) -> Event | None:
        """Returns an earlier event of that kind which its handler would have got, and no step has consumed."""
        earlier = self.all()[self._listening_from.get(kind, 0) :]
        found = (one for one in earlier if one.kind == kind and one.sequence < event.sequence)
        return next((one for one in found if one.sequence not in self._consumed), None)

    def consume(self, event: Event) -> bool:
        """Marks the event as consumed. Returns False if it already was."""
        fresh = event.sequence not in self._consumed
        self._consumed.add(event.sequence)
        return fresh

    def leftovers(self) -> list[Event]:
        return [replace(event, incidental=True) for event in self.heard() if self.consume(event)]


T = TypeVar("T")
Record = TypeVar("Record", bound=Observation)

_MAX_LEFTOVER_EVENTS = 50  # A provider that emits in a loop must not flood the report.


@dataclass
class Identity:
    """What is known of the provider. It is read from the first instance that is registered."""

    name: str | None = None
    version: str | None = None
    purl: str | None = None
    # Whether its initialisation has ever succeeded with a backend that works.
    can_start: bool = False
    # False once a check of the backend has timed out reading a flag through it.
    reads_flags: bool = True
    # Whether it has been seen to reach its backend.
    reaches_backend: bool = False
    # The ports that it connects to. They are measured only for a backend that cannot carry everything.
    ports: list[PortKey] | None = None
    # How long it took to serve a change, once that has been measured. Infinite if it served none.
    refresh_seconds: float | None = None
    # Whether its backend got no request from it in all the time that the measurement waited.
    is_silent: bool = False
    # The optional methods that it implements. None if its driver does not say.
    implements: list[str] | None = None


class Session:
    """Holds one scenario's provider, and a second one after `swap`, with everything observed of them."""

    # How long an initialisation's events are held back. See `Harness.register`.
    hold_seconds = 0.0

    def __init__(
        self,
        harness: Harness,
        control: Control,
        timeouts: Timeouts,
        identity: Identity,
        make_tmp_path: Callable[[], Path],
    ) -> None:
        self.control, self.timeouts = control, timeouts
        self.endpoint: Endpoint = control.endpoint(make_tmp_path)
        self.observations: list[Observation] = []
        self._harness, self._identity, self._make_tmp_path = harness, identity, make_tmp_path
        self._inbox: Inbox | None = None
        self._started = False
        self._aside: tuple[Inbox | None, bool] = None, False

    @property
    def harness(self) -> Harness:
        needed(self._inbox, "a provider")
        return self._harness

    @property
    def inbox(self) -> Inbox:
        return needed(self._inbox, "a provider")

    def record(self, observation: Record) -> Record:
        self.observations.append(observation)
        return observation

    @property
    def has_a_provider(self) -> bool:
        return self._inbox is not None

    @property
    def has_another_provider(self) -> bool:
        return self._aside[0] is not None

    def lacks(self, method: str) -> bool:
        """Whether the provider is known not to implement this optional method."""
        return self._identity.implements is not None and method not in self._identity.implements

    def swap(self) -> None:
        """Exchanges the current provider with the second one, if any. Both keep running."""
        self._harness.require("swap")
        (self._inbox, self._started), self._aside = self._aside, (self._inbox, self._started)
        self._harness.swap()

    def build(self, *, dead: bool = False, context: Context | None = None) -> None:
        """Builds a new provider. With `dead`, its backend is unreachable. `context` is for its initialisation."""
        if self._inbox:
            self._release()
        if dead and not self._harness.has_unavailable_factory and not self.control.is_networked:
            self.control.stop()
        elif dead:
            self.endpoint = self.control.endpoint(self._make_tmp_path, closed_ports=True)
        elif self.endpoint.flags is not self.control.flags or self.observations:
            self.endpoint = self.control.endpoint(self._make_tmp_path)
        call = self._harness.build(self.endpoint, unavailable=dead, context=context)
        if call.raised:
            self.record(call)
            raise call_raised("build the provider", "a provider", call)
        self._inbox = Inbox(self._harness)
        if not dead and isinstance(call.result, list):
            self._identity.implements = call.result

    def register(self) -> Call:
        try:
            call = self.record(self.harness.register(self.hold_seconds))
        except ProviderFault:
            with contextlib.suppress(ProviderFault):  # The report should name a provider whose start always hangs.
                self._learn_identity()
            raise
        self._started = not call.raised
        self._learn_identity()
        return call

    def finish(self) -> None:
        try:
            self._release()
        finally:
            self.control.restore()

    def _learn_identity(self) -> None:
        if self._identity.name is not None:
            return
        name = self._harness.metadata().result if self._harness.has("metadata") else None
        package = self._harness.package()
        self._identity.name = name if isinstance(name, str) else ""
        self._identity.version, self._identity.purl = self._identity.version or package.version, package.purl

    def _release(self) -> None:
        try:
            self._release_current()
        finally:
            if self.has_another_provider:
                try:
                    self.swap()
                finally:
                    self._release_current()

    def _release_current(self) -> None:
        if self._inbox is None:
            return
        inbox, started, self._inbox, self._started = self._inbox, self._started, None, False
        try:
            self.observations += inbox.leftovers()[:_MAX_LEFTOVER_EVENTS]
        finally:
            call = self._harness.release()
        # Shutdown after a failed start has scenarios of its own, so it is not judged here.
        if call and call.raised and started:
            self.record(call)
            raise call_raised("shut the provider down after the scenario", "no exception", call)


def needed(value: T | None, what: str) -> T:
    if value is None:
        raise ScenarioError(f"The step needs {what}, and no earlier step gives one.")
    return value
