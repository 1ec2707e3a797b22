"""The Go and Java providers in tests/providers. Each is correct, unless the file $FLAW names what to do wrong."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from tck import Driver, Timeouts
from tck.backends import InProcess
from tck.conformance.options import RunOptions
from tck.conformance.plan import make_plan
from tck.providers.driver.building import Builder
from tck.providers.driver.maven import maven_class_path
from tck.reference.defects import our_defects
from tck.suite.jobs import adoption_of
from tck.worker.stack import Stack

from support import ROOT, require, write
from support.defect_trials import _failures
from support.drivers import target
from support.reports import runs_folder

GO, JAVA = ROOT / "tests/providers/go/correct", ROOT / "tests/providers/java/correct"
LANGUAGES = ("go", "java")
# An event that is due comes at once, and the wait for one that is not is all that a short time limit shortens.
_TIMEOUTS = Timeouts(event=0.5, ready=30, call=30, quiet=0.05)


def require_toolchain(language):
    programs = {"go": {"go": "Go"}, "java": {"java": "Java", "javac": "A JDK", "mvn": "Maven"}}[language]
    for program, name in programs.items():
        require(shutil.which(program), name)


def correct_driver(language, flaw_file=None):
    require_toolchain(language)
    env = {"FLAW": flaw_file} if flaw_file else {}
    return Driver.go(GO, env=env) if language == "go" else Driver.java(java_class_path(), "correct.Store", env=env)


def flawed_target(folder, language, flaw):
    """An adoption file for the provider with that flaw. A Driver's repr leaves `env` out."""
    driver = repr(correct_driver(language)).removesuffix(")")
    return target(folder, odd=f"{driver}, env={{'FLAW': {str(write(folder / 'flaw', flaw))!r}}})")


def java_class_path():
    """The correct provider's classes, the SDK and its logger. Maven runs once for all tests."""
    folder = runs_folder() / "java"
    with FileLock(folder.with_suffix(".lock")):
        if not (listing := folder / "class-path").exists():
            folder.mkdir()
            entries = maven_class_path(Builder("The tests' provider", os.environ, str, 1), JAVA / "pom.xml", folder)
            listing.write_text(os.pathsep.join(map(str, entries)))
    return listing.read_text().split(os.pathsep)


def twins(host, language, folder, globs):
    """A worker's job. For each Python defect, the scenarios among its globs that fail it, and that fail its twin."""
    flaw_file, found = Path(folder) / "flaw", {}
    defects = {defect.provider.__name__: defect.provider for defect in our_defects()}
    driver = correct_driver(language, flaw_file)
    adoption = replace(adoption_of(defects["BlankName"]), backend=InProcess(), provider=driver, timeouts=_TIMEOUTS)
    far = make_plan(host, Stack(host, adoption), RunOptions())
    with far.stack.opened():
        for name, patterns in globs.items():
            flaw_file.write_text(name)
            near = make_plan(host, Stack(host, adoption_of(defects[name])), RunOptions())
            tried = [
                scenario
                for scenario in far.scenarios
                if any(map(scenario.is_named_by, patterns)) and not far.stack.inexpressible.keys() & scenario.tags
            ]
            with near.stack.opened():
                in_python = _failures(host, near, tried)
            found[name] = [
                sorted(id for id, failed in outcomes.items() if failed)
                for outcomes in (in_python, _failures(host, far, tried))
            ]
    return found
