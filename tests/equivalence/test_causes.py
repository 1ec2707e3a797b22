"""A migration is told by flag and cause, from YAML flags and a CSV file with nested columns."""

import json

import pytest

from tck.comparison.allowances import FieldAllowance
from tck.core.answers import Answer
from tck.core.errors import SetupError
from tck.equivalence.cases import Capture, CapturedCase, CapturedFixture, CaseReply, StackFacts
from tck.equivalence.fixtures import read_fixtures
from tck.equivalence.judge import judge_equivalence
from tck.equivalence.render import equivalence_document
from tck.output.document import Line

from support import EXAMPLES, require_node, write
from support.commands import invoke
from support.differences import fixture, flag
from support.schemas import conforming

FLAGS = """
    flags:
      rollout:
        state: ENABLED
        variants: {on: true, off: false}
        defaultVariant: off
        targeting:
          fractional: [[on, 50], [off, 50]]
      by-country:
        state: ENABLED
        variants: {north: 2, other: 1}
        defaultVariant: other
        targeting:
          if: [{"==": [{var: user.country}, NO]}, north, null]
"""
USERS = "targetingKey,User.Country\n" + "".join(f"u{n},{'NO' if n < 31 else 'DE'}\n" for n in range(100))
SAME = Answer(value="a", reason="STATIC", variant="a")


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "fixtures/flags.yaml", FLAGS)
    write(tmp_path / "fixtures/users.csv", USERS)
    return write(tmp_path / "fixtures/all.yml", "flags: flags.yaml\ncross:\n  contexts: users.csv\n").parent


def told(folder, keys, answer, allowances=()):
    """`answer` gives the second stack's reply for a flag and a user's number, or None if it is the first's."""
    write(folder / "users.csv", USERS)
    [asked] = read_fixtures(fixture(folder, flags=dict.fromkeys(keys, flag("a")), cross={"contexts": "users.csv"}))

    def capture(name, reply):
        replies = {case.id: reply(case.flag, int(case.context["targetingKey"][1:])) or SAME for case in asked.cases}
        cases = {
            case.id: CapturedCase(
                case.flag, case.digest, CaseReply(found, True) if isinstance(found, Answer) else found
            )
            for case, found in zip(asked.cases, replies.values(), strict=True)
        }
        return Capture(StackFacts.unknown(name), {asked.name: CapturedFixture(cases)})

    result = judge_equivalence([asked], [capture("old", lambda *_: None), capture("new", answer)], allowances)
    blocks = equivalence_document(result)
    lines = [block.text for block in blocks if isinstance(block, Line) and block.text[0] in "✗✓"]
    return lines, blocks, conforming((result).to_json(), "equivalence")


def three_causes(key, user):
    if key == "z" and user < 31:
        return Answer(value="b", reason="SPLIT", variant="b", metadata={"team": "x"})
    return SAME._replace(reason="DEFAULT") if key == "a" else SAME._replace(metadata={"team": "x"})


def test_each_flag_and_cause_has_one_line_and_a_change_of_value_leads(tmp_path):
    lines, blocks, output = told(tmp_path, "az", three_causes)
    assert lines == [
        '✗ z: the value changes, in 31 of 100 contexts. At users.csv:2: "a" → "b".',
        '✗ a: the reason differs, in 100 of 100 contexts. At users.csv:2: "STATIC" → "DEFAULT".',
        '✗ z: the flag metadata differs, in 100 of 100 contexts. At users.csv:2: none → {"team": "x"}.',
    ]
    assert [(c["flag"], c["changesValue"], c["contexts"]) for c in output["causes"]][:2] == [
        ("z", True, 31),
        ("a", False, 100),
    ]
    assert str(blocks).count("[[allow]]") <= 5


def test_an_allowed_cause_does_not_hide_or_swell_another(tmp_path):
    lines, _, output = told(tmp_path, "z", three_causes, [FieldAllowance("metadata", "*", "Unread.")])
    assert [line.partition(" At ")[0] for line in lines] == [
        "✗ z: the value changes, in 31 of 100 contexts.",
        "✓ z: the flag metadata differs, in 100 of 100 contexts.",
    ]
    assert output["exit"] == 1


