"""Adapts a client-side provider, which holds one context, by setting each request's context before evaluating."""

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

# With these reasons a provider says that it answered from its cache, and a fresh value may follow.
_PROVISIONAL = ("CACHED", "STALE")
_REFRESH_TIMEOUT = 5  # In units of Timeouts.quiet: one second by default, enough for one fetch.
_POLL_SECONDS = 0.01  # A fetch from a local backend takes about this long.


class ClientSide(Harness):
    """A mixin that lets steps and commands use a client-side provider like any other. List it first among the bases.

    If the context cannot be set, the evaluation is recorded as the code default with the error of that change.
    """

    _timeouts: Timeouts
    # The contexts of the current provider and of the second one. None after a change that failed.
    _context: str | None = None
    _other_context: str | None = None

    @abstractmethod
    def _set_context(self, context: Context | None, wait: float) -> Call:
        """Does what `set_context` does. The base context is already merged in."""

    def set_context(self, context: Context | None, wait: float) -> Call:
        if context is not None:
            self._context = self._key(context)
        return self._set_context(context and context.over(self._added_base), wait)

    def build(self, endpoint: Endpoint, *, unavailable: bool = False, context: Context | None = None) -> Call:
        self._context = self._key(None)
        call = super().build(endpoint, unavailable=unavailable)  # type: ignore[safe-super]
        if context and not call.raised:
            self.set_context(context, 0)
        return call

    def swap(self) -> None:
        self._context, self._other_context = self._other_context, self._context
        super().swap()  # type: ignore[safe-super]

    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        runs = itertools.groupby(requests, lambda request: self._key(request.context))
        return [answer for _, run in runs for answer in self._in_one_context(list(run), together)]

    def watch(self, request: Request) -> list[Evaluation]:
        self._ensure_context(request.context)
        return super().watch(request)  # type: ignore[safe-super]

    def hooks(self, request: Request) -> Call:
        self._ensure_context(request.context)
        return super().hooks(request)  # type: ignore[safe-super]

    def track(self, tracking: Tracking) -> Call:
        """Tracks even if the change of context failed, as in an outage, since the SDK has the new context anyway."""
        self._ensure_context(tracking.context)
        return super().track(tracking)  # type: ignore[safe-super]

    def _in_one_context(self, requests: list[Request], together: bool) -> list[Evaluation]:
        is_new = self._key(requests[0].context) != self._context
        if failure := self._ensure_context(requests[0].context):
            code, message = failure.error_code or "GENERAL", f"the change of context failed: {failure.raised}"
            return [Evaluation(r, r.default, None, "ERROR", code, message, frames=failure.frames) for r in requests]
        deadline = time.monotonic() + is_new * _REFRESH_TIMEOUT * self._timeouts.quiet
        while True:
            answers = super().evaluate(requests, together=together)  # type: ignore[safe-super]
            if time.monotonic() >= deadline or not any(answer.reason in _PROVISIONAL for answer in answers):
                return answers
            time.sleep(_POLL_SECONDS)

    def _ensure_context(self, context: Context | None) -> Call | None:
        """Sets the context, unless it is current. Returns the call if the change raised or ended in an error event."""
        if self._key(context) == self._context:
            return None
        seen = len(self.events(0)) if self.has("events") else None
        call = self.set_context(context or Context(), self._timeouts.call)
        if not call.result:
            raise Hang(CONTEXT_CHANGE, self._timeouts.call)
        own = [] if seen is None else [event for event in self.events(seen) if event.source == "provider"]
        if own and own[-1].kind == "error" and not call.raised:
            call = replace(call, raised=f"an error event: {own[-1].message}", error_code=own[-1].error_code)
        if not call.raised:
            return None
        self._context = None
        return call

    def _key(self, context: Context | None) -> str:
        """Returns the context as text for comparison, since Python treats 1 and True as equal."""
        return json.dumps((context or Context()).over(self._added_base).to_json(), sort_keys=True)
