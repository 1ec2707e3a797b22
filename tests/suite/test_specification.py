"""`tck suite coverage --spec`, on a small specification of our own wording."""

import json

import pytest

from tck.suite import specification
from tck.suite.requirements import ALSO_CITED, REQUIREMENTS

from support import write
from support.commands import invoke
from support.schemas import conforming


def rule(id, content, keyword="MUST", children=()):
    return {"id": id, "content": content, "RFC 2119 keyword": keyword, "children": list(children)}


def rules(name="It has a name.", variant="SHOULD", condition="It has types.", last="Requirement 2.7.1"):
    typed = rule("Conditional Requirement 2.2.2.1", "One for each.")
    return [
        rule("Requirement 2.1.1", name),
        rule("Condition 2.2.2", condition, None, [typed]),
        rule("Requirement 2.2.4", f"It {variant} name it.", variant),
        rule(last, "It tracks.", "MAY"),
    ]


@pytest.fixture
def changes(tmp_path, monkeypatch):
    monkeypatch.setattr(specification, "RECORD", tmp_path / "record.json")
    specification.record(write(tmp_path / "ours.json", json.dumps({"rules": rules()})), "abc1234")

    def compare(theirs):
        path = write(tmp_path / "specification.json", json.dumps({"rules": theirs}))
        finished = invoke("suite", "coverage", "--spec", path, "--format", "json")
        return finished.code, {one["number"]: one for one in conforming(finished.json, "suite-coverage")["specChanges"]}

    return compare


def test_the_same_words_are_no_change_however_they_are_wrapped(changes):
    assert changes(rules(name="It has\n a name.")) == (0, {})


def test_each_kind_of_change_is_named_with_the_scenarios_that_cite_it(changes, tmp_path):
    code, found = changes(rules("It has two names.", "MUST", "It has kinds.", "Requirement 2.9.1"))
    assert (code, {number: one["change"] for number, one in found.items()}) == (
        1,
        {"2.1.1": "reworded", "Condition 2.2.2": "reworded", "2.2.4": "keyword", "2.7.1": "gone", "2.9.1": "new"},
    )
    assert "core/metadata/the-provider-has-a-name" in found["2.1.1"]["scenarios"]
    assert found["Condition 2.2.2"]["scenarios"] and found["2.9.1"]["formerly"] == "2.7.1"
    assert "SHOULD → MUST" in invoke("suite", "coverage", "--spec", tmp_path).out


def test_a_new_requirement_that_nothing_cites_is_inconclusive(changes):
    assert changes([*rules(), rule("Requirement 9.1", "It sings.")])[0] == 3


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"flags": {}}, 'no list of "rules"'),
        ({"rules": [{"id": "Requirement 1"}]}, "a rule without"),
        ({"rules": [*rules(), rule("Requirement 2.1.1", "Other words.")]}, "2.1.1 twice"),
    ],
)
def test_another_file_is_refused(tmp_path, document, said):
    finished = invoke("suite", "coverage", "--spec", write(tmp_path / "spec.json", json.dumps(document)))
    assert (finished.code, said in finished.err) == (2, True)


def test_our_requirements_have_the_keywords_of_the_recorded_revision():
    _, recorded = specification.our_revision()
    assert {number: recorded[number].keyword.removesuffix(" NOT") for number in REQUIREMENTS} == {
        number: requirement.level for number, requirement in REQUIREMENTS.items()
    }
    assert ALSO_CITED.keys() <= recorded.keys()


@pytest.mark.parametrize("command", [("suite", "list"), ("run", "tck.reference", "--suite")])
def test_a_checkout_of_the_spec_without_the_assets_is_told_which_commit_has_them(tmp_path, command):
    (tmp_path / "specification").mkdir()
    finished = invoke(*command, tmp_path)
    assert (finished.code, "such as 9a1b36d5" in finished.err, "the spec's root" in finished.err) == (2, True, False)
