"""A maintainer's round, on a copy of the tool: a draft, its release, and what users of either release then see."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from tck.suite.compatibility import History, breaches
from tck.suite.ledger import Released, summary_of
from tck.suite.loading import load_suite
from tck.suite.parsing import parse_feature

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

    def release(self, *name):
        command, env = [sys.executable, "-P", "-m", "tck.suite", *name], os.environ | {"PYTHONPATH": str(self.folder)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return Finished(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_a_release_that_makes_a_reserved_tag_real_and_what_this_tool_makes_of_its_report(checkout, tmp_path):
    write(checkout.package / "features/core/caching.feature", CACHING)
    checkout.edit("core/capabilities.py", r"RESERVED = .*", "RESERVED = frozenset()")
    assert re.search(r"Released core 99\.0 as core-\w+\.\nReleased full 99\.0 as", checkout.release("99.0").out)
    assert checkout.tck("suite", "check", "core").out.endswith("0 problems, 0 warnings.\n")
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


def test_a_suite_that_loses_what_was_released_is_not_released(checkout):
    recorded = checkout.ledger.read_text()
    assert "needs a name" in checkout.release().err
    checkout.edit("features/core/errors.feature", "A flag that does not exist", "An absent flag")
    checkout.edit("features/core/errors.feature", r" *\| string-flag +\| Integer +\| 7 +\|\n", "")
    checkout.edit("features/flags/extended.json", '"tiny-float"', '"small-float"')
    checkout.edit("steps/lifecycle.py", '"the provider is shut down"', '"the provider is closed"')
    refused = checkout.release("99.0")
    assert (refused.code, checkout.ledger.read_text()) == (2, recorded)
    assert re.search(r"errors.feature:\d+: renamed-id: this was released as core/errors/a-flag-that-does", refused.err)
    for said in (f"lost-id: {RETIRED}", "lost-flag: tiny-float", "lost-step"):
        assert said in refused.err


def test_a_retired_id_is_accepted_wherever_it_is_named(checkout, tmp_path):
    checkout.retire()
    assert re.fullmatch(
        r".*warning: draft: core-.*\n.*0 problems, 1 warning.\n", checkout.tck("suite", "check", "core").out
    )
    write(tmp_path / "old.py", ADOPTION)
    selected = checkout.tck("run", "old.py", "--suite", "core", "--partial", "--only", RETIRED)
    assert (selected.code, "1 passed" in selected.out) == (0, True)
    assert f"names {RETIRED}, which is retired" in selected.out
    assert f"{SUCCESSOR} was selected in its place" in selected.out

    assert checkout.tck("run", REFERENCE, "--suite", "core", "--report-dir", "reports").code == 0
    assert invoke("baseline", real_report_path(), "-o", tmp_path / "before.json").code == 0
    options = ("--baseline", "before.json", "--budget", write(tmp_path / "budget.toml", BUDGET), "--format", "json")
    gated = checkout.tck("gate", "reports/reference.json", *options).json
    conforming(gated, "gate")
    assert (gated["verdict"], gated["retired"]) == ("PASS", [RETIRED])

    waiver = f'[[rule]]\nslice = "mandatory"\n[[waiver]]\nscenarios = ["{RETIRED}"]\nreason = "r"\nuntil = 2099-01-01'
    judged = checkout.tck("verify", "reports", "--policy", write(tmp_path / "policy.toml", waiver))
    assert (judged.code, "which is retired" in judged.out, "(draft)" in judged.out) == (0, True, True)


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
        (["b", "c @object"], {"f/s/a": "f/s/z"}, "which is no scenario"),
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
