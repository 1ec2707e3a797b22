"""What it costs to reach a provider through a driver."""

from __future__ import annotations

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
go = Adoption("go", InProcess(), Driver.go({go!r}))
java = Adoption("java", InProcess(), Driver.java({java!r}, "correct.Store"))
"""


def figures() -> Iterator[Figure]:
    """Whole commands, so the driver's start counts. Each provider declares all that its language can."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        correct = {language: str(ROOT / "tests/providers" / language / "correct") for language in ("go", "java")}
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
        # The round that warms up also builds them.
        for variable, driver in (("go", "the Go driver"), ("java", "the Java driver")):
            yield side_by_side(
                f"core suite through {driver} / through the Node.js driver",
                lambda target=f"{folder}/drivers.py:{variable}": _core_suite(target),
                lambda: _core_suite(f"{folder}/drivers.py:node"),
                limit=2,
                rounds=15,
            )


def _core_suite(target: str) -> float:
    return process(TCK, "run", target, "--suite", "core").seconds
