"""Records a provider's events, through a proxy that stands between it and the SDK."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from tck.core.observations import Event, EventKind
from tck.core.values import snapshot

_KINDS: dict[Any, EventKind] = {
    "PROVIDER_READY": "ready",
    "PROVIDER_STALE": "stale",
    "PROVIDER_ERROR": "error",
    "PROVIDER_CONFIGURATION_CHANGED": "change",
}
# How long an emitting provider waits for our handler. It is short, since the handler may need the provider's lock.
_HEAD_START_SECONDS = 0.05


class EventHold:
    """Delays what threads other than `initialiser` emit during an initialisation. See `Harness.register`."""

    def __init__(self) -> None:
        self.initialiser: threading.Thread | None = None
        self._seconds, self._ended = 0.0, threading.Event()

    @contextlib.contextmanager
    def lasting(self, seconds: float) -> Iterator[None]:
        self._seconds, self._ended = seconds, threading.Event()
        self.initialiser = threading.current_thread()
        try:
            yield
        finally:
            self._ended.set()

    def wait(self) -> None:
        if threading.current_thread() is not self.initialiser:
            self._ended.wait(self._seconds)


class EventLog:
    """A provider's events, recorded where it emits them, because the SDK's handlers run out of order."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._began = time.monotonic()
        self.arrival = threading.Condition()
        self.hold = EventHold()
        self.on_change: Callable[[], None] | None = None

    def add(self, kind: EventKind, source: Any, details: Any = None) -> None:
        members = ("flags_changed", "message", "error_code", "metadata")
        changed, message, code, metadata = (snapshot(getattr(details, name, None)) for name in members)
        with self.arrival:
            at = time.monotonic() - self._began
            self._events.append(Event(kind, source, len(self._events), at, changed, message, code, metadata or None))
            self.arrival.notify_all()

    def since(self, start: int, wait: float) -> list[Event]:
        with self.arrival:
            if wait > 0:
                self.arrival.wait_for(lambda: len(self._events) > start, wait)
            return self._events[start:]


class ProviderProxy:
    """Is registered with the SDK in the provider's place. It logs events, and forwards all but shutdown and detach."""

    def __init__(self, provider: Any, log: EventLog) -> None:
        self._tck_provider = provider
        self._tck_log = log
        # The SDK uses the provider as a dictionary key, so an unhashable one must fail here too.
        self._tck_hash = hash(provider)
        self._tck_failure: Exception | None = None
        if hasattr(provider, "initialize"):
            self.initialize = self._tck_watched(provider.initialize)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tck_provider, name)

    def __hash__(self) -> int:
        return self._tck_hash

    def attach(self, on_emit: Callable[..., None]) -> None:
        def emit(_provider: Any, event: Any, details: Any) -> None:
            kind = _KINDS.get(getattr(event, "value", None))
            if kind in ("ready", "error"):
                self._tck_log.hold.wait()
            # Under one lock, so that the client's status has changed before a step sees the event.
            with self._tck_log.arrival:
                on_emit(self, event, details)
                if kind:
                    self._tck_log.add(kind, "provider", details)
            if kind == "change" and self._tck_log.on_change:
                # Run the handler on another thread, as the SDK does, before the provider continues.
                handler = threading.Thread(target=self._tck_log.on_change, name="tck-handler", daemon=True)
                handler.start()
                handler.join(_HEAD_START_SECONDS)

        self._tck_provider.attach(emit)

    def shutdown(self) -> None:
        """Does nothing, since the SDK would swallow an error. The harness shuts the provider down itself."""

    def detach(self) -> None:
        """Does nothing: the harness detaches the provider after its shutdown."""

    def _tck_watched(self, initialize: Callable[..., Any]) -> Callable[..., Any]:
        # Before 0.10, the SDK swallows the exception.
        @functools.wraps(initialize)
        def watched(*args: Any, **kwargs: Any) -> Any:
            self._tck_log.hold.initialiser = threading.current_thread()  # The SDK may have started one for this.
            try:
                return initialize(*args, **kwargs)
            except Exception as error:
                self._tck_failure = error
                raise

        return watched
