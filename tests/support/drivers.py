"""Projects for drivers to run in, and a driver's harness without a worker around it."""

import contextlib
import os
import shutil
import sys
import textwrap
from pathlib import Path
from unittest import mock

from tck.backends import InProcess
from tck.core.adoption import Adoption, Driver, Endpoint, Timeouts
from tck.core.redaction import Redactor
from tck.files.temporary import CommandFolder
from tck.providers.driver.harness import driver_harness
from tck.suite.loading import load_suite

from support import EXAMPLES, ROOT, require, require_node, write

JAVASCRIPT = EXAMPLES / "javascript"
WEB = EXAMPLES / "web"
FLAGS = load_suite("core").flags
IMPORTS = "import sys\nfrom tck import *\nfrom tck.backends import InProcess\n"
REFERENCE = """
from tck.reference.provider import ReferenceProvider, Store

store = Store()
seed, stop, start = store.seed, store.stop, store.start
"""


@contextlib.contextmanager
def another_command():
    """Drivers are built once for each command. Outside this, the whole test process counts as one."""
    folder = CommandFolder()
    with mock.patch.dict(os.environ, folder.environment()), contextlib.ExitStack() as cleanup:
        cleanup.callback(folder.remove)
        yield


def node_project(folder):
    """The SDK is installed there, and correct.mjs is a provider that does everything right."""
    require_node(JAVASCRIPT)
    if not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(JAVASCRIPT / "node_modules")
        shutil.copy(Path(__file__).with_name("correct.mjs"), folder)
    return folder


def web_project(folder):
    """The same for the browser, with correct-web.mjs."""
    require_node(WEB)
    require(any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), "Chromium")
    if not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(WEB / "node_modules")
        shutil.copy(Path(__file__).with_name("correct-web.mjs"), folder)
    return folder


def node_module(folder, text, name="provider.mjs"):
    return Driver.node(write(node_project(folder) / name, text))


def node_provider(folder, members="", before="", name="provider.mjs"):
    """The correct JavaScript provider, with these class members in place of its own."""
    return node_module(
        folder,
        'import { CorrectProvider } from "./correct.mjs";\nexport { seed, stop, start } from "./correct.mjs";\n'
        f"{textwrap.dedent(before)}\nclass OddProvider extends CorrectProvider {{ {members} }}\n"
        "export default () => new OddProvider();\n",
        name,
    )


def python_provider(folder, members="pass", before="", interpreter=sys.executable, **options):
    """The same for the reference provider."""
    body = textwrap.indent(textwrap.dedent(members), "    ")
    text = f"{REFERENCE}\n{textwrap.dedent(before)}\nclass Odd(ReferenceProvider):\n{body}\n"
    path = write(folder / "odd.py", f"{text}\ndef factory(endpoint):\n    return Odd(store)\n")
    return Driver.python(interpreter, f"{path}:factory", **options)


def tampered(folder, change):
    """A real driver behind a relay. `change` is Python that may alter `request` and `reply`, or do anything else."""
    python_provider(folder)
    real = [sys.executable, str(ROOT / "tck/providers/python/main.py"), f"{folder / 'odd.py'}:factory"]
    relay = f"""
import json, os, subprocess, sys, time
driver = subprocess.Popen({real!r}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
for line in sys.stdin:
    request = json.loads(line)
    op = request["op"]
    print(line, end="", file=driver.stdin, flush=True)
    while "progress" in (reply := json.loads(driver.stdout.readline())):
        pass
{textwrap.indent(textwrap.dedent(change), "    ")}
    print(json.dumps(reply), flush=True)
"""
    return Driver([sys.executable, "-S", write(folder / "relay.py", relay)])


def target(folder, **adoptions):
    """An adoption file. Each value is a Driver, or the arguments that follow the backend, as source."""
    lines = [
        f"{name} = Adoption({name!r}, InProcess(), {given if isinstance(given, str) else repr(given)})"
        for name, given in adoptions.items()
    ]
    return write(folder / "conformance.py", IMPORTS + "\n".join(lines) + "\n")


def small_suite(folder, scenarios):
    write(folder / "suite/gherkin/small.feature", "Feature: Small\n" + textwrap.dedent(scenarios))
    write(folder / "suite/flags/canonical-flags.json", (ROOT / "features/flags/canonical.json").read_text())
    return folder / "suite"


def endpoint(folder, flags=FLAGS, ports=None):
    return Endpoint(flags, "127.0.0.1", ports or {}, None, lambda: folder)


@contextlib.contextmanager
def harness_for(driver, *, base=None, unavailable=None, secrets=(), scale=1, **timeouts):
    adoption = Adoption("odd", InProcess(), driver, unavailable_provider=unavailable)
    harness = driver_harness(adoption, base, Timeouts(**timeouts), scale, Redactor(secrets).text)
    try:
        yield harness
    finally:
        harness.close()


def begin(harness, folder):
    """What "a stable provider" does."""
    if "seed" in harness.link.handshake.exports:
        harness.link.seed(FLAGS)
    assert harness.build(endpoint(folder)).raised is None
    assert harness.register().raised is None
    return harness


@contextlib.contextmanager
def started(driver, folder, **options):
    with harness_for(driver, **options) as harness:
        yield begin(harness, folder)
