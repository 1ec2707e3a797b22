"""Collects one adoption's attempts in the parent, as its workers return them."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tck.conformance.repeats import JudgedAttempt
from tck.conformance.run_pool import PlannedRun
from tck.conformance.stalls import MachineStalls
from tck.core.failure import Failure
from tck.core.harm import Cover
from tck.core.symptoms import Symptom
from tck.report.attempt import Attempt
from tck.report.storing import SizeBudget


class AttemptLog:
    """Holds the attempts of each planned scenario. Any thread may add one, and none is ever removed."""

    def __init__(self, planned: PlannedRun, stalls: MachineStalls, on_first_attempt: Callable[[], None]) -> None:
        self.scenarios: list[list[JudgedAttempt]] = [[] for _ in planned.scenario_ids]
        # What the workers reported about the provider, and what they printed.
        self.tested: dict[str, Any] = {}
        self.implements: Sequence[str] | None = None
        self.was_debugged = False
        self.outputs: list[str] = []
        self._stalls, self._on_first_attempt = stalls, on_first_attempt
        self._budget, self._lock = SizeBudget(), threading.Lock()
        covers: dict[str, list[Cover]] = defaultdict(list)
        for deviation in planned.deviations:
            for id in deviation["ids"]:
                covers[id].append(Cover.of(deviation.get("harm"), deviation.get("symptoms", ())))
        # For each scenario, what the deviations that name it excuse.
        self.deviations = [covers[id] for id in planned.scenario_ids]

    def add(self, position: int, attempt: Attempt, *, is_alone: bool = False) -> int:
        """Adds an attempt, and returns its index among the scenario's attempts."""
        attempt = self._stalls.added_to(attempt)
        with self._lock:
            attempts, attempt = self.scenarios[position], self._budget.fit(attempt)
            attempts.append(JudgedAttempt(attempt, attempt.result(self.deviations[position]), is_alone))
            if len(attempts) == 1:
                self._on_first_attempt()
            return len(attempts) - 1

    def add_late_crash(self, position: int, number: int, message: str) -> None:
        """Adds a failure to an earlier attempt, whose provider crashed after the scenario had ended."""
        with self._lock:
            judged = self.scenarios[position][number]
            if judged.crash_delay:
                return  # A timer may crash again and again.
            crashed = judged.attempt.with_failure(Failure.of(Symptom.LATE_CRASH), f"After the scenario: {message}")
            self.scenarios[position][number] = replace(
                judged,
                attempt=self._budget.fit(crashed),
                result=crashed.result(self.deviations[position]),
                crash_delay=abs(time.time_ns() - judged.attempt.steps[-1].ended) / 1e9,
            )
