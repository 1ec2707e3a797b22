"""The surface of commit 6debaa7 is still there, and the files that it wrote open whole."""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest

from tck import verify
from tck.files.models import JsonOutput
from tck.schemas.__main__ import MODELS
from tck.suite.ledger import released, retired

from support import ROOT
from support.commands import invoke
from support.schemas import holds_all_of

HERE = Path(__file__).parent


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "project", tmp_path / "project"))
    Path("reports/tested.ndjson").write_bytes(gzip.decompress(Path("reports/tested.ndjson.gz").read_bytes()))


def promises(surface):
    """Each fact, with the required members that label its case of a union.

    A command's JSON may gain required members, so each is a promise by itself. A file that we read may not.
    """
    outputs = tuple(f"schema {name} " for name, model in MODELS.items() if JsonOutput in getattr(model, "__mro__", ()))
    for fact in surface.splitlines():
        if not fact.startswith(outputs):
            yield fact, set()
            continue
        label = set(" ".join(re.findall("<(.*?)>", fact)).split())
        described, _, required = re.sub("<.*?>", "<>", fact).partition(" requires ")
        yield described, label
        yield from ((f"{described} requires {name}", label) for name in required.split())


def test_every_released_name_signature_option_member_and_id_is_still_there():
    today = subprocess.run([sys.executable, "-P", HERE / "surface.py"], capture_output=True, text=True)
    assert today.returncode == 0, today.stderr
    kept = defaultdict(list, {f"scenario {id}": [set()] for id in retired()})
    for fact, label in promises(today.stdout):
        kept[fact].append(label)
        if re.fullmatch(r"tck .* --[\w-]+", fact):  # An option that was required may become optional.
            kept[f"{fact} required"].append(label)
    promised = promises((HERE / "surface.txt").read_text())
    assert [fact for fact, label in promised if not any(label <= other for other in kept[fact])] == []


def test_the_ledger_guards_every_released_id():
    ids = re.findall(r"^scenario (.*)", (HERE / "surface.txt").read_text(), re.MULTILINE)
    assert (len(ids), set(ids) - released().scenarios.keys()) == (372, set())


def test_an_export_runs_under_its_revision_and_holds_the_baseline_of_its_day(project):
    with tarfile.open(HERE / "export.tar.gz") as archive:
        archive.extractall(filter="data")
    assert invoke("run", "tck.reference:in_process", "--suite", "export", "--report-dir", "today").code == 0
    verification = verify("today/reference.json")
    assert (verification.exit_code, verification.suite) == (0, "full-2f313585667a")
    levels = {result.id: result.level for result in verification.report.results}
    assert all(levels[id] == levels[other] for id, other in retired().items() if {id, other} <= levels.keys())
    assert invoke("gate", "today/reference.json", "--baseline", "full.json", "--budget", "budget.toml").code == 0


def test_a_report_verifies_and_shows_all_that_it_did(project):
    assert invoke("verify", "reports").code == 0
    assert holds_all_of(invoke("show", "reports", "--format", "json").json, json.loads(Path("shown.json").read_text()))


def test_a_report_freezes_to_the_baseline_that_it_did(project):
    assert invoke("baseline", "reports/tested.json", "-o", "again.json").code == 0
    # That report records no harm, so the only new members are the harm and the response that its one failure shows.
    again, responses = re.subn(r'"harm": "wrong-value", "response": "wrong", ', "", Path("again.json").read_text())
    assert (again, responses) == (Path("baseline.json").read_text(), 1)


def test_a_baseline_and_a_budget_gate_a_run_of_today(project):
    invoke("run", "adoptions.py:tested", "--suite", "core", "--report-dir", "today")
    done = invoke(
        "gate", "today/tested.json", "--baseline", "baseline.json", "--budget", "budget.toml", "--format", "json"
    )
    assert (done.code, [rule["maxRegressions"] for rule in done.json["rules"]]) == (0, [0, 1])
    assert {group["changes"]["unchanged"] for group in done.json["breakdown"] if group["slice"] == "all"} == {63}


@pytest.mark.parametrize(("name", "options"), [("capture.json", ()), ("redacted-capture.json", ("--redact",))])
def test_a_fixture_gives_the_capture_that_it_did(project, name, options):
    assert (
        invoke("capture", "adoptions.py:tested", "--fixtures", "fixture.json", "-o", "again.json", *options).code == 0
    )
    assert json.loads(Path("again.json").read_text())["fixtures"] == json.loads(Path(name).read_text())["fixtures"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("adoptions.py:tested", "capture.json"), 0),
        (("adoptions.py:sound", "capture.json"), 1),
        (("adoptions.py:sound", "capture.json", "--allow", "allow.toml"), 0),
        (("adoptions.py:tested", "redacted-capture.json"), 3),
    ],
)
def test_a_capture_and_an_allow_list_decide_as_they_did(project, arguments, status):
    assert invoke("equivalence", *arguments, "--fixtures", "fixture.json", "--out", "out").code == status


def test_gold_and_a_plan_are_compared_subject_by_subject(project):
    done = invoke("parity", "adoptions.py:tested", "--plan", "plan.toml", "--gold", "gold.json", "--save", "again.json")
    assert (done.code, "0 of the 60 subjects" in done.out) == (0, True)
    assert json.loads(Path("again.json").read_text()) == json.loads(Path("gold.json").read_text())


def test_the_sample_reports_verify_and_cannot_pass_a_baseline_of_the_full_suite():
    assert invoke("verify", "reports/samples", cwd=ROOT).code == 0
    options = ("--baseline", "baselines/ofrep.json", "--budget", "budget.toml")
    assert invoke("gate", "samples/ofrep.json", *options, cwd=ROOT / "reports").code == 3