@pytest.mark.parametrize(
    ("answer", "allowed", "causes"),
    [
        (
            Answer(value="", error_code="GENERAL"),
            "",
            ["the value changes, as the error code changes from none to GENERAL"],
        ),
        (SAME._replace(error_code="PARSE_ERROR"), "", ["the error code changes from none to PARSE_ERROR"]),
        (Answer("raised"), "", ["the outcome changes from answered to raised"]),
        (SAME._replace(value="b", variant="b"), "value", ["the variant differs", "the value changes"]),
        (
            SAME._replace(value="b", error_code="X"),
            "value",
            ["the error code changes from none to X", "the value changes"],
        ),
    ],
)
def test_whatever_makes_a_flag_divergent_has_a_line(tmp_path, answer, allowed, causes):
    allowances = [FieldAllowance(allowed, "*", "why")] * bool(allowed)
    *_, output = told(tmp_path, "a", lambda _, user: answer if user == 7 else None, allowances)
    assert [cause["cause"] for cause in output["causes"]] == causes
    assert output["causes"][0]["verdict"] == "divergent"


def test_no_flag_is_left_out_whether_it_differs_or_was_not_compared(tmp_path):
    keys = [f"flag-{number:03}" for number in range(130)]

    def answer(key, user):
        return None if user else SAME._replace(value="b") if key < "flag-060" else CaseReply(obstacle="flag-not-served")

    lines, blocks, _ = told(tmp_path, keys, answer)
    assert (len(lines), [key for key in keys if key not in str(blocks)]) == (60, [])


def test_one_library_on_both_sides_is_said_and_another_moves_the_rollout(folder, tmp_path):
    def held(*stacks):
        finished = invoke("equivalence", *stacks, "--fixtures", folder, "--out", tmp_path / "out")
        return finished, conforming(json.loads((tmp_path / "out/diff.json").read_text()), "equivalence")

    stacks = EXAMPLES / "equivalence/stacks.py"
    finished, output = held(f"{stacks}:flagd_rpc", f"{stacks}:flagd_in_process")
    assert (finished.code, len(output["notes"])) == (0, 1)
    assert "with the same library, pkg:pypi/openfeature-flagd-core" in finished.out
    saved = tmp_path / "out/flagd-rpc.json"
    [cases] = (entry["cases"] for entry in json.loads(saved.read_text())["fixtures"])
    assert sum(case["variant"] == "north" for case in cases) == 31

    require_node(EXAMPLES / "javascript")
    javascript = EXAMPLES / "js_flagd.py"
    finished, output = held(saved, f"{javascript}:js_flagd_in_process", f"{javascript}:js_flagd_rpc")
    [cause] = output["causes"]
    assert (cause["flag"], cause["cause"], cause["stacks"][1]) == (
        "rollout",
        "the value changes",
        "js-flagd-in-process",
    )
    assert [note.partition(" evaluate")[0] for note in output["notes"]] == ["flagd-rpc and js-flagd-rpc"]


@pytest.mark.parametrize(
    ("header", "row", "context"),
    [
        ("user.country,user.age:integer", "NO,7", {"user": {"country": "NO", "age": 7}}),
        ("USER.COUNTRY,app.version", "NO,1.2", {"user": {"country": "NO"}, "app.version": "1.2"}),
        ("user.country,user.home.zip", ",01234", {"user": {"home": {"zip": "01234"}}}),
        ("user.country", "", {}),
    ],
)
def test_a_dotted_column_fills_the_structure_that_a_rule_reads(folder, header, row, context):
    write(folder / "users.csv", f"targetingKey,{header}\nu1,{row}\n")
    assert read_fixtures(folder)[0].cases[0].context == {"targetingKey": "u1", **context}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "users.csv",
            "targetingKey,user,user.country\nu1,a,NO\n",
            'users.csv:1: the columns "user" and "user.country"',
        ),
        ("users.csv", "targetingKey,user..country\nu1,NO\n", "is not a path"),
        ("more.yaml", "flags:\n  cases:\n  - id: a\n", "more.yaml:2"),
        ("more.yaml", "casses:\n- id: a\n", "Did you mean cases"),
        ("more.yaml", "cases:\n- {id: a, context: {zip: 01234}}\n", "more.yaml:2"),
        ("all.json", '{"cases": [{"id": 1, "flag": "a", "type": "string", "default": ""}]}', "two fixtures called all"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(folder, name, text, said):
    write(folder / name, text)
    with pytest.raises(SetupError) as refusal:
        read_fixtures(folder)
    assert said in str(refusal.value)


def test_yaml_that_is_no_fixture_is_left_alone(folder):
    write(folder / "stack.yaml", "Resources: !Ref a\n---\nsince: 2030-01-31\n")
    write(folder / "tests.yml", "suite:\n  cases: [a]\n")
    assert [found.name for found in read_fixtures(folder)] == ["all"]
