"""A scenario's events, as its steps wait for them and consume them."""

from __future__ import annotations

import time
from dataclasses import replace

from tck.core.observations import Event, EventKind
from tck.providers.harness import Subject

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
