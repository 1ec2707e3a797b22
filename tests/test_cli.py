"""The table of commands."""

import itertools
import subprocess
import sys

import click
import pytest

from tck.cli import COMMANDS, cli

from support import write
from support.commands import invoke


def commands_in(group, *words):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands_in(command, *words, name)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_line_in_the_table_is_the_first_of_its_help(name):
    command = cli.get_command(None, name)
    assert (command.name, command.help.splitlines()[0]) == (name, COMMANDS[name][1])


def test_a_worker_does_not_load_the_parents_libraries():
    """A run starts many workers, and each would pay for them."""
    unwanted = ["pydantic", "rich", "httpx", "click"]
    script = f"import sys, tck.worker.main, tck.conformance.jobs; print([n for n in {unwanted} if n in sys.modules])"
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"


def test_every_option_that_is_given_twice_is_applied_twice_or_refused(tmp_path):
    refused = set()
    for words, command in commands_in(cli):
        for option in (param for param in command.params if isinstance(param, click.Option)):
            spellings = [*option.opts, *option.secondary_opts]
            for first, second in itertools.product(spellings, repeat=2):
                twice = [first, second] if option.is_flag else [first, "1", f"{second}{'=' * (len(second) > 2)}2"]
                done = invoke(*words, *twice, "--help", cwd=tmp_path)
                if option.multiple or (option.is_flag and not option.secondary_opts):
                    assert done.code == 0, (words, twice)
                else:
                    assert (done.code, "is given 2 times" in done.err, first in done.err) == (2, True, True), twice
                    refused.add(" ".join([*words, first]))
    assert refused >= {"verify --policy", "run --no-expect-deviations", "suite export -o", "driver check --format"}


def test_a_value_that_looks_like_an_option_is_no_repeat(tmp_path):
    done = invoke("verify", "--policy", "--policy", "--", "--policy", cwd=tmp_path)
    assert (done.code, "is given" in done.err, "Cannot read --policy" in done.err) == (2, False, True)


def test_a_setting_in_both_its_spellings_is_refused(tmp_path):
    write(tmp_path / "pyproject.toml", "[tool.tck]\nexpect-deviations = false\nexpect_deviations = true\n")
    done = invoke("run", "tck.reference", cwd=tmp_path)
    assert (done.code, "both expect_deviations and expect-deviations" in done.err) == (2, True)
