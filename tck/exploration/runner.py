"""The parent's side of the worker that runs generated scenarios."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tck.core.harm import Harm
from tck.exploration import jobs
from tck.exploration.script import Script
from tck.exploration.steering import Failure
from tck.worker.pool import Worker, WorkerDied, WorkerPool, must_survive

# How long a call may take, until that has proved too little. A confirmation gives the adoption's own time.
_CALL_SECONDS = 3


class Runner:
    """One worker at a time, as two may not share a backend. A new one has nothing left from earlier scenarios."""

    def __init__(self, pool: WorkerPool, target: str, variable: str, worker: Worker | None = None) -> None:
        self.call_seconds: float | None = _CALL_SECONDS
        self._pool, self._target, self._variable, self._worker = pool, target, variable, worker
        self._facts: dict[str, Any] | None = None
        self._longest_wait = 0.0

    def open(self, *, in_full: bool = False) -> dict[str, Any]:
        if self._facts is None:
            self._worker = self._worker or self._pool.spawn(self._target)
            with must_survive(self._target):
                seconds = None if in_full else self.call_seconds
                self._facts = self._worker.call(jobs.open_backend, variable=self._variable, call_seconds=seconds)
        return self._facts

    def close(self) -> None:
        worker, self._worker, self._facts = self._worker, None, None
        if worker:
            worker.close()

    def call(self, job: Callable[..., Any], **arguments: Any) -> Any:
        self.open()
        assert self._worker
        return self._worker.call(job, **arguments)

    def run(self, script: Script, wait: float | None, meanwhile: Callable[[], object] = lambda: None) -> Failure | None:
        """With no `wait`, it has all the time that the adoption allows."""
        scale, text = self.open()["scale"], f"Feature: Explored\n{script.gherkin('Generated')}"
        assert self._worker
        self._worker.start(jobs.run_gherkin, text=text, at_least=wait and wait * scale, longest=self._longest_wait)
        meanwhile()
        try:
            result = self._worker.finish()
        except WorkerDied as death:
            self.close()
            return Failure(f"The process {death.how}.", Harm.CRASH, ("it ends the process",))
        self._longest_wait = result["longest"]
        return result["failure"] and failure_from(result["failure"])

    def run_afresh(self, script: Script, wait: float | None = None) -> Failure | None:
        self.close()
        self.open(in_full=wait is None)
        return self.run(script, wait)


def failure_from(data: dict[str, Any]) -> Failure:
    typed: dict[str, Any] = {
        "harm": Harm(data["harm"]),
        "symptoms": tuple(data["symptoms"]),
        "traits": frozenset(data["traits"]),
    }
    return Failure(**data | typed)
