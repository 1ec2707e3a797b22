"""The streaming reference provider, its flag service and their adoptions: `tck run tck.reference.streaming`."""

from __future__ import annotations

import contextlib
import json
import ssl
import threading
from collections.abc import Generator
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.provider import Metadata

from tck.backends.stub import HttpStub
from tck.backends.stub_messages import Stream, StubRequest
from tck.core.adoption import Adoption, Endpoint
from tck.core.capabilities import Capability
from tck.core.flags import FlagSet
from tck.core.version import VERSION
from tck.reference.provider import ReferenceProvider, Store
from tck.reference.subscriptions import EventSubscription, Subscription, WebSocketSubscription
from tck.worker.scale import timeout_scale

_PATH = "/flags"

Messages = Generator[str, None, None]


def flag_service(flags: FlagSet, request: StubRequest) -> Stream | None:
    """Sends all flags as a "put" at the opening, and after that a "patch" for each change."""

    def messages(flags: FlagSet, changed: list[str] | None) -> list[dict[str, Any]]:
        if changed is None:
            return [{"type": "put", "flags": flags.to_flagd()["flags"]}]
        updated = {key: flags[key].to_flagd() for key in changed if key in flags}
        return [{"type": "patch", "flags": updated, "deleted": [key for key in changed if key not in flags]}]

    return Stream(messages) if request.path == _PATH else None


class StreamingProvider(ReferenceProvider):
    """A correct provider that keeps a copy of the flags up to date from `flag_service`, over SSE.

    It reconnects after a drop, and also after a message that it cannot read, since that may have been a change.
    """

    subscription_class: type[Subscription] = EventSubscription
    retry_interval = 0.05

    def __init__(self, endpoint: Endpoint, timeout: float = 2) -> None:
        super().__init__(Store())  # The stream takes the store's place.
        self.url, self.timeout = endpoint.url("http") + _PATH, timeout
        self.tls = ssl.create_default_context(cafile=endpoint.ca_file) if endpoint.ca_file else None
        self.stopping = threading.Event()
        self.follower: threading.Thread | None = None
        self.subscription: Subscription | None = None

    def get_metadata(self) -> Metadata:
        return Metadata("provider-tck streaming reference")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.stop_following()
        self.stopping = threading.Event()
        messages = self.subscribe()
        try:
            self.on_message(next(messages, ""))
        except (OSError, ValueError):
            messages.close()
            self.fail_to_start()
        finally:
            self.start_following(messages)  # Also after a failed start, so that it recovers.

    def shutdown(self) -> None:
        self.stop_following()
        super().shutdown()

    def subscribe(self) -> Messages:
        self.subscription = self.subscription_class(self.url, self.tls, self.timeout)
        if self.stopping.is_set():  # The shutdown has interrupted only the previous one.
            self.subscription.interrupt()
        return self.subscription.messages()

    def start_following(self, messages: Messages) -> None:
        self.follower = threading.Thread(target=self.follow, args=[messages], name="reference-stream", daemon=True)
        self.follower.start()

    def stop_following(self) -> None:
        self.stopping.set()
        if self.subscription:
            self.subscription.interrupt()
        follower, self.follower = self.follower, None
        if follower and follower is not threading.current_thread():
            follower.join(self.timeout)

    def follow(self, messages: Messages) -> None:
        stopping = self.stopping
        while True:
            self.read(messages)
            if not stopping.is_set():
                self.on_outage()
            if stopping.wait(self.pause()):
                return
            messages = self.subscribe()

    def read(self, messages: Messages) -> None:
        """Applies each message, until the stream ends or one cannot be read."""
        with contextlib.closing(messages), contextlib.suppress(OSError, ValueError):
            for text in messages:
                self.on_message(text)

    def pause(self) -> float:
        return self.retry_interval

    def on_message(self, text: str) -> None:
        """Raises ValueError for a message that it cannot read."""
        match json.loads(text):
            case {"type": "put", "flags": flags}:
                self.on_put(FlagSet.from_flagd({"flags": flags}))
            case {"type": "patch", "flags": flags, "deleted": deleted}:
                self.on_patch(FlagSet.from_flagd({"flags": flags}), deleted)
            case _:
                raise ValueError("the message is neither a put nor a patch")

    def on_put(self, flags: FlagSet) -> None:
        self.on_flags(flags)

    def on_patch(self, updated: FlagSet, deleted: list[str]) -> None:
        self.on_flags((self.flags or FlagSet()).without(deleted).with_flags(updated.values()))


class WebSocketProvider(StreamingProvider):
    """The same provider, over a WebSocket."""

    subscription_class = WebSocketSubscription


def _adoption(name: str, provider: type[StreamingProvider], *, tls: bool = False) -> Adoption:
    return Adoption(
        name=f"reference-{name}",
        backend=HttpStub(flag_service, tls=tls),
        provider=lambda endpoint: provider(endpoint, 2 * timeout_scale()),
        capabilities=Capability.declarable() | {Capability.DATE_RULES, Capability.STREAMING},
        version=VERSION,
    )


sse = _adoption("sse", StreamingProvider)
websocket = _adoption("websocket", WebSocketProvider)
tls = _adoption("tls", StreamingProvider, tls=True)
