"""Turns an adoption's Driver into a command, a harness and, where its module has one, a backend."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from tck.backends.backend import Backend, InProcess, implements
from tck.core.adoption import Adoption, Timeouts
from tck.core.driver import Driver
from tck.core.errors import AdoptionError
from tck.core.observations import Context
from tck.core.targets import names_a_file
from tck.providers.driver.harness import DriverHarness, Link
from tck.providers.driver.process import Launch

_NODE_DRIVER = Path(__file__).parents[1] / "node" / "main.mjs"
_PYTHON_DRIVER = Path(__file__).parents[1] / "python" / "main.py"
# They are meant for our interpreter, and would bring its packages into the other.
_PYTHON_VARIABLES = ("PYTHONPATH", "PYTHONHOME")
_HINTS = {
    "node": "Install Node.js 18 or later, or name it with Driver.node(…, executable=).",
    "python": "Name an interpreter or a virtual environment. A relative path starts at the adoption's file.",
    "own": "A relative path starts at the adoption's file, and a bare name is looked up on PATH.",
}


def driver_harness(
    adoption: Adoption, base: Context | None, timeouts: Timeouts, scale: float, redact: Callable[[str], str]
) -> DriverHarness:
    provider, unavailable = adoption.provider, adoption.unavailable_provider
    if not isinstance(provider, Driver) or not isinstance(unavailable, (Driver, type(None))):
        hint = "A driver's module can also export a factory that is named `unavailable`."
        raise AdoptionError("provider= and unavailable_provider= must both be a Driver, or neither.", hint)

    def link(driver: Driver) -> Link:
        return Link(_launch(driver, adoption.folder, redact), base, timeouts, scale)

    return DriverHarness(link(provider), link(unavailable) if unavailable else None, base, timeouts)


def exported_backend(backend: Backend, link: Link) -> Backend | None:
    """What takes the place of a bare `InProcess()`, if the driver's module exports any of its functions."""
    names = ("seed", "stop", "start")
    exports = link.handshake.exports.intersection(names)
    if type(backend) is not InProcess or any(implements(backend, name) for name in names) or not exports:
        return None
    if ("stop" in exports) != ("start" in exports):
        raise AdoptionError(f"{link.launch.name} must export both stop and start, or neither.")
    functions = {name: getattr(link, name) for name in exports}
    return InProcess(**functions, description=backend.description, missing_flags=backend.missing_flags)


def _launch(driver: Driver, folder: Path, redact: Callable[[str], str]) -> Launch:
    cwd = folder / (driver.cwd or "")
    if not cwd.is_dir():
        raise AdoptionError(f"The driver's cwd= is {cwd}, which is no folder.")
    dropped = _PYTHON_VARIABLES if driver._tck_kind == "python" else ()
    env = {name: text for name, text in os.environ.items() if name not in dropped} | driver.env
    argv = [_program(driver, folder, env.get("PATH")), *driver.argv[1:]]
    if driver._tck_kind == "node":
        argv += [str(_NODE_DRIVER), _file(folder, driver._tck_source)]
    elif driver._tck_kind == "python":
        source, _, function = driver._tck_source.rpartition(":")
        argv += [str(_PYTHON_DRIVER), f"{_file(folder, source) if names_a_file(source) else source}:{function}"]
    # Further arguments may hold credentials.
    name = f"The driver for {driver._tck_source}" if driver._tck_source else f"The driver {driver.argv[0]}"
    return Launch(name, argv, env, cwd, redact)


def _program(driver: Driver, folder: Path, search_path: str | None) -> str:
    """Links are not followed: a virtual environment's interpreter is one."""
    given = driver.argv[0]
    path = folder / os.path.expanduser(given)  # noqa: PTH111 (pathlib's raises for an unknown user)
    if driver._tck_kind == "python" and (path / "pyvenv.cfg").is_file():
        return str(path / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    is_bare = Path(given).name == given
    if is_bare and (found := shutil.which(given, path=search_path)):
        return str(Path(found).absolute())
    if not path.is_file():
        problem = f"{given} is not on PATH" if is_bare else f"there is no program {path}"
        raise AdoptionError(f"The driver cannot be started: {problem}.", _HINTS[driver._tck_kind])
    return str(path)


def _file(folder: Path, name: str) -> str:
    if not (path := folder / name).is_file():
        raise AdoptionError(
            f"The driver's module {path} is not a file.", "A relative path starts at the adoption's file."
        )
    return str(path)
