"""The harness for a provider in this process."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import ErrorCode, OpenFeatureError
from openfeature.version import __version__ as sdk_version

from tck.core.adoption import Endpoint, Timeouts
from tck.core.errors import ProviderFault, SetupError
from tck.core.observations import Call, Context, Evaluation, Event, Request
from tck.core.values import same, snapshot
from tck.providers.harness import Harness, LateCrash, Package, Runtime, Tracking
from tck.providers.python.evaluator import (
    PythonEvaluator,
    RaisedErrors,
    describe_or_raise,
    is_unchanged,
    restore_event_loop,
    run_hooks,
    to_sdk,
)
from tck.providers.python.factory import Factory, make_provider, optional_members, package_of
from tck.providers.python.monitoring import EventLog, ProviderProxy
from tck.providers.python.overlapping import interrupting
from tck.providers.python.ownership import OVERLOOKED, Owner, wait_for_none
from tck.worker.debugger import DEBUGGER, now
from tck.worker.watchdog import Watchdog

try:
    from openfeature.track import TrackingEventDetails
except ImportError:
    _INEXPRESSIBLE = {"@tracking": f"openfeature-sdk {sdk_version} cannot track"}
else:
    _INEXPRESSIBLE = {}

T = TypeVar("T")

_domains = (f"provider-tck-{number}" for number in itertools.count())


class _ProviderState:
    """The state of one provider.

    Each has its own domain, since the SDK may still bind an earlier provider whose initialisation hung.
    """

    def __init__(self, base: Context | None) -> None:
        self.client = api.get_client(next(_domains))
        self.provider: Any = None
        self.proxy: Any = None
        self.log, self.raised, self.owner = EventLog(), RaisedErrors(), Owner()
        self.watched: list[Evaluation] = []
        self.evaluator = PythonEvaluator(self.client, None, base, self.raised)
        self.needs_shutdown = False
        self.scenario = ""
        self.context = base
        self.crashes: list[str] = []
        self.owner.on_crash = self.crashes.append


class PythonHarness(Harness):
    can_debug = True

    def __init__(
        self,
        factory: Factory,
        unavailable_factory: Factory | None,
        base_context: Context | None,
        watchdog: Watchdog,
        timeouts: Timeouts,
    ) -> None:
        self._factory, self._unavailable_factory = factory, unavailable_factory
        self._base, self._watchdog, self._timeouts = base_context, watchdog, timeouts
        self._held, self._aside = _ProviderState(base_context), _ProviderState(base_context)
        self._late_crashes: list[LateCrash] = []
        self.on_late_crash: Callable[[LateCrash], None] = self._late_crashes.append

    def runtime(self) -> Runtime:
        return Runtime("python", "openfeature-sdk", sdk_version, _INEXPRESSIBLE)

    @property
    def has_unavailable_factory(self) -> bool:
        return self._unavailable_factory is not None

    def build(self, endpoint: Endpoint, *, unavailable: bool = False, context: Context | None = None) -> Call:
        factory = self._unavailable_factory if unavailable and self._unavailable_factory else self._factory
        held = self._held = _ProviderState(self._base)
        held.scenario, held.context = self.scenario, context.over(self._base) if context else self._base
        made: list[Any] = []  # Local, because a call that timed out may return during a later scenario.

        def make() -> None:
            restore_event_loop()
            made.append(make_provider(factory, endpoint))

        call = self._record("build", make, "The provider's constructor")
        if made:
            held.provider, held.needs_shutdown = made[0], True
            held.owner.learn_packages(held.provider)
            held.evaluator = PythonEvaluator(held.client, held.provider, self._base, held.raised)
            return replace(call, result=optional_members(held.provider))
        return call

    def register(self, hold: float = 0) -> Call:
        provider, log, domain = self._held.provider, self._held.log, self._held.client.domain
        proxies: list[Any] = []

        @log.hold.lasting(hold)
        def set_provider() -> None:
            proxies.append(proxy := ProviderProxy(provider, log))
            api.set_evaluation_context(self._initial_context())
            try:
                # Before SDK 0.10, set_provider waits.
                getattr(api, "set_provider_and_wait", api.set_provider)(proxy, domain)
                if proxy._tck_failure:
                    raise proxy._tck_failure
            except Exception as error:
                if error is proxy._tck_failure:
                    code = error.error_code if isinstance(error, OpenFeatureError) else ErrorCode.GENERAL
                    log.add("error", "sdk", ProviderEventDetails(error_code=code))
                raise
            log.add("ready", "sdk")

        try:
            return self._record("initialize", set_provider, "The provider's initialisation", self._timeouts.ready)
        finally:
            self._held.proxy = proxies[0] if proxies else None

    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        # An unbound domain would answer with defaults and no error.
        if self._held.client.provider is not self._held.proxy and any(request.via == "client" for request in requests):
            raise ProviderFault("The client is no longer bound to the provider under test")
        evaluator = self._held.evaluator
        ask = evaluator.together if together else evaluator.in_turn
        evaluator.base, evaluator.progressed_at = self._added_base, now()
        return self._within_time_limit(lambda: ask(requests), "An evaluation", since=lambda: evaluator.progressed_at)

    def events(self, start: int, wait: float = 0) -> list[Event]:
        return self._held.log.since(start, wait)

    def watch(self, request: Request) -> list[Evaluation]:
        answers, evaluator = self._held.watched, self._held.evaluator
        self._held.log.on_change = lambda: answers.extend(evaluator.in_turn([request]))
        return list(answers)

    def status(self) -> str:
        return self._held.client.get_provider_status().name.lower().replace("_", "-")

    def initialize(self, hold: float = 0) -> Call:
        self._held.needs_shutdown = True
        initialize, log = self._optional("initialize", self._initial_context()), self._held.log

        def call() -> int:
            with log.hold.lasting(hold):
                initialize()
                return len(log.since(0, 0))

        return self._record("initialize", call, "The provider's initialisation", self._timeouts.ready)

    def shutdown(self) -> Call:
        self._held.needs_shutdown = False
        return self._record("shutdown", self._optional("shutdown"), "The provider's shutdown")

    def metadata(self) -> Call:
        provider = self._held.provider
        return self._record("metadata", lambda: provider.get_metadata().name, "The provider's get_metadata")

    def package(self) -> Package:
        return package_of(type(self._held.provider))

    def hooks(self, request: Request) -> Call:
        client, provider, evaluator = self._held.client, self._held.provider, self._held.evaluator

        def evaluate(request: Request) -> Evaluation:
            return evaluator.in_turn([replace(request, via="client")])[0]

        return self._record("hooks", lambda: run_hooks(client, provider, request, self._base, evaluate), "A hook")

    def track(self, tracking: Tracking) -> Call:
        if reason := _INEXPRESSIBLE.get("@tracking"):
            raise SetupError(f"A step tracks an event, and {reason}.", "Tag its scenario @tracking.")
        target = self._held.client if tracking.via == "client" else self._held.provider
        original = tracking.context.over(self._base) if tracking.context else self._base
        context, given = to_sdk(original), tracking.details
        details = None if given is None else TrackingEventDetails(**snapshot(given))

        def track() -> list[str]:
            before = details and snapshot(vars(details))
            minimal = tracking.style == "minimal" and context is None and details is None
            target.track(tracking.name, *(() if minimal else (context, details)))
            kept = {
                "context": is_unchanged(context, original),
                "details": same(before, details and snapshot(vars(details))),
            }
            return [name for name, unchanged in kept.items() if not unchanged]

        return self._record("track", track, "The provider's track")

    def leaks(self, wait: float) -> Call:
        held, began = self._held, now()

        def look() -> list[str]:
            return [*held.owner.still_running(held.provider), *held.evaluator.unfinished_tasks()]

        left = self._within_time_limit(
            lambda: wait_for_none(look, wait), "One of its tasks", wait + self._timeouts.call
        )
        return Call("leaks", left, seconds=now() - began, unexamined=OVERLOOKED)

    def blockers(self, wait: float) -> Call:
        began = now()
        return Call("blockers", wait_for_none(self._held.owner.blockers, wait), seconds=now() - began)

    def end_event_loop(self) -> None:
        self._within_time_limit(self._held.evaluator.close, "One of its tasks")

    def holds_event_loop(self, request: Request) -> Call:
        evaluator = self._held.evaluator
        return self._record("holdsLoop", lambda: evaluator.holds_event_loop(request), "An evaluation")

    def interrupting(self, request: Request) -> contextlib.AbstractContextManager[list[Evaluation]]:
        held = self._held
        return interrupting(held.provider, lambda: held.evaluator.in_turn([request])[0], self._timeouts.call)

    def swap(self) -> None:
        self._held, self._aside = self._aside, self._held

    def release(self) -> Call | None:
        provider, evaluator = self._held.provider, self._held.evaluator
        if provider is None:
            return None

        def detach() -> None:
            with contextlib.suppress(Exception):
                provider.detach()
            with contextlib.suppress(Exception):
                evaluator.close()
            api.clear_providers()

        def shut_down() -> None:
            try:
                shutdown()
            finally:
                detach()

        held, scenario, shutdown, call = self._held, self._held.scenario, self._optional("shutdown"), None
        try:
            if held.needs_shutdown:
                call = self._record("shutdown", shut_down, "The provider's shutdown")
            else:
                self._within_time_limit(detach, "The provider's detach")
        finally:
            self._held = _ProviderState(self._base)
            held.owner.on_crash = lambda message: self.on_late_crash(LateCrash(scenario, message))
        if held.crashes:  # Python only prints it, but the application has lost the thread.
            raise ProviderFault(held.crashes[0])
        return call

    def late_crashes(self) -> list[LateCrash]:
        return [self._late_crashes.pop(0) for _ in range(len(self._late_crashes))]

    def debug(self, explanation: str, frames: Sequence[str], request: Request | None) -> None:
        def stop() -> None:
            if (error := self._held.raised.get(tuple(frames))) is not None:
                DEBUGGER.post_mortem(error, explanation)
            elif request:
                again = f"{explanation}\nIt raised nothing, so it is asked again, a line at a time."
                DEBUGGER.step_into(lambda: self._held.evaluator.in_turn([replace(request, via="provider")]), again)

        self._within_time_limit(stop, "The debugger's call")

    def live_objects(self) -> tuple[Any, Any]:
        return self._held.client, self._held.provider

    def _initial_context(self) -> EvaluationContext:
        return to_sdk(self._held.context) or EvaluationContext()

    def _optional(self, method: str, *arguments: Any) -> Callable[[], None]:
        provider = self._held.provider

        def call() -> None:
            if hasattr(provider, method):
                getattr(provider, method)(*arguments)

        return call

    def _record(self, name: str, function: Callable[[], Any], what: str, seconds: float | None = None) -> Call:
        raised = self._held.raised

        def recorded() -> Call:
            began = now()
            try:
                return Call(name, snapshot(function()), seconds=now() - began)
            except (SetupError, ProviderFault):
                raise
            except BaseException as error:
                code = str(snapshot(error.error_code)) if isinstance(error, OpenFeatureError) else None
                return Call(name, None, describe_or_raise(error), code, now() - began, frames=raised.note(error))

        return self._within_time_limit(recorded, what, seconds)

    def _within_time_limit(
        self,
        function: Callable[[], T],
        what: str,
        seconds: float | None = None,
        since: Callable[[], float] | None = None,
    ) -> T:
        owner = self._held.owner

        def owned() -> T:
            with owner.owning():
                return function()

        return self._watchdog.call(owned, seconds or self._timeouts.call, what, since=since)
