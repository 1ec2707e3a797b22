"""The harness for a provider behind a driver. Each of its methods is a request of the driver protocol."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tck.backends.backend import Backend, InProcess, implements
from tck.core.adoption import Adoption, Driver, Endpoint, Timeouts
from tck.core.errors import AdoptionError, ProviderFault
from tck.core.observations import Call, Context, Evaluation, Event, Request
from tck.providers.driver import protocol
from tck.providers.driver.children import CAN_SEE_CHILDREN
from tck.providers.driver.launch import launch_of
from tck.providers.driver.link import Link
from tck.providers.harness import Harness, LateCrash, Package, Runtime, Tracking
from tck.providers.python.ownership import wait_for_none
from tck.worker.debugger import now

T = TypeVar("T")
Contextual = TypeVar("Contextual", Request, Tracking)
_CHILDREN = "child processes"
_PAUSE_SECONDS = 0.005  # Most timers and sockets end within a turn or two of an event loop.
_EMPTY_LOOKS = 4  # A single look for leaks could fall between two rounds of a retry loop.
_CALLS_THE_PROVIDER = ("register", "evaluate", "watch", "status", "hooks", "track", "setContext")
_BATCH_SIZE = 1000  # Evaluations in one request, so that a reply stays far below the limit on a line.


class DriverHarness(Harness):
    """Holds a provider behind a driver. `unavailable_link` leads to the driver of `unavailable_provider`, if any."""

    def __init__(
        self, link: Link, unavailable_link: Link | None, base_context: Context | None, timeouts: Timeouts
    ) -> None:
        self.link = self._current = link
        self.can_debug = link.launch.can_debug
        self._unavailable_link, self._base, self._timeouts = unavailable_link, base_context, timeouts
        self._is_built = self._needs_shutdown = self._loss_is_reported = False
        self._aside = link, False, False
        self._next_build: dict[str, Any] = {}
        # Listing processes takes about 10 ms, so it is done only in the scenario that follows `isolate`.
        self._isolated_scenario: str | None = ""

    def runtime(self) -> Runtime:
        return self.link.handshake.runtime

    def has(self, feature: str) -> bool:
        return feature not in self._current.handshake.runtime.lacks

    @property
    def has_unavailable_factory(self) -> bool:
        return self._unavailable_link is not None or "unavailable" in self.link.handshake.exports

    def build(self, endpoint: Endpoint, *, unavailable: bool = False, context: Context | None = None) -> Call:
        self._is_built = self._needs_shutdown = self._loss_is_reported = False
        current = self._current = self._unavailable_link if unavailable and self._unavailable_link else self.link
        if current.launch.is_single_use and current.has_built_for_another(self.scenario):
            current.close()
        current.greet_with(context.over(self._base) if context else self._base)
        unavailable = unavailable and "unavailable" in current.handshake.exports
        more, self._next_build = self._next_build, {}
        if self._isolated_scenario is None:
            self._isolated_scenario = self.scenario
        is_isolated = bool(self.scenario) and self.scenario == self._isolated_scenario
        call = current.build(
            {"endpoint": protocol.endpoint_to_json(endpoint), "unavailable": unavailable, **more},
            self.scenario,
            with_children=is_isolated and CAN_SEE_CHILDREN and _CHILDREN in current.handshake.unexamined,
        )
        self._is_built = self._needs_shutdown = not call.raised
        return call

    def register(self, hold: float = 0) -> Call:
        read = partial(protocol.read_call, "initialize")
        return self._ask("register", self._holding(hold), read, "The provider's initialisation", self._timeouts.ready)

    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        size = max(len(requests), 1) if together else _BATCH_SIZE if self.has("batch") else 1
        evaluations: list[Evaluation] = []
        for first in range(0, len(requests), size):
            batch = requests[first : first + size]
            arguments = {
                "requests": [self._with_base_context(request).to_json() for request in batch],
                "together": together,
                **self._interruption,
            }
            evaluations += self._ask("evaluate", arguments, partial(protocol.read_answers, batch), "An evaluation")
        return evaluations

    def events(self, start: int, wait: float = 0) -> list[Event]:
        if self._loss_is_reported and not wait:
            return []  # The scenario has already failed, and is only collecting unconsumed events.
        read, events = partial(protocol.read_events, start), []
        for left in _looks(wait):
            arguments = {"start": start, "wait": left}
            events = self._ask("events", arguments, read, "A wait for events", left + self._timeouts.call)
            if events or not left:
                break
        return events

    def watch(self, request: Request) -> list[Evaluation]:
        arguments = {"request": self._with_base_context(request).to_json()}
        return self._ask("watch", arguments, partial(protocol.read_watched, request), "Reading the handler's answers")

    def status(self) -> str:
        return self._ask("status", {}, protocol.read_status, "Reading the provider's status")

    def initialize(self, hold: float = 0) -> Call:
        self.require("initialize", *["shutdown"] * (not self._needs_shutdown))
        self._needs_shutdown = True
        return self._call("initialize", self._holding(hold), "The provider's initialisation", self._timeouts.ready)

    def shutdown(self) -> Call:
        self.require("drop", *["shutdown"] * (not self._needs_shutdown))
        self._needs_shutdown = False
        return self._call("shutdown", self._interruption, "The provider's shutdown")

    # These two also run outside steps, where faults are ignored. They bypass `_ask`, so a loss is reported later.
    def metadata(self) -> Call:
        read = partial(protocol.read_call, "metadata")
        return self._current.ask("metadata", {}, read, self._timeouts.call, "The provider's metadata")

    def package(self) -> Package:
        if not self.has("version"):
            return Package()
        limit = self.link.start_limit
        return self._current.ask(
            "version", {"withPurl": True}, protocol.read_version, limit, "Reading the provider's version"
        )

    def hooks(self, request: Request) -> Call:
        return self._call("hooks", {"request": self._with_base_context(request).to_json()}, "A hook")

    def track(self, tracking: Tracking) -> Call:
        return self._call("track", protocol.tracking_to_json(self._with_base_context(tracking)), "The provider's track")

    def leaks(self, wait: float) -> Call:
        call = self._wait_for_none("leaks", wait)
        unexamined = self._current.handshake.unexamined
        if children := self._current.children:
            left = wait_for_none(children.still_running, wait - call.seconds)
            call = replace(call, result=[*call.result, *left])
            unexamined = tuple(kind for kind in unexamined if kind != _CHILDREN)
        return replace(call, unexamined=unexamined)

    def blockers(self, wait: float) -> Call:
        return self._wait_for_none("blockers", wait)

    def end_event_loop(self) -> None:
        self.require("endLoop")
        if "endLoop" in self._current.handshake.features:
            self._ask("endLoop", {}, protocol.read_nothing, "One of its tasks")

    def holds_event_loop(self, request: Request) -> Call:
        return self._call("holdsLoop", {"request": self._with_base_context(request).to_json()}, "An evaluation")

    def swap(self) -> None:
        self.require("swap")
        self._current.children = None  # The processes of two providers cannot be told apart.
        held = self._current, self._is_built, self._needs_shutdown
        (self._current, self._is_built, self._needs_shutdown), self._aside = self._aside, held
        if self._loss_is_reported:
            self.close()  # The second provider was lost with the driver.
        else:
            self._ask("swap", {}, protocol.read_nothing, "The provider", link=self.link)

    def release(self) -> Call | None:
        if not self._is_built:
            return None
        try:
            # A driver that cannot be asked for a shutdown makes one in its release.
            return self.shutdown() if self._needs_shutdown and self.has("drop") and not self._loss_is_reported else None
        finally:
            self._release_in_driver()

    def debug(self, explanation: str, frames: Sequence[str], request: Request | None) -> None:
        asked = self._with_base_context(request).to_json() if request else None
        arguments = {"explanation": explanation, "frames": list(frames), "request": asked}
        self._ask("debug", arguments, protocol.read_nothing, "The debugger's call")

    def late_crashes(self) -> list[LateCrash]:
        return [crash for link in (self.link, self._unavailable_link) if link for crash in link.late_crashes()]

    def startup_seconds(self, began: float, ended: float) -> float:
        return self._current.startup_seconds(began, ended)

    def isolate(self) -> None:
        self._isolated_scenario = None
        if not self.link.launch.isolates:
            self.close()

    def close(self) -> None:
        for link in filter(None, (self.link, self._unavailable_link)):
            link.close()

    def _wait_for_none(self, op: str, wait: float) -> Call:
        """Asks what is left running until nothing is, or the time is over."""
        began, empty_looks = now(), 0
        for left in _looks(wait):
            call = self._call(op, {"wait": left}, "The check for leaks", left + self._timeouts.call)
            empty_looks = 0 if call.result else empty_looks + 1
            if empty_looks == _EMPTY_LOOKS or (call.result and not left):
                break
        return replace(call, seconds=now() - began)

    def _holding(self, seconds: float) -> dict[str, float]:
        """Asks for a hold only if the driver has the feature. A language with one thread needs none."""
        return {"hold": seconds} if seconds and self.has("hold") else {}

    @property
    def _interruption(self) -> dict[str, bool]:
        return (
            {"interrupted": True} if self.is_interrupted and "interrupted" in self._current.handshake.features else {}
        )

    def _release_in_driver(self) -> None:
        try:
            if not self._loss_is_reported:
                self._ask("release", {}, protocol.read_nothing, "The provider's release")
        finally:
            self._is_built = False
            self._current.forget_provider()
        self._current.raise_new_race()

    def _with_base_context(self, asked: Contextual) -> Contextual:
        if self._added_base is None:
            return asked
        return replace(asked, context=asked.context.over(self._base) if asked.context else self._base)

    def _call(self, op: str, arguments: Mapping[str, Any], what: str, seconds: float | None = None) -> Call:
        return self._ask(op, arguments, partial(protocol.read_call, op), what, seconds)

    def _ask(
        self,
        op: str,
        arguments: Mapping[str, Any],
        read: Callable[[Any], T],
        what: str,
        seconds: float | None = None,
        link: Link | None = None,
    ) -> T:
        if op in _CALLS_THE_PROVIDER and self._is_built and not self._needs_shutdown:
            self.require("shutdown")
        link = link or self._current
        try:
            return link.ask(op, arguments, read, seconds or self._timeouts.call, what)
        except ProviderFault:
            self._loss_is_reported = link.fault is not None
            raise


def _looks(wait: float) -> Iterator[float]:
    """Yields the seconds that are left, with a pause in between. So a driver may wait itself, or answer at once."""
    deadline = now() + wait
    yield wait
    while True:
        time.sleep(_PAUSE_SECONDS)
        yield max(0, deadline - now())


def driver_harness(
    adoption: Adoption,
    base: Context | None,
    timeouts: Timeouts,
    scale: float,
    redact: Callable[[str], str],
    *,
    surrounded: bool = False,
) -> DriverHarness:
    provider, unavailable = adoption.provider, adoption.unavailable_provider
    if not isinstance(provider, Driver) or not isinstance(unavailable, (Driver, type(None))):
        hint = "A driver's module can also export a factory that is named `unavailable`."
        raise AdoptionError("provider= and unavailable_provider= must both be a Driver, or neither.", hint)

    def link(driver: Driver) -> Link:
        return Link(launch_of(driver, adoption.folder, redact, scale, surrounded=surrounded), base, timeouts, scale)

    return DriverHarness(link(provider), link(unavailable) if unavailable else None, base, timeouts)


def exported_backend(backend: Backend, link: Link) -> Backend | None:
    """Returns the backend that replaces a bare `InProcess()`, if the driver's module exports backend functions."""
    names = ("seed", "stop", "start")
    exports = link.handshake.exports.intersection(names)
    if type(backend) is not InProcess or any(implements(backend, name) for name in names) or not exports:
        return None
    if ("stop" in exports) != ("start" in exports):
        raise AdoptionError(f"{link.launch.name} must export both stop and start, or neither.")
    functions = {name: getattr(link, name) for name in exports}
    return InProcess(**functions, description=backend.description, missing_flags=backend.missing_flags)
