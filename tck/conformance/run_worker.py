"""Asks one worker process for attempts, and records a death of that process as a failure."""

from __future__ import annotations

import time
from concurrent.futures import CancelledError
from dataclasses import asdict, replace
from typing import Any

from tck.conformance.attempts import AttemptLog
from tck.conformance.run_pool import JOBS, PlannedRun, RunPool
from tck.core.errors import SetupError
from tck.core.failure import Failure, Wait
from tck.core.symptoms import Symptom
from tck.report.attempt import Attempt
from tck.report.protocol import Status
from tck.worker.pool import Worker, WorkerDied


class RunWorker:
    """A worker process with the adoption's backend open. It starts on demand, also after a death or a `close`.

    A helper is any worker but the first. It has no terminal, since two debuggers cannot share one.
    """

    def __init__(self, pool: RunPool, planned: PlannedRun, log: AttemptLog, *, is_helper: bool = False) -> None:
        self._pool, self._planned, self._log, self._is_helper = pool, planned, log, is_helper
        self._process: Worker | None = None
        self.is_open = False
        # The attempts of this process, as the scenario's position and the attempt's number.
        self.made: list[tuple[int, int]] = []
        # How many seconds the latest attempt waited without using the processor.
        self.waited = 0.0

    def spawn(self) -> Worker:
        if self._process is None:
            pool, planned = self._pool, self._planned
            self._process = pool.spawn(planned.target) if self._is_helper else pool.worker_for(planned)
        return self._process

    def open(self) -> None:
        if not self.is_open:
            self.ask(
                "open_backend",
                variable=self._planned.variable,
                declaration=self._planned.declaration,
                **asdict(self._pool.options),
            )
            self.is_open = True

    def ask(self, job: str, **arguments: Any) -> Any:
        """Runs a job outside any scenario. If the process dies, that is a set-up error."""
        try:
            return self.spawn().call(f"{JOBS}:{job}", **arguments)
        except WorkerDied as death:
            raise self._outside_any_scenario(death) from None

    def attempt(self, position: int, step_count: int, *, is_repeat: bool = False, watch_seconds: float = 0) -> bool:
        """Runs the scenario and adds the attempt to the log. Returns False if a helper stopped at a breakpoint."""
        self.open()
        is_alone = is_repeat and (self._pool.options.discover or all(earlier == position for earlier, _ in self.made))
        latest: Any = None
        began = time.monotonic()

        def on_step(progress: Any) -> None:
            nonlocal latest, began
            latest, began = progress, time.monotonic()

        arguments = {"position": position, "watch_seconds": watch_seconds, "can_defer": self._is_helper}
        try:
            reply = self.spawn().call(f"{JOBS}:attempt", on_step, **arguments)
        except WorkerDied as death:
            if latest is None:  # It died before this scenario's provider was built.
                self._blame_latest_scenario(death)
                return self.attempt(position, step_count, is_repeat=is_repeat, watch_seconds=watch_seconds)
            self._end(death)
            self._log.add(position, _attempt_until(death, latest, step_count, began), is_alone=is_alone)
            return True
        if reply is None:
            return False
        attempt = Attempt.from_json(reply["attempt"])
        self.made.append((position, self._log.add(position, attempt, is_alone=is_alone)))
        self.waited = max(0, attempt.seconds - reply["processor_seconds"])
        self._note_crashes(reply["crashes"])
        self._log.was_debugged |= reply["was_debugged"]
        if "tested" in reply:
            self._log.tested = reply["tested"]
        if reply.get("implements") is not None:
            self._log.implements = reply["implements"]
        return True

    def close(self) -> None:
        """Collects the last crashes, closes the backend and ends the process. Raises SetupError."""
        try:
            if self.made:
                self._note_crashes(self.spawn().call(f"{JOBS}:late_crashes"))
            if self.is_open:
                self.ask("close_backend")
        except WorkerDied as death:
            self._blame_latest_scenario(death)
        finally:
            self.abandon()

    def interrupt(self) -> None:
        """Asks the process to exit. Safe from any thread."""
        if process := self._process:
            process.request_exit()

    def abandon(self) -> None:
        """Ends the process, whatever it is doing."""
        self._end(None)

    def _note_crashes(self, crashes: list[dict[str, str]]) -> None:
        ids = self._planned.scenario_ids
        for crash in crashes:
            owner = next((made for made in reversed(self.made) if ids[made[0]] == crash["scenario"]), self.made[-1])
            self._log.add_late_crash(*owner, crash["message"])

    def _blame_latest_scenario(self, death: WorkerDied) -> None:
        """Records a death between scenarios as a late crash of the latest one. Its repeat shows if that was right."""
        if not self.made:
            raise self._outside_any_scenario(death) from None
        latest = self.made[-1]
        self._end(death)
        self._log.add_late_crash(*latest, f"The process {death.how}.")

    def _outside_any_scenario(self, death: WorkerDied) -> SetupError:
        self._end(None)
        return SetupError(f"The worker {death.how} outside any scenario.", detail=death.output or None)

    def _end(self, death: WorkerDied | None) -> None:
        process, self._process, self.is_open, self.made = self._process, None, False, []
        if process:
            keeps_output = self._pool.options.keep_output
            self._log.outputs.append(process.output(whole=True) if keeps_output else death.output if death else "")
            process.close()
        if death and self._pool.is_closed:
            raise CancelledError  # We ended it, as at Ctrl-C.


def _attempt_until(death: WorkerDied, progress: Any, step_count: int, began: float) -> Attempt:
    """Builds the attempt that a death cut short. `progress` is the attempt so far, or the number of passed steps."""
    blank = Attempt.skipped(step_count)
    if isinstance(progress, int):
        so_far = Attempt((replace(blank.steps[0], status=Status.PASSED),) * progress)
    else:
        so_far = Attempt.from_json(progress)
    failure = Failure.of(Symptom.PROCESS_ENDS)
    if death.is_frozen:
        subject = "a call that holds Python's global lock"
        failure = Failure.of(Symptom.HANG, subject=subject, wait=Wait(began, time.monotonic()))
    whole = replace(so_far, steps=(*so_far.steps, *blank.steps[len(so_far.steps) :]))
    return whole.with_failure(failure, f"The process {death.how}.", len(so_far.steps))
