"""The Rust driver, on the provider in correct/ and on a published one."""

import shutil

import pytest

from support import EXAMPLES, ROOT, require, write
from support.adoptions import failures, outcomes, run_one
from support.commands import invoke

CORRECT = ROOT / "tests/providers/rust/correct"
pytestmark = [pytest.mark.usefixtures("cargo"), pytest.mark.timeout(600)]


@pytest.fixture
def cargo(monkeypatch):
    require(shutil.which("cargo"), "Cargo")
    monkeypatch.setenv("CARGO_TARGET_DIR", str(ROOT / "build/rust"))  # So that the SDK is compiled once.


def target(folder, flaw="", crate=CORRECT):
    text = f"""
        from tck import Adoption, Driver, Timeouts
        from tck.backends import InProcess

        driver = Driver.rust({str(crate)!r}, env={{"FLAW": {flaw!r}}})
        adoption = Adoption("rust", InProcess(), driver, timeouts=Timeouts(event=0.5, quiet=0.05))
    """
    return write(folder / "adoption.py", text)


def test_it_keeps_the_protocol_and_a_correct_provider_fails_nothing(tmp_path):
    assert invoke("driver", "check", target(tmp_path)).code == 0
    assert run_one(target(tmp_path), suite="core").exit_code == 0
    run = run_one(target(tmp_path), suite="full")
    assert (failures(run), list(outcomes(run).values()).count("passed") > 250) == ({}, True)
    assert run.exit_code == 0 and not run.report.untested
    assert run.report.beyond("SDK") and all("has no way to express" in it.message for it in run.report.beyond("SDK"))


@pytest.mark.parametrize(
    ("flaw", "scenario", "said"),
    [
        ("panics", "core/evaluation/a-flag-resolves-to-its-value/string-flag,*", "panic: no strings"),
        ("task-panics", "core/metadata", "panic: in the background"),
        ("refuses", "core/metadata", "Err: no connection"),
        ("task-stays", "extended/shutdown/shutdown-is-prompt-*", "a Tokio task"),
        ("thread-stays", "extended/shutdown/shutdown-is-prompt-*", "a thread"),
        ("hook-fails", "extended/hooks", "the audit log is full"),
    ],
)
def test_a_flaw_fails_the_provider_and_is_named(tmp_path, flaw, scenario, said):
    run = run_one(target(tmp_path, flaw), suite="full", partial=True, only=[scenario])
    message = next(iter(failures(run).values()))
    assert (run.exit_code, said in message, str(ROOT) in message) == (1, True, False), message


def test_a_build_error_is_a_set_up_error_with_cargos_message_and_the_crate_is_not_written_to(tmp_path):
    crate = shutil.copytree(CORRECT, tmp_path / "crate", ignore=shutil.ignore_patterns("target", "Cargo.lock"))
    write(crate / "Cargo.toml", (CORRECT / "Cargo.toml").read_text().replace('"correct"', '"broken"'))
    write(crate / "src/lib.rs", "pub fn provider() -> u8 { misspelt }")
    before = sorted(crate.rglob("*"))
    finished = invoke("run", target(tmp_path, crate=crate))
    assert (finished.code, "cannot find value `misspelt`" in finished.err, sorted(crate.rglob("*"))) == (
        2,
        True,
        before,
    )
    write(crate / "src/lib.rs", "pub fn factory() {}")
    assert "pub async fn provider(" in invoke("run", target(tmp_path, crate=crate)).err


def test_a_published_provider_is_built_with_its_own_sdk_and_named_by_its_package():
    run = run_one(EXAMPLES / "rust_env_var.py", suite="core", expect_deviations=True)
    assert (run.exit_code, run.report.envelope.sdk.version) == (0, "0.2.7")
    assert run.report.purl == "pkg:cargo/open-feature-env-var@0.1.0"
