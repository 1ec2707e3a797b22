"""Runs generated scenarios in a worker. This is the parent's side; `jobs.py` is the worker's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tck.conformance.stalls import MachineStalls
from tck.core.errors import FlagsRefused
from tck.core.failure import Failure
from tck.core.symptoms import Symptom
from tck.exploration import jobs
from tck.exploration.steering import TracedAttempt
from tck.exploration.writing import Script
from tck.report.attempt import Attempt
from tck.suite.traits import Trait
from tck.worker.pool import Worker, WorkerDied, WorkerPool, must_survive

# While shrinking, most candidates fail by a timeout. The timeout is then this many times the longest successful wait,
# to allow for jitter, and at least this many seconds, to allow for a switch of threads.
_MARGIN, _SHORTEST_TIMEOUT = 4, 0.02


class Runner:
    """Runs scripts on one worker at a time, since two workers may be unable to share a backend."""

    def __init__(self, pool: WorkerPool, stalls: MachineStalls, target: str, variable: str, worker: Worker | None):
        self._pool, self._stalls, self._target, self._variable = pool, stalls, target, variable
        self._longest_wait = 0.0
        self._worker: Worker | None = None
        self.facts = self._open(worker)

    def _open(self, worker: Worker | None = None) -> Any:
        self._worker = worker or self._pool.spawn(self._target)
        with must_survive(self._target):
            return self._worker.call(jobs.open_backend, variable=self._variable)

    def close(self) -> None:
        """Ends the worker. The next script runs in a new process."""
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def finish(self) -> list[str]:
        """Closes the backend, and returns the messages of any crashes since the last scenario."""
        try:
            return list(self.call(jobs.close_backend)) if self._worker else []
        except WorkerDied as death:
            return [f"The process {death.how}."]

    def call(self, job: Callable[..., Any], **arguments: Any) -> Any:
        if self._worker is None:
            self._open()
        assert self._worker
        return self._worker.call(job, **arguments)

    def run(self, script: Script, *, is_shrinking: bool = False) -> TracedAttempt:
        """Runs the script once. Raises FlagsRefused if the backend does not take its flags."""
        timeout = max(_SHORTEST_TIMEOUT * self.facts["scale"], _MARGIN * self._longest_wait) if is_shrinking else None
        try:
            reply = self.call(
                jobs.run_gherkin, text=f"Feature: Explored\n{script.gherkin('Generated')}", timeout=timeout
            )
        except WorkerDied as death:
            self.close()
            failure = Failure.of(Symptom.PROCESS_ENDS)
            return TracedAttempt(Attempt.skipped(0).with_failure(failure, f"The process {death.how}."))
        if "refusal" in reply:
            self.close()  # The backend may hold a part of the flags.
            raise FlagsRefused(**reply["refusal"])
        self._longest_wait = max(self._longest_wait, reply["longest_wait"])
        return self.read_attempt(reply)

    def run_alone(self, script: Script) -> TracedAttempt:
        self.close()
        return self.run(script)

    def read_attempt(self, data: dict[str, Any]) -> TracedAttempt:
        traits = frozenset(Trait(*trait) for trait in data["traits"])
        return TracedAttempt(self._stalls.added_to(Attempt.from_json(data["attempt"])), traits)
