"""The parent's side of worker processes. It imports little, so that a worker starts early."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from tck.core.errors import SetupError
from tck.core.redaction import Redactor
from tck.files.logs import ending, read_log
from tck.files.temporary import CommandFolder

_POLL_SECONDS = 0.25
_EXIT_SECONDS = 90  # Time for a backend to close. A worker that is in order needs none of it.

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
    """A process that imports one target and does jobs on it. It never outlives this one.

    A job is a function at the top of a module, which takes a `Host` and JSON arguments and returns JSON.
    """

    def __init__(self, target: str, *, with_terminal: bool = False, folder: CommandFolder | None = None) -> None:
        """`with_terminal` lends it our standard input and output, for a debugger. `folder` is its pool's."""
        self.target = target
        self._folder, self._owns_folder = folder or CommandFolder(), folder is None
        terminal = _terminal() if with_terminal else []
        self._redactor = Redactor()
        self._freeze_dump = b""
        self.result: Any = None
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._messages: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._closing = threading.Lock()
        self._process = subprocess.Popen(
            # -P keeps a folder of the user's that is called "tck" from standing in for us.
            [sys.executable, "-P", "-m", "tck.worker.main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=self._folder.environment(),
            start_new_session=True,  # Ctrl-C is for the parent alone, and all that a provider spawns is in one group.
            pass_fds=terminal,
        )
        for descriptor in terminal:
            os.close(descriptor)
        self._send({"target": target, "path": sys.path, "terminal": terminal})
        threading.Thread(target=self._listen, name="tck-worker-listener", daemon=True).start()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, job: Job | str, on_progress: Callable[[Any], None] | None = None, /, **arguments: Any) -> Any:
        """The job's result. Raises the SetupError that it raised, or WorkerDied."""
        self.start(job, **arguments)
        return self.finish(on_progress)

    def finish(self, on_progress: Callable[[Any], None] | None = None) -> Any:
        for update in self.progress():
            if on_progress and update is not None:
                on_progress(update)
        return self.result

    def start(self, job: Job | str, /, **arguments: Any) -> None:
        """Text names a job as "module:function", for a parent that should not import it."""
        self._send({"job": job if isinstance(job, str) else f"{job.__module__}:{job.__name__}", "arguments": arguments})

    def progress(self, tick: float = _POLL_SECONDS) -> Iterator[Any]:
        """The started job's progress messages, until its `result` is there. None comes in each silent `tick`."""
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
        how = self._cause_of_death()
        dump = self._redactor.text(self._freeze_dump.decode(errors="replace"))
        raise WorkerDied(how, f"{self.output()}\n{dump}".strip("\n"), is_frozen=bool(dump))

    def output(self, *, whole: bool = False) -> str:
        """What the provider and the adoption printed, redacted."""
        with contextlib.suppress(ValueError):  # It is closed.
            return self._redactor.text(read_log(self._output, whole=whole))
        return ""

    def close(self) -> None:
        """Let the worker clean up, and then end whatever is left of it. Safe from any thread, and to repeat."""
        with self._closing:
            if self._output.closed:
                return
            try:
                self.request_exit()
                self._wait(_EXIT_SECONDS)
            finally:
                if hasattr(os, "killpg"):
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(self._process.pid, signal.SIGKILL)
                self._process.kill()
                self._process.wait()
                self._output.close()
                if self._owns_folder:
                    self._folder.remove()

    def request_exit(self) -> None:
        """It does not wait."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _wait(self, seconds: float) -> None:
        # Popen.wait(timeout) polls, which would add up to 50 ms to every run.
        last_resort = threading.Timer(seconds, self._process.kill)
        last_resort.daemon = True
        last_resort.start()
        self._process.wait()
        last_resort.cancel()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # A dead worker is noticed when it does not answer.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        has_begun = False
        with self._process.stdout as lines:
            for line in lines:
                # A sitecustomize module may print before the worker takes the pipe for itself.
                if line.startswith(b'{"') and line.endswith(b"}\n"):
                    with contextlib.suppress(ValueError):
                        self._messages.put(json.loads(line))
                        has_begun = True
                elif has_begun and (self._freeze_dump or line.startswith(b"Timeout (")):
                    self._freeze_dump += line
        self._messages.put(None)

    def _receive(self, seconds: float) -> dict[str, Any] | None:
        # A forked child of the provider's can hold the pipe open after the worker has died.
        has_died = self._process.poll() is not None
        try:
            return self._messages.get(timeout=max(seconds, _POLL_SECONDS) if has_died else seconds)
        except queue.Empty:
            return None if has_died else {"progress": None}

    def _cause_of_death(self) -> str:
        self._wait(5)
        if self._freeze_dump:
            return "froze: a call held Python's global lock past every time limit"
        return ending(self._process.returncode)


def _terminal() -> list[int]:
    with contextlib.suppress(OSError):  # One is closed.
        if os.name == "posix" and os.fstat(0) and os.fstat(1):
            return [os.dup(0), os.dup(1)]
    return []


@contextlib.contextmanager
def must_survive(what: str) -> Iterator[None]:
    """For jobs of which nothing can be saved if their worker dies. `what` begins the error."""
    try:
        yield
    except WorkerDied as death:
        raise SetupError(f"{what}: the worker {death.how}.", detail=death.output or None) from None


def result_of(future: Future[T]) -> T:
    """Waits in slices, since Ctrl-C does not wake a wait that began just after it, or if another thread got it."""
    while not future.done():
        wait([future], _POLL_SECONDS)
    return future.result()


class WorkerPool:
    """Workers, and the threads that wait on them. They all end together, however the command ends."""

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
