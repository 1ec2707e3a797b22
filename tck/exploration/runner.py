"""The parent's side of the worker that runs generated scenarios."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tck.conformance.stalls import MachineStalls
from tck.core.failure import Failure
from tck.core.symptoms import Symptom
from tck.exploration import jobs
from tck.exploration.script import Script
from tck.exploration.steering import Sighting
from tck.report.attempt import Attempt
from tck.worker.pool import Worker, WorkerDied, WorkerPool, must_survive

# While shrinking, a wait is given this many times the longest that has succeeded, and at least this many seconds.
_MARGIN, _SHORTEST_WAIT = 4, 0.02


class Runner:
    """Runs scripts on one worker at a time, since two may not share a backend."""

    def __init__(
        self, pool: WorkerPool, stalls: MachineStalls, target: str, variable: str, worker: Worker | None = None
    ) -> None:
        self._pool, self._stalls, self._target, self._variable, self._worker = pool, stalls, target, variable, worker
        self._facts: dict[str, Any] | None = None
        self._longest_wait = 0.0

    def open(self) -> dict[str, Any]:
        if self._facts is None:
            self._worker = self._worker or self._pool.spawn(self._target)
            with must_survive(self._target):
                self._facts = self._worker.call(jobs.open_backend, variable=self._variable)
        return self._facts

    def close(self) -> None:
        worker, self._worker, self._facts = self._worker, None, None
        if worker:
            worker.close()

    def call(self, job: Callable[..., Any], **arguments: Any) -> Any:
        self.open()
        assert self._worker
        return self._worker.call(job, **arguments)

    def run(
        self, script: Script, meanwhile: Callable[[], object] = lambda: None, *, is_shrinking: bool = False
    ) -> Sighting | None:
        """Returns None if it passed. Only while shrinking are timeouts shortened."""
        scale, text = self.open()["scale"], f"Feature: Explored\n{script.gherkin('Generated')}"
        short = max(_SHORTEST_WAIT * scale, _MARGIN * self._longest_wait) if is_shrinking else None
        assert self._worker
        self._worker.start(jobs.run_gherkin, text=text, short=short)
        meanwhile()
        try:
            result = self._worker.finish()
        except WorkerDied as death:
            self.close()
            return Sighting(
                Attempt.skipped(0).with_failure(Failure.of(Symptom.PROCESS_ENDS), f"The process {death.how}.")
            )
        self._longest_wait = max(self._longest_wait, result["longest"])
        return self.sighting(result["sighting"]) if result["sighting"] else None

    def run_alone(self, script: Script) -> Sighting | None:
        """Runs it in a fresh process."""
        self.close()
        return self.run(script)

    def sighting(self, data: dict[str, Any]) -> Sighting:
        return Sighting(self._stalls.added_to(Attempt.from_json(data["attempt"])), frozenset(data["traits"]))
