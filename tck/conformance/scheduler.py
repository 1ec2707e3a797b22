"""Gives each of an adoption's scenarios to a worker, and then repeats failures alone."""

from __future__ import annotations

import contextlib
import math
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from tck.conformance.attempts import AttemptLog
from tck.conformance.discovery_probes import Probing
from tck.conformance.repeats import Repeat, next_repeat
from tck.conformance.run_pool import PlannedRun, RunPool
from tck.conformance.run_worker import RunWorker
from tck.core.errors import SetupError
from tck.core.harm import Harm
from tck.report.attempt import Attempt, AttemptResult

# With its backend, a worker takes about 140 MB.
MAX_WORKERS = 8
# The seconds that starting one more worker adds to a run.
_START_SECONDS = 0.75
_START_SECONDS_WITH_A_BROWSER = 3
# A typical wait for an event, a change or a reconnect.
_SECONDS_FOR_A_WAIT = 0.1
# The first scenario also loads modules, so it takes two to see the usual wait.
_SAMPLES = 2
# A shorter run would be over before a second worker is up.
_FEWEST_TO_SHARE = 12
_SHARING_HINT = "Several workers were running. If copies of the adoption share a port or a file, set parallel=False."


class Scheduler:
    """Runs the scenarios that `probing` allows, and logs their attempts. `step_counts` has their numbers of steps."""

    def __init__(
        self,
        pool: RunPool,
        planned: PlannedRun,
        log: AttemptLog,
        first: RunWorker,
        step_counts: Sequence[int],
        probing: Probing,
    ) -> None:
        self._pool, self._planned, self._log, self._first = pool, planned, log, first
        self._step_counts, self._probing = step_counts, probing
        self._queue: deque[int] = deque()
        self._helpers: dict[RunWorker, Future[None]] = {}
        self._working: set[RunWorker] = set()
        self._lock = threading.Lock()
        # The estimated sum of all waits, if the number of workers is ours to choose.
        self._waiting = 0.0
        # The first scenario that timed out with each symptom.
        self._timeouts: dict[str, int] = {}

    def share(self, waits: Mapping[int, int], wanted: int | None, most: int) -> None:
        """Runs scenarios on `wanted` workers, or on as many as speed the run up, but no more than `most`.

        `waits` has the position of each scenario that may be shared, and how many times it is expected to wait.
        """
        self._most = most
        if not wanted:
            if len(waits) < _FEWEST_TO_SHARE:
                return
            usual = min(self._sample(position) for position in list(waits)[:_SAMPLES])
            self._waiting = sum(usual + _SECONDS_FOR_A_WAIT * count for count in waits.values())
        if (size := wanted or self._worth_starting()) < 2:
            return
        # The slowest go first. A known deviation is likely to wait until its timeout.
        slowest_first = sorted(waits, key=lambda p: (not (waits[p] and self._log.deviations[p]), -waits[p]))
        self._queue += (p for p in sorted(slowest_first, key=self._probing.rank) if not self._log.scenarios[p])
        with ThreadPoolExecutor(wanted or most, "tck-helper") as self._threads:
            try:
                self._grow(size)
                self._work(self._first)
                with self._lock:  # The queue is empty, so no more will start.
                    helpers = dict(self._helpers)
                for helper in helpers.keys() - self._working:
                    helper.interrupt()
                for future in helpers.values():
                    future.result()
            except SetupError as error:
                hint = "\n".join(filter(None, [error.hint, _SHARING_HINT]))
                raise SetupError(error.message, hint, error.detail) from None
            finally:
                self._queue.clear()

    def run_the_rest(self) -> None:
        """Runs each scenario that has no attempt yet, in order, on the first worker."""
        options, has_stopped = self._pool.options, False
        red = {AttemptResult.FAILED} if options.expect_deviations else {AttemptResult.FAILED, AttemptResult.KNOWN}
        for position in sorted(range(len(self._log.scenarios)), key=self._probing.rank):
            attempts = self._log.scenarios[position]
            if has_stopped:
                cancelled = Attempt.skipped(self._step_counts[position], "The run stopped at its first failure.")
                self._log.add(position, cancelled)
            elif not attempts and list(self._probing.runnable([position])):
                self._first.attempt(position, self._step_counts[position])
                has_stopped = options.exit_first and attempts[-1].result in red
        self._first.close()

    def repeat_failures(self) -> None:
        """Repeats failed and excused scenarios alone. Nothing is repeated once a debugger has opened."""
        worker, latest = self._first, None
        while not self._log.was_debugged:
            repeat = next_repeat(self._planned.scenario_ids, self._probing.worth_repeating())
            if worker.is_open and not (repeat and latest and self._can_follow(repeat, latest)):
                worker.close()  # Closing may report a late crash, so choose again.
            elif repeat:
                watch = max(one.crash_delay for one in self._log.scenarios[repeat.position])
                worker.attempt(repeat.position, self._step_counts[repeat.position], is_repeat=True, watch_seconds=watch)
                latest = repeat
            else:
                break
        worker.close()

    def _can_follow(self, repeat: Repeat, latest: Repeat) -> bool:
        """Whether a repeat may reuse the process of the latest repeat.

        After a stall it does, so that the runtime is warm. After a pass, other failures with that cause are likely to
        pass too, so they share the process. One that fails there is repeated again in a fresh process.

        Discovery repeats every cause, only to see if it is intermittent. A start for each would double its time, so
        they share a process until one may have left something behind.
        """
        judged = self._log.scenarios[latest.position][-1]
        result = judged.result
        if repeat.position == latest.position:
            return result is AttemptResult.EXCUSED and len({position for position, _ in self._first.made}) == 1
        if self._pool.options.discover:
            return all(failure.harm not in (Harm.CRASH, Harm.RESOURCE) for failure in judged.attempt.failures)
        is_first_repeat = len(self._log.scenarios[repeat.position]) == 1
        return result is AttemptResult.PASSED and repeat.cause == latest.cause and is_first_repeat

    def _sample(self, position: int) -> float:
        self._first.attempt(position, self._step_counts[position])
        return self._first.waited

    def _worth_starting(self) -> int:
        """Returns the worker count, sqrt(total wait / start-up time), which minimises the sum of waits and starts."""
        cost = _START_SECONDS_WITH_A_BROWSER if self._planned.has_browser else _START_SECONDS
        return min(self._most, round(math.sqrt(self._waiting / cost)))

    def _grow(self, size: int) -> None:
        with self._lock:
            while self._queue and len(self._helpers) + 1 < size:
                helper = RunWorker(self._pool, self._planned, self._log, is_helper=True)
                helper.spawn()
                self._helpers[helper] = self._threads.submit(self._help, helper)

    def _help(self, helper: RunWorker) -> None:
        try:
            with contextlib.suppress(SetupError):  # For example, a fixed port is taken. The others do its share.
                helper.open()
            if helper.is_open:
                self._working.add(helper)
                self._work(helper)
            if helper.made:
                helper.close()
        except BaseException:
            self._queue.clear()
            raise
        finally:
            helper.abandon()

    def _work(self, worker: RunWorker) -> None:
        while (position := self._take()) is not None:
            if not worker.attempt(position, self._step_counts[position]):
                return  # It met a breakpoint, which is left for the first worker.
            if self._waiting and worker.waited > 1 and self._log.scenarios[position][-1].attempt.failures:
                self._waiting += 3 * worker.waited  # What timed out is likely to do so in a few more scenarios.
                self._grow(self._worth_starting())
            if self._pool.options.discover and self._is_a_new_timeout(position):
                # Left to `repeat_failures`, these would be waited out one after another.
                worker.attempt(position, self._step_counts[position], is_repeat=True)

    def _is_a_new_timeout(self, position: int) -> bool:
        """Whether the scenario failed by a timeout that is to be repeated, and is the first to fail in that way."""
        attempts = self._probing.worth_repeating()[position]
        if not (attempts and attempts[-1].result is AttemptResult.FAILED and attempts[-1].attempt.timed_out):
            return False
        failure = attempts[-1].attempt.failure
        return failure is not None and self._timeouts.setdefault(failure.text, position) == position

    def _take(self) -> int | None:
        with self._lock:
            position = next(self._probing.runnable(list(self._queue)), None)
            if position is None:
                self._queue.clear()  # What waits for a probe is left to the first worker.
            else:
                with contextlib.suppress(ValueError):  # An error in another thread has cleared the queue.
                    self._queue.remove(position)
            return position
