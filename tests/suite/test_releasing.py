"""A maintainer's round, on a copy of the tool: a draft, its release, and what users of either release then see."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from tck import verify
from tck.release_gate.baseline import freeze
from tck.suite.__main__ import main
from tck.suite.compatibility import History, breaches
from tck.suite.compiling import parse_feature
from tck.suite.ledger import Released, summary_of
from tck.suite.loading import load_suite

from support import ROOT, Finished, tck, write
from support.commands import invoke
from support.reports import REFERENCE, real_report_path
from support.schemas import conforming

OUTLINE = "core/errors/the-wrong-type-is-a-mismatch"
RETIRED, SUCCESSOR = f"{OUTLINE}/string-flag,Integer,7", f"{OUTLINE}/string-flag,Boolean,false"
CACHING = """
@caching
Feature: Caching
  Scenario: A cached flag is served
    Situation: everyday
    Spec: 2.2.3
    Given a stable provider
    And the flag "string-flag"
    Then the answer should be right 2 times in a row with details
"""
ADOPTION = f"""
from tck import Adoption, Capability, KnownDeviation
from tck.reference.provider import ReferenceProvider, Store

store = Store()
deviation = KnownDeviation("It converts", scenarios=["{RETIRED}"])
adoption = Adoption("old", store.backend(), lambda _: ReferenceProvider(store), known_deviations=[deviation])
"""
BUDGET = 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0'


class Checkout:
    """The tool as it is installed, in a folder that may be edited."""

    def __init__(self, folder):
        self.folder, self.package = folder, shutil.copytree(ROOT / "tck", folder / "tck")
        for name in ("features", "schemas", "steps"):
            shutil.copytree(ROOT / name, self.package / name)
        self.ledger = self.package / "features/ledger.json"

    def edit(self, name, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self.package / name).read_text(), count=1)
        assert count, pattern
        (self.package / name).write_text(text)

    def retire(self):
        self.edit("features/core/errors.feature", r" *\| string-flag +\| Integer +\| 7 +\|\n", "")
        self.edit("features/retired.json", r"\{(\s*\})?", lambda m: f'{{"{RETIRED}": "{SUCCESSOR}"{m[1] or ","}')

    def tck(self, *arguments):
        return tck(*arguments, cwd=self.folder, env={"PYTHONPATH": str(self.folder)})

    def release(self, name):
        command, env = [sys.executable, "-P", "-m", "tck.suite", name], os.environ | {"PYTHONPATH": str(self.folder)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return Finished(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_a_release_that_makes_a_reserved_tag_real_and_what_this_tool_makes_of_its_report(checkout, tmp_path):
    write(checkout.package / "features/core/caching.feature", CACHING)
    checkout.retire()
    checkout.edit("features/core/errors.feature", "Scenario Outline: The wrong", r"@caching\n  \g<0>")
    checkout.edit("core/capabilities.py", r"RESERVED = .*", "RESERVED = frozenset()")
    assert re.search(r"Released core 99\.0 as core-\w+\.\nReleased full 99\.0 as", checkout.release("99.0").out)
    assert checkout.tck("run", REFERENCE, "--suite", "core", "--report-dir", "reports").code == 0
    envelope = json.loads((tmp_path / "reports/reference.json").read_text())
    assert (envelope["tck"]["specRelease"], "@caching" in envelope["declaration"]["declared"]) == ("core 99.0", True)

    def verified(*options):
        [report] = invoke("verify", "reports", "--format", "json", *options, cwd=tmp_path).json["reports"]
        return report

    [problem] = (unknown := verified())["problems"]
    assert (unknown["verdict"], problem["code"]) == ("cannot tell", "unknown-suite")
    [advice] = re.findall("`tck (.*)`", problem["hint"])
    assert checkout.tck(*advice.split()).code == 0
    known = verified("--suite", "DIR", "--require", "@caching")
    assert (known["exit"], known["suite"], known["problems"]) == (0, "core 99.0", [])

    recorded = checkout.ledger.read_text()
    checkout.edit("features/core/caching.feature", "Feature", "# A comment\nFeature")
    refused = checkout.release("99.0")
    assert (refused.code, "a release never changes" in refused.err, checkout.ledger.read_text()) == (2, True, recorded)


def test_another_keyword_for_a_requirement_starts_a_revision_that_is_released_and_exported(checkout, tmp_path):
    def revision():
        assert checkout.tck("run", REFERENCE, "--suite", "core", "--report-dir", "reports").code == 0
        return verify(tmp_path / "reports/reference.json", suites=list(tmp_path.glob("export"))).envelope.tck

    checkout.edit("features/core/errors.feature", "Feature", "# A comment\nFeature")
    assert checkout.release("98.0").code == 0
    before = revision()
    checkout.edit("suite/requirements.py", r'("2.5.3": Requirement\()"SHOULD"', r'\1"MUST"')
    draft = revision()
    assert (draft.spec_revision != before.spec_revision, draft.spec_release.endswith("(draft)")) == (True, True)
    assert f"Released core 99.0 as {draft.spec_revision}." in checkout.release("99.0").out
    assert checkout.tck("suite", "export", "core", "--out", "export").code == 0
    assert revision().spec_release == "core 99.0"
    assert verify(tmp_path / "reports/reference.json", suites=[tmp_path / "export"]).suite == "core 99.0"


@pytest.mark.parametrize("name", [[], ["v1"], ["1", "2"]])
def test_a_release_needs_a_name(name, capsys):
    assert (main(name), "RELEASE=1.2.0" in capsys.readouterr().err) == (2, True)


def test_a_suite_that_loses_what_was_released_is_not_released(checkout):
    recorded = checkout.ledger.read_text()
    checkout.edit("features/core/errors.feature", "A flag that does not exist", "An absent flag")
    checkout.edit("features/core/errors.feature", r" *\| string-flag +\| Integer +\| 7 +\|\n", "")
    checkout.edit("features/flags/extended.json", '"tiny-float"', '"small-float"')
    checkout.edit("steps/lifecycle.py", '"the provider is shut down"', '"the provider is closed"')
    refused = checkout.release("99.0")
    assert (refused.code, checkout.ledger.read_text()) == (2, recorded)
    assert re.search(r"errors.feature:\d+: renamed-id: this was released as core/errors/a-flag-that-does", refused.err)
    for said in (f"lost-id: {RETIRED}", "lost-flag: tiny-float", "lost-step"):
        assert said in refused.err


def test_a_deviation_and_a_selection_may_name_a_retired_id(checkout, tmp_path):
    checkout.retire()
    selected = checkout.tck(
        "run", write(tmp_path / "old.py", ADOPTION), "--suite", "core", "--partial", "--only", RETIRED
    )
    assert (selected.code, "1 passed" in selected.out, "(draft)" in selected.out) == (0, True, True)
    assert f"names {RETIRED}, which is retired" in selected.out
    assert f"{SUCCESSOR} was selected in its place" in selected.out


@pytest.mark.parametrize(("retired", "verdict"), [({"core/gone": SUCCESSOR}, "PASS"), ({}, "INCONCLUSIVE")])
def test_a_baseline_may_have_a_retired_id_and_no_other_that_is_gone(retired, verdict, tmp_path, monkeypatch):
    monkeypatch.setattr("tck.release_gate.command.retired", lambda: retired)
    baseline = freeze(verify(real_report_path()).report)
    baseline.scenarios["core/gone"] = baseline.scenarios[SUCCESSOR]
    before, budget = write(tmp_path / "b.json", baseline.without([]).to_text()), write(tmp_path / "b.toml", BUDGET)
    gated = invoke("gate", real_report_path(), "--baseline", before, "--budget", budget, "--format", "json").json
    conforming(gated, "gate")
    assert (gated["verdict"], gated["retired"]) == (verdict, list(retired))


def test_a_waiver_may_name_a_retired_id(tmp_path, monkeypatch):
    for module in ("render", "policy_names"):
        monkeypatch.setattr(f"tck.verification.{module}.retired", lambda: {"core/gone": SUCCESSOR})
    waiver = 'suites = ["core"]\n[[rule]]\nslice = "mandatory"\n'
    waiver += '[[waiver]]\nscenarios = ["core/gone"]\nreason = "r"\nuntil = 2099-01-01'
    judged = invoke("verify", real_report_path(), "--policy", write(tmp_path / "policy.toml", waiver))
    assert (judged.code, "core/gone, which is retired" in judged.out) == (0, True)


def feature(uri, *rows):
    examples = "".join(f"{tags}\nExamples:\n| n |\n| {row} |\n" for row, _, tags in (r.partition(" ") for r in rows))
    return parse_feature(f"Feature: f\nScenario Outline: s\nGiven <n>\n{examples}", f"core/{uri}.feature")


@pytest.mark.parametrize(
    ("rows", "retired", "found"),
    [
        (["b", "c @object"], {"f/s/a": "f/s/b"}, None),
        (["b @hooks", "c @object"], {"f/s/a": "f/s/b"}, None),
        (["a", "b", "c @object"], {"f/s/a": "f/s/b"}, "still in the suite"),
        (["a", "b", "c @object"], {"f/s/z": "f/s/b"}, "never released"),
        (["b", "c @object"], {"f/s/a": "f/s/z"}, "which is not a scenario"),
        (["b", "c @object"], {"f/s/a": "f/s/c"}, "runs only with @object"),
        (["b", "c @object"], {"f/s/a": "g/s/x"}, "in another feature"),
        (["b", "c @object"], {}, "core/f/s/a was released, and is gone"),
    ],
)
def test_a_retired_row_leaves_its_work_to_a_scenario_that_can_do_it(rows, retired, found):
    [said] = breaches_of([feature("f", *rows), feature("g", "x")], retired) or [None]
    assert found in said if found else said is None


def test_a_renamed_id_cannot_be_passed_off_as_retired():
    files = [feature("f", "b", "c @object"), feature("g", "a")]
    assert breaches_of(files, {"f/s/a": "f/s/b"}) == [
        "this was released as core/f/s/a; give it that name and row again"
    ]


def breaches_of(files, retired):
    released = Released({s.id: summary_of(s) for s in feature("f", "a", "b", "c @object").scenarios}, [], [])
    history = History(released, {f"core/{id}": f"core/{other}" for id, other in retired.items()}, ())
    return [message for _, _, message in breaches(replace(load_suite("core"), files=tuple(files)), history)]
