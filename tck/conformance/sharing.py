"""Shares one adoption's scenarios among workers, each with a backend of its own.

Sharing must change no outcome. So a failure that no deviation describes is confirmed once the load is gone, and at any
sign that the workers disturb each other all results are dropped, for the scenarios to run one after another.
"""

from __future__ import annotations

import math
import queue
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from tck.conformance.starting import JOBS, PlannedRun, StartedRun
from tck.conformance.trials import Trial
from tck.core.errors import SetupError
from tck.worker.pool import Worker, WorkerDied

MAX_WORKERS = 8
# What one more worker costs the run. Then waits that add up to W are best shared among the root of W over this.
_START_SECONDS = 0.75
_START_SECONDS_WITH_A_BROWSER = 3
_SECONDS_FOR_A_WAIT = 0.1
_SAMPLES = 2
_FEWEST_TO_SHARE = 12
# Load may cost a scenario or two. More that pass when they are alone point to something that the workers share.
_MAX_VANISHED = 2
_UNDER_LOAD = "it first failed beside other workers"


class Disturbed(Exception):
    """The results cannot be trusted, and the first worker may be spoilt. The message says why."""


class DiedInScenario(Exception):
    def __init__(self, death: WorkerDied, position: int) -> None:
        self.death, self.position = death, position


class Sharing:
    """`first` is the worker that will write the stream. `wanted` is a number of workers, or None for what pays."""

    def __init__(
        self,
        started: StartedRun,
        planned: PlannedRun,
        first: Worker,
        wanted: int | None,
        most: int,
        on_trial: Callable[[], None],
    ) -> None:
        self.trials: dict[int, Trial] = {}
        self.workers = [first]
        self.outputs: list[str] = []  # Of the workers that are gone.
        self._started, self._planned, self._wanted, self._most, self._on_trial = (
            started,
            planned,
            wanted,
            most,
            on_trial,
        )
        self._arguments = {"variable": planned.variable, **asdict(started.options)}
        self._threads = started.threads(wanted or most)
        # A worker that is free, with its trial if it has just made one; or what a worker raised.
        self._news: queue.SimpleQueue[tuple[Worker, Trial | None] | BaseException] = queue.SimpleQueue()
        self._free: list[Worker] = [first]
        self._waiting = 0.0
        self._helped = False

    def run(self) -> None:
        """Fills `trials`, with as many as it was worth sharing. Raises Disturbed or DiedInScenario."""
        try:
            self._grow(self._wanted or 1)
            scenarios = self._call(self.workers[0], "open_backend")
            if not self._wanted and len(scenarios) < _FEWEST_TO_SHARE:
                return
            if not self._wanted:
                self._estimate(scenarios)
            if len(self.workers) > 1:
                slowest_first = sorted(scenarios, key=lambda s: (-s["waits"] * (1 + 9 * s["is_known"]), s["position"]))
                self._share([s["position"] for s in slowest_first if s["position"] not in self.trials], self._keep)
                self._confirm()
        finally:
            self._dismiss_helpers()

    def _estimate(self, scenarios: Sequence[Any]) -> None:
        """From the first scenarios, which are plain ones."""
        self._share([scenario["position"] for scenario in scenarios[:_SAMPLES]], self._keep)
        usual_wait = min(trial.waited for trial in self.trials.values())
        self._waiting = sum(usual_wait + _SECONDS_FOR_A_WAIT * scenario["waits"] for scenario in scenarios)
        self._grow(self._worth_starting())

    def _worth_starting(self) -> int:
        cost = _START_SECONDS_WITH_A_BROWSER if self._planned.has_browser else _START_SECONDS
        return min(self._most, round(math.sqrt(self._waiting / cost)))

    def _keep(self, trial: Trial) -> None:
        self.trials[trial.position] = trial
        self._on_trial()
        if self._waiting and trial.has_failed and trial.waited > 1:  # Whatever timed out will do so again.
            self._waiting += 3 * trial.waited
            self._grow(self._worth_starting())

    def _confirm(self) -> None:
        """One failure of each symptom runs alone. Others that may have timed out run again on an idle machine."""
        by_symptom: dict[str | None, list[Trial]] = defaultdict(list)
        for trial in sorted(self.trials.values(), key=lambda trial: trial.seconds) if self._helped else ():
            if trial.has_failed and not trial.is_excused:
                by_symptom[trial.symptom].append(trial)
        again: dict[int, Trial] = {}
        doubted = [trial.position for group in by_symptom.values() for trial in group[1:] if trial.may_be_timed_out]
        self._share(doubted, lambda trial: again.update({trial.position: trial}))
        self._dismiss_helpers()
        vanished = 0
        for first, *others in by_symptom.values():
            is_confirmed = self._fails_alone(first)
            vanished += not is_confirmed
            for trial in others:
                if not is_confirmed or again.get(trial.position, trial).symptom != trial.symptom:
                    vanished += not self._fails_alone(trial)
                if vanished > _MAX_VANISHED:
                    break
            if vanished > _MAX_VANISHED:
                raise Disturbed("several scenarios failed only beside other workers")

    def _fails_alone(self, shared: Trial) -> bool:
        """The result of this second trial is the one that counts."""
        self._share([shared.position], lambda trial: self.trials.update({trial.position: trial}))
        alone = self.trials[shared.position]
        if alone.has_failed and alone.harm == shared.harm:
            return True
        if not shared.may_be_timed_out:
            raise Disturbed(f"{self._planned.scenario_ids[shared.position]} failed only beside other workers")
        self.trials[shared.position] = alone.repeated(_UNDER_LOAD)
        return False

    def _share(self, positions: Sequence[int], keep: Callable[[Trial], None]) -> None:
        waiting, running = deque(positions), 0
        while waiting or running:
            while waiting and self._free:
                worker = self._free.pop(0)
                self._helped |= worker is not self.workers[0]
                self._threads.submit(self._report, self._try, worker, waiting.popleft())
                running += 1
            if isinstance(news := self._news.get(), BaseException):
                raise news
            worker, trial = news
            if worker in self.workers:
                self._free.append(worker)
            if trial:
                running -= 1
                keep(trial)

    def _grow(self, size: int) -> None:
        while len(self.workers) < size:
            self.workers.append(worker := self._started.spawn(self._planned.target))
            self._threads.submit(self._open, worker)

    def _open(self, worker: Worker) -> None:
        try:
            self._call(worker, "open_backend")
        except (SetupError, WorkerDied):
            return  # Such as a module that takes a fixed port when it is imported. The others do its share.
        self._news.put((worker, None))

    def _try(self, worker: Worker, position: int) -> tuple[Worker, Trial]:
        try:
            return worker, Trial(**self._call(worker, "try_scenario", position=position))
        except SetupError as error:
            raise Disturbed(error.message.partition("\n")[0]) from None
        except WorkerDied as death:
            raise DiedInScenario(death, position) from None

    def _report(self, work: Callable[..., tuple[Worker, Trial]], *arguments: Any) -> None:
        try:
            self._news.put(work(*arguments))
        except BaseException as error:
            self._news.put(error)

    def _call(self, worker: Worker, job: str, **arguments: Any) -> Any:
        worker.start(f"{JOBS}:{job}", **self._arguments, **arguments)
        return worker.finish()

    def _dismiss_helpers(self) -> None:
        helpers, self.workers[1:] = self.workers[1:], []
        self._free = [worker for worker in self._free if worker in self.workers]
        for worker in helpers:
            worker.request_exit()
        for worker in helpers:
            self.outputs += [worker.output(whole=True)] if self._started.options.keep_output else []
            worker.close()
