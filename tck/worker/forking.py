"""Starts Python processes by forking a server that has already imported their modules, which saves 0.4 s on each.

multiprocessing's forkserver is not used, because its children import the user's main script again, and are given no
standard streams or environment of their own.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

_MAX_DESCRIPTORS = 16  # A worker is given at most seven.
_OPEN_FILES = Path("/proc/self/fd")


class ForkedProcess:
    """A child of the server, with the members of `subprocess.Popen` that we use."""

    def __init__(self, channel: socket.socket) -> None:
        """The server sends the child's id on the channel, and later its exit status."""
        self._lines = channel.makefile("rb")
        if not (line := self._lines.readline()):
            self._lines.close()
            raise ConnectionError("The fork server started no process.")
        self.pid = int(line)
        self._status: int | None = None
        self._has_ended = threading.Event()
        threading.Thread(target=self._await_status, name="tck-process", daemon=True).start()

    def poll(self) -> int | None:
        return self._status

    def wait(self, timeout: float | None = None) -> int:
        self._has_ended.wait(timeout)
        if self._status is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout or 0)
        return self._status

    def kill(self) -> None:
        if self._status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def _await_status(self) -> None:
        with contextlib.suppress(OSError), self._lines:
            if line := self._lines.readline():
                self._status = int(line)
        if self._status is None:  # The server was killed, so nothing could tell us when its child ends.
            self.kill()
            self._status = -signal.SIGKILL
        self._has_ended.set()


class ForkServer:
    """The client of a process that is in `serve`. Any thread may use it."""

    def __init__(self, requests: socket.socket) -> None:
        self._requests = requests

    def start(
        self,
        argv: Sequence[str],
        *,
        stdin: int,
        stdout: int,
        stderr: int,
        env: Mapping[str, str] | None = None,
        cwd: os.PathLike[str] | str | None = None,
        pass_fds: Sequence[int] = (),
        start_new_session: bool = False,
    ) -> ForkedProcess:
        """Does what `subprocess.Popen` does with `python -m MODULE ARGUMENTS`. Raises OSError if it cannot."""
        request = {
            "argv": argv[argv.index("-m") + 1 :],
            "env": dict(os.environ if env is None else env),
            "descriptors": [0, 1, 2, *pass_fds],
            "new_session": start_new_session,
        }
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, contextlib.ExitStack() as opened:
                opened.callback(os.close, folder := os.open(cwd or ".", os.O_RDONLY))
                socket.send_fds(self._requests, [b"."], [theirs.fileno(), folder, stdin, stdout, stderr, *pass_fds])
            ours.sendall(json.dumps(request).encode() + b"\n")
            return ForkedProcess(ours)


# The server that this process's workers come from. Without one, each is a new interpreter.
server: ForkServer | None = None


def start_worker(argv: Sequence[str], **options: Any) -> ForkedProcess | subprocess.Popen[bytes]:
    """Starts `python -m MODULE` from the server if there is a working one, and otherwise as a new interpreter."""
    if server:
        with contextlib.suppress(OSError):
            return server.start(argv, **options)
    return subprocess.Popen(argv, **options)


@contextlib.contextmanager
def forking_workers(jobs: str) -> Iterator[None]:
    """Forks this process into a server, which imports the module `jobs` and then makes the block's workers.

    The workers inherit this process, so it must hold no user's code. They also share its seed for `hash()`.
    """
    global server
    if not _can_fork():
        yield
        return
    sys.stdout.flush()
    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        ours.close()
        _become_server(theirs, jobs)
    theirs.close()
    server = ForkServer(ours)
    try:
        yield
    finally:
        server = None
        ours.close()
        os.kill(pid, signal.SIGKILL)  # It may still be importing.
        with contextlib.suppress(ChildProcessError):  # Whoever started us ignores SIGCHLD.
            os.waitpid(pid, 0)


def _can_fork() -> bool:
    return (
        sys.platform == "linux"  # On macOS, system libraries may crash after a fork.
        and _OPEN_FILES.is_dir()
        and threading.active_count() == 1
        and None not in (sys.stdin, sys.stdout, sys.stderr)  # The socket would take a closed stream's number.
        and not (sys.flags.optimize or sys.warnoptions)  # Our own -O or -W must not change the user's code.
    )


def _become_server(requests: socket.socket, jobs: str) -> NoReturn:
    """Leaves the parent's session, files and import path, as `python -P` in a new session would."""
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)
    for descriptor in {int(path.name) for path in _OPEN_FILES.iterdir()} - {0, 1, 2, requests.fileno()}:
        with contextlib.suppress(OSError):  # One was that of the listing.
            os.close(descriptor)
    if not sys.flags.safe_path:
        del sys.path[0]
    with contextlib.suppress(Exception):  # A worker imports it again, and reports the error.
        importlib.import_module(jobs)
    serve(requests)


def serve(requests: socket.socket) -> NoReturn:
    """Forks a child for each request, until the client closes the socket. The caller must have no other thread."""
    channel, folder, *descriptors = _fork_on_request(requests)
    with open(channel, "rb") as lines:  # noqa: PTH123
        request = json.loads(lines.readline())
    if request["new_session"]:
        os.setsid()
    os.fchdir(folder)
    os.close(folder)
    os.environ.clear()
    os.environ.update(request["env"])
    _renumber(descriptors, request["descriptors"])
    _reopen_standard_streams()
    sys.argv = request["argv"]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    sys.exit()


def _fork_on_request(requests: socket.socket) -> list[int]:
    """Runs the server's loop. It returns only in a child, with the descriptors that came with the request."""
    channels: dict[int, socket.socket] = {}
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready, _, _ = select.select([requests, signals], [], [])
        if signals in ready:
            signals.recv(1024)
            while channels and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with channels.pop(ended[0]) as channel:
                    _send_number(channel, os.waitstatus_to_exitcode(ended[1]))
        if requests in ready:
            _, descriptors, _, _ = socket.recv_fds(requests, 1, _MAX_DESCRIPTORS)
            if not descriptors:
                os._exit(0)
            with contextlib.suppress(OSError):  # If the fork fails, the client sees its channel close.
                if not (pid := os.fork()):
                    break
                channels[pid] = socket.socket(fileno=descriptors.pop(0))
                _send_number(channels[pid], pid)
            for descriptor in descriptors:
                os.close(descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    for own in (requests, signals, wakeup, *channels.values()):
        own.close()
    return descriptors


def _send_number(channel: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):  # The client has ended.
        channel.sendall(b"%d\n" % number)


def _renumber(descriptors: list[int], numbers: list[int]) -> None:
    """Gives each descriptor its number. They go by way of higher ones, since a number may be in use by another."""
    spare = max(*descriptors, *numbers) + 1
    for sources, targets in ((descriptors, higher := range(spare, spare + len(numbers))), (higher, numbers)):
        for source, target in zip(sources, targets, strict=True):
            os.dup2(source, target)
            os.close(source)


def _reopen_standard_streams() -> None:
    """Replaces the stream objects, which remember whether the server's files were terminals and could seek."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        buffering = 1 if name == "stderr" else -1
        new = os.fdopen(number, "w" if number else "r", buffering, old.encoding, old.errors, closefd=False)
        new.reconfigure(write_through=old.write_through)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
