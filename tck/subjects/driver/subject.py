"""The subject for a provider behind a driver."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tck.core.adoption import Timeouts
from tck.core.endpoint import Endpoint
from tck.core.errors import ProviderFault
from tck.core.observations import Call, Context, Evaluation, Event, Request
from tck.subjects.driver import results
from tck.subjects.driver.link import Link
from tck.subjects.driver.wire import endpoint_to_json, tracking_to_json
from tck.subjects.subject import Runtime, Subject, Tracking

T = TypeVar("T")
Contextual = TypeVar("Contextual", Request, Tracking)

_BATCH = 1000


class DriverSubject(Subject):
    """`dead_link` is a second driver, for an adoption whose `unavailable_provider` is one."""

    def __init__(self, link: Link, dead_link: Link | None, base_context: Context | None, timeouts: Timeouts) -> None:
        self.link = self._holder = link
        self._dead_link, self._base, self._timeouts = dead_link, base_context, timeouts
        self._is_built = self._needs_shutdown = self._loss_is_told = False

    def runtime(self) -> Runtime:
        return self.link.greeting.runtime

    @property
    def has_unavailable_factory(self) -> bool:
        return self._dead_link is not None or "unavailable" in self.link.greeting.exports

    def build(self, endpoint: Endpoint, *, unavailable: bool = False) -> Call:
        self._is_built = self._needs_shutdown = self._loss_is_told = False
        holder = self._holder = self._dead_link if unavailable and self._dead_link else self.link
        unavailable = unavailable and "unavailable" in holder.greeting.exports
        call = holder.build({"endpoint": endpoint_to_json(endpoint), "unavailable": unavailable})
        self._is_built = self._needs_shutdown = not call.raised
        return call

    def register(self) -> Call:
        read = partial(results.call, "initialize")
        return self._ask("register", {}, read, "The provider's initialisation", self._timeouts.ready)

    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        size = max(len(requests), 1) if together else _BATCH
        evaluations: list[Evaluation] = []
        for first in range(0, len(requests), size):
            batch = requests[first : first + size]
            arguments = {"requests": [self._on_base(request).to_json() for request in batch], "together": together}
            evaluations += self._ask("evaluate", arguments, partial(results.answers, batch), "An evaluation")
        return evaluations

    def events(self, start: int, wait: float = 0) -> list[Event]:
        if self._loss_is_told and not wait:
            return []  # The scenario has failed already, and is only gathering what was left.
        arguments, read = {"start": start, "wait": wait}, partial(results.events, start)
        return self._ask("events", arguments, read, "A wait for events", wait + self._timeouts.call)

    def watch(self, request: Request) -> list[Evaluation]:
        arguments = {"request": self._on_base(request).to_json()}
        return self._ask("watch", arguments, partial(results.watched, request), "A look at the handler's answers")

    def status(self) -> str:
        return self._ask("status", {}, results.status, "A look at the provider's status")

    def initialize(self) -> Call:
        self._needs_shutdown = True
        return self._call("initialize", {}, "The provider's initialisation", self._timeouts.ready)

    def shutdown(self) -> Call:
        self._needs_shutdown = False
        return self._call("shutdown", {}, "The provider's shutdown")

    # These two are also asked outside any step, where a fault is passed over. So they do not count as telling it.
    def metadata(self) -> Call:
        read = partial(results.call, "metadata")
        return self._holder.ask("metadata", {}, read, self._timeouts.call, "The provider's metadata")

    def version(self) -> str | None:
        return self._holder.ask("version", {}, results.version, self.link.start_limit, "A look for the version")

    def hooks(self, request: Request) -> Call:
        return self._call("hooks", {"request": self._on_base(request).to_json()}, "A hook")

    def track(self, tracking: Tracking) -> Call:
        return self._call("track", tracking_to_json(self._on_base(tracking)), "The provider's track")

    def leaks(self, wait: float) -> Call:
        return self._call("leaks", {"wait": wait}, "A look for what is still running", wait + self._timeouts.call)

    def release(self) -> Call | None:
        if not self._is_built:
            return None
        try:
            return self.shutdown() if self._needs_shutdown and not self._loss_is_told else None
        finally:
            self._let_go()

    def close(self) -> None:
        for link in filter(None, (self.link, self._dead_link)):
            link.close()

    def _let_go(self) -> None:
        try:
            if not self._loss_is_told:
                self._ask("release", {}, results.nothing, "The provider's release")
        finally:
            self._is_built = False
            self._holder.forget_provider()

    def _on_base(self, asked: Contextual) -> Contextual:
        if self._base is None:
            return asked
        return replace(asked, context=asked.context.over(self._base) if asked.context else self._base)

    def _call(self, op: str, arguments: Mapping[str, Any], what: str, seconds: float | None = None) -> Call:
        return self._ask(op, arguments, partial(results.call, op), what, seconds)

    def _ask(
        self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], what: str, seconds: float | None = None
    ) -> T:
        try:
            return self._holder.ask(op, arguments, read, seconds or self._timeouts.call, what)
        except ProviderFault:
            self._loss_is_told = self._holder.fault is not None
            raise
