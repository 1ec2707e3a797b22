"""Builds the author's Maven project, and compiles the Java driver against its class path. Each only after a change."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from tck.core.errors import AdoptionError, SetupError
from tck.providers.driver.building import Builder, digest

_SOURCES = Path(__file__).parents[1] / "java" / "src" / "main" / "java"
_SDK_CLASS = "dev/openfeature/sdk/OpenFeatureAPI.class"
_CLASS_PATH_HINT = "Give a Maven project's folder, or a class path with your factory and dev.openfeature:sdk on it."
# A driver is short-lived, so the optimising compiler would only take a core from it.
_QUICK_START = "-XX:TieredStopAtLevel=1"
_GOALS = (
    "test-compile",
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
    "org.apache.maven.plugins:maven-help-plugin:3.5.1:effective-pom",
)
_MAVEN_SETTINGS = ("JAVA_HOME", "MAVEN_ARGS", "MAVEN_OPTS")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def java_command(builder: Builder, java: str, project: Sequence[Path], factory: str) -> list[str]:
    project = [path.resolve() for path in project]
    pom = _pom_of(project)
    settings = [builder.env.get(name) for name in _MAVEN_SETTINGS]
    with builder.cache("java", project, java, _SOURCES, settings) as folder:
        class_path = _maven_class_path(builder, pom, folder) if pom else list(_expanded(project))
        classes = _compiled_driver(builder, java, class_path, folder)
    return [java, _QUICK_START, "-cp", _joined([classes, *class_path]), "tck.driver.Main", factory]


def _pom_of(project: Sequence[Path]) -> Path | None:
    """None for a class path."""
    if len(project) > 1:
        return None
    [path] = project
    if (pom := path if path.suffix == ".xml" else path / "pom.xml").is_file():
        return pom
    if not path.exists() and path.name != "*":
        raise AdoptionError(
            f"The driver's project {path} is not there.", "A relative path starts at the adoption's file."
        )
    if any(path.glob("build.gradle*")):
        hint = "Give its class path, as a list: `sourceSets.test.runtimeClasspath` holds it."
        raise AdoptionError(f"{path} is a Gradle project, which the driver does not build.", hint)
    return None


def _expanded(entries: Iterable[Path]) -> Iterator[Path]:
    for entry in entries:
        yield from sorted(entry.parent.glob("*.[jJ][aA][rR]")) if entry.name == "*" else [entry]


def _maven_class_path(builder: Builder, pom: Path, folder: Path) -> list[Path]:
    """Maven takes seconds to find that nothing has changed, so the files that it reads and writes are compared here."""
    record = folder / "maven.json"
    with contextlib.suppress(OSError, ValueError, KeyError):
        last = json.loads(record.read_text(encoding="utf-8"))
        if last["state"] == _state(map(Path, last["watched"])):
            return list(map(Path, last["classPath"]))
    record.unlink(missing_ok=True)
    listing = folder / "dependencies"
    listing.unlink(missing_ok=True)
    command = [_maven(builder, pom), "--batch-mode", "--non-recursive", "--file", str(pom), *_GOALS]
    options = [f"-Dmdep.outputFile={listing}", "-DoutputEncoding=UTF-8", "-Dstyle.color=never"]
    builder = replace(builder, env={"MAVEN_OPTS": _QUICK_START, **builder.env})
    output = builder.run([*command, *options], pom.parent, _maven_hint, _maven_errors)
    if (
        not (effective := re.search(r"^<project\b.*^</project>", output, re.MULTILINE | re.DOTALL))
        or not listing.exists()
    ):
        raise SetupError(f"Maven did not tell the class path of {pom}.", _CLASS_PATH_HINT)
    build = ElementTree.fromstring(effective[0]).iterfind("{*}build//*")
    named = [(re.sub(r".*}", "", element.tag), pom.parent / (element.text or "").strip()) for element in build]
    folders = dict(reversed(named))
    dependencies = listing.read_text(encoding="utf-8").strip().split(os.pathsep)
    class_path = [folders["testOutputDirectory"], folders["outputDirectory"], *map(Path, filter(None, dependencies))]
    watched = [pom, pom.parent / "src", folders["sourceDirectory"], folders["testSourceDirectory"], *class_path]
    watched += [parent / name for parent in pom.parents for name in ("pom.xml", ".mvn")]
    last = {"state": _state(watched), "watched": list(map(str, watched)), "classPath": list(map(str, class_path))}
    record.write_text(json.dumps(last), encoding="utf-8")
    return class_path


def _maven(builder: Builder, pom: Path) -> str:
    wrappers = (str(wrapper) for parent in pom.parents if (wrapper := parent / "mvnw").is_file())
    if maven := shutil.which("mvn", path=builder.env.get("PATH")) or next(wrappers, None):
        return maven
    raise AdoptionError(f"{builder.name} cannot be built: mvn is not on PATH.", "Install Maven, or give a class path.")


def _maven_errors(output: str) -> str:
    """Without its progress, and without its advice on how to run it."""
    output = _COLOUR.sub("", output)
    _, failed, errors = output.partition("BUILD FAILURE")
    lines = (errors if failed else output).partition("[ERROR] To see the full stack trace")[0].splitlines()
    return "\n".join(line for line in lines if not line.startswith("[INFO]") and line.strip() != "[ERROR]")


def _maven_hint(output: str) -> str | None:
    is_missing = "Could not resolve dependencies" in output
    return "If that is another module of your build, run `mvn install` on it first." if is_missing else None


def _compiled_driver(builder: Builder, java: str, class_path: Sequence[Path], folder: Path) -> Path:
    # The author's own classes make no difference to it.
    classes = folder / f"driver-{_state([_SOURCES, Path(java).resolve(), *filter(Path.is_file, class_path)])}"
    if classes.is_dir():
        return classes
    if not (sdk := next(filter(_holds_sdk, class_path), None)):
        raise AdoptionError(f"{builder.name} has no dev.openfeature:sdk on its class path.", _CLASS_PATH_HINT)
    beside = Path(java).resolve().parent
    if not (javac := shutil.which("javac", path=beside)):
        raise AdoptionError(
            f"{builder.name} cannot be built: there is no javac in {beside}.", "Install a JDK, 11 or later."
        )
    for old in folder.glob("driver-*"):
        shutil.rmtree(old, ignore_errors=True)
    (unfinished := folder / "driver-unfinished").mkdir()
    # Without invokedynamic for strings, the driver starts sooner.
    options = [f"-J{_QUICK_START}", "-XDstringConcat=inline", "-proc:none", "-nowarn", "-encoding", "UTF-8"]
    command: list[str | Path] = [javac, *options, "-cp", sdk, "-d", unfinished, *_SOURCES.rglob("*.java")]
    builder.run(command, folder, lambda _: "The driver needs Java 11 and dev.openfeature:sdk 1.15, or later.")
    return unfinished.rename(classes)


def _holds_sdk(entry: Path) -> bool:
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(entry) as jar:
        return _SDK_CLASS in jar.namelist()
    return (entry / _SDK_CLASS).is_file()


def _state(paths: Iterable[Path]) -> str:
    """Changes when any file in or under the paths does."""
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return digest(*((file, (held := file.stat()).st_size, held.st_mtime_ns) for file in files if file.is_file()))


def _joined(paths: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, paths))
