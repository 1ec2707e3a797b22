"""The suite as pytest items, in a project of a user's."""

import os
import subprocess
import sys
from importlib.metadata import distribution

import pytest

from support import write
from support.adoptions import adoption, suite_folder

GATED = "Feature: f\n @variants\n Scenario: gated\n  Given a stable provider"
COUNTING_AND_WRONG = """
import tck.pytest
class Provider(ReferenceProvider):
    def convert(self, value, type):
        open("evaluations", "a").write(".")
        return "wrong" if type == "string" else value
"""


def project(folder, excused="gherkin/two/string", **arguments):
    suite_folder(folder, gated=GATED)
    deviations = f'[KnownDeviation("Wrong text", scenarios=["{excused}"])]'
    module = adoption(
        folder, COUNTING_AND_WRONG, "test_mine.py", capabilities="set()", known_deviations=deviations, **arguments
    )
    module.write_text(module.read_text() + 'test_conformance = tck.pytest.scenarios(mine, suite="assets")\n')
    return folder


def run_pytest(folder, *arguments, **options):
    command = [sys.executable, "-m", "pytest", "-rsxf", "-p", "xdist.plugin", *arguments]
    env = os.environ | {"TCK_REPORT_DIR": "out", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, **options)
    return done.returncode, done.stdout


@pytest.mark.parametrize("arguments", [(), ("-n", "2")])
def test_each_scenario_is_an_item_and_the_suite_runs_once(tmp_path, arguments):
    code, out = run_pytest(project(tmp_path), *arguments)
    assert (code, "1 passed, 1 skipped, 1 xfailed" in out) == (0, True), out
    assert "@variants is not declared" in out
    assert "test_conformance[gherkin/two/string] - Wrong text" in out
    assert (tmp_path / "evaluations").read_text() == ".."
    assert (tmp_path / "out/mine.json").is_file()


def test_k_runs_only_what_it_selects_and_writes_no_envelope(tmp_path):
    code, out = run_pytest(project(tmp_path), "-k", "boolean")
    assert (code, "1 passed, 2 deselected" in out, "a partial run" in out) == (0, True, True), out
    assert (tmp_path / "evaluations").read_text() == "."
    assert not (tmp_path / "out/mine.json").exists()


def test_a_deviation_that_passes_fails_and_a_failure_shows_its_question(tmp_path):
    code, out = run_pytest(project(tmp_path, "gherkin/two/boolean"))
    assert (code, "2 failed" in out, "[XPASS(strict)] Wrong text" in out) == (1, True, True), out
    assert 'expected: value "hi"' in out


def test_a_broken_backend_is_never_an_expected_failure(tmp_path):
    code, out = run_pytest(project(tmp_path, backend="InProcess(lambda flags: 1 / 0)"))
    assert (code, "3 failed" in out, "The backend's seed failed" in out) == (1, True, True), out


def test_a_refusal_is_an_error_of_collection(tmp_path):
    code, out = run_pytest(project(tmp_path, "gherkin/two/absent"))
    assert (code, "matches no scenario" in out) == (2, True), out


def test_other_test_runs_load_nothing_of_ours(tmp_path):
    assert [point.group for point in distribution("provider-tck").entry_points] == ["console_scripts"]
    write(tmp_path / "test_other.py", "import sys\ndef test_it(): assert 'tck' not in sys.modules")
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True).returncode == 0


WRONG_FLOAT = """
import tck.pytest
class Provider(ReferenceProvider):
    def convert(self, value, type):
        print("converting", value)
        if os.environ.get("STOP"):
            breakpoint()
        return 0.25 if type == "float" and not os.environ.get("STOP") else super().convert(value, type)
"""
FLOAT = "core/evaluation/a-flag-resolves-to-its-value/float-flag,Float,7.5,0.5"


def core_project(folder, **arguments):
    module = adoption(folder, WRONG_FLOAT, "test_mine.py", **arguments)
    module.write_text(module.read_text() + 'test_conformance = tck.pytest.scenarios(mine, suite="core")\n')
    return folder


@pytest.mark.parametrize("arguments", [("-k", FLOAT), (f"test_mine.py::test_conformance[{FLOAT}]",)])
def test_a_scenarios_id_selects_it_and_its_failure_shows_what_the_provider_printed(tmp_path, arguments):
    code, out = run_pytest(core_project(tmp_path), *arguments)
    assert (code, "1 failed" in out, "passed" in out) == (1, True, False), out
    assert out.partition("Captured stdout call")[2].splitlines()[1] == "converting 0.5"


def test_only_a_failed_items_own_output_is_shown_and_a_worse_failure_is_no_xfail(tmp_path):
    known = f'[KnownDeviation("A detail", scenarios=["{FLOAT}"], harm="signal")]'
    code, out = run_pytest(core_project(tmp_path, known_deviations=known), "-k", "a-flag-resolves-to-its-value")
    assert (code, "1 failed, 7 passed" in out) == (1, True), out
    # A wrong answer is tried a second time.
    assert [line for line in out.splitlines() if "converting" in line] == ["converting 0.5"] * 2


def test_with_s_a_breakpoint_gives_a_prompt(tmp_path, monkeypatch):
    monkeypatch.setenv("STOP", "1")
    code, out = run_pytest(core_project(tmp_path), "-s", "-k", FLOAT, input="p value\ncontinue\n")
    assert (code, "(Pdb) 0.5" in out) == (0, True), out
