"""The client-side reference provider, and a harness that stands in for a client-side SDK, which Python lacks."""

from __future__ import annotations

import contextlib
import copy
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import FlagNotFoundError, GeneralError, OpenFeatureError, ParseError
from openfeature.provider import Metadata

from tck.core.adoption import Endpoint
from tck.core.observations import Call, Context, Evaluation, Request
from tck.core.values import FlagType
from tck.providers.client_side import ClientSide
from tck.providers.harness import Runtime
from tck.providers.python.evaluator import to_sdk
from tck.providers.python.harness import PythonHarness
from tck.reference.networked import Body, Connection, NetworkedProvider, Unreachable
from tck.reference.provider import Details, MaybeContext

_BULK = "/ofrep/v1/evaluate/flags?revisions"


class ClientProvider(NetworkedProvider):
    """Fetches all flags for its context over OFREP, polls for changes, and stores them for its next start."""

    def __init__(self, url: str, timeout: float = 2) -> None:
        super().__init__(url, timeout)
        # Stands for a browser's local storage. The harness replaces it with one that outlives the provider.
        self.storage: dict[bytes, Body] = {}
        # Python's SDK has no such event, so the harness replaces this too.
        self.emit_context_changed: Callable[[], None] = lambda: None
        self.context = b""
        self.lock = threading.RLock()

    def get_metadata(self) -> Metadata:
        return Metadata("provider-tck client-side reference")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.context = self.encode(evaluation_context)
        self.snapshot = self.stored()
        super().initialize(evaluation_context)

    def stored(self) -> Body | None:
        return self.storage.get(self.context)

    def on_context_change(self, context: EvaluationContext) -> None:
        with self.lock:
            asked = self.context = self.encode(context)
        try:
            with contextlib.closing(Connection(self.url, self.timeout)) as connection:
                self.accept(asked, self.fetch(asked, connection))
        except (Unreachable, OpenFeatureError) as error:
            if asked == self.context:
                self.fail_to_change(str(error))
        if asked == self.context:
            self.announce_change()

    def announce_change(self) -> None:
        self.emit_context_changed()

    def fail_to_change(self, why: str) -> None:
        """Drops the old context's answers and reports an error. The next successful poll recovers."""
        self.snapshot, self.connected = None, False
        self.fail_to_start(why)

    def poll(self) -> None:
        asked = self.context
        self.accept(asked, self.fetch(asked, self.polling_connection))

    def fetch(self, context: bytes, connection: Connection) -> Body:
        snapshot = self.parse(connection.post(_BULK, context))
        if not {"flags", "revisions"} <= snapshot.keys():
            raise ParseError("the flag server's reply lists no flags")
        return snapshot

    def accept(self, asked: bytes, snapshot: Body) -> None:
        with self.lock:
            if asked == self.context and not self.stopping.is_set():
                self.storage[asked] = snapshot
                self.on_snapshot(snapshot)

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if (snapshot := self.snapshot) is None:
            raise GeneralError("the provider has no answers for its context")
        for answer in snapshot["flags"]:
            if answer["key"] == key:
                if "errorCode" in answer:
                    raise self.error(HTTPStatus.BAD_REQUEST, answer)
                return self.details(copy.deepcopy(answer), type, default)
        raise FlagNotFoundError(f"there is no flag {key!r}")


class ClientHarness(ClientSide, PythonHarness):
    """Runs a ClientProvider as a client-side SDK would. Each context change has a thread, so changes can overlap."""

    _keeps_storage = False
    _storage: dict[bytes, Body]

    def runtime(self) -> Runtime:
        limits = {"@multiple-providers": "the stand-in for the SDK holds one provider at a time"}
        return replace(super().runtime(), inexpressible=limits, is_client_side=True)

    def live_objects(self) -> None:  # type: ignore[override]
        """Gives steps no client, since direct calls would bypass the harness's context."""

    def keep_storage(self) -> None:
        self._keeps_storage = True

    def build(self, endpoint: Endpoint, *, unavailable: bool = False, context: Context | None = None) -> Call:
        self._storage, self._keeps_storage = self._storage if self._keeps_storage else {}, False
        self._changes = _Changes(self._base)
        call = super().build(endpoint, unavailable=unavailable, context=context)
        if call.raised:
            return call
        provider, log = self._held.provider, self._held.log
        provider.storage, provider.emit_context_changed = self._storage, lambda: log.add("context-changed", "provider")
        return replace(call, result=[*call.result, "contextChange"])

    def status(self) -> str:
        return "reconciling" if self._changes.pending else super().status()

    def watch_context_changes(self, request: Request) -> list[Evaluation]:
        answers, evaluator = self._held.watched, self._held.evaluator
        self._changes.handler = lambda: answers.extend(evaluator.in_turn([request]))
        return [replace(answer, request=request) for answer in answers]

    def _initial_context(self) -> EvaluationContext:
        return to_sdk(self._changes.context) or EvaluationContext()

    def _set_context(self, context: Context | None, wait: float) -> Call:
        changes, began = self._changes, time.monotonic()
        changes.context = context or changes.context
        if context and self._held.proxy:
            changes.begin(self._held, self._initial_context())
        with changes.condition:
            has_ended = changes.condition.wait_for(lambda: not changes.pending, wait)
        return Call("context change", has_ended, changes.raised, seconds=time.monotonic() - began)


class _Changes:
    def __init__(self, context: Context | None) -> None:
        self.context, self.pending, self.condition = context, 0, threading.Condition()
        self.raised: str | None = None
        self.handler: Callable[[], None] = lambda: None

    def begin(self, held: Any, context: EvaluationContext) -> None:
        with self.condition:
            self.pending += 1
        held.log.add("reconciling", "sdk")
        threading.Thread(target=self._run, args=(held, context), name="tck-context-change", daemon=True).start()

    def _run(self, held: Any, context: EvaluationContext) -> None:
        raised = None
        try:
            with held.owner.owning():
                held.provider.on_context_change(context)
        except Exception as error:
            raised = f"{type(error).__name__}: {error}"
        with self.condition:
            self.raised = raised
            if self.pending == 1 and raised:
                held.log.add("error", "sdk", ProviderEventDetails(message=raised))
            elif self.pending == 1:
                held.log.add("context-changed", "sdk")
                self.handler()
            self.pending -= 1
            self.condition.notify_all()


def client_factory(provider: type[ClientProvider], timeout: float) -> Callable[[Endpoint], ClientProvider]:
    """Returns a factory for an adoption's `provider=`, marked to run in `ClientHarness`."""

    def factory(endpoint: Endpoint) -> ClientProvider:
        return provider(endpoint.url("ofrep"), timeout)

    factory._tck_harness = ClientHarness  # type: ignore[attr-defined]
    return factory
