"""Finds the class path of the author's project, and compiles the Java driver against the SDK on it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from tck.core.errors import AdoptionError
from tck.providers.driver.building import Builder
from tck.providers.driver.maven import JVM_OPTIONS, maven_class_path

_SOURCES = Path(__file__).parents[1] / "java" / "src" / "main" / "java"
_SDK_CLASS = "dev/openfeature/sdk/OpenFeatureAPI.class"
# Without invokedynamic for strings, the driver starts sooner.
_JAVAC_OPTIONS = ("-XDstringConcat=inline", "-proc:none", "-nowarn", "-encoding", "UTF-8")


def java_command(builder: Builder, java: str, project: Sequence[Path], factory: str) -> list[str]:
    project = [path.resolve() for path in project]
    pom = _pom_of(project)
    class_path = builder.once(partial(maven_class_path, builder, pom), pom) if pom else list(_expanded(project))
    classes = _compiled_driver(builder, java, class_path)
    return [java, *JVM_OPTIONS, "-cp", os.pathsep.join(map(str, [classes, *class_path])), "tck.driver.Main", factory]


def _pom_of(project: Sequence[Path]) -> Path | None:
    """The project's pom, or None if it is a class path."""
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


def _compiled_driver(builder: Builder, java: str, class_path: Sequence[Path]) -> Path:
    """The driver's classes, cached under the contents of its sources, the SDK and the JDK's release file."""
    if not (sdk := next(filter(_holds_sdk, class_path), None)):
        hint = "Give a Maven project's folder, or a class path with your factory and dev.openfeature:sdk on it."
        raise AdoptionError(f"{builder.name} has no dev.openfeature:sdk on its class path.", hint)
    beside = Path(java).resolve().parent
    if not (javac := shutil.which("javac", path=beside)):
        raise AdoptionError(
            f"{builder.name} cannot be built: there is no javac in {beside}.", "Install a JDK, 11 or later."
        )
    # JAVA_HOME is in the key for a javac that is only a shim.
    jdk = (javac, builder.env.get("JAVA_HOME"), _contents(beside.parent / "release"))
    with builder.cache("java", jdk, _JAVAC_OPTIONS, _contents(_SOURCES), _contents(sdk)) as folder:
        classes, unfinished = folder / "classes", folder / "unfinished"
        if not classes.is_dir():
            unfinished.mkdir(exist_ok=True)
            options = [*(f"-J{option}" for option in JVM_OPTIONS), *_JAVAC_OPTIONS]
            command: list[str | Path] = [javac, *options, "-cp", sdk, "-d", unfinished, *_SOURCES.rglob("*.java")]
            builder.run(command, folder, lambda _: "The driver needs Java 11 and dev.openfeature:sdk 1.15, or later.")
            unfinished.rename(classes)
    return classes


def _holds_sdk(entry: Path) -> bool:
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(entry) as jar:
        return _SDK_CLASS in jar.namelist()
    return (entry / _SDK_CLASS).is_file()


def _contents(path: Path) -> list[str]:
    """The hash of a file, or of each file in a folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]
