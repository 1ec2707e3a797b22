"""A command that ends normally leaves nothing in the temporary folder."""

from support import EXAMPLES, tck
from support.adoptions import adoption, suite_folder
from support.commands import invoke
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


def test_a_worker_that_dies_leaves_nothing(tmp_path):
    target = adoption(tmp_path, DIES, provider="factory")
    assert left_by(tmp_path, "run", target, "--suite", suite_folder(tmp_path)) == (1, [])


def test_a_worker_that_dies_in_an_exploration_leaves_nothing(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setattr("tck.exploration.search._SHRINK_SECONDS", 0)  # Each candidate would need a new process.
    done = invoke("explore", adoption(tmp_path, DIES, provider="factory", capabilities="set()"), "--examples", 1)
    assert (done.code, list(temporary.iterdir())) == (1, [])


def test_a_browser_leaves_nothing(tmp_path):
    web_project(tmp_path)
    assert left_by(tmp_path, "run", EXAMPLES / "web_in_memory.py", "--suite", suite_folder(tmp_path)) == (0, [])


def test_a_build_leaves_nothing(tmp_path):
    target = adoption(tmp_path, "from tck import Driver", backend="InProcess()", provider=repr(correct_driver("go")))
    assert left_by(tmp_path, "run", target, "--suite", suite_folder(tmp_path)) == (0, [])
