"""A report beside a newer run that did not finish is not that run's result."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tck

from support import TCK, wait_until, write
from support.adoptions import adoption, suite_folder
from support.commands import invoke

TROUBLES = """
trouble = os.environ.get("TROUBLE")
if trouble == "import":
    raise ImportError("the provider has a syntax error")

class Own(Backend):
    def open(self):
        assert trouble != "backend"
        if trouble == "exit":
            os._exit(7)
    def seed(self, flags):
        store.seed(flags)

class Provider(ReferenceProvider):
    def resolve_string_details(self, *arguments, **named):
        if trouble == "hang":
            open("hanging", "w").close()
            time.sleep(600)
        return super().resolve_string_details(*arguments, **named)
"""
SUITE = ("--suite", "assets")
RUN = ("run", "conformance.py", *SUITE, "--report-dir", "reports")


@pytest.fixture(autouse=True)
def earlier_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite_folder(tmp_path)
    adoption(tmp_path, TROUBLES, backend="Own()")
    assert invoke(*RUN).code == 0


def run_with(trouble, *options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TROUBLE", trouble)
        return invoke(*RUN, *options)


def codes(folder="reports"):
    done = invoke("verify", folder, *SUITE, "--require", "mandatory", "--format", "json")
    return done.code, [problem["code"] for report in done.json["reports"] for problem in report["problems"]]


def report():
    return [Path("reports", name).read_bytes() for name in ("mine.json", "mine.ndjson")]


@pytest.mark.parametrize("trouble", ["exit", "backend", "import"])
def test_the_earlier_report_stays_and_is_inconclusive_until_a_run_finishes(trouble):
    before = report()
    assert run_with(trouble).code == 2
    assert (report(), codes()) == (before, (3, ["newer-run-unfinished"]))
    assert invoke(*RUN).code == 0
    assert codes() == (0, [])
    assert sorted(path.name for path in Path("reports").iterdir()) == ["mine.json", "mine.ndjson"]


def test_a_killed_run_counts_until_a_later_one_finishes_even_in_a_copy_of_the_folder():
    with subprocess.Popen([*TCK, *RUN], env=os.environ | {"TROUBLE": "hang"}) as process:
        wait_until(Path("hanging").exists)
        process.kill()
    shutil.copytree("reports", "copy")
    Path("copy/mine.ndjson").touch()
    assert codes("copy") == (3, ["newer-run-unfinished"])
    assert invoke(*RUN).code == 0
    next(Path("reports").glob("*.unfinished-*")).touch()
    assert codes() == (0, [])


def test_no_command_goes_green_on_such_a_report():
    assert invoke("baseline", "reports/mine.json", *SUITE, "-o", "baseline.json").code == 0
    shutil.copytree("reports", "earlier")
    write(Path("budget.toml"), 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0\n')
    commands = [
        ("gate", "reports/mine.json", "--baseline", "baseline.json", "--budget", "budget.toml", *SUITE),
        ("compare", "earlier/mine.json", "reports/mine.json", *SUITE),
        ("baseline", "reports/mine.json", "-o", "baseline.json", *SUITE),
    ]
    assert [invoke(*command).code for command in commands] == [0, 0, 0]
    run_with("exit")
    assert [invoke(*command).code for command in commands] == [3, 3, 2]
    assert "Not fully checked" in invoke("show", "reports", *SUITE).out


def test_a_folder_in_which_one_adoption_never_finished_is_inconclusive():
    adoption(Path(), TROUBLES, backend="Own()", name="'other'")
    run_with("backend")
    assert codes() == (3, ["newer-run-unfinished"])
    assert tck.verify("reports/mine.json", suites=["assets"]).exit_code == 0


@pytest.mark.parametrize("trouble", ["exit", "import"])
def test_a_partial_run_casts_no_doubt(trouble):
    assert run_with(trouble, "--partial").code != 0
    assert codes() == (0, [])


@pytest.mark.parametrize("failing", range(4))
def test_an_envelope_is_never_beside_another_runs_stream(monkeypatch, failing):
    before, replace, seen = report(), Path.replace, []

    def faltering(source, target):
        if Path("reports/mine.json").exists():
            seen.append([p.code for p in tck.verify("reports/mine.json", suites=["assets"]).problems if p.is_proven])
        else:
            seen.append([])
        if len(seen) == failing + 1:
            raise OSError("the disk is full")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", faltering)
    assert invoke(*RUN).code == 2
    assert (report(), any(seen)) == (before, False)


def test_runs_that_publish_at_once_leave_one_whole_report():
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: tck.run("conformance.py", suite="assets", report_dir="reports"), range(4))
    assert [result.exit_code for result in results] == [0] * 4
    assert codes() == (0, [])


def test_a_run_that_is_refused_for_its_options_casts_doubt():
    assert invoke(*RUN, "--only", "gherkin/*").code == 2
    assert codes() == (3, ["newer-run-unfinished"])


def test_an_adoption_that_does_not_import_under_pytest_casts_doubt():
    write(Path("test_it.py"), 'import tck.pytest\ntest_it = tck.pytest.scenarios("conformance.py", suite="assets")')
    env = os.environ | {"TROUBLE": "import", "TCK_REPORT_DIR": "reports"}
    assert subprocess.run([sys.executable, "-m", "pytest", "test_it.py"], env=env, capture_output=True).returncode == 2
    assert codes() == (3, ["newer-run-unfinished"])


def test_a_partial_run_spares_another_file_that_has_its_streams_name():
    contexts = write(Path("reports/mine.partial.ndjson"), '{"targetingKey": "a"}\n')
    assert (invoke(*RUN, "--partial").code, contexts.read_text()) == (2, '{"targetingKey": "a"}\n')


@pytest.mark.parametrize("module", ["acme.python.conformance", "acme.py"])
def test_a_module_whose_name_holds_py_is_no_path(module):
    write(Path(module.replace(".", "/") + ".py"), "from tck.reference import in_process")
    write(Path("pyproject.toml"), f'[tool.tck]\ntargets = ["{module}"]\nsuite = "assets"\n')
    Path("docs").mkdir()
    env = os.environ | {"PYTHONPATH": str(Path.cwd())}
    assert subprocess.run([*TCK, "run"], cwd="docs", env=env, capture_output=True).returncode == 0


@pytest.mark.parametrize("table", ["tool.provider-tck", "tool.TCK", "tools.tck", "tck"])
def test_settings_under_a_near_name_are_refused(table):
    write(Path("pyproject.toml"), f"[{table}]\nexpect-deviations = true\n")
    done = invoke(*RUN)
    assert (done.code, f"[{table}] would not be read" in done.err) == (2, True)
