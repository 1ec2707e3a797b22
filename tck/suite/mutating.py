"""Runs the providers of `tck suite mutate` in workers, and collects their attempts."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tck.conformance.repeats import JudgedAttempt, next_repeat
from tck.conformance.stalls import MachineStalls
from tck.output.progress import NO_PROGRESS, Progress
from tck.report.attempt import Attempt, AttemptResult
from tck.report.outcome import outcome_of
from tck.report.report import Outcome
from tck.suite.mutation import ScenarioTrial
from tck.worker.pool import Job, Worker, WorkerPool, must_survive, result_of

_PROGRESS_TASK = "mutate"
_REFERENCE = "tck.reference"


@dataclass
class Subject:
    """A provider to try. `job` runs it with these `arguments`, on the scenarios in `ids`, or on all if that is None."""

    name: str
    job: Job
    arguments: Mapping[str, Any]
    ids: Sequence[str] | None = None
    # Its failures count as known deviations, so `next_repeat` does not ask to repeat them.
    may_fail: bool = False
    target: str = _REFERENCE
    attempts: dict[str, list[JudgedAttempt]] = field(default_factory=dict)
    # The scenarios that failed in a step that asserts, and those that are slow.
    asserted: set[str] = field(default_factory=set)
    slow: set[str] = field(default_factory=set)

    def trials(self) -> list[ScenarioTrial]:
        return [self._trial(id, attempts) for id, attempts in self.attempts.items()]

    def _trial(self, id: str, attempts: Sequence[JudgedAttempt]) -> ScenarioTrial:
        failed = [one.attempt for one in attempts if one.result in (AttemptResult.FAILED, AttemptResult.KNOWN)]
        if not failed or not (failure := failed[0].failure):
            return ScenarioTrial(id, None, False)
        is_unsteady = outcome_of(one.result for one in attempts) is Outcome.UNSTEADY
        message = failed[0].message or failure.text
        return ScenarioTrial(id, message, id in self.asserted, failure.harm, is_unsteady, id in self.slow)


class TrialPool(WorkerPool):
    """Runs subjects in parallel. Each thread has one worker for all the reference providers that it runs."""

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

    def run(self, subjects: Sequence[Subject], progress: Progress = NO_PROGRESS) -> None:
        """Adds an attempt at each subject's scenarios, and then the repeats that `tck run` would make."""
        progress.add(_PROGRESS_TASK, len(subjects))

        def try_one(subject: Subject) -> None:
            self._with_worker(subject.target, functools.partial(self._attempt, subject, subject.ids))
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
                self._attempt(subject, [ids[repeat.position]], worker, is_alone=True)

    def _with_worker(self, target: str, work: Callable[[Worker], Any]) -> Any:
        if target != _REFERENCE:
            with self.spawn(target) as worker:
                return work(worker)
        if not hasattr(self._this_thread, "worker"):
            self._this_thread.worker = self.spawn(target)
        return work(self._this_thread.worker)

    def _attempt(self, subject: Subject, ids: Sequence[str] | None, worker: Worker, *, is_alone: bool = False) -> None:
        with must_survive(f"The provider {subject.name}"):
            replies = worker.call(subject.job, ids=ids, **subject.arguments)
        for reply in replies:
            attempt = self._stalls.added_to(Attempt.from_json(reply["failed"])) if reply["failed"] else Attempt(())
            result = attempt.result()
            result = AttemptResult.KNOWN if subject.may_fail and result is AttemptResult.FAILED else result
            subject.attempts.setdefault(reply["id"], []).append(JudgedAttempt(attempt, result, is_alone))
            subject.asserted.update([reply["id"]] * reply["asserted"])
            subject.slow.update([reply["id"]] * reply["is_slow"])
