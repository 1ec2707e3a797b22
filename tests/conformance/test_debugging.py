"""Finding the line, and running it again."""

import re
import shlex
import subprocess
import time

import pytest

from support import TCK, tck, write
from support.adoptions import adoption

FLOAT = "core/evaluation/a-flag-resolves-to-its-value/float-flag,Float,7.5,0.5"
BUGGY = """
class Provider(ReferenceProvider):
    def convert(self, value, type):
        reply = {"value": value}
        if type == "float" and (how := os.environ.get("HOW")):
            if how == "stop":
                breakpoint()
            elif how == "hang":
                time.sleep(60)  # hangs
            else:
                return reply["variant"] if how == "raise" else 0.25  # raises
        return super().convert(value, type)
"""


def place(file, comment):
    [number] = [n for n, line in enumerate(file.read_text().splitlines(), 1) if line.endswith(comment)]
    return f"{file.name}:{number}"


@pytest.fixture(params=["in process", "behind a driver"])
def target(request, tmp_path):
    """The file that holds the provider. The adoption is conformance.py."""
    limits = "Timeouts(call=1, ready=5)"
    if request.param == "in process":
        return adoption(tmp_path, BUGGY, timeouts=limits)
    file = adoption(
        tmp_path,
        BUGGY + "def factory(endpoint):\n    store.seed(endpoint.flags)\n    return Provider(store)",
        "mine.py",
    )
    driver = 'Driver.python(sys.executable, "mine.py:factory")'
    adoption(tmp_path, "from tck import Driver", backend="InProcess()", provider=driver, timeouts=limits)
    return file


def test_a_failure_shows_the_providers_frames_though_the_client_swallowed_the_exception(target):
    done = tck("run", "--partial", "--only", FLOAT, cwd=target.parent, env={"HOW": "raise"})
    frames = re.findall(r"(\S+:\d+) in \w+$", done.out, re.MULTILINE)
    assert frames[-1] == place(target, "# raises")
    assert [frame for frame in frames[:-1] if not frame.startswith("tck/reference/provider.py:")] == []


def test_a_hang_shows_where_the_provider_waits(tmp_path):
    target = adoption(tmp_path, BUGGY, timeouts="Timeouts(call=0.5)")
    done = tck("run", "--partial", "--only", FLOAT, cwd=tmp_path, env={"HOW": "hang"})
    assert f"{place(target, '# hangs')} in convert" in done.out


def test_a_breakpoint_gives_a_prompt_and_the_time_limits_wait(target, monkeypatch):
    monkeypatch.setenv("HOW", "stop")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([*TCK, "run", "--partial", "--only", FLOAT], cwd=target.parent, text=True, **pipes) as run:
        assert "convert()" in run.stdout.readline()
        time.sleep(2.5)
        out, _ = run.communicate("p reply\ncontinue\n")
    assert (run.returncode, "{'value': 0.5}" in out, "1 passed" in out) == (0, True, True), out


@pytest.mark.parametrize(
    ("options", "words"), [((), "this run has no debugger"), (("--partial",), "debugger was quit")]
)
def test_a_breakpoint_is_never_the_providers_error(target, options, words):
    done = tck("run", "--suite", "core", *options, cwd=target.parent, env={"HOW": "stop"}, input="quit\n")
    assert (done.code, words in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("how", "command", "seen"), [("raise", "p reply", "{'value': 0.5}"), ("wrong", "p flag_key", "'float-flag'")]
)
def test_pdb_stops_at_the_exception_or_steps_into_a_wrong_answer(target, how, command, seen):
    done = tck("run", "--pdb", "--only", FLOAT, cwd=target.parent, env={"HOW": how}, input=f"{command}\ncontinue\n")
    assert (done.code, f"(Pdb) {seen}" in done.out) == (1, True), done.out


def test_last_failed_runs_what_failed_until_it_passes_and_x_stops_at_the_first(tmp_path):
    adoption(tmp_path, BUGGY)

    def run(*options, how="wrong"):
        done = tck(
            "run",
            "--suite",
            "core",
            *options,
            "--format",
            "json",
            cwd=tmp_path,
            env={"HOW": how, "TCK_CACHE_DIR": str(tmp_path / "cache")},
        )
        [result] = done.json["runs"] if done.out else [{"tally": {}}]
        return done.code, result["tally"].get("passed"), result["tally"].get("failed")

    assert run("--last-failed") == (2, None, None)
    _, _, failed = run()
    assert failed > 2
    assert run("--last-failed") == (1, 0, failed)
    assert run("--last-failed", "-x") == (1, 0, 1)
    assert run("--last-failed", how="") == (0, failed, 0)
    assert run("--last-failed", how="") == (2, None, None)


def test_the_repeat_line_fails_again_whatever_the_defaults_are(tmp_path):
    known = '[KnownDeviation("Text", scenarios=["extended/values/*float"])]'
    adoption(tmp_path, BUGGY, known_deviations=known)
    write(tmp_path / "pyproject.toml", '[tool.tck]\nsuite = "core"\nexpect-deviations = true')
    options = ("--suite", "full", "--no-expect-deviations", "--partial", "--only", "extended/values/*float")
    first = tck("run", *options, cwd=tmp_path, env={"HOW": "wrong"})
    again = tck(*shlex.split(re.search(r"repeat: +tck (.*)", first.out)[1]), cwd=tmp_path, env={"HOW": "wrong"})
    assert (again.code, "0 passed, 1 failed" in again.out) == (1, True), again.err
