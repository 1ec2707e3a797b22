"""Runs generated scenarios in a worker. This is the parent's side; `jobs.py` is the worker's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tck.conformance.stalls import MachineStalls
from tck.core.failure import Failure
from tck.core.symptoms import Symptom
from tck.exploration import jobs
from tck.exploration.script import Script
from tck.exploration.steering import TracedAttempt
from tck.report.attempt import Attempt
from tck.suite.traits import Trait
from tck.worker.pool import Worker, WorkerDied, WorkerPool, must_survive

# While shrinking, most candidates fail by a timeout. The timeout is then this many times the longest successful wait,
# to allow for jitter, and at least this many seconds, to allow for a switch of threads.
_MARGIN, _SHORTEST_TIMEOUT = 4, 0.02


class Runner:
    """Runs scripts on one worker at a time, since two workers may be unable to share a backend."""

    def __init__(
        self, pool: WorkerPool, stalls: MachineStalls, target: str, variable: str, worker: Worker | None = None
    ) -> None:
        self._pool, self._stalls, self._target, self._variable, self._worker = pool, stalls, target, variable, worker
        self._facts: dict[str, Any] | None = None
        self._longest_wait = 0.0
        # Why the backend refused the flags of a script, the last time that it did.
        self.refusal: dict[str, str] | None = None

    def open(self) -> dict[str, Any]:
        """Starts a worker and its backend, unless one is running. Returns what a `Profile` is made from."""
        if self._facts is None:
            self._worker = self._worker or self._pool.spawn(self._target)
            with must_survive(self._target):
                self._facts = self._worker.call(jobs.open_backend, variable=self._variable)
        return self._facts

    def close(self) -> None:
        """Ends the worker. The next script runs in a new process."""
        worker, self._worker, self._facts = self._worker, None, None
        if worker:
            worker.close()

    def finish(self) -> list[str]:
        """Closes the backend, and returns the messages of any crashes since the last scenario."""
        try:
            return list(self.call(jobs.close_backend)) if self._facts else []
        except WorkerDied as death:
            return [f"The process {death.how}."]
        finally:
            self.close()

    def call(self, job: Callable[..., Any], **arguments: Any) -> Any:
        self.open()
        assert self._worker
        return self._worker.call(job, **arguments)

    def run(
        self, script: Script, meanwhile: Callable[[], object] = lambda: None, *, is_shrinking: bool = False
    ) -> TracedAttempt | None:
        """Runs the script once. Returns None if the backend refused its flags. Shrinking shortens the timeouts."""
        scale, text = self.open()["scale"], f"Feature: Explored\n{script.gherkin('Generated')}"
        timeout = max(_SHORTEST_TIMEOUT * scale, _MARGIN * self._longest_wait) if is_shrinking else None
        assert self._worker
        self._worker.start(jobs.run_gherkin, text=text, timeout=timeout)
        meanwhile()
        try:
            reply = self._worker.finish()
        except WorkerDied as death:
            self.close()
            failure = Failure.of(Symptom.PROCESS_ENDS)
            return TracedAttempt(Attempt.skipped(0).with_failure(failure, f"The process {death.how}."))
        if "refusal" in reply:
            self.refusal = reply["refusal"]
            self.close()  # The backend may hold a part of the flags.
            return None
        self._longest_wait = max(self._longest_wait, reply["longest_wait"])
        return self.read_attempt(reply)

    def run_alone(self, script: Script) -> TracedAttempt | None:
        """Runs the script in a new process."""
        self.close()
        return self.run(script)

    def read_attempt(self, data: dict[str, Any]) -> TracedAttempt:
        traits = frozenset(Trait(*trait) for trait in data["traits"])
        return TracedAttempt(self._stalls.added_to(Attempt.from_json(data["attempt"])), traits)
