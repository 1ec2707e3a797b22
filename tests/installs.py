"""python tests/installs.py [NAME…]: install the package as users do, outside the checkout, and run its main jobs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
LOWEST = [re.sub(r">=([\d.]+).*", r"==\1", dependency) for dependency in DEPENDENCIES]
# It holds gherkin-official at 29, our floor. It does not itself work with pytest 9.2.
PYTEST_BDD = "pytest-bdd==8.1.*"
ONE_SESSION = {
    "test_ours.py": "import tck.pytest\nfrom tck.reference import in_process\n"
    "test_ours = tck.pytest.scenarios(in_process, suite='core')\n",
    "test_theirs.py": "from pytest_bdd import given, scenarios\n"
    "scenarios('theirs.feature')\n@given('a step')\ndef step(): pass\n",
    "theirs.feature": "Feature: Theirs\n  Scenario: One\n    Given a step\n",
}

# What is installed, on which Python, and beside what.
INSTALLS = {
    "wheel": ("wheel", "3.11", ["openfeature-sdk==0.11.*", PYTEST_BDD, "pytest==8.*"]),
    "sdist": ("sdist", "3.13", ["openfeature-sdk==0.10.*", "openfeature-provider-flagd"]),
    "git": ("git", "3.13", ["openfeature-sdk==0.9.*"]),
    "lowest": ("wheel", "3.11", LOWEST),
}


def run(*command, cwd, exits=(0,)):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode not in exits:
        sys.exit(
            f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
        )
    return done.stdout


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob(f"versions/{version}.*/bin/python")
    for python in filter(None, [sys.executable, *pyenv, shutil.which(f"python{version}")]):
        if f" {version}." in subprocess.run([python, "--version"], capture_output=True, text=True).stdout:
            return python
    sys.exit(f"Python {version} is not installed.")


def package(form, folder):
    if form == "git":
        return f"git+{ROOT.as_uri()}"
    # The wheel is built from the sdist, so that it holds nothing that the sdist lacks.
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT, cwd=folder)
    return next((folder / "dist").glob("*.whl" if form == "wheel" else "*.tar.gz"))


def check(name, folder):
    form, version, beside = INSTALLS[name]
    run(find_python(version), "-m", "venv", "--without-pip", "venv", cwd=folder)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        "venv/bin/python",
        "install",
        package(form, folder),
        *beside,
        cwd=folder,
    )
    if shipped := [path for pattern in ("*_test.go", "*Test.java") for path in (folder / "venv").rglob(pattern)]:
        sys.exit(f"{name}: the package holds tests: {shipped}")
    tck = folder / "venv/bin/tck"
    run(tck, "run", "tck.reference", "--jobs", 2, "--report-dir", "reports", cwd=folder)
    run(tck, "init", "node", "--name", "node", cwd=folder)
    (folder / "node_modules").symlink_to(ROOT / "examples/javascript/node_modules")
    run(tck, "run", "--suite", "core", "--report-dir", "reports", cwd=folder)
    run(tck, "verify", "reports", cwd=folder)
    run(tck, "show", "reports", "-o", "matrix.html", cwd=folder)
    run(tck, "compare", "reports/reference.json", "reports/reference.json", cwd=folder)
    run(tck, "baseline", "reports/reference.json", "-o", "baseline.json", cwd=folder)
    run(tck, "gate", "reports/reference.json", "--baseline", "baseline.json", cwd=folder, exits=(3,))
    run(tck, "suite", "check", cwd=folder)
    listing = ("suite", "list", "--format", "json")
    if run(tck, *listing, cwd=folder) != run(sys.executable, "-m", "tck", *listing, cwd=folder):
        sys.exit(f"{name}: its scenarios are not those of the checkout.")
    if PYTEST_BDD in beside:
        for file, text in ONE_SESSION.items():
            (folder / file).write_text(text)
        run(folder / "venv/bin/pytest", "test_theirs.py::test_one", "test_ours.py::test_ours", cwd=folder)
    print(f"{name}: the {form} works on Python {version}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or INSTALLS:
        with tempfile.TemporaryDirectory() as scratch:
            check(chosen, Path(scratch))
