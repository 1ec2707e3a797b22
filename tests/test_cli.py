"""The table of commands."""

import subprocess
import sys

import pytest

from tck.cli import COMMANDS, cli


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_line_in_the_table_is_the_first_of_its_help(name):
    command = cli.get_command(None, name)
    assert (command.name, command.help.splitlines()[0]) == (name, COMMANDS[name][1])


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from tck.cli import cli; cli(['--help'], standalone_mode=False)", ["tck.core.errors"]),
        ("import tck.conformance.command", ["pydantic", "rich", "behave", "openfeature"]),
        ("import tck.worker.main, tck.conformance.jobs", ["pydantic", "rich", "httpx", "click"]),
    ],
    ids=["help", "a run's parent, until its worker has started", "its worker"],
)
def test_what_is_slow_to_load_is_not_loaded_early(code, unwanted):
    script = f"{code}\nimport sys; print([name for name in {unwanted} if name in sys.modules])"
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"
