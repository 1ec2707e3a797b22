"""Serves the OpenFeature Remote Evaluation Protocol (OFREP)."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import unquote

from aiohttp import web

from tck.backends.catalog import Catalog, EvaluationError, digest
from tck.backends.protocol import Fault
from tck.backends.server.cors import for_any_origin
from tck.backends.server.listening import error_page, json_body
from tck.backends.server.state import State, omitted
from tck.backends.server.streams import serve_stream
from tck.backends.stub_messages import StreamMessage
from tck.core.flags import MALFORMED_FLAG, TARGETING_KEY, FlagSet

_PATH = "/ofrep/v1/evaluate/flags"
# Our own path, since OFREP has none for tracking events.
_EVENTS_PATH = "/events"
_STREAM_PATH = "/event-stream"
_REFETCH = StreamMessage('{"type": "refetchEvaluation"}', "message")
_RETRY_MILLISECONDS = 100  # A browser would wait 3 s to reconnect.
_BARE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_UNKNOWN = {"someFutureField": {"nested": [1, None]}}
_MALFORMED: dict[str, dict[str, Any]] = {
    "malformed-rule": {"key": MALFORMED_FLAG, "errorCode": "PARSE_ERROR", "errorDetails": "Its rule is malformed."},
    "malformed-flag": {"key": MALFORMED_FLAG, "value": None, "reason": 7, "metadata": "none"},
}

Body = dict[str, Any]


class Ofrep:
    def __init__(self, state: State) -> None:
        self._state = state

    def routes(self) -> list[web.RouteDef]:
        return [web.route("*", "/{path:(?s:.*)}", for_any_origin(self._handle))]

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        fault = await self._state.admit()
        if fault and fault.status:
            self._state.deliver()
            return error_page(fault.status, dated=fault.dated)
        # The raw path, because an escaped slash belongs to the key and a bare one does not.
        path = request.rel_url.raw_path
        if _BARE_PERCENT.search(path):  # Real servers refuse it, so a provider that does not escape must not pass here.
            raise web.HTTPBadRequest
        if (request.method, path) == ("GET", _STREAM_PATH):
            return await self._event_stream(request)
        folder, _, last = path.rpartition("/")
        if _PATH not in (path, folder) and path != _EVENTS_PATH:
            raise web.HTTPNotFound
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        if path != _EVENTS_PATH:
            self._state.served += 1
            self._state.deliver()
        key = None if path == _PATH else unquote(last)
        try:
            context = await _context(request)
        except EvaluationError as error:
            return _reply(_altered(_failure(key, error), fault), fault)
        self._state.receive(await request.read())
        if path == _EVENTS_PATH:
            return web.Response(status=202)
        if key is None:
            return self._bulk(request, context, fault)
        return _reply(self._answer(key, context, fault), fault)

    async def _event_stream(self, request: web.Request) -> web.StreamResponse:
        def messages(_: FlagSet, changed: list[str] | None) -> list[StreamMessage]:
            # OFREP does not ask a client to fetch when it connects, so it is told if it may have missed a change.
            return [] if changed is None and request.query.get("since") == str(self._state.edition) else [_REFETCH]

        return await serve_stream(self._state, request, messages, retry_milliseconds=_RETRY_MILLISECONDS)

    def _answer(self, key: str, context: Body, fault: Fault | None) -> Body:
        if fault and fault.kind == "bare-error":
            self._state.error_code = fault.code or "PARSE_ERROR"
            # With details, so that a provider's handling of the code is asked about apart from their absence.
            details = {"errorDetails": "Refused."} if fault.code else {}
            return {"key": key, "errorCode": self._state.error_code, **details}
        if fault and fault.kind in _MALFORMED and key == MALFORMED_FLAG:
            return _MALFORMED["malformed-rule"]  # Asked for by itself, it cannot be evaluated either way.
        body = _evaluation(self._state.catalog, key, context)
        if body.get("reason") == "DEFAULT" and (self._state.has_listed_reasons or fault == Fault("listed-reasons")):
            body["reason"] = "UNKNOWN"
        return _altered(body, fault)

    def _bulk(self, request: web.Request, context: Body, fault: Fault | None) -> web.Response:
        catalog = self._state.catalog
        body: Body = {"flags": [self._answer(key, context, fault) for key in catalog.flags]}
        if fault and fault.kind in _MALFORMED:
            body["flags"].insert(0, _MALFORMED[fault.kind])
        if catalog.metadata:
            body["metadata"] = catalog.metadata
        if "revisions" in request.query:
            body["revisions"] = catalog.revisions
        # The tag leaves out the stream's address, which also changes when the flags do not.
        tag = f'"{digest(catalog.text + (_reply(_altered(body, fault), fault).text or ""))}"'
        address = {"requestUri": f"{_STREAM_PATH}?since={self._state.edition}"}
        response = _reply(_altered(body | {"eventStreams": [{"type": "sse", "endpoint": address}]}, fault), fault)
        held = {part.strip().removeprefix("W/") for part in request.headers.get("If-None-Match", "").split(",")}
        if tag in held and not (fault and fault.kind in ("broken-body", "empty-body")):
            response = web.Response(status=304)
        response.headers["ETag"] = tag
        return response


async def _context(request: web.Request) -> Body:
    try:
        body = await json_body(request)
    except ValueError as error:
        raise EvaluationError("INVALID_CONTEXT", str(error)) from None
    if not isinstance(body, dict | None):
        raise EvaluationError("INVALID_CONTEXT", "The body must be an object.")
    context = (body or {}).get("context")
    if not isinstance(context, dict | None):
        raise EvaluationError("INVALID_CONTEXT", "The context must be an object.")
    if context and not isinstance(context.get(TARGETING_KEY), str | None):
        raise EvaluationError("INVALID_CONTEXT", "The targeting key must be a string.")
    return context or {}


def _evaluation(catalog: Catalog, key: str, context: Body) -> Body:
    try:
        answer = catalog.evaluate(key, context)
    except EvaluationError as error:
        flag = catalog.flags.get(key)
        return _failure(key, error) | ({"metadata": catalog.metadata | flag.metadata} if flag else {})
    served = {} if answer.variant is None else {"value": answer.value, "variant": answer.variant}
    return {"key": key, "reason": answer.reason, **served, "metadata": answer.metadata}


def _failure(key: str | None, error: EvaluationError) -> Body:
    return ({} if key is None else {"key": key}) | {"errorCode": error.code, "errorDetails": error.details}


def _altered(body: Body, fault: Fault | None) -> Body:
    if fault and fault.kind == "unknown-fields":
        return body | _UNKNOWN  # No unknown reason: OFREP's list is closed.
    return {name: member for name, member in body.items() if name not in omitted(fault)}


def _reply(body: Body, fault: Fault | None) -> web.Response:
    text = json.dumps(body)
    if fault and fault.kind in ("broken-body", "empty-body"):
        return web.json_response(text=text[: len(text) // 2] if fault.kind == "broken-body" else "")
    return web.json_response(text=text, status={None: 200, "FLAG_NOT_FOUND": 404}.get(body.get("errorCode"), 400))
