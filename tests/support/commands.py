"""Commands without the cost of a process."""

import contextlib

from click.testing import CliRunner

from tck.cli import cli

from support import Finished


def invoke(*arguments, cwd=None, env=None):
    """The command, in this process. `env` is added to the environment."""
    with contextlib.chdir(cwd or "."):
        done = CliRunner().invoke(cli, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert "provider-tck itself" not in done.stderr, done.stderr
    return Finished(done.exit_code, done.stdout, done.stderr)
