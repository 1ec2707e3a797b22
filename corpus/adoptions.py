"""Writes an adoption for a re-enactment, with every capability that its correct base has."""

from __future__ import annotations

from pathlib import Path

from corpus import BUILD
from corpus.demonstrations import base_of
from corpus.parts import Language, Part
from corpus.projects import java_class_path, javascript_project

# The usual time limits, since those of `tck suite mutate` would catch a provider that is only slow.
_PYTHON = """
from tck import Capability, Timeouts
from tck.core.adoption import with_changes
from tck.suite.jobs import adoption_of, opted_into
from {module} import {name} as Provider

adoption = with_changes(
    adoption_of(Provider, capabilities=Capability.declarable() | opted_into(Provider)),
    timeouts=Timeouts(),
    parallel=True,
)
"""
_DRIVER = """
from tck import Adoption, Capability, Driver
from tck.backends import Embedded, InProcess

adoption = Adoption("corpus", {backend}(), {driver}, capabilities=Capability.declarable(), parallel=True)
"""
_CORRECT = "CorrectProvider"


def adoption_file(part: Part, name: str) -> Path:
    language = part.languages[name]
    if language == "python":
        return python_file(part, part.classes[name])
    return _write(part, name, _driver(part, language, name))


def python_file(part: Part, provider: type) -> Path:
    return _write(part, provider.__name__, _python(provider))


def base_files(part: Part) -> dict[str, Path]:
    """Adoptions of the correct providers, made in the same way. A catch means nothing unless these pass."""
    bases = (defect.demonstration.fixed or base_of(defect) for defect in part.classes.values())
    sources = {base.__name__: _python(base) for base in bases}
    for language in sorted(set(part.languages.values()) - {"python"}):
        sources[f"Correct{language.title()}"] = _driver(part, language, _CORRECT)
    return {name: _write(part, name, source) for name, source in sources.items()}


def _write(part: Part, name: str, source: str) -> Path:
    path = BUILD / part.package / f"adopt_{name}.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source, encoding="utf-8")
    return path


def _python(provider: type) -> str:
    return _PYTHON.format(module=provider.__module__, name=provider.__name__)


def _driver(part: Part, language: Language, name: str) -> str:
    env = {"DEFECT": name}
    if language == "go":
        driver = f"Driver.go({str(part.folder / 'go')!r}, env={env})"
    elif language == "java":
        driver = f"Driver.java({java_class_path(part)}, 'correct.Defects', env={env})"
    else:
        driver = f"Driver.{language}({str(_module(part, language, name))!r})"
    return _DRIVER.format(backend="Embedded" if language == "browser" else "InProcess", driver=driver)


def _module(part: Part, language: Language, name: str) -> Path:
    correct = "correct" if language == "node" else "correct-web"
    lines = [
        f'import {{ {name} }} from "./{correct if name == _CORRECT else language}.mjs";',
        'export { seed, start, stop } from "./correct.mjs";' if language == "node" else "",
        f"export default (endpoint) => new {name}(endpoint);",
    ]
    path = javascript_project(part, language) / f"{name}.mjs"
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
