"""The control API and our additions to it, as schemas/control-api.openapi.json describes them."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Sequence
from typing import Any, get_args

from aiohttp import web

from tck.backends.catalog import Catalog
from tck.backends.protocol import (
    ADDITIONS,
    DEFAULT_CONFIGURATION,
    STALLED_SECONDS,
    STEADY_SECONDS,
    UPLOADED_CONFIGURATION,
    Fault,
    FaultKind,
    OptionalMember,
)
from tck.backends.server.listening import Listener, json_body
from tck.backends.server.state import State
from tck.core.flags import CHANGING_FLAG, FlagSet

_MAX_RESTART_SECONDS = 3600  # A longer outage is a mistake in the unit.

_FAULT_MEMBERS = {"status": ("status", "times", "dated"), "omit-optional": ("member",), "bare-error": ("code",)}


class ControlApi:
    def __init__(
        self, state: State, listeners: Sequence[Listener], fault_kinds: Sequence[FaultKind] = get_args(FaultKind)
    ) -> None:
        self._fault_kinds = fault_kinds
        self._state = state
        self._listeners = listeners
        self._configurations = {DEFAULT_CONFIGURATION: state.catalog}
        self._switching = asyncio.Lock()
        self._switches = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/start", self._start),
            web.post("/stop", self._stop),
            web.post("/change", self._change),
            web.post("/reset", self._reset),
            web.post("/restart", self._restart),
            web.get("/healthz", self._health),
            web.get("/additions", self._additions),
            web.put("/additions/flags", self._replace_flags),
            web.put("/additions/fault", self._inject),
            web.delete("/additions/fault", self._lift),
            web.get("/additions/traffic", self._traffic),
            web.get("/additions/deliveries", self._deliveries),
            web.get("/additions/received", self._received),
        ]

    async def _start(self, request: web.Request) -> web.Response:
        name = request.query.get("config", DEFAULT_CONFIGURATION)
        if name not in self._configurations:
            return _refusal(f"There is no configuration {name[:80]!r}. There is: {', '.join(self._configurations)}.")
        self._load(name)
        await self._switch(up=True)
        return _done()

    async def _stop(self, _: web.Request) -> web.Response:
        await self._switch(up=False)
        return _done()

    async def _change(self, _: web.Request) -> web.Response:
        flags = self._state.catalog.flags
        if CHANGING_FLAG not in flags or len(flags[CHANGING_FLAG].variants) < 2:
            return _refusal(f"The flags being served have no {CHANGING_FLAG} with two variants.", 409)
        self._state.serve(Catalog(flags.with_flags([flags[CHANGING_FLAG].with_next_variant()])))
        return _done()

    async def _reset(self, _: web.Request) -> web.Response:
        self._load(DEFAULT_CONFIGURATION)
        await self._switch(up=True)
        return _done()

    async def _restart(self, request: web.Request) -> web.Response:
        seconds = -1.0
        with contextlib.suppress(ValueError):
            seconds = float(request.query.get("seconds", 5))
        if not 0 <= seconds <= _MAX_RESTART_SECONDS:
            return _refusal(f"seconds must be a number from 0 to {_MAX_RESTART_SECONDS}.")
        await asyncio.shield(self._timed_outage(seconds))  # The restart finishes even if the caller disconnects.
        return _done()

    async def _health(self, _: web.Request) -> web.Response:
        if self._state.bug:
            return _refusal(self._state.bug, 500)
        began, ended = self._state.latest_stall()
        return web.json_response({STEADY_SECONDS: time.monotonic() - ended, STALLED_SECONDS: ended - began})

    async def _additions(self, _: web.Request) -> web.Response:
        return web.json_response({"version": 1, "additions": ADDITIONS})

    async def _replace_flags(self, request: web.Request) -> web.Response:
        try:
            catalog = Catalog(FlagSet.from_flagd(await json_body(request)))
        except ValueError as error:
            return _refusal(str(error))
        self._configurations[UPLOADED_CONFIGURATION] = catalog
        self._state.serve(catalog)
        return _done()

    async def _inject(self, request: web.Request) -> web.Response:
        try:
            self._state.inject(_fault(await json_body(request), self._fault_kinds))
        except ValueError as error:
            return _refusal(str(error))
        return _done()

    async def _lift(self, _: web.Request) -> web.Response:
        self._state.inject(None)
        return _done()

    async def _traffic(self, _: web.Request) -> web.Response:
        return web.json_response({"requests": self._state.requests})

    async def _deliveries(self, _: web.Request) -> web.Response:
        state = self._state
        counts = {"served": state.served, "faulty": state.faulty, "hasty": state.hasty, "streams": state.streams}
        code = {"errorCode": state.error_code} if state.error_code else {}
        return web.json_response({**counts, **code, "refused": list(state.refused)})

    async def _received(self, _: web.Request) -> web.Response:
        return web.json_response({"bodies": list(self._state.received)})

    def _load(self, name: str) -> None:
        self._state.serve(self._configurations[name])
        if name == DEFAULT_CONFIGURATION:
            self._state.inject(None)

    async def _timed_outage(self, seconds: float) -> None:
        await self._switch(up=False)
        switches = self._switches
        await asyncio.sleep(seconds)
        if switches == self._switches:  # A later call overrides a pending restart.
            await self._switch(up=True)

    async def _switch(self, *, up: bool) -> None:
        async def switch() -> None:
            async with self._switching:
                self._switches += 1
                for listener in self._listeners:
                    await (listener.open() if up else listener.close())

        await asyncio.shield(switch())  # Either all ports are open or none is.


def _fault(body: Any, kinds: Sequence[FaultKind]) -> Fault:
    members = get_args(OptionalMember)
    if not isinstance(body, dict) or body.get("kind") not in kinds:
        raise ValueError(f'Expected an object whose "kind" is one of {", ".join(kinds)}.')
    kind, status = body["kind"], body.get("status")
    if extra := set(body) - {"kind", *_FAULT_MEMBERS.get(kind, ())}:
        raise ValueError(f'A fault of kind "{kind}" takes no {min(extra)[:80]!r}.')
    if kind == "status" and not (isinstance(status, int) and 400 <= status <= 599):
        raise ValueError('A fault of kind "status" needs a "status" from 400 to 599.')
    if "member" in body and body["member"] not in members:
        raise ValueError(f'The "member" is one of {", ".join(members)}.')
    if "times" in body and not (type(body["times"]) is int and body["times"] > 0):
        raise ValueError('"times" is a whole number from 1 up.')
    if not isinstance(body.get("dated", False), bool) or not isinstance(body.get("code", ""), str):
        raise ValueError('"dated" is true or false, and "code" is text.')
    return Fault(**body)


def _done() -> web.Response:
    return web.json_response({})


def _refusal(message: str, status: int = 400) -> web.Response:
    return web.json_response({"message": message}, status=status)
