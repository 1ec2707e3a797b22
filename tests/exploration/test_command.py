"""`tck explore`, on real providers."""

import re
import textwrap

import pytest

from support import write
from support.adoptions import adoption, failures, run_one
from support.commands import invoke
from support.schemas import conforming

TRUNCATING = """
class Provider(ReferenceProvider):
    def convert(self, value, type):
        value = super().convert(value, type)
        return value[:1000] if type == "string" else value
"""
# Few capabilities make a short survey.
FEW = '{"@object", "@nested-values", "@disabled-flags"}'


@pytest.fixture
def no_shrinking(monkeypatch):
    """Shrinking takes seconds, and is another test's subject."""
    monkeypatch.setattr("tck.exploration.search._SHRINK_SECONDS", 0)


def explore(target, *options, examples=1):
    done = invoke("explore", target, "--examples", examples, "--format", "json", *options, cwd=target.parent)
    [found] = conforming(done.json, "explore")["adoptions"]
    assert done.code == done.json["exit"] == found["exit"]
    return found


def test_a_correct_provider_passes_and_nothing_is_left_in_the_project(tmp_path):
    found = explore(adoption(tmp_path, capabilities=FEW), "-o", "found.feature")
    assert (found["exit"], found["tried"]["scenarios"], found["failure"]) == (0, 1, None)
    assert found["tried"]["answers"] > 50
    assert {path.name for path in tmp_path.iterdir()} <= {"conformance.py", "__pycache__"}


def test_the_next_cause_is_found_behind_a_deviation_and_its_file_fails_in_a_run(tmp_path):
    code = f"{TRUNCATING}    def find(self, key):\n        return super().find(key).replace(enabled=True)\n"
    known = '[KnownDeviation("Disabled is ignored", scenarios=["core/*/disabled-*"])]'
    found = explore(adoption(tmp_path, code, capabilities=FEW, known_deviations=known), "-o", "more/found.feature")
    assert (found["exit"], found["failure"]["harm"]) == (1, "wrong-value")
    assert found["avoided"] == [{"because": "Disabled is ignored", "what": ["a disabled flag"]}]
    text = (tmp_path / "more/found.feature").read_text()
    assert text.rpartition("\n# Written by tck, ")[0] == found["failure"]["feature"]
    assert sum(line.strip().startswith("|") for line in text.splitlines()) == 4  # One flag and one question.
    assert invoke("suite", "check", tmp_path / "more").code == 0

    run = run_one(adoption(tmp_path, TRUNCATING, extensions='"more"'), partial=True, only=["extensions/*"])
    assert list(failures(run).values()) == [found["failure"]["message"]]


def test_a_deviation_that_shows_in_every_answer_hides_only_its_own_symptom(tmp_path):
    code = """
    def resolve(self, *arguments):
        details = super().resolve(*arguments)
        details.flag_metadata = {"config": None}
        return details
    """
    known = '[KnownDeviation("Not flat", scenarios=["*/whatever-flag-metadata-*"], symptoms=["metadata-not-flat"])]'
    alone = explore(
        adoption(tmp_path, f"class Provider(ReferenceProvider):{code}", capabilities=FEW, known_deviations=known)
    )
    assert (alone["exit"], [entry["because"] for entry in alone["avoided"]]) == (0, ["Not flat"])
    assert alone["tried"]["answers"] > 50
    both = explore(adoption(tmp_path, TRUNCATING + code, capabilities=FEW, known_deviations=known))
    assert (both["exit"], both["failure"]["harm"]) == (1, "wrong-value")


def test_a_correct_client_side_provider_passes_its_changes(tmp_path):
    code = """
    from tck.reference.client import ClientProvider
    from tck.suite.jobs import adoption_of
    mine = adoption_of(ClientProvider, capabilities={"@events", "@configuration-change", "@targeting"})
    """
    found = explore(write(tmp_path / "conformance.py", textwrap.dedent(code)), examples=3)
    assert (found["exit"], found["tried"]["scenarios"]) == (0, 3)
    assert found["tried"]["changes"] > 3


@pytest.mark.usefixtures("no_shrinking")
def test_a_finding_is_replaced_until_it_is_edited_even_during_the_search(tmp_path):
    file, edits = tmp_path / "found.feature", "open('found.feature', 'a').write('# Mine')"
    for _ in range(2):
        assert explore(adoption(tmp_path, TRUNCATING, capabilities=FEW), "-o", file)["exit"] == 1
    target = adoption(tmp_path, f"{TRUNCATING}\n{edits}", capabilities=FEW)
    for is_searched in (True, False):
        done = invoke("explore", target, "--examples", 1, "-o", file, cwd=tmp_path)
        assert (done.code, "has been edited" in done.err, "Scenario:" in done.out) == (2, True, is_searched)
        assert file.read_text().endswith("# Mine")


def test_a_failure_that_does_not_repeat_is_inconclusive_and_shows_both_attempts(tmp_path, request):
    code = """
    class Provider(ReferenceProvider):
        def find(self, key):
            if not os.path.exists(__file__ + ".once"):
                open(__file__ + ".once", "w").close()
                raise RuntimeError("a slip")
            return super().find(key)
    """
    found = explore(adoption(tmp_path, code, capabilities="set()"), "-o", "found.feature")
    assert (found["exit"], found["failure"], len(found["unrepeated"])) == (3, None, 1)
    assert "a slip" in found["unrepeated"][0]
    assert found["unsteady"] == [{"attempts": [found["unrepeated"][0], None]}]
    assert not (tmp_path / "found.feature").exists()

    (tmp_path / "conformance.py.once").unlink()
    request.getfixturevalue("no_shrinking")
    done = invoke("explore", tmp_path / "conformance.py", "--examples", 1)
    assert done.code == 3
    assert re.search(r"(?s)Unsteady.*Attempt 1 failed.*a slip.*Attempt 2 passed.*inconclusive", done.out)


def test_a_deviation_does_not_hide_more_harm_than_it_allows(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        def find(self, key):
            return super().find(key).replace(enabled=True)
    """
    known = '[KnownDeviation("Only the reason", scenarios=["core/*/disabled-*"], harm="signal")]'
    found = explore(adoption(tmp_path, code, capabilities='{"@disabled-flags"}', known_deviations=known))
    assert (found["exit"], found["failure"]) == (3, None)
    assert "does harm (wrong-value) that its deviation does not excuse" in found["unexplained"][0]


def test_flags_that_the_backend_refuses_blame_nobody_and_prove_nothing(tmp_path):
    code = """
    Provider = ReferenceProvider
    def seed(flags):
        if "long-text" in flags or len(flags) > 60:
            raise ValueError("too many flags")
        store.seed(flags)
    """
    target = adoption(tmp_path, code, backend="InProcess(seed)", capabilities=FEW)
    found = explore(target, examples=2)
    assert (found["failure"], found["passedOver"], found["tried"]["scenarios"]) == (None, 1, 1)
    done = invoke("explore", target, "--examples", 1)
    assert (done.code, "too many flags" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "mine.feature"], "would overwrite"),
        (["-o", "found.txt"], "ends in .feature"),
        (["--examples", "0"], "--examples"),
        (["--seconds", "nan"], "--seconds"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, cause):
    mine = write(tmp_path / "mine.feature", "Feature: Mine\n")
    done = invoke("explore", "absent.py", *options, cwd=tmp_path)
    assert (done.code, cause in done.err, mine.read_text()) == (2, True, "Feature: Mine\n")
