"""A flag service in memory, for the in-process reference provider."""

from __future__ import annotations

from typing import Protocol

from tck.backends.backend import InProcess
from tck.core.flags import FlagSet


class Subscriber(Protocol):
    def on_flags(self, flags: FlagSet) -> None:
        """The service can be reached, and these are its flags."""

    def on_outage(self) -> None: ...


class Store:
    def __init__(self) -> None:
        self.flags = FlagSet()
        self.is_up = True
        self._subscribers: list[Subscriber] = []

    def backend(self) -> InProcess:
        return InProcess(self.seed, self.stop, self.start, description="a flag store in memory")

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers.append(subscriber)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        self._subscribers = [other for other in self._subscribers if other is not subscriber]

    def seed(self, flags: FlagSet) -> None:
        self.flags = flags
        if self.is_up:
            self.start()

    def stop(self) -> None:
        self.is_up = False
        for subscriber in self._subscribers:
            subscriber.on_outage()

    def start(self) -> None:
        self.is_up = True
        for subscriber in self._subscribers:
            subscriber.on_flags(self.flags)
