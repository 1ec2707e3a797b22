"""How the author's project and the Java driver are built."""

import os
import shutil
from pathlib import Path

import pytest

from tck import Driver
from tck.core.errors import SetupError
from tck.core.observations import Request

from support import ROOT, write
from support.drivers import harness_for, started
from support.languages import JAVA, correct_driver, require_toolchain

HUGE = Request("huge-integer-flag", "integer", 0)


@pytest.fixture(scope="module")
def class_path():
    """That of the correct provider: its test classes, its classes, the SDK and the SDK's logger."""
    with harness_for(correct_driver("java")) as harness:
        argv = harness.link.launch.argv
    return argv[argv.index("-cp") + 1].split(os.pathsep)[1:]


def refusal(driver):
    with pytest.raises(SetupError) as caught, harness_for(driver) as harness:
        harness.runtime()
    return str(caught.value)


def test_a_maven_project_is_built_against_its_own_sdk_and_only_after_a_change(tmp_path):
    require_toolchain("java")
    project = shutil.copytree(JAVA, tmp_path / "my project", ignore=shutil.ignore_patterns("build"))
    oldest = (ROOT / "tck/providers/java/pom.xml").read_text().partition("sdk</artifactId>")[2].split(">")[1]
    pom = write(project / "pom.xml", (JAVA / "pom.xml").read_text().replace("1.22.0</version", oldest))
    before, env = pom.read_bytes(), {"TCK_CACHE_DIR": tmp_path / "cache"}
    without_maven = Driver.java(project, "correct.Store", env=env | {"PATH": ""}, executable=shutil.which("java"))
    assert "mvn is not on PATH" in refusal(without_maven)

    for driver in (Driver.java(project, "correct.Store", env=env), without_maven):
        with started(driver, tmp_path) as harness:
            harness.link.stop()
            runtime, kinds = harness.runtime(), [event.kind for event in harness.events(0)]
            assert (runtime.sdk_version, harness.status(), kinds) == ("1.15.1", "stale", ["ready", "ready", "stale"])
            assert "@large-integers" in runtime.inexpressible
            assert harness.hooks(Request("string-flag", "string", "")).result[0]["implements"] == ["before"]

    write(project / "src/test/java/Broken.java", "class Broken { int count = undefined; }")
    said = refusal(Driver.java(project, "correct.Store", env=env))
    assert "Broken.java:[1,28] cannot find symbol" in said and "[INFO]" not in said
    assert pom.read_bytes() == before


def test_a_class_path_needs_no_maven_and_may_have_wildcards_and_gaps(class_path, tmp_path):
    for jar in (entry for entry in class_path if entry.endswith(".jar")):
        shutil.copy(jar, tmp_path)
    entries = os.pathsep.join([*class_path[:2], str(tmp_path / "*")]) + "\n"
    env = {"PATH": "", "TCK_CACHE_DIR": tmp_path / "cache"}
    with started(Driver.java(entries, "correct.Store", env=env, executable=shutil.which("java")), tmp_path) as harness:
        assert harness.evaluate([HUGE])[0].value == 2**53 - 1
        assert harness.link.handshake.exports == {"seed", "stop", "start"}


def test_what_is_missing_is_named(class_path, tmp_path):
    assert "There is no class correct.Shop" in refusal(Driver.java(JAVA, "correct.Shop"))
    assert "has no public method create" in refusal(Driver.java(JAVA, "correct.CorrectProvider"))
    assert "java is not on PATH" in refusal(Driver.java(JAVA, "a.B", env={"PATH": "", "JAVA_HOME": ""}))
    assert "is not there" in refusal(Driver.java(tmp_path / "none", "a.B"))
    assert "no dev.openfeature:sdk" in refusal(Driver.java([Path(class_path[1])], "correct.Store"))
    assert "is a Gradle project" in refusal(Driver.java(write(tmp_path / "build.gradle.kts", "").parent, "a.B"))
    runtime = write(tmp_path / "jre/java", "")
    assert "Install a JDK" in refusal(Driver.java(class_path, "correct.Store", executable=runtime))


@pytest.mark.parametrize(("project", "factory"), [(".", "Factory.java"), (".", "a/B"), ([], "a.B"), (7, "a.B")])
def test_arguments_that_cannot_be_meant_are_refused(project, factory):
    with pytest.raises(SetupError, match=r"names no class|is empty|must be text"):
        Driver.java(project, factory)
