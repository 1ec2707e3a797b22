"""What it costs to reach a provider through a driver."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, TCK, Figure, process, side_by_side

_REFERENCE = """
import sys
from tck import Adoption, Driver
from tck.backends import InProcess
from tck.reference.provider import ReferenceProvider, Store

store = Store()
seed, stop, start = store.seed, store.stop, store.start

def factory(endpoint):
    return ReferenceProvider(store)

python = Adoption("python", InProcess(), Driver.python(sys.executable, "drivers.py:factory"))
node = Adoption("node", InProcess(), Driver.node("correct.mjs"))
browser = Adoption("browser", InProcess(), Driver.browser("web/correct.mjs"))
go = Adoption("go", InProcess(), Driver.go({go!r}))
rust = Adoption("rust", InProcess(), Driver.rust({rust!r}))
java = Adoption("java", InProcess(), Driver.java({java!r}, "correct.Store"))
"""


def figures() -> Iterator[Figure]:
    """Whole commands, so the driver's start counts. Each provider declares all that its language can."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        correct = {
            language: str(ROOT / "tests/providers" / language / "correct") for language in ("go", "java", "rust")
        }
        correct["java"] = _class_path(Path(correct["java"]), folder / "dependencies")
        (folder / "drivers.py").write_text(_REFERENCE.format(**correct))
        (folder / "correct.mjs").write_bytes((ROOT / "tests/support/correct.mjs").read_bytes())
        (folder / "node_modules").symlink_to(ROOT / "examples/javascript/node_modules")
        for variable, driver in (("node", "the Node.js driver"), ("python", "Driver.python")):
            yield side_by_side(
                f"core suite through {driver} / in process",
                lambda target=f"{folder}/drivers.py:{variable}": _core_suite(target),
                lambda: _core_suite("tck.reference:in_process"),
                limit=2,
                rounds=15,
            )
        yield from _browser(folder)
        # The round that warms up also builds them.
        for variable, driver in (("go", "the Go driver"), ("java", "the Java driver"), ("rust", "the Rust driver")):
            yield side_by_side(
                f"core suite through {driver} / through the Node.js driver",
                lambda target=f"{folder}/drivers.py:{variable}": _core_suite(target),
                lambda: _core_suite(f"{folder}/drivers.py:node"),
                limit=2,
                rounds=15,
            )


def _class_path(project: Path, listing: Path) -> str:
    """Maven runs once here, so that the figure is the driver's own cost."""
    goals = ["test-compile", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"]
    subprocess.run(["mvn", "--batch-mode", "--quiet", *goals, f"-Dmdep.outputFile={listing}"], cwd=project, check=True)
    return os.pathsep.join([str(project / "build/classes"), listing.read_text()])


def _browser(folder: Path) -> Iterator[Figure]:
    """First the same provider for either SDK. Then one that stores answers, and so gets a new page each time."""
    source = (folder / "correct.mjs").read_text().replace("server-sdk", "web-sdk").replace('"server"', '"client"')
    (folder / "web").mkdir()
    (folder / "web/correct.mjs").write_text(source.replace("async resolve(", "resolve("))
    (folder / "web/node_modules").symlink_to(ROOT / "examples/web/node_modules")
    yield side_by_side(
        "core suite through the browser / through the Node.js driver",
        lambda: _core_suite(f"{folder}/drivers.py:browser"),
        lambda: _core_suite(f"{folder}/drivers.py:node"),
        limit=5,
        rounds=7,
    )
    yield side_by_side(
        "the same for OFREP's web provider, with a new page for each scenario / its Node.js provider",
        lambda: _core_suite(f"{ROOT}/examples/web_ofrep.py", "--expect-deviations"),
        lambda: _core_suite(f"{ROOT}/examples/js_ofrep.py", "--expect-deviations"),
        limit=5,
        rounds=3,
    )


def _core_suite(target: str, *options: str) -> float:
    return process(TCK, "run", target, "--suite", "core", *options).seconds
