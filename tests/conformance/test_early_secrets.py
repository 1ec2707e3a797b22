"""Secrets are redacted while the target is still being imported, and under plain behave."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import ROOT, tck, write
from support.adoptions import adoption

SECRET = "sk-live-51d0c7be"
HEAD = "import os, sys\nfrom tck import Adoption\nfrom tck.backends import InProcess\n"
COMPUTED = f"{SECRET[::-1]!r}[::-1]"


def declared(secrets, more=""):
    return f"a = Adoption('a', InProcess(), lambda e: None, secrets={secrets}{more})\n"


# The source, and what the error must still show.
FAILED_IMPORTS = {
    "a later mistake": (declared(f"[{COMPUTED}]") + f"{{}}[{COMPUTED}]", "KeyError: '[redacted]'"),
    "a misspelt keyword": (declared(f"[{SECRET!r}]", ", capabilites=()"), "secrets=['[redacted]']"),
    "a refused argument": (f"print({COMPUTED})\n" + declared(f"iter([{COMPUTED}])", ", version=1"), "version="),
    "an argument that raises": (declared(f"[{SECRET!r}]", ", version=1 / 0"), "ZeroDivisionError"),
    "a syntax error": (declared(f"[{SECRET!r}]", " version"), "line 4"),
    "an earlier mistake": (f"KEY = {COMPUTED}\nint(KEY)\n" + declared("[KEY]"), "'[redacted]'"),
    "a later death": (declared(f"[{COMPUTED}]") + f"print('key', {COMPUTED}); os._exit(4)", "key [redacted]"),
    "an earlier death": (
        "KEY = os.environ['SDK_KEY']\nprint('key', KEY); os._exit(4)\n" + declared("[KEY]"),
        "key [redacted]",
    ),
    "a module that it imports": ("from shared import a", "secrets=['[redacted]']"),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("SDK_KEY", SECRET)
    write(tmp_path / "shared.py", HEAD + declared(f"[{SECRET!r}]", ", version=1 / 0"))


@pytest.mark.parametrize(("source", "shown"), FAILED_IMPORTS.values(), ids=FAILED_IMPORTS)
def test_a_failed_import_shows_no_secret(tmp_path, source, shown):
    finished = tck("run", write(tmp_path / "mine.py", HEAD + source))
    assert (finished.code, shown in finished.err) == (2, True), finished.err
    assert SECRET not in finished.out + finished.err


@pytest.mark.parametrize("command", [["explore"], ["backend", "check"], ["driver", "check"], ["run", "--discover"]])
def test_other_commands_show_no_secret_of_a_module_that_dies(tmp_path, command):
    write(tmp_path / "mine.py", HEAD + FAILED_IMPORTS["an earlier death"][0])
    finished = tck(*command, "mine", cwd=tmp_path)
    assert (finished.code, "key [redacted]" in finished.err) == (2, True), finished.err
    assert SECRET not in finished.out + finished.err


def python(*arguments, cwd=ROOT):
    done = subprocess.run([sys.executable, "-m", *map(os.fspath, arguments)], cwd=cwd, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_pytest_shows_no_secret_of_a_failed_import(tmp_path):
    write(tmp_path / "mine.py", HEAD + FAILED_IMPORTS["a misspelt keyword"][0])
    write(tmp_path / "test_mine.py", "import tck.pytest\ntest_it = tck.pytest.scenarios('mine.py')")
    _, out, err = python("pytest", "--showlocals", cwd=tmp_path)
    assert "secrets=['[redacted]']" in out
    assert SECRET not in out + err


def test_behave_shows_no_secret_of_a_failed_import(tmp_path):
    source = f"print('early', {COMPUTED}, flush=True)\n" + FAILED_IMPORTS["a later mistake"][0]
    target = write(tmp_path / "mine.py", HEAD + source)
    status, out, err = python("behave", "features/core/metadata.feature", "-D", f"target={target}")
    assert (status, "early [redacted]" in out, "KeyError: '[redacted]'" in out) == (1, True, True), out + err
    assert SECRET not in out + err


LEAKY = f"""
import logging, sys
KEY = {SECRET!r}
class Provider(ReferenceProvider):
    def initialize(self, context):
        print("printed", KEY)
        print("complained", KEY, file=sys.stderr)
        logging.error("logged %s", KEY)
        os.write(1, b"native " + KEY[:9].encode())
        os.write(1, KEY[9:].encode() + b"\\n")
        os.system("echo child $SDK_KEY >&2")
        raise OSError(f'refused {{KEY}} at "https://flags.test/?q=1"')
"""
STEPS = """
import os
from behave import then
@then("my step raises")
def mine(context):
    raise LookupError("own " + os.environ["SDK_KEY"])
"""


@pytest.mark.parametrize("capture", ["--capture", "--no-capture"])
def test_behave_prints_and_writes_no_secret(tmp_path, capture):
    write(tmp_path / "extensions/mine.feature", "Feature: Mine\n  Scenario: Mine\n    Then my step raises\n")
    write(tmp_path / "extensions/mine.py", STEPS)
    target = adoption(tmp_path, LEAKY, secrets="[KEY]", extensions="'extensions'")
    out = tmp_path / "out"
    formats = ["json", "pretty", "progress2", "progress3", "tck:Formatter"]
    options = [word for n, name in enumerate(formats) for word in ("-f", name, "-o", out / f"{n}.txt")]
    options += ["-f", "plain", capture, "-D", f"target={target}"]
    options += ["--junit", "--junit-directory", out] if capture == "--capture" else []
    status, *printed = python("behave", "features/core/metadata.feature", tmp_path / "extensions", *options)
    everything = "".join([*printed, *(path.read_text() for path in out.iterdir())])
    assert (status, SECRET in everything) == (1, False), everything
    for word in ("printed", "complained", "logged", "native", "child", "refused", "own"):
        assert f"{word} [redacted]" in everything
    assert "refused [redacted]" in json.dumps(json.loads((out / "0.txt").read_text()))
    failures = [node for path in out.glob("*.xml") for node in ElementTree.parse(path).iter("error")]
    assert [node.get("type") for node in failures] == ["LookupError"] * (capture == "--capture")


def test_json_that_behave_prints_stays_valid(tmp_path):
    target = adoption(tmp_path, LEAKY.replace("os.write(1", "os.write(2"), secrets="[KEY]")
    options = ["-f", "json", "--no-summary", "-D", f"target={target}"]
    _, out, _ = python("behave", "features/core/metadata.feature", *options)
    assert "https://flags.test/?[redacted]" in json.dumps(json.loads(out[out.index("[") :]))
