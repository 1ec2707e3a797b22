"""Installs a published release of a provider under build/, and writes an adoption for it."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from corpus import BUILD, ROOT

Registry = Literal["pypi", "npm", "go"]

_FACTORIES = ROOT / "corpus/factories"
# As in examples/: the providers are set to retry within 200 ms, so these limits leave room for a busy machine.
_ADOPTION = """
from tck import Adoption, Capability, Driver, Timeouts
from tck.backends import Embedded

adoption = Adoption(
    "release", Embedded(), {driver}, capabilities=Capability.declarable(), timeouts=Timeouts(event=4, ready=6, call=6)
)
"""


def release_adoption(registry: Registry, package: str, version: str, beside: Sequence[str], mode: str) -> Path:
    """Raises CalledProcessError if the release cannot be installed."""
    folder = BUILD / "releases" / re.sub(r"[^\w.]+", "-", " ".join([package.rpartition("/")[2], version, *beside]))
    if not (folder / ".ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        _install(folder, registry, package, version, beside)
        (folder / ".ready").touch()
    for factory in _FACTORIES.glob({"pypi": "*.py", "npm": "*.mjs", "go": "*.go"}[registry]):
        shutil.copy(factory, folder)
    call = {"pypi": 'python("venv", "pypi.py:factory"', "npm": 'node("npm.mjs"', "go": 'go("."'}[registry]
    path = folder / f"adopt_{mode.replace('-', '_')}.py"
    path.write_text(_ADOPTION.format(driver=f"Driver.{call}, env={ {'MODE': mode} })"), encoding="utf-8")
    return path


def _install(folder: Path, registry: Registry, package: str, version: str, beside: Sequence[str]) -> None:
    def run(*command: str) -> None:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8")

    if registry == "pypi":
        run(sys.executable, "-m", "venv", "--without-pip", "venv")
        run(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", f"{package}=={version}", *beside)
    elif registry == "npm":
        (folder / "package.json").write_text('{"private": true}', encoding="utf-8")
        run("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", f"{package}@{version}", *beside)
    else:
        shutil.copy(_FACTORIES / "factory.go", folder)
        run("go", "mod", "init", "factory")
        run("go", "get", f"{package}/pkg@{version}", *beside)
