"""The harness for a driver whose handshake says that it is client-side."""

from __future__ import annotations

from functools import partial
from typing import Any

from tck.core.observations import Call, Context, Evaluation, Request
from tck.providers.client_side import ClientSide
from tck.providers.driver import protocol
from tck.providers.driver.harness import DriverHarness
from tck.providers.harness import CONTEXT_CHANGE


class ClientSideDriverHarness(ClientSide, DriverHarness):
    @classmethod
    def instead_of(cls, harness: DriverHarness) -> DriverHarness:
        return cls(harness.link, harness._unavailable_link, harness._base, harness._timeouts)

    def keep_storage(self) -> None:
        self._next_build["keepStorage"] = True

    def leave_secure_context(self) -> None:
        if "insecurePage" in self.link.handshake.features:
            self._next_build["insecurePage"] = True

    def watch_context_changes(self, request: Request) -> list[Evaluation]:
        arguments = {"request": self._with_base_context(request).to_json(), "on": "context-changed"}
        return self._ask("watch", arguments, partial(protocol.read_watched, request), "Reading the handler's answers")

    def _set_context(self, context: Context | None, wait: float) -> Call:
        arguments: dict[str, Any] = {"wait": wait} | ({"context": context.to_json()} if context else {})
        return self._ask("setContext", arguments, protocol.read_change, CONTEXT_CHANGE, wait + self._timeouts.call)
