"""One driver process, and the requests and replies that pass through its pipes. No wait is without a limit.

A driver that breaks the protocol is a set-up error, never a provider's fault.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from tck.core.errors import CallFailed, Hang, ProviderFault, SetupError
from tck.core.values import show
from tck.files.logs import TAIL_BYTES, TAIL_LINES, ending
from tck.providers.driver.protocol import MAX_LINE_BYTES, PROMPT_LINES
from tck.worker.debugger import CLOCK, DEBUGGER, now

_POLL_SECONDS = 0.25
_EXIT_SECONDS = 5
_FITS_ANY_PIPE = 4096

T = TypeVar("T")

# The trip is not the provider's time, and a driver that keeps time itself gets to say so first.
_GRACE_SECONDS = 1.0
# The protocol's line, or the label that Go prints for a goroutine that panics.
_CRASHED = re.compile(rb'provider-tck(?:: provider |": ")(\d{1,9})(?: crashed|")')
_KINDS = {"result", "error", "fault", "hang", "progress"}


@dataclass(frozen=True)
class Launch:
    """How to start a driver. `name` stands for it in messages, and `redact` takes secrets out of what it prints.

    A driver that cannot move its standard streams out of the provider's reach `has_own_pipes`: two more descriptors,
    whose numbers are in TCK_DRIVER_PIPES. Its stdin is then empty, and its stdout is its stderr.
    """

    name: str
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    redact: Callable[[str], str]
    has_own_pipes: bool = False
    # Our Python driver takes a terminal for its debugger, and says when a prompt opens and closes.
    can_debug: bool = False
    # Our browser driver ends what a provider left by itself, so it needs no restart for that.
    isolates: bool = False


class DriverLost(Exception):
    """The driver ended, or was killed for not answering (`silent`). `how` is a phrase like "closed its output".

    `provider` is the number of the provider that crashed, counted from 1, if the driver named it.
    """

    def __init__(self, how: str, stderr: str, *, silent: bool = False, provider: int | None = None) -> None:
        super().__init__(how)
        self.how, self.stderr, self.silent, self.provider = how, stderr, silent, provider


class DriverProcess:
    """A running driver and its pipes. It stays in the worker's process group, which is killed however a run ends."""

    def __init__(self, launch: Launch) -> None:
        self._redact, self._can_debug = launch.redact, launch.can_debug
        try:
            self._child, self._requests, self._replies, self._printed = _start(launch)
        except OSError as error:
            raise SetupError(f"{launch.name} cannot be started: {launch.argv[0]}: {error.strerror}.") from None
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._tail = b""
        self._stderr_ended = threading.Event()
        for task in (self._write, self._read, self._relay_stderr):
            threading.Thread(target=task, name="tck-driver", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def send(self, line: bytes) -> None:
        """Never blocks, even if the driver has stopped reading."""
        if len(line) > _FITS_ANY_PIPE:
            self._outgoing.put(line)
            return
        # The pipe is empty, since the last request was answered. This saves waking the writer.
        with contextlib.suppress(OSError, ValueError):  # A dead driver is noticed by `receive`.
            os.write(self._requests.fileno(), line)

    def receive(self, seconds: float) -> bytes:
        """The next line, or DriverLost."""
        deadline = now() + seconds
        while True:
            had_ended = not self.is_running  # A child of the provider's can hold the pipe open after that.
            try:
                line = self._incoming.get(timeout=max(0, min(_POLL_SECONDS, deadline - now())))
            except queue.Empty:
                if had_ended:
                    raise self.loss() from None
                if now() >= deadline:
                    self.kill()
                    raise DriverLost("did not answer in time", self.stderr(), silent=True) from None
            else:
                if not line:
                    raise self.loss()
                return line

    def stderr(self) -> str:
        """The last lines that it printed, redacted."""
        if not self.is_running:
            self._stderr_ended.wait(1)
        tail = self._tail
        lines = self._redact(tail.decode(errors="replace")).strip("\n").splitlines()
        # A line that was cut may hold half a secret.
        return "\n".join(lines[len(tail) == TAIL_BYTES :][-TAIL_LINES:])

    def close(self) -> bool:
        """Close its input, and kill it if it goes on running. Returns whether it exited by itself."""
        self._outgoing.put(None)
        left = self._ends_within(_EXIT_SECONDS)
        self.kill()
        self._stderr_ended.wait(_POLL_SECONDS)
        return left

    def kill(self) -> None:
        # `go run`, `npx` or a shell script is only the parent of the real driver.
        for descendant in _descendants(self._child.pid) if self.is_running else ():
            with contextlib.suppress(OSError):
                os.kill(descendant, signal.SIGKILL)
        self._child.kill()
        self._child.wait()
        self._outgoing.put(None)

    def _ends_within(self, seconds: float) -> bool:
        # Popen.wait(timeout) backs off to 50 ms, which every run would pay.
        deadline = time.monotonic() + seconds
        while self.is_running and time.monotonic() < deadline:
            time.sleep(0.002)
        return not self.is_running

    def loss(self) -> DriverLost:
        ended = self._ends_within(2)
        self.kill()
        status = self._child.returncode
        how = "closed its output" if status < 0 and not ended else ending(status)
        stderr, named = self.stderr(), _CRASHED.search(self._tail)
        return DriverLost(how, stderr, provider=int(named[1]) if named else None)

    def _write(self) -> None:
        with contextlib.suppress(OSError), self._requests as stdin:  # A dead driver is noticed by `receive`.
            while (line := self._outgoing.get()) is not None:
                stdin.write(line)
                stdin.flush()

    def _read(self) -> None:
        with self._replies as stdout, contextlib.ExitStack() as prompt:
            while line := stdout.readline(MAX_LINE_BYTES):
                if not (self._can_debug and line in PROMPT_LINES.values()):
                    self._incoming.put(line)
                elif line == PROMPT_LINES[True]:
                    DEBUGGER.was_used = True
                    prompt.enter_context(CLOCK.stopped())
                else:
                    prompt.close()
        self._incoming.put(b"")

    def _relay_stderr(self) -> None:
        """Copy it to our own stderr, where `--show-output` finds it."""
        with self._printed as stderr:
            while chunk := os.read(stderr.fileno(), 65536):
                self._tail = (self._tail + chunk)[-TAIL_BYTES:]
                with contextlib.suppress(OSError):
                    os.write(2, chunk)
        self._stderr_ended.set()


def _start(launch: Launch) -> tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes], IO[bytes]]:
    """The process, and our ends of its pipes: for requests, for replies, and for what it prints."""
    with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:

        def pipe(mode: str) -> tuple[IO[bytes], int]:
            reading, writing = os.pipe()
            our_end, their_end = (writing, reading) if mode == "wb" else (reading, writing)
            theirs.callback(os.close, their_end)
            return ours.enter_context(os.fdopen(our_end, mode)), their_end

        (requests, stdin), (replies, stdout), (printed, stderr) = pipe("wb"), pipe("rb"), pipe("rb")
        env, passed = dict(launch.env), []
        if launch.has_own_pipes:
            env["TCK_DRIVER_PIPES"], passed = f"{stdin} {stdout}", [stdin, stdout]
            stdin, stdout = subprocess.DEVNULL, stderr
        if launch.can_debug and DEBUGGER.terminal:
            env["TCK_TERMINAL"], passed = " ".join(map(str, DEBUGGER.terminal)), list(DEBUGGER.terminal)
        child = subprocess.Popen(
            launch.argv, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=passed, env=env, cwd=launch.cwd
        )
        ours.pop_all()
    return child, requests, replies, printed


