"""Starts, talks to and ends a child process. Workers, drivers and the backends' guardian all run this way."""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from tck.files.logs import read_log
from tck.worker.forking import ForkedProcess
from tck.worker.guardian import descendants

# How long to wait for the last lines of a process that has exited. A child of its own may keep the pipe open for ever.
_DRAIN_SECONDS = 1


class SupervisedProcess:
    """A child process that exchanges lines on its stdin and stdout, and whose stderr goes to a log.

    Any thread may call any method, and `kill` and `close` may be repeated.

    With `own_session`, Ctrl-C does not reach it, and all that it starts is in one process group, which `kill` ends.
    With `pipes_variable`, the lines travel on two more descriptors, whose numbers are in that environment variable. Its
    stdin is then empty, and its stdout goes to the log. With `echo`, the log is also copied to our own stderr.
    `intercept` is called on a thread with each line as it arrives, and with b"" at the end. If it returns true, the
    line is not passed on to `receive`. A line longer than `max_line` arrives in pieces.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
        own_session: bool = False,
        pipes_variable: str | None = None,
        echo: bool = False,
        intercept: Callable[[bytes], bool] = lambda line: False,
        max_line: int = -1,
        start: Callable[..., subprocess.Popen[bytes] | ForkedProcess] = subprocess.Popen,
    ) -> None:
        """Raises OSError if the program cannot be started."""
        self._own_session = own_session
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._closing = threading.Lock()
        self._final_tail = ""
        with contextlib.ExitStack() as child_ends, contextlib.ExitStack() as our_ends:

            def pipe(mode: str) -> tuple[IO[bytes], int]:
                reading, writing = os.pipe()
                ours, theirs = (writing, reading) if mode == "wb" else (reading, writing)
                child_ends.callback(os.close, theirs)
                return our_ends.enter_context(os.fdopen(ours, mode)), theirs

            self._log = our_ends.enter_context(tempfile.TemporaryFile())
            (writer, stdin), (reader, stdout) = pipe("wb"), pipe("rb")
            printed, stderr = pipe("rb") if echo else (None, self._log.fileno())
            if pipes_variable:
                env, pass_fds = {**(env or {}), pipes_variable: f"{stdin} {stdout}"}, [*pass_fds, stdin, stdout]
                stdin, stdout = subprocess.DEVNULL, stderr
            self._child = start(
                argv,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=env,
                cwd=cwd,
                pass_fds=pass_fds,
                start_new_session=own_session,
            )
            our_ends.pop_all()
        _start_thread(lambda: self._write(writer))
        self._reader = _start_thread(lambda: self._read(reader, intercept, max_line))
        self._echoer = _start_thread(lambda: self._echo(printed)) if printed else None

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def send(self, line: bytes) -> None:
        """Queues a line. It never blocks or fails: `receive` reports a process that has died."""
        self._outgoing.put(line)

    def receive(self, seconds: float) -> bytes | None:
        """Returns the next line, None at the timeout, or b"" if the process has exited or closed its output."""
        had_exited = not self.is_running
        with contextlib.suppress(queue.Empty):
            return self._incoming.get(timeout=_DRAIN_SECONDS if had_exited else max(0, seconds))
        return b"" if had_exited else None

    def wait(self, seconds: float) -> int | None:
        """Returns the exit status, or None if the process is still running after that long."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._child.wait(seconds)
        return None

    def output(self, *, whole: bool = False) -> str:
        """Returns the last lines of the log, or all of it. After `close`, only the last lines are left."""
        if (echoer := self._echoer) and not self.is_running:
            echoer.join(_DRAIN_SECONDS)
            self._echoer = None
        with contextlib.suppress(ValueError):  # The log is closed.
            return read_log(self._log, whole=whole)
        return self._final_tail

    def close_input(self) -> None:
        """Closes its input after the queued lines, which asks it to exit. It does not wait."""
        self._outgoing.put(None)

    def kill(self) -> int:
        """Kills the process and all that it started, and returns its exit status."""
        self.close_input()
        if self._own_session and hasattr(os, "killpg") and not self._log.closed:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        elif self.is_running:
            # `go run`, `npx` or a shell script is only the parent of the real program.
            for pid in descendants(self.pid):
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        self._child.kill()
        return self._child.wait()

    def close(self, seconds: float) -> bool:
        """Closes its input, waits up to `seconds`, and kills what is left. Returns whether it exited by itself."""
        with self._closing:
            self.close_input()
            try:
                return self.wait(seconds) is not None
            finally:
                self.kill()
                self._reader.join(_DRAIN_SECONDS)
                self._final_tail = self.output()
                self._log.close()

    def _write(self, writer: IO[bytes]) -> None:
        with contextlib.suppress(OSError), writer:
            while (line := self._outgoing.get()) is not None:
                writer.write(line)
                writer.flush()

    def _read(self, reader: IO[bytes], intercept: Callable[[bytes], bool], max_line: int) -> None:
        with reader:
            while line := reader.readline(max_line):
                if not intercept(line):
                    self._incoming.put(line)
        intercept(b"")
        self._incoming.put(b"")

    def _echo(self, printed: IO[bytes]) -> None:
        with printed:
            while chunk := os.read(printed.fileno(), 1 << 16):
                with contextlib.suppress(OSError, ValueError):  # The log is closed.
                    self._log.write(chunk)
                    self._log.flush()
                with contextlib.suppress(OSError):
                    os.write(2, chunk)


def _start_thread(task: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=task, name="tck-process", daemon=True)
    thread.start()
    return thread
