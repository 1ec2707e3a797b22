"""Runs an HttpStub's server in a fork of this process.

On a thread it would stop whenever the provider holds Python's global lock, and a new interpreter could not be given a
lambda or a closure. Only where forking is unsafe or impossible does it run on a thread.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import stat
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from tck.backends.stub_messages import Render, StubRequest
from tck.core.errors import SetupError

_OPEN_FILES = Path("/proc/self/fd")
_ANSWER_SECONDS = 30  # As for a control call. Only a frozen process takes that long.
_STOP_SECONDS = 3  # A `render` that hangs must not keep the run from ending.


class StubProcess:
    """The handle of a running StubServer. Once the server has ended, it has no requests and no error."""

    def __init__(self, render: Render, missing_flags: Mapping[str, str], host: str, tls: bool) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._asking = threading.Lock()
        self._pid: int | None = None
        self._thread: threading.Thread | None = None
        self.is_lost = False

        def serve() -> None:
            from tck.backends.server.stub import StubServer  # noqa: PLC0415 (a provider's own Python has no aiohttp)

            StubServer(render, missing_flags).serve(host, tls, theirs)

        if sys.platform == "linux" and _OPEN_FILES.is_dir():
            with theirs:
                self._pid = _fork(serve, theirs)
        else:
            self._thread = threading.Thread(target=serve, name="tck-stub", daemon=True)
            self._thread.start()

    def await_start(self, deadline: float) -> tuple[dict[str, int], bytes | None] | None:
        """Returns the ports by name, and the certificate if there is TLS. None if the server has not started."""
        started = self._receive(deadline - time.monotonic())
        if isinstance(started, SetupError):
            raise started
        return started  # type: ignore[no-any-return]

    def requests(self) -> list[StubRequest]:
        return self._ask("requests") or []

    def forget_requests(self) -> None:
        self._ask("forget")

    def render_error(self) -> SetupError | None:
        return self._ask("error")  # type: ignore[no-any-return]

    def close(self) -> None:
        with self._asking:
            self._pipe.close()
        if self._pid:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):  # Something else may reap our children.
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
        if self._thread:
            self._thread.join(_STOP_SECONDS)

    def _ask(self, question: str) -> Any:
        with self._asking:
            if self._pipe.closed:
                return None
            with contextlib.suppress(OSError):
                self._pipe.send(question)
            return self._receive(_ANSWER_SECONDS)

    def _receive(self, seconds: float) -> Any:
        with contextlib.suppress(EOFError, OSError):
            if self._pipe.poll(seconds):
                return self._pipe.recv()
        self._pipe.close()  # A late answer must not be taken for the next one.
        self.is_lost = True
        return None


def _fork(serve: Callable[[], None], pipe: Connection) -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    # Our other threads are idle, and no provider has been built yet.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if not pid:
        _become_server(serve, pipe)
    return pid


def _become_server(serve: Callable[[], None], pipe: Connection) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # A pipe or a socket must end when the parent closes it. Files stay open, since `render` may use them.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in {int(path.name) for path in _OPEN_FILES.iterdir()} - {1, 2, pipe.fileno()}:
            with contextlib.suppress(OSError):  # One was that of the listing.
                if stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
                    os.dup2(nowhere, descriptor)
        threading.Thread(target=_exit_with, args=[os.getppid()], daemon=True).start()
        serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _exit_with(parent: int) -> NoReturn:
    """Ends this process after its parent, even if `render` hangs or another fork holds the pipe open."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)
