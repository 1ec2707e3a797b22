"""The runner on a small sample of the working part, and the table of pairs."""

import copy
import json

import pytest

from corpus import trials
from corpus.adoptions import adoption_file, python_file
from corpus.demonstrations import base_of
from corpus.measuring import measure
from corpus.pairs import read_pairs
from corpus.parts import PARTS

WORKING = PARTS["working"]


@pytest.mark.parametrize(
    ("name", "scenarios"),
    [
        ("EveryErrorIsGeneral", "core/errors/a-flag-that-does-not-exist-*"),
        ("CacheIgnoresAttributes", "extended/attributes/a-lookalike-*"),
        ("ReplyWithoutMetadataRaises", "extended/faults/what-is-optional-*/no_metadata"),
        ("ShutdownReconnects", "extended/shutdown/shutdown-is-prompt-*"),
    ],
)
def test_the_suite_fails_a_defect_and_passes_its_base(name, scenarios):
    base = python_file(WORKING, base_of(WORKING.classes[name]))
    assert trials.run_matching(base, [scenarios]).status == 0
    assert trials.run_matching(adoption_file(WORKING, name), [scenarios]).status == 1


def test_a_remembered_catch_counts_for_each_commit_with_that_fault(tmp_path, capsys):
    name, scenario = "TargetingKeyIsDropped", "core/targeting/the-matching-key-is-a-hit"
    commits = sum(fix.reenactment == name for fix in WORKING.fixes)
    assert name in WORKING.classes
    part = copy.copy(WORKING)
    part.folder = tmp_path
    (tmp_path / "results.json").write_text(json.dumps({name: {"scenario": scenario}}))

    assert measure(part, [name], explore=False, jobs=1, verbose=False)

    printed = capsys.readouterr().out
    assert f"{commits} of {commits} commits (100%): 1 of 1 re-enactments" in printed
    assert name not in printed
    assert json.loads((tmp_path / "results.json").read_text()) == {name: {"run": 1, "scenario": scenario}}


def test_an_adoption_that_cannot_be_loaded_is_no_catch(tmp_path):
    (tmp_path / "broken.py").write_text("raise ImportError")
    assert trials.try_suite(tmp_path / "broken.py", None).status == 2


def test_each_pair_is_an_observable_fix_of_the_working_part():
    assert {pair.commit for pair in read_pairs()} <= {fix.commit for fix in WORKING.fixes if fix.observable}
