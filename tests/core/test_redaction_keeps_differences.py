"""Two different values never become equal by being redacted."""

import itertools

import pytest

from tck.comparison.fields import Comparer
from tck.core.answers import Answer
from tck.core.errors import SetupError
from tck.core.observations import Evaluation, Request
from tck.core.privacy import bounded, comparable
from tck.core.redaction import Redactor, leaves
from tck.core.values import Opaque
from tck.equivalence import captures
from tck.equivalence.cases import Capture, CapturedCase, CapturedFixture, CaseReply, StackFacts
from tck.release_gate.lines import behaviour

CONTEXT = {
    "plan": "gold",
    "seats": 5000,
    "groups": ["beta", "staff"],
    "limits": {"low": 1000, "high": 2000},
    "word": "dact",
    "masked": "[redacted]",
}
REDACTOR = Redactor(["hunter2", "hunter3"], leaves({"region": "north-7", "account": 48151623, "who": "old@gold.test"}))
VALUES = [
    *("gold", "[context.plan]", "beta", "staff", "beta staff", "staff beta", 1000, 2000, 5000, 5000.0, "5000"),
    *("hunter2", "hunter3", "north-7", 48151623, "https://a.test", "https://b.test", "https://u:1@a.test"),
    *({"beta": 1, "staff": 2}, {"beta": 2, "staff": 1}, {"staff": 2}, {"hunter2": 1, "hunter3": 2}, {"hunter3": 2}),
]


def stored(value, field="value"):
    return comparable(Answer(**{field: value}), CONTEXT, REDACTOR).by_field()


def verdict(left, right, one_number_type=False):
    differing, in_doubt = Comparer(one_number_type).compare(left, right, CONTEXT)
    return "different" if differing else "unknown" if in_doubt else "equal"


@pytest.mark.parametrize("field", ["value", "metadata"])
def test_different_values_are_never_equal_and_the_same_never_different(field):
    for one, another in itertools.permutations(VALUES, 2):
        assert verdict(stored(one, field), stored(another, field)) != "equal", (one, another)
    for value in VALUES:
        assert verdict(stored(value, field), stored(value, field)) != "different", value


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("gold", "[context.plan]"),
        (5000, Opaque("number", "[context.seats]")),
        ("beta staff", "[context.groups#1] [context.groups#2]"),
        ("old@gold.test", "[redacted]"),
        (48151623, Opaque("hidden", "number")),
        ({"hunter2": 1, "hunter3": 2}, {"[redacted]": 1, "[redacted] #2": 2}),
    ],
)
def test_what_is_written(value, written):
    assert stored(value)["value"] == written


@pytest.mark.parametrize(
    ("older", "value", "expected"),
    [
        ("[context.plan]", "gold", "equal"),
        ("[context.groups]", "beta", "unknown"),
        (Opaque("number", "[context.limits]"), 1000, "unknown"),
        (Opaque("number", "[context.seats]"), 5000.0, "unknown"),
        ({"at": "[url]", "n": 1}, {"at": "https://a.test", "n": 1}, "unknown"),
        (48151623, 48151623, "unknown"),
    ],
)
def test_an_older_capture_is_neither_falsely_equal_nor_falsely_different(older, value, expected):
    assert verdict(Answer(value=older).by_field(), stored(value)) == expected


def test_two_older_captures_that_name_only_the_list_are_not_equal():
    older = Answer(value="[context.groups]").by_field()
    assert verdict(older, older) == "unknown"


def test_an_echoed_number_is_the_same_as_a_float_where_there_is_one_number_type():
    assert verdict(stored(5000), stored(5000.0), one_number_type=True) == "equal"


def test_a_difference_beside_what_is_hidden_is_found_and_the_doubt_stays():
    left, right = (stored({"key": "hunter2", "n": number}) for number in (1, 2))
    assert Comparer(False).compare(left, right) == (("value",), True)


def test_secrets_that_overlap_or_hide_a_url_leave_nothing():
    redactor = Redactor(["abcdef", "defghi", "https://flags.test/v1", "e"])
    redacted = redactor.text("abcdefghi https://flags.test/v1?sig=1")
    assert redacted == redactor.text(redacted) == "[redacted] [redacted]?[redacted]"


def test_values_too_long_to_record_stay_apart_in_a_baseline():
    one, another = (bounded("x" * 100 + end, 50) for end in "ab")
    assert verdict(Answer(value=one).by_field(), Answer(value=another).by_field()) == "unknown"
    lines = [behaviour([Evaluation(Request("f", "string", ""), value)]) for value in (one, another)]
    assert lines[0] != lines[1]


def test_a_capture_leaves_out_long_values_rather_than_be_too_large_to_read(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "_LIMIT", 100_000)
    cases = {id: CapturedCase("f", "d", CaseReply(Answer(value=id * size))) for id, size in (("a", 200_000), ("b", 9))}
    captures.write_capture(tmp_path / "c.json", Capture(StackFacts.unknown("s"), {"x": CapturedFixture(cases)}))
    read = captures.read_capture(tmp_path / "c.json").fixtures["x"].cases
    assert not read["a"].reply.answer.value.is_recorded
    assert read["b"] == cases["b"]
    monkeypatch.setattr(captures, "_LIMIT", 100)
    with pytest.raises(SetupError, match="larger than the limit"):
        captures.write_capture(tmp_path / "c.json", Capture(StackFacts.unknown("s"), {"x": CapturedFixture(cases)}))
