"""The networked reference provider, which uses OFREP. The networked defects each override one of its methods."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import http.client
import json
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlsplit

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import (
    ErrorCode,
    GeneralError,
    InvalidContextError,
    OpenFeatureError,
    ParseError,
    ProviderNotReadyError,
)
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider import Metadata

from tck.core.values import FlagType
from tck.reference.provider import Details, MaybeContext, TypedProvider

_PATH = "/ofrep/v1/evaluate/flags"
_LAST_POLL_SECONDS = 0.25  # Enough for a local server to answer, and far below the limit for a prompt shutdown.
_MAX_PAUSE_SECONDS = 60  # Caps Retry-After, so that one bad header cannot end the polling.

Body = dict[str, Any]


class Unreachable(Exception):
    """The server did not respond."""


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Connection:
    """An HTTP connection that reconnects when it needs to. Only `interrupt` may come from another thread."""

    def __init__(self, url: str, timeout: float) -> None:
        self._http = http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)
        self._interrupted = False

    def post(self, path: str, body: bytes, headers: dict[str, str] | None = None) -> HttpReply:
        try:
            self._http.request("POST", path, body, {"Content-Type": "application/json", **(headers or {})})
            if self._interrupted:  # `interrupt` came before the socket existed.
                raise ConnectionAbortedError
            response = self._http.getresponse()
            return HttpReply(response.status, response.headers, response.read())
        except (OSError, http.client.HTTPException) as error:
            self.close()
            cause = "did not answer in time" if isinstance(error, TimeoutError) else "cannot be reached"
            raise Unreachable(f"the flag server {cause}") from None

    def interrupt(self) -> None:
        self._interrupted = True
        if connected := self._http.sock:
            with contextlib.suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._http.close()


class NetworkedProvider(TypedProvider):
    """A correct provider. It asks the embedded server for each evaluation, and polls it for changes and outages."""

    poll_interval = 0.05
    # How often an evaluation is sent while the server says that it is unavailable.
    attempts = 2

    def __init__(self, url: str, timeout: float = 2) -> None:
        super().__init__()
        self.url, self.timeout = url, timeout
        self.connected = False
        # The latest bulk evaluation. None until the first one, and after a shutdown.
        self.snapshot: Body | None = None
        self.etag = ""
        self.retry_after = 0.0
        self.stopping = threading.Event()
        self.poller: threading.Thread | None = None
        self.polling_connection = Connection(url, timeout)

    def get_metadata(self) -> Metadata:
        return Metadata("provider-tck networked reference")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.stop_polling()
        self.stopping, self.polling_connection = threading.Event(), Connection(self.url, self.timeout)
        try:
            self.poll()
        except (Unreachable, OpenFeatureError) as error:
            self.fail_to_start(str(error))
        finally:
            self.start_polling()  # Also after a failed start, so that it recovers.

    def fail_to_start(self, why: str) -> None:
        self.emit_provider_error(ProviderEventDetails(message=why, error_code=ErrorCode.GENERAL))
        raise GeneralError(why)

    def shutdown(self) -> None:
        self.stop_polling()
        self.snapshot, self.etag, self.connected = None, "", False

    def start_polling(self) -> None:
        self.poller = threading.Thread(target=self.keep_polling, name="reference-poller", daemon=True)
        self.poller.start()

    def stop_polling(self) -> None:
        self.stopping.set()
        poller, self.poller = self.poller, None
        if poller and poller is not threading.current_thread():
            # Let a running poll finish, so that its request does not reach the server after the shutdown.
            poller.join(_LAST_POLL_SECONDS)
            self.polling_connection.interrupt()
            poller.join(self.timeout)

    def keep_polling(self) -> None:
        with contextlib.closing(self.polling_connection):
            stopping = self.stopping
            while not stopping.wait(self.pause()):
                try:
                    self.poll()
                except (Unreachable, OpenFeatureError) as error:
                    if not stopping.is_set():
                        self.on_outage(str(error))

    def pause(self) -> float:
        asked_for, self.retry_after = self.retry_after, 0
        return max(self.poll_interval, asked_for)

    def poll(self) -> None:
        # The revisions show a change that an evaluation without a context would not, such as a new rule.
        reply = self.polling_connection.post(f"{_PATH}?revisions", b"{}", {"If-None-Match": self.etag})
        if (asked_for := reply.headers.get("Retry-After", "")).isdecimal():
            self.retry_after = min(float(asked_for), _MAX_PAUSE_SECONDS)
        snapshot = self.snapshot if reply.status == 304 else self.parse(reply)
        if snapshot is None or "flags" not in snapshot:
            raise ParseError("the flag server's reply lists no flags")
        if "revisions" not in snapshot:  # Only the embedded server sends them.
            snapshot["revisions"] = {answer["key"]: answer for answer in snapshot["flags"]}
        self.etag = reply.headers.get("ETag", "")
        self.on_snapshot(snapshot)

    def on_snapshot(self, snapshot: Body) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if not self.connected:
            self.on_connected()
        if before is not None and (changed := self.changed_keys(before["revisions"], snapshot["revisions"])):
            self.on_change(changed)

    def changed_keys(self, before: Body, now: Body) -> list[str]:
        return [key for key in before | now if before.get(key) != now.get(key)]

    def on_connected(self) -> None:
        self.connected = True
        self.emit_provider_ready(ProviderEventDetails())

    def on_change(self, keys: list[str]) -> None:
        self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=keys))

    def on_outage(self, why: str) -> None:
        if self.connected:
            self.connected = False
            self.emit_provider_stale(ProviderEventDetails(message=why))

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if self.snapshot is None:
            raise ProviderNotReadyError("the provider is not initialised")
        try:
            answer = self.parse(self.send_with_retry(self.path(key), self.encode(context)))
        except Unreachable as error:
            answer = self.last_known(key, str(error))
        return self.details(answer, type, default)

    # The SDK's own would wait for the server on the event loop's thread.
    async def resolve_boolean_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return await asyncio.to_thread(self.resolve_boolean_details, flag_key, default_value, evaluation_context)

    async def resolve_string_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return await asyncio.to_thread(self.resolve_string_details, flag_key, default_value, evaluation_context)

    async def resolve_integer_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return await asyncio.to_thread(self.resolve_integer_details, flag_key, default_value, evaluation_context)

    async def resolve_float_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return await asyncio.to_thread(self.resolve_float_details, flag_key, default_value, evaluation_context)

    async def resolve_object_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return await asyncio.to_thread(self.resolve_object_details, flag_key, default_value, evaluation_context)

    def track(
        self, tracking_event_name: str, evaluation_context: MaybeContext = None, tracking_event_details: Any = None
    ) -> None:
        """Sends a tracking event. It drops one that cannot be sent, so that the application does not fail."""
        event = self.event(tracking_event_name, evaluation_context, tracking_event_details)
        with contextlib.suppress(Unreachable, TypeError, ValueError):
            self.send("/events", json.dumps(event, default=self.plain, allow_nan=False).encode())

    def event(self, name: str, context: MaybeContext, details: Any) -> Body:
        return {"name": name, "context": self.attributes(context), **(vars(details) if details else {})}

    def path(self, key: str) -> str:
        return f"{_PATH}/{quote(key, safe='', errors='replace')}"

    def encode(self, context: MaybeContext) -> bytes:
        try:
            return json.dumps({"context": self.attributes(context)}, default=self.plain, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise InvalidContextError(f"the context cannot be sent as JSON: {error}") from None

    def plain(self, attribute: Any) -> Any:
        """Converts an attribute that JSON has no type for."""
        if isinstance(attribute, datetime):
            return attribute.isoformat()
        return dict(attribute) if isinstance(attribute, Mapping) else list(attribute)

    def send_with_retry(self, path: str, body: bytes) -> HttpReply:
        for _ in range(self.attempts):
            if (reply := self.send(path, body)).status != http.client.SERVICE_UNAVAILABLE:
                break
        return reply

    def send(self, path: str, body: bytes) -> HttpReply:
        # A connection for each call shares nothing between threads, and none is left from before an outage.
        with contextlib.closing(Connection(self.url, self.timeout)) as connection:
            return connection.post(path, body)

    def parse(self, reply: HttpReply) -> Body:
        body = None
        with contextlib.suppress(ValueError):
            body = json.loads(reply.body)
        if reply.status != 200:
            raise self.error(reply.status, body if isinstance(body, dict) else {})
        if not isinstance(body, dict):
            raise ParseError("the flag server's reply is not a JSON object")
        return body

    def error(self, status: int, body: Body) -> OpenFeatureError:
        """Builds the error from the body's code. The status is not enough: a 404 may come from a proxy."""
        code = ErrorCode.__members__.get(str(body.get("errorCode")), ErrorCode.GENERAL)
        return OpenFeatureError(code, body.get("errorDetails") or f"the flag server answered {status}")

    def last_known(self, key: str, why: str) -> Body:
        """Returns the latest poll's answer during an outage, if it does not depend on the context."""
        for answer in (self.snapshot or {}).get("flags", ()):
            if answer["key"] == key and answer.get("reason") in (Reason.STATIC, Reason.DISABLED):
                return dict(copy.deepcopy(answer), reason="STALE")
        raise GeneralError(why)

    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        return FlagResolutionDetails(
            self.convert(answer["value"], type) if "value" in answer else default,
            reason=self.reason(answer.get("reason")),
            variant=answer.get("variant"),
            flag_metadata=answer.get("metadata") or {},
        )

    def reason(self, name: str | None) -> Reason | str | None:
        return Reason.__members__.get(name or "", name)
