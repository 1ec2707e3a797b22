"""The state that all protocols share: the flags and their evaluation, the fault, and the requests so far."""

from __future__ import annotations

import asyncio
import functools
import hashlib
import json
import time
import traceback
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ParseError

from tck.backends.protocol import HASTY_SECONDS, Fault, FaultKind
from tck.core.failure import SHORTEST_STALL
from tck.core.flags import TARGETING_KEY, Flag, FlagSet

UNKNOWN_REASON = "SOME_FUTURE_REASON"
MALFORMED_FLAG = "malformed-flag"

_MAX_RECEIVED, _MAX_RECEIVED_BYTES = 200, 64 * 1024  # `tck serve` may run for days, so the record is bounded.
_MAX_REFUSED, _MAX_REFUSED_LENGTH = 5, 200  # They are quoted in one error message.
_TICK_SECONDS = 0.05  # Well below SHORTEST_STALL, so that a stall is measured closely.


class EvaluationError(Exception):
    def __init__(self, code: str, details: str) -> None:
        super().__init__(details)
        self.code = code
        self.details = details


@dataclass(frozen=True)
class Resolution:
    """What a flag resolves to. With no variant there is no value, and the provider is to use the code default."""

    reason: str
    metadata: dict[str, Any]
    variant: str | None = None
    value: Any = None


