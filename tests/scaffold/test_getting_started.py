"""`tck init`, `--discover` and `[tool.tck]`."""

import os
import pty
import re
import shutil
import subprocess
import tomllib

import click
import pytest

from tck import SetupError
from tck.cli import cli
from tck.conformance.options import Settings, read_settings

from support import EXAMPLES, ROOT, TCK, require, require_node, tck, write
from support.adoptions import adoption, suite_folder
from support.commands import invoke
from support.drivers import web_project
from support.languages import LANGUAGES, require_toolchain
from support.schemas import conforming
from support.testbeds import stand_in_docker


def commands(group=cli):
    for name in group.list_commands(None):
        yield (command := group.get_command(None, name))
        if isinstance(command, click.Group):
            yield from commands(command)


@pytest.mark.parametrize("kind", cli.get_command(None, "init").params[0].type.choices)
def test_every_adoption_that_init_writes_runs_as_it_is(tmp_path, kind):
    assert invoke("init", kind, "--name", "mine", cwd=tmp_path).code == 0
    env = {}
    if kind == "node":
        require_node(EXAMPLES / "javascript")
        (tmp_path / "node_modules").symlink_to(EXAMPLES / "javascript/node_modules")
    if kind == "web":
        web_project(tmp_path)
    if kind in LANGUAGES:
        require_toolchain(kind)
        env = {"TCK_CACHE_DIR": str(tmp_path / "cache")}
    if kind == "rust":
        require(shutil.which("cargo"), "Cargo")
        env = {"CARGO_TARGET_DIR": str(ROOT / "build/rust")}
    if kind == "compose":
        env = {"PATH": stand_in_docker(tmp_path)}
        assert '- "8016"' in (tmp_path / "testbed.compose.yaml").read_text()
        (tmp_path / "compose.json").replace(tmp_path / "testbed.compose.yaml")
    finished = invoke("run", "--suite", suite_folder(tmp_path), "--report-dir", "reports", cwd=tmp_path, env=env)
    assert "mine: 2 passed, 0 failed." in finished.out, finished.err
    assert (tmp_path / "reports/mine.json").is_file()


def test_the_stub_starter_streams_and_has_no_defect(tmp_path):
    invoke("init", "stub", cwd=tmp_path)
    assert invoke("run", "--discover", "--write", cwd=tmp_path).code == 0
    declaration = tomllib.loads((tmp_path / "conformance.toml").read_text())
    assert {"@streaming", "@recovery", "@targeting"} <= set(declaration["capabilities"])
    assert "deviation" not in declaration


def test_the_compose_starter_pins_its_image_and_blames_nobody_for_the_flags_that_it_lacks(tmp_path):
    invoke("init", "compose", cwd=tmp_path)
    assert "flagd-testbed:v3.9.0}" in (tmp_path / "testbed.compose.yaml").read_text()
    env = {"PATH": stand_in_docker(tmp_path)}
    (tmp_path / "compose.json").replace(tmp_path / "testbed.compose.yaml")
    lacking = ("large-integer-flag", "huge-integer-flag", "integral-float-flag")
    scenarios = (f'Scenario: {key}\nGiven a stable provider\nAnd the flag "{key}"\n' for key in lacking)
    suite = suite_folder(tmp_path, lacking="Feature: f\n" + "".join(scenarios))
    finished = invoke("run", "--suite", suite, cwd=tmp_path, env=env)
    assert (finished.code, "2 passed, 0 failed, 3 not tested" in finished.out) == (3, True), finished.out