def _descendants(pid: int) -> list[int]:
    """Empty where there is no /proc. They then end with the worker's process group."""
    children: list[int] = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [*children, *(descendant for child in children for descendant in _descendants(child))]


class BrokenProtocol(SetupError):
    """A reply that the protocol does not allow. `summary` says what was wrong, without naming the driver."""

    def __init__(self, name: str, op: str, cause: str, stderr: str) -> None:
        hint = "Its stdout is for replies alone, and all else belongs on stderr. `tck driver check` tries each request."
        super().__init__(f'{name} broke the protocol in its reply to "{op}": {cause}.', hint, stderr or None)
        self.summary = f'In its reply to "{op}", {cause}.'


class Conversation:
    """Requests and replies with one driver process."""

    def __init__(self, launch: Launch) -> None:
        self.process = DriverProcess(launch)
        self._launch = launch
        self._id = 0
        self._is_waiting = False
        # Whether the process has ended and a request has said so.
        self.is_loss_known = False
        # The scenario of each provider that it was asked to build.
        self.scenarios: list[str] = []

    def ask(self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], seconds: float, what: str) -> T:
        """The result as `read` makes it, which raises ValueError for a malformed one.

        Raises what the driver reports (SetupError, ProviderFault, or a Hang of `what`), BrokenProtocol, or DriverLost.
        """
        self._id += 1
        request = {"id": self._id, "op": op, **arguments}
        self.process.send(json.dumps(request, separators=(",", ":"), allow_nan=False).encode() + b"\n")
        try:
            reply = self._reply(seconds + _GRACE_SECONDS, len(arguments.get("requests", ())))
            if "result" in reply:
                return read(reply["result"])
            problem = _problem(reply, what, seconds)
        except DriverLost:
            self.is_loss_known = True
            raise
        except (ValueError, RecursionError) as error:
            self.is_loss_known = True
            self.process.kill()
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            raise BrokenProtocol(self._launch.name, op, cause, self.process.stderr()) from None
        raise problem

    def close(self) -> None:
        """A driver in the middle of a request may be hanging, so it gets no time to leave by itself."""
        if self._is_waiting:
            self.process.kill()
        self.process.close()

    def _reply(self, seconds: float, evaluations: int) -> dict[str, Any]:
        deadline = now() + seconds * (evaluations + 1)
        self._is_waiting = True
        try:
            while "progress" in (reply := self._parsed(self.process.receive(seconds))):
                if not evaluations:
                    raise ValueError('only "evaluate" may report progress')
                if now() > deadline:
                    raise ValueError("it reports progress for longer than all the evaluations may take")
            return reply
        finally:
            self._is_waiting = False

    def _parsed(self, line: bytes) -> dict[str, Any]:
        if len(line) >= MAX_LINE_BYTES:
            raise ValueError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        try:
            reply = json.loads(line.decode(), parse_constant=_refuse_constant)
        except ValueError:
            raise ValueError(f"this line is not JSON: {self._excerpt(line)}") from None
        if not isinstance(reply, dict) or len(reply.keys() & _KINDS) != 1:
            raise ValueError(f"this line is not a reply: {self._excerpt(line)}")
        if type(reply.get("id")) is not int or reply["id"] != self._id:
            raise ValueError(f'its "id" is {show(reply.get("id"), 40)}, and the request\'s was {self._id}')
        return reply

    def _excerpt(self, line: bytes) -> str:
        return show(self._launch.redact(line.decode(errors="replace").rstrip("\r\n")))


def _problem(reply: dict[str, Any], what: str, seconds: float) -> Exception:
    match reply:
        case {"hang": True}:
            return Hang(what, seconds)
        case {"fault": str(message)} if message:
            return ProviderFault(message)
        case {"error": {"message": str(message), **rest}} if message:
            hint, detail = (text if isinstance(text := rest.get(name), str) else None for name in ("hint", "detail"))
            return CallFailed(message, hint, detail)
    raise ValueError(f'its "{min(reply.keys() & _KINDS)}" is malformed')


def _refuse_constant(name: str) -> None:
    raise ValueError(name)
