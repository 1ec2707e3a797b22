"""Forks the tests' commands and workers from processes that have imported provider-tck, which saves a second on each.

The documentation's tests, and those that start `TCK` themselves, use a new interpreter.
"""

import functools
import importlib
import itertools
import os
import socket
import subprocess
import sys
import tempfile

from tck.worker import forking

# Two, so that two commands in a row differ in their seed for hash(), as they do for a user.
_SERVERS = 2
_turns = itertools.count()


def _read_at_start_up(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LC_", "LANG", "TZ", "COVERAGE"))}


class Preloaded:
    """Has the interface of a ForkServer, and starts a new interpreter where a fork would behave differently."""

    def __init__(self):
        self._env = dict(os.environ)

    def start(self, argv, *, env, **options):
        starts_alike = _read_at_start_up(env) == _read_at_start_up(self._env)
        if sys.platform != "linux" or not starts_alike or "preexec_fn" in options:
            return subprocess.Popen(argv, env=env, **options)
        return self._server(next(_turns) % _SERVERS).start(argv, env=env, **options)

    @functools.cache  # noqa: B019
    def _server(self, _number):
        ours, theirs = socket.socketpair()
        with theirs:
            subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, stdout=subprocess.DEVNULL, env=self._env)
        return forking.ForkServer(ours)


def main():
    from tck.cli import COMMANDS, cli

    for name in COMMANDS:
        cli.get_command(None, name)
    for jobs in ("conformance", "equivalence", "exploration", "parity", "suite"):
        importlib.import_module(f"tck.{jobs}.jobs")
    tempfile.tempdir = None  # A test may set TMPDIR.
    forking.serve(socket.socket(fileno=os.dup(0)))


if __name__ == "__main__":
    main()
