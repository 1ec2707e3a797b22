"""Forks the tests' commands and workers from processes that have imported provider-tck, which saves a second on each.

The documentation's tests, and those that start `TCK` themselves, use a new interpreter.
"""

import atexit
import importlib
import itertools
import os
import socket
import subprocess
import sys
import tempfile
import threading

from tck.worker import forking

# Two, so that two commands in a row differ in their seed for hash(), as they do for a user.
_SERVERS = 2


def _read_at_start_up(env):
    return {
        name: value
        for name, value in env.items()
        if name.startswith(("PYTHON", "LC_", "LANG", "TZ", "SSL_", "COVERAGE"))
    }


class Preloaded:
    """Has the interface of a ForkServer, and starts a new interpreter where a fork would behave differently."""

    def __init__(self):
        self._env, self._lock = dict(os.environ), threading.Lock()
        self._servers = itertools.cycle(self._new_server() for _ in range(_SERVERS))

    def start(self, argv, *, env, **options):
        starts_alike = _read_at_start_up(env) == _read_at_start_up(self._env)
        if sys.platform != "linux" or not starts_alike or "preexec_fn" in options:
            return subprocess.Popen(argv, env=env, **options)
        with self._lock:
            server = next(self._servers)
        return server.start(argv, env=env, **options)

    def _new_server(self):
        ours, theirs = socket.socketpair()
        with theirs:
            subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, stdout=subprocess.DEVNULL, env=self._env)
        return forking.ForkServer(ours)


def _subclasses(cls):
    return [found for child in cls.__subclasses__() for found in (child, *_subclasses(child))]


def _exit_without_freeing(status):
    """Exits as a child of multiprocessing does. Freeing every preloaded module would take half a second."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main():
    """Does once what every command and worker would do: imports, parsing our suites and building the models."""
    from tck.cli import COMMANDS, cli
    from tck.files.models import JsonModel
    from tck.report.attachments import RunFacts, ScenarioFacts
    from tck.suite.definitions import Definitions
    from tck.suite.loading import OUR_SUITES, load_suite

    for name in COMMANDS:
        cli.get_command(None, name)
    for jobs in ("conformance", "equivalence", "exploration", "parity", "suite"):
        importlib.import_module(f"tck.{jobs}.jobs")
    for library in ("httpx", "httpcore", "requests"):
        importlib.import_module(library)
    for model in (*_subclasses(JsonModel), RunFacts, ScenarioFacts):
        model.model_rebuild()
    for file in (file for name in OUR_SUITES for file in load_suite(name).files):
        list(Definitions.load([]).bindings_in(file))
    tempfile.tempdir = None  # A test may set TMPDIR.
    try:
        forking.serve(socket.socket(fileno=os.dup(0)))
    except SystemExit as end:
        _exit_without_freeing(end.code or 0)


if __name__ == "__main__":
    main()
