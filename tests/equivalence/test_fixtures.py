import json
from datetime import UTC, datetime

import pytest

from tck.comparison.allow_list import read_allow_list
from tck.core.errors import SetupError
from tck.equivalence import building
from tck.equivalence.captures import read_capture
from tck.equivalence.cases import context_from
from tck.equivalence.fixtures import read_fixtures

from support import EXAMPLES, write
from support.differences import case, fixture, flag
from support.schemas import conforming

QUESTIONS = [{"flag": "a", "type": "boolean", "default": False}, {"flag": "b", "type": "float", "default": 1}]


def crossed(folder, name, data, flags=QUESTIONS):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)
    return read_fixtures(fixture(folder, cross={"flags": flags, "contexts": name}))[0].cases


def test_the_examples_fit_the_schema():
    paths = list((EXAMPLES / "equivalence/fixtures").glob("*.json"))
    assert paths
    for path in paths:
        conforming(json.loads(path.read_text()), "fixture")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("c.csv", b"targetingKey,zip,age:integer\nu1,01234,7\nu2,,8\n"),
        ("c.csv", b"\xef\xbb\xbfTargeting Key;zip;age:integer\r\n\r\nu2;;8\r\n;;\r\nu1;01234;7\r\nu1;01234;7\r\n"),
        ("c.txt", "TARGETINGKEY\tzip\tage:integer\nu1\t01234\t7\nu2\t\t8\n".encode("utf-16")),
        ("c.jsonl", b'\xef\xbb\xbf{"age": 8, "targetingKey": "u2"}\r\n\r\n{"zip":"01234","age":7,"targetingKey":"u1"}'),
    ],
)
def test_contexts_read_the_same_however_they_are_saved(tmp_path, name, data):
    clean = b'{"targetingKey": "u1", "zip": "01234", "age": 7}\n{"targetingKey": "u2", "age": 8}\n'
    cases, expected = crossed(tmp_path / "saved", name, data), crossed(tmp_path / "clean", "c.ndjson", clean)
    assert [found[:4] for found in cases] == [found[:4] for found in expected]
    assert len(cases) == 4
    assert not any("u1" in found.id for found in cases)


def test_a_header_takes_the_case_in_which_the_flags_spell_an_attribute(tmp_path):
    write(tmp_path / "c.csv", "PLAN,Region\nfree,north\n")
    flags = {"a": flag("x", targeting={"if": [{"in": [{"var": "plan"}, ["free"]]}, "only", None]})}
    [read] = read_fixtures(fixture(tmp_path, flags=flags, cross={"contexts": "c.csv"}))
    assert read.cases[0].context == {"plan": "free", "Region": "north"}


def test_the_list_of_flags_may_be_a_table(tmp_path):
    write(tmp_path / "flags.csv", "Flag;Type;Default;Owner\na;Boolean;FALSE;x\nb;float;1,5;y\nc;string;;z\n")
    cases = crossed(tmp_path, "c.csv", b"targetingKey\nu\n", "flags.csv")
    assert [found.question for found in cases] == [("a", "boolean", False), ("b", "float", 1.5), ("c", "string", "")]


def test_the_list_of_flags_may_be_ndjson(tmp_path):
    lines = '{"flag": "a", "type": "Integer", "default": 2.0, "$comment": "why"}\n'
    write(tmp_path / "flags.ndjson", lines)
    [asked] = crossed(tmp_path, "c.csv", b"targetingKey\nu\n", "flags.ndjson")
    assert repr(tuple(asked.question)) == "('a', 'integer', 2)"
    write(tmp_path / "flags.ndjson", lines + '{"flag": "b", "type": "string", "defualt": ""}')
    with pytest.raises(SetupError, match=r"flags.ndjson:2: unknown key .* Did you mean default"):
        read_fixtures(tmp_path)


