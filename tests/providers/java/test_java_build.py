"""How the author's project and the Java driver are built."""

import os
import shutil
from pathlib import Path

import pytest

from tck import Driver
from tck.core.errors import SetupError
from tck.core.observations import Request

from support import ROOT, write
from support.adoptions import adoption, outcomes, run_one, suite_folder
from support.drivers import another_command, harness_for, started
from support.languages import JAVA, java_class_path, require_toolchain

HUGE = Request("huge-integer-flag", "integer", 0)
WORDS = 'package a; public class Words { public static final String WORD = "%s"; }'
FACTORY = """
package a;

public class Factory extends dev.openfeature.sdk.NoOpProvider {
  public static dev.openfeature.sdk.FeatureProvider create() { return new Factory(); }

  static boolean has(String name) { return Factory.class.getResource(name) != null; }

  @Override
  public dev.openfeature.sdk.Metadata getMetadata() {
    return () -> Words.WORD + " " + has("/extra.txt") + " " + has("Extra.class");
  }
}
"""


@pytest.fixture(scope="module")
def class_path():
    require_toolchain("java")
    return java_class_path()


def refusal(driver):
    with pytest.raises(SetupError) as caught, harness_for(driver) as harness:
        harness.runtime()
    return str(caught.value)


def test_a_maven_project_is_built_against_its_own_sdk(tmp_path):
    require_toolchain("java")
    project = shutil.copytree(JAVA, tmp_path / "my project", ignore=shutil.ignore_patterns("build"))
    oldest = (ROOT / "tck/providers/java/pom.xml").read_text().partition("sdk</artifactId>")[2].split(">")[1]
    pom = write(project / "pom.xml", (JAVA / "pom.xml").read_text().replace("1.22.0</version", oldest))
    before, driver = pom.read_bytes(), Driver.java(project, "correct.Store", env={"TCK_CACHE_DIR": tmp_path / "cache"})
    without_maven = Driver.java(project, "correct.Store", env={"PATH": ""}, executable=shutil.which("java"))
    assert "mvn is not on PATH" in refusal(without_maven)

    with started(driver, tmp_path) as harness:
        harness.link.stop()
        runtime, kinds = harness.runtime(), [event.kind for event in harness.events(0)]
        assert (runtime.sdk_version, harness.status(), kinds) == ("1.15.1", "stale", ["ready", "ready", "stale"])
        assert "@large-integers" in runtime.inexpressible
        assert harness.hooks(Request("string-flag", "string", "")).result[0]["implements"] == ["before"]

    write(project / "src/test/java/Broken.java", "class Broken { int count = undefined; }")
    with another_command():
        said = refusal(driver)
    assert said.count("Broken.java:[1,28] cannot find symbol") == 1
    assert "[INFO]" not in said and "Re-run Maven" not in said
    assert pom.read_bytes() == before


def module(folder, rest):
    parent = "<groupId>tck.tests</groupId><artifactId>parent</artifactId><version>0</version>"
    parent = f"<parent>{parent}<relativePath>../parent</relativePath></parent>"
    head = f"<project><modelVersion>4.0.0</modelVersion>{parent}<artifactId>{folder.name}</artifactId>"
    write(folder / "pom.xml", f"{head}{rest}</project>")


