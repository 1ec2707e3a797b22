"""A command that ends normally leaves nothing in the temporary folder."""

import pytest

from support import EXAMPLES, tck
from support.adoptions import adoption, suite_folder
from support.drivers import web_project
from support.languages import correct_driver

DIES = """
def factory(endpoint):
    (endpoint.tmp_path / "flags").write_text("")
    return Provider(store)

class Provider(ReferenceProvider):
    def resolve_string_details(self, *arguments, **keywords):
        os._exit(7)
"""


def left_by(tmp_path, *command):
    """The folder's path is too long for a socket in it, which Chromium needs."""
    (temporary := tmp_path / ("temporary" * 8)).mkdir()
    done = tck(*command, env={"TMPDIR": str(temporary)})
    assert done.code != 2, done.err
    return done.code, list(temporary.iterdir())


@pytest.mark.parametrize("command", ["run", "explore"])
def test_a_worker_that_dies_leaves_nothing(tmp_path, command):
    options = ("--suite", suite_folder(tmp_path)) if command == "run" else ("--examples", 1)
    assert left_by(tmp_path, command, adoption(tmp_path, DIES, provider="factory"), *options) == (1, [])


def test_a_browser_leaves_nothing(tmp_path):
    web_project(tmp_path)
    assert left_by(tmp_path, "run", EXAMPLES / "web_in_memory.py", "--suite", suite_folder(tmp_path)) == (0, [])


def test_a_build_leaves_nothing(tmp_path):
    target = adoption(tmp_path, "from tck import Driver", backend="InProcess()", provider=repr(correct_driver("go")))
    assert left_by(tmp_path, "run", target, "--suite", suite_folder(tmp_path)) == (0, [])
