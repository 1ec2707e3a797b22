"""How the Go driver is built in the author's module."""

import shutil
import subprocess

import pytest

from tck import Driver
from tck.core.errors import SetupError
from tck.core.observations import Request

from support import ROOT, write
from support.drivers import another_command, harness_for, started
from support.languages import GO, require_toolchain

OLDEST = ROOT / "tck/providers/go"
FACTORY = """
package mine

import (
	of "github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
)

/*
func Stop() {}
*/
func NewProvider(endpoint struct{ Flags struct{ Flags map[string]memprovider.InMemoryFlag } }) of.FeatureProvider {
	return memprovider.NewInMemoryProvider(endpoint.Flags.Flags)
}
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    require_toolchain("go")
    monkeypatch.setenv("TCK_CACHE_DIR", str(tmp_path / "cache"))
    (folder := tmp_path / "my module").mkdir()
    for name in ("go.mod", "go.sum"):
        shutil.copy(GO / name, folder)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(driver):
    with pytest.raises(SetupError) as caught, harness_for(driver) as harness:
        harness.runtime()
    return str(caught.value)


def test_each_command_gets_the_current_build_and_never_writes_in_the_module(module, tmp_path):
    source = write(module / "internal/mine/mine.go", FACTORY)
    before, built = contents(module), []
    for _ in range(2):
        with another_command(), started(Driver.go(source.parent), tmp_path) as harness:
            assert harness.evaluate([Request("integer-flag", "integer", 0)])[0].value == 10
            assert (harness.version(), harness.link.handshake.exports) == ("1.20.0", set())
        built += [program.stat().st_ino for program in tmp_path.glob("cache/drivers/*/driver")]
    assert (contents(module), built[0]) == (before, built[1])
    write(source, FACTORY + "func Seed() {}\n")
    with another_command(), harness_for(Driver.go(source.parent)) as harness:
        assert harness.link.handshake.exports == {"seed"}


def test_it_works_with_the_oldest_sdk_and_reports_the_authors(module, tmp_path):
    for path in (*GO.glob("*.go"), OLDEST / "go.mod", OLDEST / "go.sum"):
        shutil.copy(path, module)
    with started(Driver.go(module), tmp_path) as harness:
        harness.link.stop()
        assert (harness.runtime().sdk_version, harness.status(), harness.version()) == ("1.16.0", "stale", None)
        assert [(event.kind, event.source) for event in harness.events(0)][:2] == [
            ("ready", "provider"),
            ("ready", "sdk"),
        ]


def test_a_vendored_module_needs_nothing_else(module, tmp_path):
    write(module / "mine.go", FACTORY)
    subprocess.run(["go", "mod", "vendor"], cwd=module, check=True)
    with harness_for(Driver.go(module, env={"GOPROXY": "off"})) as harness:
        assert harness.runtime().sdk_version == "1.20.0"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (FACTORY.replace("return mem", "return nem"), "mine.go:12:9: undefined: nemprovider"),
        ("package main\nfunc NewProvider() {}", "is package main"),
        ("package mine\nfunc New() {}", "has no function NewProvider"),
        ('package mine\nfunc NewProvider() string { return "" }', "NewProvider is a func() string, which the driver"),
    ],
)
def test_a_mistake_in_the_package_is_a_set_up_error(module, source, said):
    write(module / "mine.go", source)
    assert said in refusal(Driver.go(module))


def test_a_module_that_is_not_tidy_is_not_edited_whatever_goflags_say(module):
    write(module / "mine.go", FACTORY)
    (module / "go.sum").unlink()
    before = contents(module)
    assert "go mod tidy" in refusal(Driver.go(module, env={"GOFLAGS": "-mod=mod"}))
    assert contents(module) == before


def test_what_is_missing_is_named(module, tmp_path):
    write(module / "mine.go", FACTORY)
    assert "go is not on PATH" in refusal(Driver.go(module, env={"PATH": ""}))
    assert "is not a folder" in refusal(Driver.go(module / "mine.go"))
    assert "go mod init" in refusal(Driver.go(write(tmp_path / "bare/mine.go", FACTORY).parent))
    assert "TCK_CACHE_DIR" in refusal(Driver.go(module, env={"TCK_CACHE_DIR": module / "go.mod"}))
