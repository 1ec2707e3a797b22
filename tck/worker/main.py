"""The entry point of a worker process. It runs the parent's jobs, and exits when its input closes."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import importlib
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
from typing import IO, Any, NoReturn

from tck.core.errors import SetupError
from tck.worker.host import Host

_EXIT_HANDLERS_SECONDS = 3  # Enough for coverage to write its data.


def main() -> None:
    requests, replies = _take_standard_streams()
    sending = threading.Lock()

    def send(message: dict[str, Any]) -> None:
        with sending, contextlib.suppress(OSError):
            replies.write(json.dumps(message).encode() + b"\n")
            replies.flush()

    setup = json.loads(requests.readline() or sys.exit())
    sys.path += [entry for entry in setup["path"] if entry not in sys.path]
    host = Host(setup["target"], send, replies.fileno())
    for descriptor in setup["terminal"]:
        os.set_inheritable(descriptor, False)
    host.terminal = tuple(setup["terminal"]) or None
    send({"progress": None})  # After this first message, any line that is not JSON is faulthandler's.
    jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def listen() -> None:
        for line in requests:
            jobs.put(json.loads(line))
        _exit(host)

    def work() -> None:
        while True:
            request = jobs.get()
            send(_do(host, request["job"], request["arguments"]))

    faulthandler.enable(all_threads=False)
    for task in (listen, work, lambda: _keep_resetting_freeze_timer(host)):
        threading.Thread(target=task, name="tck-worker", daemon=True).start()
    host.watchdog.serve()


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Moves the pipes to the parent off stdin and stdout, where a provider's print() or input() would use them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    return requests, replies


def _do(host: Host, job: str, arguments: dict[str, Any]) -> dict[str, Any]:
    module, _, function = job.partition(":")
    try:
        do_job = getattr(importlib.import_module(module), function)
        return {"result": do_job(host, **arguments)}
    except SetupError as error:
        parts = {"message": error.message, "hint": error.hint, "detail": error.detail}
    except BaseException:
        message = "provider-tck itself failed. This is no fault of the provider's."
        parts = {"message": message, "hint": "Please report it, with this traceback.", "detail": traceback.format_exc()}
    return {"error": {name: text and host.redactor.text(text) for name, text in parts.items()}}


def _keep_resetting_freeze_timer(host: Host) -> None:
    while True:
        host.reset_freeze_timer()
        time.sleep(0.5)


def _exit(host: Host) -> NoReturn:
    try:
        host.close()
        # Coverage and temporary folders need atexit handlers, but one that joins a provider's thread may hang.
        handlers = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
        handlers.start()
        handlers.join(_EXIT_HANDLERS_SECONDS)
    finally:
        # If the parent was killed, nobody else will end what the provider spawned.
        if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


if __name__ == "__main__":
    main()
