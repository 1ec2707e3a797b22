"""Prepares the re-enactments that are not in Python, on top of the correct providers in tests/."""

from __future__ import annotations

import functools
import os
import shutil
from pathlib import Path

from corpus import BUILD, ROOT
from corpus.parts import Language, Part
from tck.providers.driver.building import Builder
from tck.providers.driver.maven import maven_class_path

# For each runtime: the folder that has its packages, and its correct provider.
_JAVASCRIPT = {"node": ("examples/javascript", "correct.mjs"), "browser": ("examples/web", "correct-web.mjs")}


@functools.cache
def javascript_project(part: Part, language: Language) -> Path:
    """A folder with the part's module, the correct provider and the SDK."""
    packages, correct = _JAVASCRIPT[language]
    folder = BUILD / part.package / language
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "node_modules").is_symlink():
        (folder / "node_modules").symlink_to(ROOT / packages / "node_modules")
    for source in (ROOT / "tests/support" / correct, part.folder / f"{language}.mjs", ROOT / "corpus/demonstrate.mjs"):
        shutil.copy(source, folder)
    return folder


@functools.cache
def java_class_path(part: Part) -> list[str]:
    """Builds a copy of the correct provider's project with the part's classes. Maven runs once for all defects."""
    folder = BUILD / part.package / "java"
    shutil.rmtree(folder, ignore_errors=True)
    project, output = folder / "project", folder / "output"
    shutil.copytree(ROOT / "tests/providers/java/correct", project, ignore=shutil.ignore_patterns("build"))
    shutil.copytree(part.folder / "java", project / "src/main/java/correct", dirs_exist_ok=True)
    output.mkdir()
    builder = Builder("The corpus's Java project", os.environ, str, 1)
    return [str(entry) for entry in maven_class_path(builder, project / "pom.xml", output)]


def demonstration_command(part: Part, language: Language) -> list[str | Path]:
    """A program that runs a language's demonstrations, prints the name of each, and fails if one does not hold."""
    if language == "go":
        return ["go", "test", "-C", part.folder / "go", "-count=1", "-v", "."]
    if language == "java":
        return ["java", "-cp", os.pathsep.join(java_class_path(part)), "correct.Demonstrations"]
    return ["node", javascript_project(part, language) / "demonstrate.mjs", language]
