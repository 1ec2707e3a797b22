"""Starts worker processes, and sends them jobs."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from tck.core.errors import SetupError
from tck.core.redaction import Redactor
from tck.files.logs import ending
from tck.files.temporary import CommandFolder
from tck.worker.forking import start_worker
from tck.worker.supervision import SupervisedProcess

_POLL_SECONDS = 0.25  # The longest that Ctrl-C, or the death of a worker, may go unnoticed.
_EXIT_SECONDS = 90  # Longer than the guardian may take to clean up after a backend.
_DEATH_SECONDS = 5  # A worker that has closed its output is about to exit. After this long it is killed.

Job = Callable[..., Any]
T = TypeVar("T")


class WorkerDied(Exception):
    """The process ended in the middle of a job. `how` is a phrase such as "exited with status 7"."""

    def __init__(self, how: str, output: str, *, is_frozen: bool = False) -> None:
        super().__init__(how)
        self.how = how
        self.output = output
        self.is_frozen = is_frozen


class Worker:
    """A process that imports one target and runs jobs on it. It never outlives this process.

    A job is a function at the top of a module, which takes a `Host` and JSON arguments and returns JSON.
    """

    def __init__(self, target: str, *, with_terminal: bool = False, folder: CommandFolder | None = None) -> None:
        """`with_terminal` passes it our stdin and stdout, for a debugger. `folder` is shared within a pool."""
        self.target = target
        self._folder, self._owns_folder = folder or CommandFolder(), folder is None
        terminal = _terminal() if with_terminal else []
        self._redactor = Redactor()
        self._freeze_dump = b""
        self.result: Any = None
        self._has_begun = False
        self._process = SupervisedProcess(
            # -P keeps a folder of the user's that is called "tck" from being imported in our place.
            [sys.executable, "-P", "-m", "tck.worker.main"],
            env=self._folder.environment(),
            pass_fds=terminal,
            own_session=True,
            start=start_worker,
        )
        for descriptor in terminal:
            os.close(descriptor)
        self._send({"target": target, "path": sys.path, "terminal": terminal})

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, job: Job | str, on_progress: Callable[[Any], None] | None = None, /, **arguments: Any) -> Any:
        """Runs a job and returns its result. Raises the job's SetupError, or WorkerDied."""
        self.start(job, **arguments)
        return self.finish(on_progress)

    def finish(self, on_progress: Callable[[Any], None] | None = None) -> Any:
        """Waits for the started job, and returns its result."""
        for update in self.progress():
            if on_progress and update is not None:
                on_progress(update)
        return self.result

    def start(self, job: Job | str, /, **arguments: Any) -> None:
        """Starts a job without waiting. It may be named as "module:function", to avoid importing it here."""
        self._send({"job": job if isinstance(job, str) else f"{job.__module__}:{job.__name__}", "arguments": arguments})

    def progress(self, tick: float = _POLL_SECONDS) -> Iterator[Any]:
        """Yields the job's progress messages until `result` is set. Yields None after each `tick` without one."""
        while (message := self._receive(tick)) is not None:
            if "result" in message:
                self.result = message["result"]
                return
            if "error" in message:
                raise SetupError(**message["error"])
            if "private" in message:
                self._redactor.learn(**message["private"])
            else:
                yield message["progress"]
        self._process.wait(_DEATH_SECONDS)
        how = ending(self._process.kill())
        if dump := self._redactor.text(self._freeze_dump.decode(errors="replace")):
            how = "froze: a call held Python's global lock past every time limit"
        raise WorkerDied(how, f"{self.output()}\n{dump}".strip("\n"), is_frozen=bool(dump))

    def output(self, *, whole: bool = False) -> str:
        """Returns the last lines that the provider and the adoption printed, or all of them, redacted."""
        return self._redactor.text(self._process.output(whole=whole))

    def close(self) -> None:
        """Lets the worker clean up, and kills what is left. It may be called from any thread, and more than once."""
        try:
            self._process.close(_EXIT_SECONDS)
        finally:
            if self._owns_folder:
                self._folder.remove()

    def request_exit(self) -> None:
        """Asks the worker to clean up and exit, without waiting for it."""
        self._process.close_input()

    def _send(self, message: dict[str, Any]) -> None:
        self._process.send(json.dumps(message).encode() + b"\n")

    def _receive(self, seconds: float) -> dict[str, Any] | None:
        """Returns the next message, an empty progress message at the timeout, or None if the worker has died."""
        while line := self._process.receive(seconds):
            # Other lines come from a sitecustomize module before the first message, and from faulthandler after it.
            if line.startswith(b'{"') and line.endswith(b"}\n"):
                with contextlib.suppress(ValueError):
                    message: dict[str, Any] = json.loads(line)
                    self._has_begun = True
                    return message
            elif self._has_begun and (self._freeze_dump or line.startswith(b"Timeout (")):
                self._freeze_dump += line
        return {"progress": None} if line is None else None


def _terminal() -> list[int]:
    with contextlib.suppress(OSError):  # One is closed.
        if os.name == "posix" and os.fstat(0) and os.fstat(1):
            return [os.dup(0), os.dup(1)]
    return []


@contextlib.contextmanager
def must_survive(what: str) -> Iterator[None]:
    """Turns the death of a worker into a SetupError, whose message starts with `what`."""
    try:
        yield
    except WorkerDied as death:
        raise SetupError(f"{what}: the worker {death.how}.", detail=death.output or None) from None


def result_of(future: Future[T]) -> T:
    """Returns the future's result. It polls, because Ctrl-C does not always interrupt an unlimited wait."""
    while not future.done():
        wait([future], _POLL_SECONDS)
    return future.result()


class WorkerPool:
    """Starts workers and thread pools, and ends them all when the `with` block is left."""

    def __init__(self) -> None:
        self.is_closed = False
        self._folder = CommandFolder()
        self._workers: list[Worker] = []
        self._pools: list[ThreadPoolExecutor] = []
        self._spawning = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._spawning:
            self.is_closed = True
        with contextlib.ExitStack() as ending:
            ending.callback(self._folder.remove)
            for pool in self._pools:
                ending.callback(pool.shutdown, cancel_futures=True)
            for worker in self._workers:
                worker.request_exit()
                ending.callback(worker.close)

    def spawn(self, target: str, *, with_terminal: bool = False) -> Worker:
        with self._spawning:
            if self.is_closed:
                raise CancelledError
            self._workers.append(Worker(target, with_terminal=with_terminal, folder=self._folder))
            return self._workers[-1]

    def threads(self, count: int) -> ThreadPoolExecutor:
        self._pools.append(ThreadPoolExecutor(count, "tck-pool"))
        return self._pools[-1]
