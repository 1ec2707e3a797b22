"""Looks for a witness that an outage or a fault has reached the provider. Without one, a scenario is not tested."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tck.backends.protocol import Deliveries, Fault
from tck.core.errors import NoWitness
from tck.core.observations import Evaluation, Request
from tck.worker.debugger import now

if TYPE_CHECKING:
    from tck.conformance.scenario import ScenarioState

# A watch lasts this many of the provider's refresh times, since it may begin just after a poll, and polls have jitter.
_REFRESHES = 2
# Each watch evaluates only a few times, so that it does not trip a provider's circuit breaker.
_LONGEST_PAUSE = 0.1
_NO_DELIVERIES = Deliveries(0, 0)
_FASTER = "Make the provider poll more often, or raise Timeouts(event=)."
_missing_keys = (f"provider-tck-missing-{number}" for number in itertools.count())


@dataclass
class Disturbance:
    """An outage, or with `fault` a faulty response, that a step began at the monotonic time `began`.

    `before` and `events` are the backend's counts and the provider's count of events at that time.
    """

    text: str
    began: float
    fault: Fault | None = None
    before: Deliveries = _NO_DELIVERIES
    events: int = 0
    # Whether the provider was built since, and so has never seen the backend well.
    precedes_provider: bool = False
    # When a witness showed that it had reached the provider, and whether the provider has itself reported it.
    reached_at: float | None = None
    is_noticed: bool = False


class Witnesses:
    """Tracks a scenario's disturbances, and watches the provider until each has had its effect.

    A fault is witnessed by the backend, which counts its faulty responses. A closed port counts nothing, so an outage
    is witnessed by the provider's own error or event, or by lasting longer than its `refresh_seconds`: the measured
    time that it takes to serve a change. That is None if it was not measured, or no change was served.
    """

    def __init__(self, state: ScenarioState) -> None:
        self._state = state
        self.are_required = True
        self.refresh_seconds: float | None = None
        # Whether it made no request at all while its refresh time was measured.
        self.is_silent = False
        # For a silent provider: how many requests the backend had served when it was last changed, stopped or restored.
        self._served_at_news: int | None = None
        self._outage: Disturbance | None = None
        self._fault: Disturbance | None = None
        # The count of events at the end of the latest wait for silence.
        self._events_at_silence: int | None = None

    @property
    def quiet_seconds(self) -> float:
        """How long to watch in order to see that the provider does nothing more."""
        return self._state.timeouts.quiet + self._refreshes

    @property
    def _refreshes(self) -> float:
        return _REFRESHES * (self.refresh_seconds or 0)

    def note_news(self) -> None:
        """Call it before the backend is changed, stopped or restored."""
        if self.is_silent:
            self._served_at_news = self._state.control.deliveries().served

    def require_a_request(self) -> None:
        """Raises NoWitness if a wait timed out on a provider that was never seen to poll, and has not asked since.

        It may only poll more slowly than the time limit. One that did ask, or that polls at other times, has failed.
        """
        if self._served_at_news is not None and self._served_at_news == self._state.control.deliveries().served:
            raise NoWitness(f"The provider made no request within {self._state.timeouts.event:g} s.", _FASTER)

    def begin_outage(self) -> None:
        """Call it before the backend stops."""
        self.note_news()
        self._outage = Disturbance("the outage", now(), events=self._state.event_count)

    def end_outage(self) -> None:
        """Requires no witness, since an outage that goes unnoticed is a case of its own."""
        self._outage = None
        self.note_news()

    def begin_fault(self, fault: Fault, text: str) -> None:
        """Call it before the fault is injected."""
        self.end_fault()
        if self.are_required:
            before = self._state.control.deliveries()
            self._fault = Disturbance(f'the fault "{text}"', now(), fault, before, self._state.event_count)

    def end_fault(self) -> None:
        """Waits until the fault, if any, has been delivered. Call it before the fault is lifted."""
        if self._state.has_a_provider:
            self.await_delivery()
        self._fault = None
        self.note_news()

    def note_new_provider(self) -> None:
        for disturbance in filter(None, (self._outage, self._fault)):
            disturbance.precedes_provider, disturbance.events = True, 0
        self._served_at_news = None

    def await_delivery(self) -> None:
        """Waits until the fault, if any, has been delivered. Raises NoWitness."""
        if (fault := self._fault) and not self._has_reached(fault):
            self._watch(fault, self._provoke, lambda: fault.reached_at is not None)

    def await_silence(self) -> None:
        """Waits for further events, so that a step which objects to one does not race with it.

        It does not wait again if no event has come since the last time.
        """
        if self.are_required and self._events_at_silence != self._state.event_count:
            # Twice, since an event that is repeated at the length of a quiet moment has so far shown only once.
            time.sleep(2 * self._state.timeouts.quiet)
            self._events_at_silence = self._state.event_count

    def await_quiet_moment(self) -> None:
        """Waits until the provider has polled, and any disturbance has had its effect. Raises NoWitness."""
        events = self._state.event_count
        if not self.await_effect():
            time.sleep(self.quiet_seconds)
        self._events_at_silence = events

    def await_effect(self) -> bool:
        """Waits until the disturbance has had its effect. Returns False if there is none. Raises NoWitness."""
        if not (disturbance := self._current):
            return False

        def provoke() -> None:
            if not disturbance.is_noticed:
                self._provoke()

        self._watch(disturbance, provoke, lambda: self._has_had_time(disturbance))
        return True

    def answers_meanwhile(self, request: Request, holds: Callable[[Evaluation], bool]) -> Evaluation:
        """Evaluates until the disturbance has had its effect. Raises NoWitness.

        Returns the first answer that does not hold, or else the latest error, or else the latest answer.
        """
        answers = [self._evaluate(request)]
        if not (disturbance := self._current):
            return answers[0]

        def ask() -> None:
            answers.append(self._evaluate(request))
            if disturbance.reached_at is None:
                self._ask_for_a_missing_flag()

        def is_over() -> bool:
            return not holds(answers[-1]) or (self._has_had_time(disturbance) and not self._is_held(disturbance))

        self._watch(disturbance, ask, is_over)
        errors = [answer for answer in answers if answer.error_code]
        return errors[-1] if errors and holds(answers[-1]) else answers[-1]

    @property
    def _current(self) -> Disturbance | None:
        return (self._outage or self._fault) if self.are_required and self._state.has_a_provider else None

    def _watch(self, disturbance: Disturbance, act: Callable[[], object], is_over: Callable[[], bool]) -> None:
        """Calls `act` now and then until `is_over`. The time limit applies until the disturbance is witnessed."""
        pause = min(self._state.timeouts.quiet / 2, _LONGEST_PAUSE)

        def watch_for(seconds: float) -> bool:
            deadline = now() + seconds
            while True:
                has_reached = self._has_reached(disturbance)
                if is_over():
                    return True
                if now() >= deadline and (not has_reached or self._has_had_time(disturbance)):
                    return has_reached
                time.sleep(pause)
                act()

        if not watch_for(self._state.timeouts.event):
            raise self._no_witness(disturbance)

    def _has_reached(self, disturbance: Disturbance) -> bool:
        events = self._state.inbox.heard()[disturbance.events :]
        disturbance.is_noticed |= any(event.kind in ("stale", "error") for event in events)
        if disturbance.reached_at is None:
            if disturbance.fault:
                has_reached = self._state.control.deliveries().faulty > disturbance.before.faulty
            else:
                is_certain = disturbance.precedes_provider or self.refresh_seconds is not None
                has_reached = disturbance.is_noticed or is_certain
            disturbance.reached_at = now() if has_reached else None
        return disturbance.reached_at is not None

    def _has_had_time(self, disturbance: Disturbance) -> bool:
        """Whether the effect would have shown by now.

        The refresh time counts even after a delivery. That may have gone to another of the provider's requests than
        its poll, or to an earlier provider that did not stop.
        """
        if disturbance.reached_at is None:
            return False
        # A stall holds the poll too. Waiting for more polls would only let the held request time out.
        refreshes = 0 if disturbance.fault == Fault("stall") else self._refreshes
        return now() >= max(disturbance.reached_at, disturbance.began + refreshes) + self._state.timeouts.quiet

    def _is_held(self, disturbance: Disturbance) -> bool:
        """Whether the provider still waits for its first stalled response. The effect comes when it gives up."""
        if disturbance.fault != Fault("stall") or disturbance.is_noticed:
            return False
        return self._state.control.deliveries().faulty <= disturbance.before.faulty + 1

    def _provoke(self) -> None:
        """Evaluates, since many providers call their backend only then. A client-side one would only change context."""
        if self._state.is_running and not self._state.harness.runtime().is_client_side:
            if self._state.has_a_request:
                self._state.record_if_implausible(self._evaluate(self._state.request))
            self._ask_for_a_missing_flag()

    def _ask_for_a_missing_flag(self) -> None:
        """Evaluates a key that no cache can have."""
        [answer] = self._state.harness.evaluate([Request(next(_missing_keys), "string", "", self._state.context)])
        if answer.error_code not in (None, "FLAG_NOT_FOUND") and (disturbance := self._current):
            disturbance.is_noticed = True

    def _evaluate(self, request: Request) -> Evaluation:
        began = now()
        [answer] = self._state.harness.evaluate([request])
        if (answer.error_code or answer.reason == "STALE") and (disturbance := self._current):
            disturbance.is_noticed = True
            if disturbance.reached_at is None and self._has_reached(disturbance):
                disturbance.reached_at = began  # A call that timed out has been watched for long enough.
        return answer

    def _no_witness(self, disturbance: Disturbance) -> NoWitness:
        within = f"within {self._state.timeouts.event:g} s"
        if disturbance.fault is None:
            message = f"The provider showed no sign of {disturbance.text}, and served no change, {within}."
            return NoWitness(message, f"{_FASTER} The backend must be able to change a flag.")
        if self.refresh_seconds is not None or self._state.control.deliveries().served > disturbance.before.served:
            message = f"None of the responses that this provider asks for can have {disturbance.text}."
            return NoWitness(message, "Leave the capability out, or name the scenario in a known deviation.")
        return NoWitness(f"The provider fetched no response with {disturbance.text} {within}.", _FASTER)
