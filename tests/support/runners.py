"""Reports whose streams are written by the real Cucumber runners, from the programs in tests/verification/runners.

Each program skips, in a before-hook, a scenario with a tag that is not in DECLARED. A step whose text holds FAILING
fails, those of EXTENSION do as they say, and all others pass. A runner writes no envelope, so that is made here.
"""

import functools
import os
import shutil
import subprocess

from filelock import FileLock

from support import ROOT, messages, require, require_node, write
from support.reports import Forgery, foreign_envelope, foreign_suite, runs_folder

PROGRAMS = ROOT / "tests/verification/runners"
LANGUAGES = ("go", "java", "javascript")
FAILING = "missing-flag"
_QUICK_START = "-XX:TieredStopAtLevel=1"
EXTENSION = """
    Feature: Their own
      Rule: Under a rule
        Background:
          Given a stable provider

        Scenario: Passing
          Then all is well

        Scenario: Skipping
          When it skips itself
          Then all is well

        Scenario: Pending
          When it is pending
          Then all is well

        Scenario: Undefined
          When nobody defined this
          Then all is well

        @variants
        Scenario: Declined
          Then all is well
"""


def runner_report(language, *, green=False):
    """A fresh copy, without @variants. Unless it is `green`, the scenarios about FAILING fail, and it has EXTENSION."""
    envelope = foreign_envelope(language, None, "@variants")
    command = _COMMANDS[language]()
    stream = runs_folder() / f"{language}-{'green' if green else 'red'}.ndjson"
    with FileLock(stream.with_suffix(".lock")):
        if not stream.exists():
            folder = stream.with_suffix("")
            shutil.copytree(foreign_suite() / "gherkin", folder / "gherkin", dirs_exist_ok=True)
            write(folder / "extensions/own.feature", EXTENSION)
            stream.write_bytes(_run(command, folder, envelope["declaration"]["declared"], green))
    report = Forgery(envelope, messages(stream))
    envelope["results"]["formatVersion"] = report.first("meta")["protocolVersion"]
    return report


def _run(command, folder, declared, green):
    # A token in the environment would make a runner publish, whatever else is set.
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith("CUCUMBER")}
    env |= {"CUCUMBER_PUBLISH_ENABLED": "false", "DECLARED": " ".join(declared)}
    env["FAILING"] = "nothing at all" if green else FAILING
    folders = ["gherkin"] if green else ["gherkin", "extensions"]
    done = subprocess.run(command(folders), cwd=folder, env=env, capture_output=True)
    assert done.returncode == (0 if green else 1) and done.stdout, done.stderr.decode()
    return done.stdout


def _build(language, *command):
    """Once for all tests."""
    done = runs_folder() / f"{language}.built"
    with FileLock(done.with_suffix(".lock")):
        if not done.exists():
            env = {"MAVEN_OPTS": _QUICK_START} | os.environ
            built = subprocess.run(command, cwd=PROGRAMS / language, env=env, capture_output=True, encoding="utf-8")
            assert built.returncode == 0, built.stdout + built.stderr
            done.touch()


@functools.cache
def _godog():
    program = runs_folder() / "godog"
    _build("go", require(shutil.which("go"), "Go"), "build", "-buildvcs=false", "-o", program)
    return lambda folders: [program, *folders]


@functools.cache
def _cucumber_jvm():
    java, maven = require(shutil.which("java"), "Java"), require(shutil.which("mvn"), "Maven")
    require(shutil.which("javac"), "A JDK")
    output = runs_folder() / "cucumber-jvm"
    _build("java", maven, "--batch-mode", "--quiet", f"-Doutput={output}", "compile", "dependency:build-classpath")
    class_path = os.pathsep.join([".", str(output / "classes"), (output / "classpath").read_text()])
    main = [java, _QUICK_START, "-cp", class_path, "io.cucumber.core.cli.Main", "--glue", "runner", "--no-summary"]
    return lambda folders: [*main, "--plugin", "message", *(f"classpath:{name}" for name in folders)]


@functools.cache
def _cucumber_js():
    node, program = require_node(), ROOT / "tests/node_modules/@cucumber/cucumber/bin/cucumber.js"
    require(program.is_file(), "cucumber-js")
    steps = PROGRAMS / "javascript/steps.mjs"
    return lambda folders: [node, program, "--import", steps, "--format", "message", *folders]


_COMMANDS = {"go": _godog, "java": _cucumber_jvm, "javascript": _cucumber_js}