def test_each_command_builds_sibling_modules_once_with_the_wrapper_and_keeps_nothing_stale(tmp_path):
    require_toolchain("java")
    settings = (JAVA / "pom.xml").read_text().partition("</version>")[2].replace("/build</dir", "/target</dir")
    write(
        tmp_path / "parent/pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><groupId>tck.tests</groupId><artifactId>parent</artifactId>"
        "<version>0</version><packaging>pom</packaging>"
        f"<modules><module>../app</module><module>../library</module><module>../unrelated</module></modules>{settings}",
    )
    library = (
        "<dependency><groupId>tck.tests</groupId><artifactId>library</artifactId><version>0</version></dependency>"
    )
    module(tmp_path / "app", f"<dependencies>{library}</dependencies>")
    module(tmp_path / "library", "")
    module(tmp_path / "unrelated", "")
    write(tmp_path / "unrelated/src/main/java/Broken.java", "This does not compile.")
    # It is not executable, as in a checkout from Windows.
    write(tmp_path / "mvnw", f'echo "$@" >>{tmp_path}/calls; exec mvn "$@"')
    words = write(tmp_path / "library/src/main/java/a/Words.java", WORDS % "first")
    resource = write(tmp_path / "library/src/main/resources/extra.txt", "")
    source = write(tmp_path / "app/src/test/java/a/Extra.java", "package a; class Extra {}")
    write(tmp_path / "app/src/test/java/a/Factory.java", FACTORY)
    report = write(tmp_path / "app/target/mine.txt", "kept")
    target = adoption(
        tmp_path,
        "from tck import Driver",
        backend="InProcess()",
        provider='Driver.java("app", "a.Factory")',
        capabilities="set()",
    )

    def provider_name():
        run = run_one(target, suite=suite_folder(tmp_path), workers=2)
        assert set(outcomes(run).values()) == {"failed"}  # It serves no flags, so fresh workers repeat them too.
        return run.report.envelope.provider.name

    assert provider_name() == "first true true"
    assert (tmp_path / "calls").read_text().count("test-compile") == 1

    resource.unlink()
    source.unlink()
    os.utime(write(words, WORDS % "older"), (1e9, 1e9))
    assert (provider_name(), report.read_text()) == ("older false false", "kept")


def test_what_the_wrapper_prints_when_it_fails_is_shown(tmp_path):
    require_toolchain("java")
    write(tmp_path / "pom.xml", "<project>")
    write(tmp_path / "mvnw", "#!/bin/sh\necho 'Failed to fetch Maven' >&2; exit 1").chmod(0o755)
    said = refusal(Driver.java(tmp_path, "a.B"))
    assert "mvnw exited with status 1" in said and "Failed to fetch Maven" in said


def test_a_class_path_needs_no_maven_and_may_have_wildcards_and_gaps(class_path, tmp_path):
    for jar in (entry for entry in class_path if entry.endswith(".jar")):
        shutil.copy(jar, tmp_path)
    entries = os.pathsep.join([*filter(os.path.isdir, class_path), str(tmp_path / "gap"), str(tmp_path / "*")]) + "\n"
    env = {"PATH": "", "TCK_CACHE_DIR": tmp_path / "cache"}
    with started(Driver.java(entries, "correct.Store", env=env, executable=shutil.which("java")), tmp_path) as harness:
        assert harness.evaluate([HUGE])[0].value == 2**53 - 1
        assert harness.link.handshake.exports == {"seed", "stop", "start"}


def test_what_is_missing_is_named(class_path, tmp_path):
    assert "There is no class correct.Shop" in refusal(Driver.java(class_path, "correct.Shop"))
    assert "has no public method create" in refusal(Driver.java(class_path, "correct.CorrectProvider"))
    assert "java is not on PATH" in refusal(Driver.java(JAVA, "a.B", env={"PATH": "", "JAVA_HOME": ""}))
    assert "is not there" in refusal(Driver.java(tmp_path / "none", "a.B"))
    assert "no dev.openfeature:sdk" in refusal(Driver.java([Path(class_path[0])], "correct.Store"))
    assert "is a Gradle project" in refusal(Driver.java(write(tmp_path / "build.gradle.kts", "").parent, "a.B"))
    runtime = write(tmp_path / "jre/java", "")
    assert "Install a JDK" in refusal(Driver.java(class_path, "correct.Store", executable=runtime))


@pytest.mark.parametrize(("project", "factory"), [(".", "Factory.java"), (".", "a/B"), ([], "a.B"), (7, "a.B")])
def test_arguments_that_cannot_be_meant_are_refused(project, factory):
    with pytest.raises(SetupError, match=r"names no class|is empty|must be text"):
        Driver.java(project, factory)