def test_flags_may_be_bare_a_whole_document_or_a_file(tmp_path):
    flags = {"a": flag(2)}
    write(tmp_path / "contexts.csv", "targetingKey\nu\n")
    fixture(tmp_path, "flagd", flags=flags)
    for name, given in (("bare", flags), ("whole", {"flags": flags}), ("file", "flagd.json")):
        fixture(tmp_path, name, flags=given, cross={"contexts": "contexts.csv"})
    read = read_fixtures(tmp_path)
    assert [found.name for found in read] == ["bare", "file", "whole"]
    assert {(found.flags["a"].value, found.cases[0].question) for found in read} == {(2, ("a", "integer", 0))}


def test_a_digest_follows_the_case_and_its_own_flag_only(tmp_path):
    def digest(flags, **members):
        asked = case("a", **{"context": {"x": 1, "y": 2}} | members)
        return read_fixtures(fixture(tmp_path, flags=flags, cases=[asked]))[0].cases[0].digest

    flags = {"a": flag("x")}
    assert digest(flags) == digest(flags | {"b": flag(1)}, context={"y": 2, "x": 1}, description="why")
    others = [digest({"a": flag("y")}), digest(flags, default="other"), digest(flags, context={"x": True, "y": 2})]
    assert len({digest(flags), *others}) == 4


def test_a_context_may_hold_a_time():
    context = context_from({"targetingKey": "u", "since": {"$datetime": "2030-01-31T12:00:00Z"}})
    assert (context.targeting_key, context.attributes) == ("u", {"since": datetime(2030, 1, 31, 12, tzinfo=UTC)})


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"cases": []}, "has no cases"),
        ({"cases": {}}, "must be a list"),
        ({"case": []}, "Did you mean cases"),
        ({"version": 2, "cases": [case("a")]}, "version 2"),
        ({"cases": [case("a"), case("b"), case("a")]}, 'case id "a" is a duplicate'),
        ({"cases": [case("a"), 7]}, "case 2: it must be an object"),
        ({"cases": [case("a", type="number")]}, r'case 1 \("a"\): the type "number"'),
        ({"cases": [case("a", type="integer", default=True)]}, "not of type integer"),
        ({"cases": [case("a", default=None)]}, "not of type string"),
        ({"cases": [case("a", contxt={})]}, "Did you mean context?"),
        ({"cases": [case("a", context={"targetingKey": 7})]}, "targetingKey must be text"),
        ({"cases": [case("a", context={"t": {"$datetime": "soon"}})]}, "is not like 2030"),
        ({"cases": [case("a", context={"targeting_key": "u"})]}, "spelled targetingKey"),
        ({"cases": [{"flag": "a", "type": "string", "default": ""}]}, 'case 1: "id" is missing'),
        ({"cases": [case(True, "a")]}, 'case 1: it needs an "id", as text'),
        ({"cases": [case(" ", "a")]}, 'it needs an "id", as text'),
        ({"cases": [case("a", 7)]}, '"flag" must be the key of a flag'),
        ({"cases": [case("a", expectsDefault="yes")]}, '"expectsDefault" must be true or false'),
        ({"cases": [case("a", context=[])]}, "a context must be an object"),
        ({"cases": [case("a", comment="x")]}, r'unknown key "comment". Did you mean \$comment'),
        ({"cross": {"flags": QUESTIONS, "contexts": "\ud800.csv"}}, "Cannot read"),
        ({"cross": {"flags": QUESTIONS, "contexts": "\0.csv"}}, "Cannot read"),
        ({"cross": []}, "cross: it must be an object"),
        ({"cross": {"contexts": 1}}, 'cross: "contexts" must name a CSV or NDJSON file'),
        ({"cross": {"flags": 1, "contexts": "c.csv"}}, 'cross: "flags" must be a list'),
        ({"cross": {"flags": [{"flg": "a"}], "contexts": "c.csv"}}, "cross: flag 1: unknown key .* Did you mean flag"),
        ({"cross": {"flags": [QUESTIONS[0] | {"default": 1}], "contexts": "c.csv"}}, "flag 1: the default 1 is not"),
        ({"flags": {"a": {"variants": {}}}, "cases": [case("a")]}, "flag 'a' needs a \"state\""),
        ({"flags": [1], "cases": [case("a")]}, 'has no "key"'),
        ({"cross": {"flags": QUESTIONS * 2, "contexts": "c.csv"}}, "listed twice"),
        ({"cross": {"flags": QUESTIONS, "contexts": "c.xlsx"}}, "neither CSV nor NDJSON"),
        ({"cross": {"flags": QUESTIONS, "contexts": "gone.csv"}}, "Cannot read"),
        ({"cross": {"contexts": "c.csv"}}, "no flags to ask for"),
    ],
)
def test_a_bad_fixture_is_refused_with_its_cause(tmp_path, document, cause):
    with pytest.raises(SetupError, match=cause):
        read_fixtures(fixture(tmp_path, **document))