class Catalog:
    """One set of flags, ready to be served and evaluated."""

    def __init__(self, flags: FlagSet) -> None:
        """Prepares the flags. Raises ValueError for any that cannot be served."""
        self.flags = flags
        self.document = flags.to_flagd()
        try:
            self.text = json.dumps(self.document, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("a flag holds a number that is too large, or a value nested too deeply") from None
        self.metadata = self.document.get("metadata", {})
        if not isinstance(self.metadata, dict):
            raise ValueError('the flag set\'s "metadata" must be an object')
        self._core = self._flagd_core_for([key for key, flag in flags.items() if flag.has_complex_targeting])

    @functools.cached_property
    def revisions(self) -> dict[str, str]:
        """For each flag, a text that changes whenever its answers may."""
        shared = json.dumps({**self.document, "flags": None}, sort_keys=True)
        flags = self.document["flags"]
        return {key: digest(shared + json.dumps(flag, sort_keys=True)) for key, flag in flags.items()}

    def evaluate(self, key: str, context: Mapping[str, Any]) -> Resolution:
        if (flag := self.flags.get(key)) is None:
            raise EvaluationError("FLAG_NOT_FOUND", f"There is no flag {key!r}.")
        variant, reason = self._choose(flag, context)
        value = None if variant is None else flag.variants[variant]
        return Resolution(reason, self.metadata | flag.metadata, variant, value)

    def _choose(self, flag: Flag, context: Mapping[str, Any]) -> tuple[str | None, str]:
        if not flag.enabled:
            return None, "DISABLED"
        if flag.has_complex_targeting:
            return self._choose_by_flagd_core(flag, context)
        if rule := flag.matching_rule(context):
            return rule.variant, "TARGETING_MATCH"
        return flag.default_variant, "DEFAULT" if flag.rules or flag.default_variant is None else "STATIC"

    def _flagd_core_for(self, keys: list[str]) -> Any:
        if not keys:
            return None
        if odd := [key for key in keys if not isinstance(self.flags[key].targeting, dict)]:
            raise ValueError(f'the "targeting" of flag {odd[0]!r} must be an object')
        try:
            from openfeature.contrib.tools.flagd.core import FlagdCore  # noqa: PLC0415 (only with the flagd extra)
        except ImportError:
            raise ValueError(
                f"the rule of flag {keys[0]!r} is more than a list of equalities, and needs openfeature-flagd-core, "
                "from provider-tck's flagd extra"
            ) from None
        core = FlagdCore()
        try:
            core.set_flags(json.dumps(self.document | {"flags": {key: self.document["flags"][key] for key in keys}}))
        except Exception as error:
            raise ValueError(f"openfeature-flagd-core refuses these flags: {error}") from None
        return core

    def _choose_by_flagd_core(self, flag: Flag, context: Mapping[str, Any]) -> tuple[str | None, str]:
        resolve = getattr(self._core, f"resolve_{flag.type}_value")
        try:
            details = resolve(flag.key, None, EvaluationContext(context.get(TARGETING_KEY), dict(context)))
        except Exception as error:  # A user's rule may raise anything on a user's context.
            code = "PARSE_ERROR" if isinstance(error, ParseError) else "GENERAL"
            raise EvaluationError(code, f"The rule of flag {flag.key!r} failed: {error}") from None
        return details.variant, details.reason.value


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class State:
    """The server's mutable state."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.fault: Fault | None = None
        self.requests = self.served = self.faulty = self.hasty = 0
        self._latest_request = 0.0
        self.refused: deque[str] = deque(maxlen=_MAX_REFUSED)
        self.received: deque[str] = deque(maxlen=_MAX_RECEIVED)
        # A bug of ours. It fails the health check for good, so that no provider is blamed for it.
        self.bug: str | None = None
        self._changed = asyncio.Event()
        # Whether OFREP replies keep to the reasons that its document lists.
        self.has_listed_reasons = False
        self._stall = time.monotonic(), time.monotonic()
        self._ticked_at: float | None = None

    def latest_stall(self) -> tuple[float, float]:
        """Returns when the latest stall began and ended. Before any stall, both times are the server's start."""
        if self._ticked_at is not None:  # The watcher may not have woken up from this one yet.
            self.note_stall(self._ticked_at)
            self._ticked_at = time.monotonic()
        return self._stall

    def note_stall(self, began: float) -> None:
        """Records that the server could not answer from then until now, if that is long enough to matter."""
        if (now := time.monotonic()) - began > SHORTEST_STALL:
            self._stall = began, now

    async def watch_for_stalls(self) -> None:
        """Notices when the event loop is paused, starved or busy."""
        self._ticked_at = time.monotonic()
        while True:
            self.latest_stall()
            await asyncio.sleep(_TICK_SECONDS)

    def serve(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.received.clear()
        self.refused.clear()
        self._notify()

    def receive(self, body: bytes) -> None:
        """Records a request's body once, so that repeated polls do not push the others out."""
        if (text := body[:_MAX_RECEIVED_BYTES].decode(errors="replace")) not in self.received:
            self.received.append(text)

    def refuse(self, what: str) -> None:
        """Records a request or a connection that the server did not understand."""
        if (what := what[:_MAX_REFUSED_LENGTH]) not in self.refused:
            self.refused.append(what)

    def deliver(self, *kinds: FaultKind) -> None:
        """Counts a response as faulty, if the fault is of one of the kinds that change it. By default all do."""
        self.faulty += bool(self.fault and (not kinds or self.fault.kind in kinds))

    def inject(self, fault: Fault | None) -> None:
        self.fault = fault
        self._notify()

    def next_change(self) -> asyncio.Event:
        """An event for the next change of flags or fault. Get it before reading them, or a change may be missed."""
        return self._changed

    async def admit(self) -> Fault | None:
        """Counts a provider's request, and holds it through a stall. Returns the fault to answer it with."""
        self.requests += 1
        self.hasty += time.monotonic() - self._latest_request < HASTY_SECONDS
        self._latest_request = time.monotonic()
        return await self.wait_out_stall()

    async def wait_out_stall(self) -> Fault | None:
        """Waits until a stall ends. Under "overtake", only requests that the stall already held keep waiting."""
        holding: tuple[str, ...] = ("stall",)
        self.deliver("stall")
        while self.fault and self.fault.kind in holding:
            holding = ("stall", "overtake")
            await self._changed.wait()
        return self.fault

    def record_bug(self, error: Exception) -> None:
        traceback.print_exception(error)
        self.bug = f"The server failed on a request: {error!r}"

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def omitted(fault: Fault | None) -> tuple[str, ...]:
    """The members that this fault leaves out of a reply."""
    if fault is None or fault.kind != "omit-optional":
        return ()
    return (fault.member,) if fault.member else ("variant", "metadata", "errorDetails")
