"""Several workers and the threads that wait on them, which all end together however the command ends."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor

from tck.core.errors import SetupError
from tck.runner.supervisor import Worker, WorkerDied


@contextlib.contextmanager
def must_survive(what: str) -> Iterator[None]:
    """For jobs of which nothing can be saved if their worker dies. `what` begins the error."""
    try:
        yield
    except WorkerDied as death:
        raise SetupError(f"{what}: the worker {death.how}.", detail=death.output or None) from None


class Crew:
    def __init__(self) -> None:
        self.dismissed = False
        self._workers: list[Worker] = []
        self._pools: list[ThreadPoolExecutor] = []
        self._hiring = threading.Lock()

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, *_: object) -> None:
        with self._hiring:
            self.dismissed = True
        with contextlib.ExitStack() as ending:
            for pool in self._pools:
                ending.callback(pool.shutdown, cancel_futures=True)
            for worker in self._workers:
                worker.hang_up()
                ending.callback(worker.close)

    def hire(self, target: str) -> Worker:
        with self._hiring:
            if self.dismissed:
                raise CancelledError
            self._workers.append(Worker(target))
            return self._workers[-1]

    def threads(self, count: int) -> ThreadPoolExecutor:
        self._pools.append(ThreadPoolExecutor(count, "tck-crew"))
        return self._pools[-1]