def test_init_never_overwrites_and_then_writes_nothing_at_all(tmp_path):
    write(tmp_path / "provider.mjs", "mine")
    finished = invoke("init", "node", "--workflow", cwd=tmp_path)
    assert (finished.code, "provider.mjs is there already" in finished.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["provider.mjs"]


@pytest.mark.parametrize(
    ("kind", "project", "output", "source", "said"),
    [
        ("go", "go.mod", "checks/conformance.py", "checks/conformance/provider.go", "go mod tidy"),
        ("java", "pom.xml", "conformance.py", "src/test/java/conformance/ProviderFactory.java", "--discover"),
        ("java", "build.gradle", "conformance.py", "src/test/java/conformance/ProviderFactory.java", "classpath.txt"),
    ],
)
def test_in_a_project_init_adds_one_source_file_and_no_build_file(tmp_path, kind, project, output, source, said):
    write(tmp_path / project, "mine")
    assert said in invoke("init", kind, "-o", output, cwd=tmp_path).out
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert (files, (tmp_path / project).read_text()) == ({project, output, source}, "mine")
    compile((tmp_path / output).read_text(), output, "exec")


def test_init_refuses_a_file_that_python_could_not_import(tmp_path):
    finished = invoke("init", "-o", "conformance.txt", cwd=tmp_path)
    assert (finished.code, "is not a valid name for an adoption" in finished.err, list(tmp_path.iterdir())) == (
        2,
        True,
        [],
    )


def test_a_workflow_can_be_added_to_an_adoption_that_is_there(tmp_path):
    write(tmp_path / "conformance.py", "mine")
    assert "Kept conformance.py" in invoke("init", "--workflow", cwd=tmp_path).out
    assert (tmp_path / "conformance.py").read_text() == "mine"
    assert (tmp_path / ".github/workflows/conformance.yml").is_file()


def test_discover_writes_the_starters_file_and_then_the_gate_is_green(tmp_path):
    invoke("init", cwd=tmp_path)
    found = invoke("run", "--discover", "--write", "--format", "json", cwd=tmp_path, env={"TCK_REPORT_DIR": "out"})
    conforming(found.json, "discover")
    conforming(tomllib.loads((tmp_path / "conformance.toml").read_text()), "declaration")
    [discovery] = found.json["adoptions"]
    assert {"@object", "@variants", "@async"} <= set(discovery["capabilities"])
    left_out = {entry["capability"] for entry in discovery["leftOut"]}
    assert {"@events", "@numeric-coercion", "@targeting", "@context-attributes", "@stale"} <= left_out
    assert (found.code, (tmp_path / "out").exists()) == (0, False)

    finished = invoke("run", "--expect-deviations", cwd=tmp_path)
    assert finished.code == 0
    assert re.search(r"(\d+) failed \(\1 known deviations\)", finished.out)


def test_discover_cannot_tell_about_a_provider_that_never_starts(tmp_path):
    target = adoption(tmp_path, "Provider.initialize = lambda *_: 1 / 0")
    finished = invoke("run", target, "--discover", "--suite", suite_folder(tmp_path))
    assert finished.code == 3
    assert "ZeroDivisionError" in finished.out
    assert "capabilities=" not in finished.out


def test_a_bare_run_takes_its_defaults_from_pyproject_in_any_folder_below(tmp_path):
    adoption(tmp_path / "checks")
    suite_folder(tmp_path)
    write(
        tmp_path / "pyproject.toml",
        '\ufeff[tool.tck]\r\ntargets = ["checks/conformance.py"]\r\nsuite = "assets"\r\nreport-dir = "out"\r\n',
    )
    assert "2 passed" in invoke("run", cwd=tmp_path / "assets/flags").out
    assert (tmp_path / "out/mine.json").is_file()


def test_the_environment_comes_before_the_file(tmp_path, monkeypatch):
    write(
        tmp_path / "pyproject.toml", '[tool.tck]\nreport_dir = "out"\ntargets = "my.module"\nexpect-deviations = true'
    )
    monkeypatch.setenv("TCK_REPORT_DIR", "elsewhere")
    assert read_settings(tmp_path) == Settings(("my.module",), report_dir="elsewhere", expect_deviations=True)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('tags = "@object"', "cannot filter a run"),
        ('only = ["core/*"]', "cannot filter a run"),
        ("partial = true", "cannot filter a run"),
        ('target = "a.py"', "Did you mean targets?"),
        ("jobs = true", "must be a whole number"),
        ("targets = [1]", "must be a list of strings"),
        ("suite =", "this is not TOML"),
    ],
)
def test_a_setting_that_is_wrong_is_named(tmp_path, line, said):
    write(tmp_path / "pyproject.toml", f"[tool.tck]\n{line}\n")
    with pytest.raises(SetupError, match=re.escape(said)):
        read_settings(tmp_path)


def test_every_command_has_an_example_in_its_help():
    assert {"init", "mutate"} <= {command.name for command in commands()}
    assert [command.name for command in commands() if not re.search(r"Examples?:\n +tck ", command.help)] == []


def test_the_shell_completes_commands_and_the_version_is_ours():
    words = {"_TCK_COMPLETE": "bash_complete", "COMP_WORDS": "tck suite mu", "COMP_CWORD": "2"}
    assert tck(env=words).out == "plain,mutate\n"
    assert re.fullmatch(r"provider-tck \d+\.\d+\.\d+\n", tck("--version").out)


@pytest.mark.parametrize(("env", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_progress_and_colour_unless_no_color_is_set(tmp_path, env, is_coloured):
    ours, theirs = pty.openpty()
    command = [*TCK, "run", adoption(tmp_path), "--suite", suite_folder(tmp_path)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"} | env):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # The way in which a terminal says that it is closed.
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert b"2/2" in shown
    assert (b"\x1b[32m" in shown) is is_coloured


def test_discover_leaves_out_targeting_if_the_context_is_ignored(tmp_path):
    target = adoption(tmp_path, "Provider.attributes = lambda *_: {}")
    [discovery] = invoke("run", target, "--discover", "--suite", "core", "--format", "json").json["adoptions"]
    assert ([entry["capability"] for entry in discovery["leftOut"]], discovery["deviations"]) == (["@targeting"], [])
