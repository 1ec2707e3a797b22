"""Builds a Maven project, with the modules that it depends on, and returns its test class path."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from tck.core.errors import AdoptionError, SetupError
from tck.providers.driver.building import Builder

# These JVMs are short-lived, so the optimising compiler would only cost time. PerfData would leave files in /tmp.
JVM_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_EFFECTIVE_POM = "org.apache.maven.plugins:maven-help-plugin:3.5.1:effective-pom"
_CLASS_PATH = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NOISE = re.compile(
    r"\[INFO\]|\[\w+\]\s*$|\[ERROR\]\s+(To see the full stack|Re-run Maven|For more information about the errors"
    r"|\[Help \d+\]|-> \[Help|After correcting the problems|mvn <\w+> -rf)"
)


def maven_class_path(builder: Builder, pom: Path, folder: Path) -> list[Path]:
    """Builds the project, and returns its class path with the class folders copied into `folder`."""
    root = _root_of(pom)
    options = " ".join([*JVM_OPTIONS, builder.env.get("MAVEN_OPTS", "")])
    maven = replace(builder, env={**builder.env, "MAVEN_OPTS": options})
    program = _program(builder, pom)

    def run(start: Path, *arguments: str) -> None:
        modules = ["--projects", os.path.relpath(pom, start.parent), "--also-make"]
        command = [*program, "--batch-mode", "-Dstyle.color=never", "--file", str(start)]
        command += ["--non-recursive"] if start == pom else modules
        maven.run([*command, *arguments], start.parent, _hint, _errors, tool=Path(program[-1]).name)

    effective, listing = folder / "effective-pom.xml", folder / "dependencies"
    with builder.cache("java", root):  # Only for its lock: two commands must not build in one target folder at once.
        try:
            run(root, _EFFECTIVE_POM, f"-Doutput={effective}")
        except SetupError as error:
            if "Could not find the selected project in the reactor" not in (error.detail or ""):
                raise
            root = pom  # It is a module only in a profile that is not active.
            run(root, _EFFECTIVE_POM, f"-Doutput={effective}")
        # Maven lists a project after those that it depends on.
        *_, own = [_emptied_class_folders(project, pom) for project in _projects(effective, pom)]
        run(root, "test-compile", _CLASS_PATH, f"-Dmdep.outputFile={listing}", "-DoutputEncoding=UTF-8")
        dependencies = _written(listing, pom).decode().strip().split(os.pathsep)
        return [
            shutil.copytree(entry, folder / str(number), ignore_dangling_symlinks=True) if entry.is_dir() else entry
            for number, entry in enumerate([*own, *map(Path, filter(None, dependencies))])
            if entry.exists()
        ]


def _root_of(pom: Path, *below: Path) -> Path:
    """The outermost pom that has this one among its modules, or this one. Maven finds sibling modules only from it."""
    parent = _named_poms(pom, "{*}parent/{*}relativePath")
    for candidate in (*parent, *(folder / "pom.xml" for folder in pom.parents)):
        if candidate not in (pom, *below) and pom in _named_poms(candidate, ".//{*}modules/{*}module"):
            return _root_of(candidate, pom, *below)
    return pom


def _named_poms(pom: Path, element: str) -> list[Path]:
    """The poms that these elements name. Maven reports a pom that cannot be read, if the build needs it."""
    with contextlib.suppress(OSError, ValueError, LookupError, ElementTree.ParseError):
        paths = [pom.parent / (found.text or "").strip() for found in ElementTree.parse(pom).iterfind(element)]
        return [(path / "pom.xml" if path.is_dir() else path).resolve() for path in paths]
    return []


def _program(builder: Builder, pom: Path) -> list[str]:
    """Returns the Maven command. The project's wrapper is preferred, since it pins the version of Maven."""
    name = "mvnw.cmd" if os.name == "nt" else "mvnw"
    if wrapper := next((path for folder in pom.parents if (path := folder / name).is_file()), None):
        # A checkout from Windows or a zip file loses the permission to execute it.
        return [str(wrapper)] if os.access(wrapper, os.X_OK) else ["/bin/sh", str(wrapper)]
    if maven := shutil.which("mvn", path=builder.env.get("PATH")):
        return [maven]
    raise AdoptionError(f"{builder.name} cannot be built: mvn is not on PATH.", "Install Maven, or give a class path.")


def _projects(effective: Path, pom: Path) -> list[ElementTree.Element]:
    document = ElementTree.fromstring(_written(effective, pom))
    return document.findall("{*}project") or [document]


def _emptied_class_folders(project: ElementTree.Element, pom: Path) -> list[Path]:
    """Removes the project's two class folders, and returns their paths, the tests' first.

    Maven's incremental build keeps deleted resources, and misses a source that is replaced by an older file.
    `mvn clean` would also delete the user's jars and reports.
    """
    build, *folders = (
        pom.parent / project.findtext(f"{{*}}build/{{*}}{name}", "").strip()
        for name in ("directory", "testOutputDirectory", "outputDirectory")
    )
    for folder in folders:
        if build.resolve() in folder.resolve().parents:  # A folder elsewhere may hold files that no build makes again.
            shutil.rmtree(folder, ignore_errors=True)
    return folders


def _written(path: Path, pom: Path) -> bytes:
    if not path.is_file():
        hint = "Give the driver the class path instead, with your factory and dev.openfeature:sdk on it."
        raise SetupError(f"Maven did not report the class path of {pom}.", hint)
    return path.read_bytes()


def _errors(output: str) -> str:
    """Maven's errors and then its warnings, without progress, repeated lines, or advice on how to run it."""
    lines = dict.fromkeys(line.rstrip() for line in _COLOUR.sub("", output).splitlines() if not _NOISE.match(line))
    return "\n".join(sorted(filter(None, lines), key=lambda line: line.startswith("[WARN")))


def _hint(output: str) -> str | None:
    if "Could not resolve dependencies" in output:
        return "If that is a project of yours that no parent pom lists among its modules, run `mvn install` on it."
    return None
