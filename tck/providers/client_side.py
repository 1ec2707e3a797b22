"""A client-side provider holds one context. To ask it about another, that one is set first."""

from __future__ import annotations

import itertools
import json
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from tck.core.adoption import Endpoint, Timeouts
from tck.core.errors import Hang
from tck.core.observations import Call, Context, Evaluation, Request
from tck.providers.harness import CONTEXT_CHANGE, Harness, Tracking

# With these a provider says that it has answered from its store, and may have more to come.
_PROVISIONAL = ("CACHED", "STALE")
_QUIET_MOMENTS_TO_REFRESH = 5
_POLL_SECONDS = 0.01


class ClientSide(Harness):
    """Goes before another harness among a class's bases, so that steps and commands ask as they would any provider.

    If the context cannot be set, there is no answer for it. The code default and the change's error stand for one.
    """

    _base: Context | None
    _timeouts: Timeouts
    # The contexts of the provider in hand and of the one set aside. None after a change that failed.
    _context: str | None = None
    _other_context: str | None = None

    @abstractmethod
    def _set_context(self, context: Context | None, wait: float) -> Call:
        """As `set_context`, with the base context merged in."""

    def set_context(self, context: Context | None, wait: float) -> Call:
        if context is not None:
            self._context = self._key(context)
        return self._set_context(context and context.over(self._base), wait)

    def build(self, endpoint: Endpoint, *, unavailable: bool = False) -> Call:
        self._context = self._key(None)
        return super().build(endpoint, unavailable=unavailable)  # type: ignore[safe-super]

    def swap(self) -> None:
        self._context, self._other_context = self._other_context, self._context
        super().swap()  # type: ignore[safe-super]

    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        runs = itertools.groupby(requests, lambda request: self._key(request.context))
        return [answer for _, run in runs for answer in self._in_one_context(list(run), together)]

    def watch(self, request: Request) -> list[Evaluation]:
        self._hold(request.context)
        return super().watch(request)  # type: ignore[safe-super]

    def hooks(self, request: Request) -> Call:
        self._hold(request.context)
        return super().hooks(request)  # type: ignore[safe-super]

    def track(self, tracking: Tracking) -> Call:
        """The SDK has the new context even if the provider could not follow it, as in an outage."""
        self._hold(tracking.context)
        return super().track(tracking)  # type: ignore[safe-super]

    def _in_one_context(self, requests: list[Request], together: bool) -> list[Evaluation]:
        is_new = self._key(requests[0].context) != self._context
        if failure := self._hold(requests[0].context):
            code, message = failure.error_code or "GENERAL", f"the change of context failed: {failure.raised}"
            return [Evaluation(r, r.default, None, "ERROR", code, message, frames=failure.frames) for r in requests]
        deadline = time.monotonic() + is_new * _QUIET_MOMENTS_TO_REFRESH * self._timeouts.quiet
        while True:
            answers = super().evaluate(requests, together=together)  # type: ignore[safe-super]
            if time.monotonic() >= deadline or not any(answer.reason in _PROVISIONAL for answer in answers):
                return answers
            time.sleep(_POLL_SECONDS)

    def _hold(self, context: Context | None) -> Call | None:
        """Set the context, unless the provider has it. Returns the change if it failed, by raising or by an event."""
        if self._key(context) == self._context:
            return None
        seen = len(self.events(0))
        call = self.set_context(context or Context(), self._timeouts.call)
        if not call.result:
            raise Hang(CONTEXT_CHANGE, self._timeouts.call)
        own = [event for event in self.events(seen) if event.source == "provider"]
        if own and own[-1].kind == "error" and not call.raised:
            call = replace(call, raised=f"an error event: {own[-1].message}", error_code=own[-1].error_code)
        if not call.raised:
            return None
        self._context = None
        return call

    def _key(self, context: Context | None) -> str:
        """As text, since to Python 1 and True are equal."""
        return json.dumps((context or Context()).over(self._base).to_json(), sort_keys=True)
