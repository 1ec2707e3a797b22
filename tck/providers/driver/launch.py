"""Turns an adoption's `Driver` into a command line, and builds a compiled language's driver first."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tck.core.adoption import Driver
from tck.core.errors import AdoptionError
from tck.core.targets import names_a_file
from tck.files.temporary import command_folder
from tck.providers import surroundings
from tck.providers.driver.building import Builder
from tck.providers.driver.go import go_command
from tck.providers.driver.java import java_command
from tck.providers.driver.races import RaceLog
from tck.providers.driver.rust import rust_command

_NODE_DRIVER = Path(__file__).parents[1] / "node" / "main.mjs"
_BROWSER_DRIVER = Path(__file__).parents[1] / "browser" / "main.mjs"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_PYTHON_DRIVER = Path(__file__).parents[1] / "python" / "main.py"
# These are meant for our interpreter, and would bring its packages into the provider's.
_PYTHON_VARIABLES = ("PYTHONPATH", "PYTHONHOME")
# Go has no locale. That of a custom driver is left alone, since one that is not installed can change its encoding.
_WITH_A_LOCALE = ("node", "browser", "python", "java")
_HINTS = {
    "node": "Install Node.js 18 or later, or name it with Driver.node(…, executable=).",
    "browser": "Install Node.js 20 or later, or name it with Driver.browser(…, executable=).",
    "python": "Name an interpreter or a virtual environment. A relative path starts at the adoption's file.",
    "go": "Install Go 1.24 or later, or name it with Driver.go(…, executable=).",
    "java": "Install a JDK, 11 or later, or name its java with JAVA_HOME or Driver.java(…, executable=).",
    "rust": "Install Rust with rustup, or name its cargo with Driver.rust(…, executable=).",
    "custom": "A relative path starts at the adoption's file, and a bare name is looked up on PATH.",
}


@dataclass(frozen=True)
class Launch:
    """How to start a driver. `name` is its name in messages, and `redact` removes secrets from its output.

    A driver that cannot redirect its own standard streams `has_own_pipes`: the protocol then uses two more descriptors,
    whose numbers are in TCK_DRIVER_PIPES. Its stdin is empty, and its stdout goes to its stderr.
    """

    name: str
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    redact: Callable[[str], str]
    has_own_pipes: bool = False
    # True for the Python driver, which takes a terminal for its debugger and reports when a prompt opens and closes.
    can_debug: bool = False
    # True for the browser driver, which ends a provider's leftovers by reloading its page, and so needs no restart.
    isolates: bool = False
    # True for the Rust driver, which starts so quickly that each scenario gets a new one.
    is_single_use: bool = False
    # The names of the surroundings that it has.
    surrounded_by: frozenset[str] = frozenset()
    races: RaceLog | None = None


def launch_of(driver: Driver, folder: Path, redact: Callable[[str], str], scale: float, *, surrounded: bool) -> Launch:
    cwd = folder / (driver.cwd or "")
    if not cwd.is_dir():
        raise AdoptionError(f"The driver's cwd= is {cwd}, which is no folder.")
    dropped = _PYTHON_VARIABLES if driver._tck_kind == "python" else ()
    env = {name: text for name, text in os.environ.items() if name not in dropped} | driver.env
    wanted = surroundings.wanted_in(env) if surrounded else frozenset()
    races = None
    search_path = env.get("PATH")
    if driver._tck_kind == "java" and env.get("JAVA_HOME"):  # Maven compiles for that one.
        search_path = os.pathsep.join(filter(None, [str(Path(env["JAVA_HOME"], "bin")), search_path]))
    argv = [_program(driver, folder, search_path), *driver.argv[1:]]
    # The name leaves out the arguments, which may hold credentials.
    name = f"The driver for {driver._tck_source}" if driver._tck_source else f"The driver {driver.argv[0]}"
    builder = Builder(name, env, redact, scale)
    if driver._tck_kind == "node":
        argv += [str(_NODE_DRIVER), _file(folder, driver._tck_source)]
    elif driver._tck_kind == "browser":
        argv += [str(_BROWSER_DRIVER), _browser(driver, folder, env), _file(folder, driver._tck_source)]
        env["TMPDIR"] = str(command_folder())  # Chromium and Playwright leave folders there when they are killed.
    elif driver._tck_kind == "python":
        source, _, function = driver._tck_source.rpartition(":")
        argv += [str(_PYTHON_DRIVER), f"{_file(folder, source) if names_a_file(source) else source}:{function}"]
    elif driver._tck_kind == "go":
        # From Go 1.26 on, a panic then names the provider that started the goroutine.
        env = env | {"GODEBUG": ",".join(filter(None, [env.get("GODEBUG"), "tracebacklabels=1"]))}
        detects_races = surroundings.RACE_DETECTOR in wanted
        argv, races = go_command(builder, argv[0], folder / driver._tck_source, detects_races=detects_races)
    elif driver._tck_kind == "rust":
        argv, versions = rust_command(builder, argv[0], folder / driver._tck_source)
        env = env | versions
    elif driver._tck_kind == "java":
        argv = java_command(builder, argv[0], [folder / entry for entry in driver._tck_project], driver._tck_source)
    applies = {
        surroundings.TIME_ZONE: "TZ" not in driver.env,
        surroundings.LOCALE: driver._tck_kind in _WITH_A_LOCALE and "LC_ALL" not in driver.env,
        surroundings.RACE_DETECTOR: races is not None,
    }
    names = frozenset(name for name in wanted if applies[name])
    if driver._tck_kind == "java" and surroundings.LOCALE in names:
        argv[1:1] = [f"-Duser.language={surroundings.LANGUAGE}", f"-Duser.country={surroundings.COUNTRY}"]
    return Launch(
        name,
        argv,
        env | _variables_for(driver, names, races),
        cwd,
        redact,
        has_own_pipes=driver._tck_kind in ("go", "java", "rust") and os.name == "posix",
        can_debug=driver._tck_kind == "python",
        isolates=driver._tck_kind == "browser",
        is_single_use=driver._tck_kind == "rust",
        surrounded_by=names,
        races=races,
    )


def _variables_for(driver: Driver, names: frozenset[str], races: RaceLog | None) -> dict[str, str]:
    """Returns the environment that gives a driver these surroundings."""
    variables = {surroundings.VARIABLE: ",".join(sorted(names)) or "none"}
    if surroundings.TIME_ZONE in names:
        variables["TZ"] = surroundings.ZONE
    if surroundings.LOCALE in names and driver._tck_kind in ("node", "browser"):  # Node.js has its own locale data.
        variables["LC_ALL"] = f"{surroundings.LANGUAGE}_{surroundings.COUNTRY}.UTF-8"
    return variables | ({"GORACE": races.options} if races else {})


def _browser(driver: Driver, folder: Path, env: Mapping[str, str]) -> str:
    named = driver._tck_browser or env.get("TCK_BROWSER")
    for name in [named] if named else _BROWSERS:
        if found := shutil.which(name if Path(name).name == name else folder / name, path=env.get("PATH")):
            return str(Path(found).absolute())
    problem = f"there is no browser {named}" if named else "neither Chromium nor Chrome is on PATH"
    hint = "Install one, or name it with Driver.browser(…, browser=) or TCK_BROWSER. None is ever downloaded."
    raise AdoptionError(f"The driver cannot be started: {problem}.", hint)


def _program(driver: Driver, folder: Path, search_path: str | None) -> str:
    """Finds the driver's program. Symbolic links are kept, since a virtual environment's interpreter is one."""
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
