"""Runs the providers of `tck suite mutate` in workers, and repeats alone what should not have failed."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tck.conformance.repeats import JudgedAttempt, next_repeat
from tck.conformance.stalls import MachineStalls
from tck.output.progress import Progress
from tck.report.attempt import Attempt, AttemptResult
from tck.report.outcome import outcome_of
from tck.report.report import Outcome
from tck.suite.mutation import ScenarioTrial
from tck.worker.pool import Job, Worker, WorkerPool, must_survive, result_of

_PROGRESS_TASK = "mutate"
_REFERENCE = "tck.reference"


@dataclass
class Subject:
    """A provider to try. `job` runs it with these `arguments`, on the scenarios that its argument `ids` names."""

    name: str
    job: Job
    arguments: Mapping[str, Any]
    # A defect is meant to fail, and a published provider decides nothing, so their failures are not repeated.
    may_fail: bool = False
    target: str = _REFERENCE
    attempts: dict[str, list[JudgedAttempt]] = field(default_factory=dict)
    asserted: set[str] = field(default_factory=set)

    def trials(self) -> list[ScenarioTrial]:
        return [self._trial(id, attempts) for id, attempts in self.attempts.items()]

    def _trial(self, id: str, attempts: Sequence[JudgedAttempt]) -> ScenarioTrial:
        outcome = outcome_of(one.result for one in attempts)
        failed = next(
            (one.attempt for one in attempts if one.result in (AttemptResult.FAILED, AttemptResult.KNOWN)), None
        )
        if failed is None or failed.failure is None:
            return ScenarioTrial(id, None, False)
        message = failed.message or failed.failure.text
        return ScenarioTrial(id, message, id in self.asserted, failed.failure.harm, outcome is Outcome.UNSTEADY)


class Trials(WorkerPool):
    """Runs subjects side by side, on workers that each import the reference providers once."""

    def __init__(self) -> None:
        super().__init__()
        self._stalls = MachineStalls()
        # One more than there are processors, since some defects only wait.
        self._threads = self.threads((os.cpu_count() or 1) + 1)
        self._this_thread = threading.local()

    def ask(self, job: Job, target: str = _REFERENCE, **arguments: Any) -> Any:
        def call(worker: Worker) -> Any:
            with must_survive(target):
                return worker.call(job, **arguments)

        return result_of(self._threads.submit(self._with_worker, target, call))

    def run(self, subjects: Sequence[Subject], progress: Progress) -> None:
        progress.add(_PROGRESS_TASK, len(subjects))

        def try_one(subject: Subject) -> None:
            self._with_worker(subject.target, functools.partial(self._attempt, subject, {}))
            progress.advance(_PROGRESS_TASK)

        with self._stalls:
            for future in [self._threads.submit(try_one, subject) for subject in subjects]:
                result_of(future)
            for subject in subjects:
                result_of(self._threads.submit(self._repeat, subject))

    def _repeat(self, subject: Subject) -> None:
        ids = list(subject.attempts)
        while repeat := next_repeat(ids, list(subject.attempts.values())):
            with self.spawn(subject.target) as worker:
                self._attempt(subject, {"ids": [ids[repeat.position]]}, worker)

    def _with_worker(self, target: str, work: Callable[[Worker], Any]) -> Any:
        if target != _REFERENCE:
            with self.spawn(target) as worker:
                return work(worker)
        if not hasattr(self._this_thread, "worker"):
            self._this_thread.worker = self.spawn(target)
        return work(self._this_thread.worker)

    def _attempt(self, subject: Subject, only: Mapping[str, Any], worker: Worker) -> None:
        with must_survive(f"The provider {subject.name}"):
            replies = worker.call(subject.job, **{**subject.arguments, **only})
        for reply in replies:
            attempt = self._stalls.added_to(Attempt.from_json(reply["failed"])) if reply["failed"] else Attempt(())
            result = attempt.result()
            result = AttemptResult.KNOWN if subject.may_fail and result is AttemptResult.FAILED else result
            subject.attempts.setdefault(reply["id"], []).append(JudgedAttempt(attempt, result, is_alone=bool(only)))
            subject.asserted |= {reply["id"]} if reply["asserted"] else set()
