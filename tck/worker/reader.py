"""A look at what a backend serves, to learn whether it has done as it was told."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence

from tck.core.capabilities import Need
from tck.core.errors import ProviderFault
from tck.core.flags import CHANGING_FLAG, Flag
from tck.core.observations import Evaluation, Request
from tck.worker.session import Session
from tck.worker.stack import Stack

_SECONDS_BETWEEN_READS = 0.05


class FlagReader:
    """Reads flags through a new provider each time, so that no cache answers in the backend's place."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.problem: str | None = None

    def changing_value(self) -> str | None:
        return self._text_of(CHANGING_FLAG)

    def await_changing_value(self, unlike: str | None = None) -> str | None:
        """A testbed may answer a call before it serves its effect."""
        deadline = time.monotonic() + self._stack.timeouts.event
        while (value := self.changing_value()) in (None, unlike) and time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_READS)
        return value

    def call_that_keeps_removed_flags(self) -> str | None:
        """The backend's seed or change, if a flag that it left out is still served. No cache can have that flag."""
        control, flags = self._stack.control, self._stack.control.flags
        removals = {"seed": control.seed} | ({"change": control.change} if Need.CHANGE in control.abilities else {})
        for call, remove in removals.items() if Need.FLAGS in control.abilities else ():
            probe = Flag(f"provider-tck-removed-by-{call}", value="still there")
            control.seed(flags.with_flags([probe]))
            remove(flags)
            if self._text_of(probe.key) == probe.value:
                return call
        return None

    def _text_of(self, key: str) -> str | None:
        answers = self.ask([Request(key, "string", "code default")])
        served = [a.value for a in answers if not a.error_code and not a.raised and a.value != a.request.default]
        return str(served[0]) if served else None

    def ask(self, requests: Sequence[Request]) -> list[Evaluation]:
        session = self._stack.session(Session)
        try:
            session.build()
            raised = session.register().raised
            self.problem = raised and f"its initialisation raised {raised}"
            return session.harness.evaluate(requests)
        except ProviderFault as fault:
            self.problem = " ".join(str(fault).split())
            return []
        finally:
            with contextlib.suppress(ProviderFault):  # How it shuts down is for `tck run` to ask.
                session.finish()
