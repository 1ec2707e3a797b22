"""The corpus's tables agree with its re-enactments, and each re-enactment really misbehaves. No scenario is run."""

import shutil
import subprocess

import pytest

from corpus.demonstrations import base_of, staged
from corpus.parts import PARTS
from corpus.projects import demonstration_command

from support import ROOT, require, require_node

each_part = pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)


def named(part, language):
    return {name for name, written_in in part.languages.items() if written_in == language}


@each_part
def test_the_hash_decides_the_part(part):
    assert {int(fix.commit, 16) % 3 == 0 for fix in part.fixes} == {part.name == "held-out"}
    assert len({fix.commit for fix in part.fixes}) == len(part.fixes)


@each_part
def test_a_fix_has_a_reenactment_or_a_reason(part):
    for fix in part.fixes:
        assert fix.observable != bool(fix.why_not), fix.commit
        assert fix.observable == bool(fix.reenactment) == bool(fix.language), fix.commit
    assert named(part, "python") == part.classes.keys()


# The ids are numbers, so that running the tests shows nothing of the held-out faults.
@pytest.mark.parametrize(
    "defect",
    [
        pytest.param(defect, id=name if part.name == "working" else f"{part.name}-{number}")
        for part in PARTS.values()
        for number, (name, defect) in enumerate(part.classes.items())
    ],
)
def test_a_python_defect_misbehaves_and_its_base_does_not(defect):
    shown = defect.demonstration
    assert shown.correct != shown.faulty
    with staged(shown.fixed or base_of(defect)) as stage:
        assert shown.act(stage) == shown.correct
    with staged(defect) as stage:
        assert shown.act(stage) == shown.faulty


@pytest.mark.parametrize(
    ("part", "language"),
    [
        pytest.param(part, language, id=f"{part.name}-{language}")
        for part in PARTS.values()
        for language in sorted(set(part.languages.values()) - {"python"})
    ],
)
def test_the_other_defects_misbehave_and_their_bases_do_not(part, language):
    if language in ("node", "browser"):
        require_node(ROOT / ("examples/javascript" if language == "node" else "examples/web"))
    for program in {"go": ["go"], "java": ["java", "javac", "mvn"]}.get(language, []):
        require(shutil.which(program), program)
    done = subprocess.run(demonstration_command(part, language), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [name for name in named(part, language) if name not in done.stdout] == []
