"""What the tests share: the real command, and its reports read without any of our code."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import pytest

from tck.worker import forking

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
TCK = [sys.executable, "-P", "-m", "tck"]
SEVERITY = ["UNKNOWN", "PASSED", "SKIPPED", "PENDING", "UNDEFINED", "AMBIGUOUS", "FAILED"]


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def tck(*arguments, cwd=None, env=None, input="", **options):
    """Runs the command in a process of its own. `env` is added to the environment."""
    with TemporaryFile("w+") as stdin, ThreadPoolExecutor(2) as readers:
        stdin.write(input)
        stdin.seek(0)
        (out, stdout), (err, stderr) = os.pipe(), os.pipe()
        printed = readers.map(_read_to_the_end, (out, err))
        try:
            options |= {"stdin": stdin.fileno(), "stdout": stdout, "stderr": stderr}
            process = forking.server.start(
                [*TCK, *map(str, arguments)], cwd=cwd, env=os.environ | (env or {}), **options
            )
        finally:
            os.close(stdout)
            os.close(stderr)
        try:
            done = Finished(process.wait(), *printed)
        finally:
            process.kill()
    assert "provider-tck itself" not in done.err, done.err
    return done


def _read_to_the_end(descriptor):
    with os.fdopen(descriptor, encoding="utf-8") as pipe:
        return pipe.read()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8", newline="")
    return path


def require(present, what):
    """Outside CI a missing tool skips the test. In CI it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return present


def require_node(project=ROOT / "tests"):
    require((project / "node_modules").is_dir(), f"{project.name}/node_modules")
    return require(shutil.which("node"), "Node.js")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def messages(stream, kind=None):
    """All the messages of a stream file, or the bodies of those of one kind."""
    found = [json.loads(line) for line in Path(stream).read_text(encoding="utf-8").split("\n") if line]
    return found if kind is None else [message[kind] for message in found if kind in message]


def outcomes_by_cucumber_query(*streams):
    """For each stream, the worst status of each test case and their counts, by Cucumber's own library."""
    script = Path(__file__).with_name("query.mjs")
    done = subprocess.run([require_node(), script, *streams], capture_output=True, encoding="utf-8", check=True)
    return json.loads(done.stdout)


def official_messages_schema():
    require_node()
    return ROOT / "tests/node_modules/@cucumber/messages/messages.schema.json"
