"""Builds the Go driver inside the author's module. It uses an overlay, so it never writes in the module."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from tck.core.errors import AdoptionError, SetupError
from tck.files.temporary import command_folder
from tck.providers.driver.building import Builder
from tck.providers.driver.races import RaceLog

_SOURCES = Path(__file__).parents[1] / "go"
_SDK = "github.com/open-feature/go-sdk"
_FACTORY = "NewProvider"
_EXAMPLE = f"Write: func {_FACTORY}(endpoint Endpoint) (openfeature.FeatureProvider, error)"
_EXPORT = re.compile(rf"^func\s+({_FACTORY}|Unavailable|Seed|Stop|Start)\s*\(", re.MULTILINE)
_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
# The driver is overlaid below the package, so that it may import an internal one.
_OVERLAID = "provider-tck-driver"
# With trimmed paths, a report would not show which frames are the standard library's.
_RACE_FLAGS = ("-race", "-trimpath=false")
_GLUE = """package main

import adoption {path}

func init() {{
\texports = map[string]any{{{exports}}}
}}
"""


def go_command(builder: Builder, go: str, package: Path, *, detects_races: bool) -> tuple[list[str], RaceLog | None]:
    """Builds the driver. It has a log of races if those are to be detected, and the detector works here."""
    if not package.is_dir():
        hint = "Name the folder of a Go package. A relative path starts at the adoption's file."
        raise AdoptionError(f"The driver's package {package} is not a folder.", hint)
    package = package.resolve()
    build = partial(_build, builder, go, package, detects_races)
    program, *library = builder.once(build, go, package, detects_races)
    if not library:
        return [str(program)], None
    return [str(program)], RaceLog(Path(tempfile.mkdtemp(prefix="races-", dir=command_folder()), "log"), library[0])


def _build(builder: Builder, go: str, package: Path, detects_races: bool, own_folder: Path) -> list[Path]:
    """Runs `go build`, which decides what is out of date. The program stays in the cache to save linking it again.

    Returns the program and, if it has the race detector, the folder of the standard library.
    """
    # With -mod=mod, go would edit the author's go.mod.
    flags = ["-mod=readonly"] if "-mod=mod" in builder.run([go, "env", "GOFLAGS"], package) else []
    listing = builder.run([go, "list", *flags, "-find", "-json=ImportPath,Name,GoFiles,CgoFiles"], package, _hint)
    glue = _glue(package, json.loads(listing))
    library = [Path(builder.run([go, "env", "GOROOT"], package).strip(), "src")] * (
        detects_races and _can_race(builder, go)
    )
    flags += _RACE_FLAGS if library else ()
    with builder.cache("go", package, go, _SOURCES, library) as folder:
        sources = [path for path in _SOURCES.glob("*.go") if not path.name.endswith("_test.go")]
        overlay = {str(package / _OVERLAID / path.name): str(path) for path in (*sources, folder / "exports.go")}
        (folder / "exports.go").write_text(glue, encoding="utf-8")
        (folder / "overlay.json").write_text(json.dumps({"Replace": overlay}), encoding="utf-8")
        program = folder / ("driver.exe" if os.name == "nt" else "driver")
        flags += ["-buildvcs=false", f"-overlay={folder / 'overlay.json'}", f"-o={program}"]
        builder.run([go, "build", *flags, f"./{_OVERLAID}"], package, _hint)
        copy = Path(shutil.copy(program, own_folder))
    return [copy if os.access(copy, os.X_OK) else program, *library]  # The temporary folder may be mounted noexec.


def _can_race(builder: Builder, go: str) -> bool:
    """Whether a program with the race detector builds and runs. It needs cgo, and does not start on every kernel."""
    with builder.cache("go", go, "race") as folder, contextlib.suppress(SetupError):
        (folder / "empty.go").write_text("package main\n\nfunc main() {}\n", encoding="utf-8")
        plain = replace(builder, env={**builder.env, "GOFLAGS": "", "GOWORK": "off", "GORACE": "atexit_sleep_ms=0"})
        plain.run([go, "run", *_RACE_FLAGS, "empty.go"], folder)
        return True
    return False


def _glue(package: Path, listing: dict[str, str]) -> str:
    if listing["Name"] == "main":
        hint = f"Put {_FACTORY} in a package with another name, in a folder of its own."
        raise AdoptionError(f"{package} is package main, which the driver cannot import.", hint)
    files = (*listing.get("GoFiles", ()), *listing.get("CgoFiles", ()))
    code = (_NOT_CODE.sub("", (package / name).read_text(encoding="utf-8", errors="replace")) for name in files)
    names = sorted({name for text in code for name in _EXPORT.findall(text)})
    if _FACTORY not in names:
        raise AdoptionError(f"The package {listing['ImportPath']} has no function {_FACTORY}.", _EXAMPLE)
    exports = ", ".join(f'"{name}": adoption.{name}' for name in names)
    return _GLUE.format(path=json.dumps(listing["ImportPath"]), exports=exports)


def _hint(output: str) -> str | None:
    if "go.mod file not found" in output:
        return "The package must be in a module. Run `go mod init NAME` and `go mod tidy`."
    if re.search(r"no required module|missing go\.sum entry|updates to go\.mod needed|cannot find module", output):
        return "Run `go mod tidy` in the module. The driver never edits go.mod or go.sum."
    if f"{_SOURCES.parent.name}/go/" in output or f"{_OVERLAID}/" in output:
        return f"The driver needs Go 1.24 and {_SDK} v1.16, or later."
    return None
