"""Reads flags through a provider, to check that a backend did what it was told."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence

from tck.core.adoption import PortKey
from tck.core.answers import Answer
from tck.core.capabilities import Need
from tck.core.errors import ProviderFault
from tck.core.failure import Mismatch
from tck.core.flags import CHANGING_FLAG, Flag
from tck.core.observations import Evaluation, Request
from tck.core.symptoms import Symptom
from tck.worker.evaluator import POLL_SECONDS, Evaluator
from tck.worker.stack import Stack

_FIRST_PAUSE = 0.001  # It doubles, so that a provider in memory is not taken to be slow.


class FlagReader:
    """Reads flags through a new provider each time, so that no answer comes from a cache."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.problem: str | None = None
        self._faults: list[ProviderFault] = []

    def changing_value(self) -> str | None:
        return self._text_of(CHANGING_FLAG)

    def await_changing_value(self, unlike: str | None = None) -> str | None:
        """Polls until the flag has a value other than `unlike`, since a testbed may apply a call late."""
        deadline, self._faults = time.monotonic() + self._stack.timeouts.event, []
        while (value := self.changing_value()) in (None, unlike) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if value is not None:  # If the provider fails every time, the scenarios report that.
            self._stack.unreported_faults += self._faults[:1]
        return value

    def seconds_to_serve_a_change(self, seconds: float) -> float:
        """Times two changes with one provider, and returns the longer. Infinite if one is not served in `seconds`.

        The second change comes just after a poll, so it takes a whole interval. The caller must seed the backend again.
        """
        self._faults = []
        # If the provider fails every time, the scenarios report that.
        with Evaluator(self._stack) as evaluator, contextlib.suppress(ProviderFault):
            if evaluator.register():
                return math.inf
            self._faults += filter(None, [self._fault_in(self._changing_answer())])  # This also fills any cache.
            served = self._served()
            first = self._time_a_change(seconds)
            self._stack.identity.is_silent = first == math.inf and served is not None and served == self._served()
            if first < math.inf and (second := self._time_a_change(seconds)) < math.inf:
                self._stack.unreported_faults += self._faults[:1]
                return max(first, second)
        return math.inf

    def _served(self) -> int | None:
        control = self._stack.control
        return control.deliveries().served if Need.FAULTS in control.abilities else None

    def _time_a_change(self, seconds: float) -> float:
        control = self._stack.control
        changed = control.flags[CHANGING_FLAG].with_next_variant()
        control.change(control.flags.with_flags([changed]))
        began, pause = time.monotonic(), _FIRST_PAUSE
        while (answer := self._changing_answer()).value != changed.value:
            if time.monotonic() - began > seconds:
                return math.inf
            if not answer.error_code:  # An error during a reload has scenarios of its own.
                self._faults += filter(None, [self._fault_in(answer)])
            time.sleep(pause := min(2 * pause, POLL_SECONDS))
        return time.monotonic() - began

    def _changing_answer(self) -> Evaluation:
        return self._stack.harness.evaluate([Request(CHANGING_FLAG, "string", "code default")])[0]

    def reaches_backend(self) -> bool:
        """Whether a new provider gets a request through, or serves a flag, within the event timeout.

        Otherwise `problem` says what the provider did. The backend must be able to count requests.
        """
        stack, request = self._stack, Request("string-flag", "string", "code default")
        before = stack.control.deliveries().served
        with Evaluator(stack) as evaluator:
            try:
                raised = evaluator.register()
                deadline = time.monotonic() + stack.timeouts.event
                while stack.control.deliveries().served == before and time.monotonic() < deadline:
                    [answer] = stack.harness.evaluate([request])
                    if not (answer.error_code or answer.raised or answer.value == request.default):
                        return True
                    self.problem = f"its initialisation raised {raised}" if raised else f"it gave {answer.answer}"
                    # A refusal shows what is wrong, so only a second try is waited for.
                    if stack.control.deliveries().refused:
                        deadline = min(deadline, time.monotonic() + stack.timeouts.quiet)
                    time.sleep(POLL_SECONDS)
            except ProviderFault as fault:
                if fault.symptom not in (Symptom.HANG, Symptom.CALL_RAISES):
                    return True  # A crash is the provider's own, wherever its backend is.
                self.problem = " ".join(str(fault).split())
        return stack.control.deliveries().served > before

    def ports_in_use(self) -> list[PortKey]:
        """Returns the ports that a new provider connects to. If it is seen to use none, it may use any."""
        with self._stack.control.relayed() as relays:
            self.ask([Request("string-flag", "string", "code default")])
            return [key for key, relay in relays.items() if relay.was_used] or list(relays)

    def call_that_keeps_removed_flags(self) -> str | None:
        """Returns "seed" or "change" if the backend still serves a flag after that call left it out."""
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
        self._faults += filter(None, map(self._fault_in, answers))
        served = [a.value for a in answers if not a.error_code and not a.raised and a.value != a.request.default]
        return str(served[0]) if served else None

    def _fault_in(self, answer: Evaluation) -> ProviderFault | None:
        """Returns the fault in an answer that a slow testbed cannot explain, if there is one.

        That is a value which the flag never had, or a general error from a testbed that was not restarted.
        """
        control = self._stack.control
        flag = control.flags.get(answer.request.flag)
        if Answer.of(answer).backend_failure:
            is_wrong, symptom = not control.restarts_to_reset, Symptom.GENERAL_ERROR
        else:
            is_wrong = flag is not None and answer.value not in (answer.request.default, *flag.variants.values())
            symptom = Symptom.VALUE_CHANGED
        subject = "GENERAL" if symptom is Symptom.GENERAL_ERROR else answer.request.type
        return Mismatch(str(answer.request), "one of its values", answer.answer, symptom, subject) if is_wrong else None

    def ask(self, requests: Sequence[Request]) -> list[Evaluation]:
        """Evaluates once, since a wait or a retry would hide an outage. Sets `problem` if the provider fails."""
        with Evaluator(self._stack) as evaluator:
            try:
                raised = evaluator.register()
                self.problem = raised and f"its initialisation raised {raised}"
                return self._stack.harness.evaluate(requests)
            except ProviderFault as fault:
                self.problem = " ".join(str(fault).split())
                self._faults.append(fault)
                return []