def test_no_fixtures_and_no_contexts_are_refused(tmp_path):
    with pytest.raises(SetupError, match="no fixtures"):
        read_fixtures(tmp_path)
    with pytest.raises(SetupError, match="no such file"):
        read_fixtures(tmp_path / "gone")
    with pytest.raises(SetupError, match="has no contexts"):
        crossed(tmp_path, "c.csv", b"targetingKey\n")


def test_too_many_cases_are_refused_before_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "MAX_CASES", 3)
    with pytest.raises(SetupError, match="limit of 3 cases"):
        crossed(tmp_path, "c.ndjson", b'{"a": 1}\n{"a": 2}\nbroken\n')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[allow]]\nfield = "variant"\nflags = "*"\nrationale = " "', "entry 1: rationale: it is blank"),
        ('[[allow]]\nfinding = "a"\nleft = "1"\nrationale = "r"', "right is missing"),
        ('[[allow]]\nfinding = "a"\nleft = "{"\nright = "1"\nrationale = "r"', "not JSON"),
        ('[[allow]]\nfield = "varaint"\nflags = "*"\nrationale = "r"', "Did you mean variant?"),
        ('[[allow]]\nfield = "variant"\nflag = "*"\nrationale = "r"', "Did you mean flags?"),
        ('[[allow]]\nfield = "variant"\nflags = ["a"]\nrationale = "r"', "flags should be a valid string"),
        ('[allow]\nfield = "variant"', "double brackets"),
        ("[[alow]]", "Did you mean allow?"),
        ("version = 2", "version 2"),
    ],
)
def test_a_bad_allow_list_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SetupError, match=cause):
        read_allow_list(write(tmp_path / "allow.toml", text))


STACK = dict.fromkeys(["provider", "version", "language", "sdk"]) | {"name": "a", "oneNumberType": False}
CAPTURED = {"id": "a", "flag": "a", "digest": "d", "outcome": "answered", "hasErrorMessage": False, "resolved": True}


def holding(*cases):
    return {"version": 1, "stack": STACK, "fixtures": [{"fixture": "f", "obstacle": None, "cases": cases}]}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"schemaVersion": "1"}, "It is a report"),
        ([], "not a capture"),
        (holding() | {"version": 2}, "version 2"),
        (holding() | {"stack": 1}, "damaged: stack should be an object"),
        (holding() | {"fixtures": {}}, "damaged: fixtures should be a list"),
        (holding(CAPTURED, CAPTURED), "appears twice"),
        (holding(CAPTURED | {"outcome": []}), "cases #1.answered.outcome should be"),
        (holding(CAPTURED | {"value": {"$float": 1}}), "damaged"),
        (holding(CAPTURED | {"valeu": 1}), "unknown key .*valeu"),
    ],
)
def test_a_bad_capture_is_refused_with_its_cause(tmp_path, document, cause):
    with pytest.raises(SetupError, match=cause):
        read_capture(write(tmp_path / "capture.json", json.dumps(document)))


def test_a_capture_with_a_note_added_still_opens(tmp_path):
    path = write(tmp_path / "capture.json", json.dumps(holding(CAPTURED) | {"$comment": "before the upgrade"}))
    assert list(read_capture(path).fixtures["f"].cases) == ["a"]
