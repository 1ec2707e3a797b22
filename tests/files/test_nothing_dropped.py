"""Whatever a user put in a file is read, or refused with its place."""

import json
import re

import pytest

from tck.comparison.allow_list import read_allow_list
from tck.core.errors import SetupError
from tck.core.flags import FlagSet
from tck.equivalence.fixtures import read_fixtures
from tck.equivalence.users import ContextFile
from tck.files.documents import read_flags
from tck.parity.gold import read_gold_table
from tck.parity.population import Population, survey

from support import write
from support.differences import case, fixture, flag


def contexts(tmp_path, text, name="c.csv"):
    (path := tmp_path / name).write_text(text)
    return [context for _, context in ContextFile(path, {"beta", "plan", "targetKey"})]


def refusal(read, *arguments):
    with pytest.raises(SetupError) as raised:
        read(*arguments)
    return raised.value.message


@pytest.mark.parametrize(
    ("text", "column", "cells"),
    [
        ("userId,beta\nu1,beta\nu2,no\n", "beta", ["beta", "no"]),
        ("Customers\n\nname,plan\nann,a\nbob,b\n", "name", ["ann", "bob"]),
        ("Who,,What,\nname,city,plan,seats\nann,x,a,1\nbob,y,b,2\n", "name", ["ann", "bob"]),
        ("Customers\nname,plan\nann,1\nbob,2\n", "name", ["ann", "bob"]),
        ("Customers, March\nname,city,plan\nann,x,1\nbob,y,2\n", "name", ["ann", "bob"]),
        ("Exported,2026-03-01\nplan,country\npro,de\nfree,fr\n", "plan", ["pro", "free"]),
        ("Exported,2026-03-01\ntargetingKey,plan\nu1,a\nu2,b\n", "plan", ["a", "b"]),
        ("Exported,2026-03-01\ntargetingKey,since\nu1,2025-01-31\n", "since", ["2025-01-31"]),
        ("Made by,sales\nRows:,2\ntargetingKey,seats\nu1,2\nu2,3\n", "seats", ["2", "3"]),
        ("users\ntargetingKey,plan\nann,pro\n", "plan", ["pro"]),
        ("plan,tags\nann,a;b;c\nbob,d;e;f\n", "tags", ["a;b;c", "d;e;f"]),
        ("Plans, by country\nplan,country\npro,DE\nfree,FR\n", "plan", ["pro", "free"]),
        ("Rates, by country\nplan;country;rate\npro;DE;1,5\nfree;FR;2,5\n", "rate", ["1,5", "2,5"]),
        ("Plans\n\nplan\nfree\npro\n", "plan", ["free", "pro"]),
        ("cohort:string\nalpha\nbeta\nga\n", "cohort", ["alpha", "beta", "ga"]),
        ("```csv\nplan\nfree\n```\n", "plan", ["free"]),
        ("Users\ntargetingKey\nann\nbob\n", "targetingKey", ["ann", "bob"]),
        ("Users of May\ntargetingKey\nu1\n", "targetingKey", ["u1"]),
        ("Targeting key\ntargetingKey,plan\nu1,pro\n", "plan", ["pro"]),
        ("Users, as of May\ntargetingKey,plan\nu1,pro\n", "plan", ["pro"]),
        ("Exported,today\n\ntargetingKey,plan\nu1,pro\n", "plan", ["pro"]),
        ("targetingKey,seats\nu1,5\nTotal,9\nu2,1\n", "targetingKey", ["u1", "Total", "u2"]),
        ("Plans\nplan\nfree\n", "plan", ["free"]),
        ("Plan\nplan,country\nfree,de\n", "plan", ["free"]),
        ("exported_at,2026-03-01\n\ntargetingKey,plan\nAnn,a\n", "plan", ["a"]),
        ("userId,cohort:string\nu1,beta\nu2,plan\n", "cohort", ["beta", "plan"]),
        ("targetKey,marketingKey\na,b\n", "targetKey", ["a"]),
    ],
)
def test_every_row_of_data_is_read(tmp_path, text, column, cells):
    assert [context[column] for context in contexts(tmp_path, text)] == cells


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name,plan\nann,pro,x\nbob,free,y\n", ':2: the cell "x" is in a column that has no name'),
        ("userId,tier\nann,beta,de\nbob,free,fr\n", ":1: .* a title, or a row of data above the header on line 2"),
        ("ann,2026-03-01\ntargetingKey,since\nzoe,2025-01-31\n", ":1: .* a title, or a row of data above"),
        ("Ann,free\ntargetingKey,plan\nZoe,pro\n", ":1: .* a title, or a row of data above"),
        ("targetingKey,plan,seats\nu1,pro,5\nu2\nTotal,,9\n", ':4: "Total" could be a row of data, or a total'),
        ("name,cohort\nann,beta\nbob,ga\n", ":1: .* a title, or a row of data above the header on line 2"),
        ("ann,free\ntargetingKey,plan\nzoe,pro\n", ":1: .* a title, or a row of data above the header on line 2"),
        ("ann\ntargetingKey\nzoe\n", ":1: .* a title, or a row of data"),
        ("1001\ntargetingKey\nzoe\n", ":1: .* a title, or a row of data"),
        ("id,reads\nu1,x\nu2,targetingKey\nu3,y\n", ":1: .* a title, or a row of data above the header on line 3"),
        ("targetingKey\nu1\nTotal\n", ':3: "Total" could be a row of data, or a total'),
        ("targetingKey,seats\nu1,5\nu2,6\nSum,7\n", ':4: "Sum" could be a row of data, or a total'),
        ("targetingKey,seats\nu1,5\nSum,5\n", ':3: "Sum" could be a row of data, or a total'),
        ("beta\nbeta\nno\n", ":2: this could be a row of data, or a header like line 1"),
        ("targetingKey,plan\nu1,pro\nplan,targetingKey\nfree,u2\n", ":3: this could be a row of data, or a header"),
        ("Users\ntargettingKey,plan\nu1,pro\n", ":2: targettingKey would be an ordinary attribute"),
    ],
)
def test_a_doubtful_row_is_refused_with_both_readings(tmp_path, text, said):
    with pytest.raises(SetupError, match=f"c.csv{said}"):
        contexts(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        *("u1,alpha\nu2,ga\n", "ann@a.example,x\nbob@b.example,y\n", "ann,pro\nbob,pro\n", "name\nDoe,Ann\n"),
        *("userId,cohort\nu1,alpha\n", "Customers, March\ntier,country\npro,de\n", "userId,tier\nann,pro,de\n"),
    ],
)
def test_a_file_that_names_no_known_column_is_refused(tmp_path, text):
    assert "c.csv:1: there is no column targetingKey and none that" in refusal(contexts, tmp_path, text)


@pytest.mark.parametrize("last", ["Total", "Total,,11", "TOTAL:,2", "Grand total,pro,11", "sum,,11", ",Totals,11,x"])
def test_a_last_row_called_total_is_refused(tmp_path, last):
    text = f"targetingKey,plan,seats\nu1,pro,5\nu2,pro,6\n{last}\n\n"
    assert re.search("c.csv:4: .* could be a row of data, or a total", refusal(contexts, tmp_path, text))


@pytest.mark.parametrize("name", ["targettingKey", "targeting key", "targeting-key", "TargetingKey", "targetingKye"])
def test_a_near_miss_of_the_targeting_key_is_refused(tmp_path, name):
    lines = f'{{"targetingKey": "a"}}\n{{"{name}": "b"}}\n'
    assert f"c.ndjson:2: {name} would be" in refusal(contexts, tmp_path, lines, "c.ndjson")
    write(tmp_path / "f/a.json", json.dumps({"cases": [case("a", context={name: "u"})]}, indent=1))
    assert f'a.json:9: case 1 ("a"): {name} would be' in refusal(read_fixtures, tmp_path / "f")


def test_a_near_miss_of_a_time_is_refused(tmp_path):
    assert "a time is written" in refusal(contexts, tmp_path, '{"t": {"$dateTime": "2030-01-31"}}', "c.ndjson")


def test_a_population_loses_no_subject(tmp_path):
    assert "p.csv:1:" in refusal(survey, write(tmp_path / "p.csv", "u1\ntargetingKey\nu2\n"))
    assert "p.csv:3:" in refusal(survey, write(tmp_path / "p.csv", "targetingKey\nu2\nSum\n"))


def gold(tmp_path, rows, header="flag,value,count"):
    path = write(tmp_path / "gold.csv", f"{header}\n{rows}")
    samples = read_gold_table(path, {"checkout-v2": "string", "Total": "integer"}, Population(1))
    return {key: sorted(sample.counts.values()) for key, sample in samples.items()}


@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        ("Total,1,90\nTotal,2,10\n", {"Total": [10, 90]}),
        ("checkout-v2,a,90\nSum,,7\n", {"checkout-v2": [90]}),
        ("checkout-v2,a,90\ncheckout-v1,b,10\n", {"checkout-v2": [90]}),
        ("checkout-v2,a,90\ncheckout-v2b,a,5\ncheckout-v2b,b,5\n", {"checkout-v2": [90]}),
    ],
)
def test_gold_has_the_rows_of_the_plans_flags_and_no_others(tmp_path, rows, counts):
    assert gold(tmp_path, rows) == counts


@pytest.mark.parametrize("name", ["chekout-v2", "Checkout-v2", "checkout_v2"])
def test_gold_for_a_near_miss_of_a_plans_flag_is_refused(tmp_path, name):
    said = f'gold.csv:3: "{name}" could be another flag, or the plan\'s "checkout-v2" misspelt'
    assert said in refusal(gold, tmp_path, f"checkout-v2,a,90\n{name},b,10\n")
    assert said in refusal(gold, tmp_path, f"checkout-v2,a,u1\n{name},a,u2\n", "flag,value,targetingKey")


def test_a_fixture_that_another_takes_its_flags_from_is_still_a_fixture(tmp_path):
    fixture(tmp_path, "checkout", flags={"a": flag("x")}, cases=[case("a")])
    fixture(tmp_path, "search", flags="checkout.json", cases=[case("b", "a")])
    assert [(f.name, f.cases[0].id) for f in read_fixtures(tmp_path)] == [("checkout", "a"), ("search", "b")]
    fixture(tmp_path, "checkout", flags={"a": flag("x")}, Cases=[case("a")])
    assert 'checkout.json:1: unknown key "Cases"' in refusal(read_fixtures, tmp_path)


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"flags": "b.json"}, 'b.json: expected an object with a "flags" object'),
        ({"flags": {"flags": {"a": flag(1)}, "cases": [case("x")]}}, '"cases" is inside the flagd document'),
        ({"flags": {"cases": [case("x")], "flags": {"a": flag(1)}}}, 'b.json:1: flags: "cases" is inside'),
        ({"flags": {"flags": {"a": flag(1)}, "b": flag(1)}}, "'b' stands outside"),
        ({"flags": "a.json", "$evaluators": {"e": {}}}, '"$evaluators" would be ignored'),
    ],
)
def test_what_a_fixture_would_lose_is_refused(tmp_path, members, said):
    fixture(tmp_path, "a", flags={"a": flag(1)}, cases=[case("a")])
    assert said in refusal(read_fixtures, fixture(tmp_path, "b", cases=[case("a")], **members))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((f"b.{suffix}", "{}") for suffix in ("jsonc", "JSON5", "json.txt", "ndjson", "csv")),
        ("b.yaml.txt", "flags: {}\ncases:\n- id: a"),
        ("b.toml", "[[cases]]"),
        ("deep/b", '{"cases": []}'),
        ("b.txt", '// For checkout\n{\n  "flags": {},\n  "cross": {"contexts": "c"}}'),
        ("b.yam", "cases:\r\n  # The first\r\n  - id: a"),
    ],
)
def test_a_fixture_under_another_suffix_is_refused(tmp_path, name, text):
    write(tmp_path / name, text)
    assert f"{name} would not be read" in refusal(read_fixtures, fixture(tmp_path, cases=[case("a")]))


def test_other_files_beside_the_fixtures_do_no_harm(tmp_path):
    for name in ("README.md", "fixture.json~", "gone.json.bak", "make.py", ".draft.yaml"):
        write(tmp_path / name, '{"cases": []}')
    write(tmp_path / "notes.txt", 'See "cases": in a.json, as in {"cases": []}.\ncases: ask Ann\ncases:\n- more\n')
    write(tmp_path / "allow.toml", "[[allow]]")
    write(tmp_path / "compose.yml", "services: {}")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [found.name for found in read_fixtures(fixture(tmp_path, cases=[case("a")]))] == ["fixture"]
    (tmp_path / "more").symlink_to(tmp_path / "gone")
    assert "more is a link that leads nowhere" in refusal(read_fixtures, tmp_path)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *((name, "targeting") for name in ("targetting", "Targeting", "TARGETING", "target", "targetingRules")),
        *((name, "defaultVariant") for name in ("default_variant", "defaultVarient", "default")),
        *((name, "metadata") for name in ("metaData", "meta", "metdata")),
        ("State", "state"),
        ("varaints", "variants"),
    ],
)
def test_a_near_miss_of_a_flags_member_is_refused_with_its_line(tmp_path, name, meant):
    flags = {"a": flag(1), "b": {name: {}, "state": "ENABLED", "variants": {"on": 1}}}
    path = write(tmp_path / "flags.json", json.dumps({"flags": flags}, indent=1))
    said = f"flags.json:11: '{name}' of flag 'b' would be ignored: the member is spelled \"{meant}\""
    assert said in refusal(read_flags, path)


@pytest.mark.parametrize("name", ["evaluators", "$evaluator", "$Evaluators", "Metadata", "Flags", "flag", "targeting"])
def test_a_near_miss_of_a_flag_files_member_is_refused(name):
    with pytest.raises(ValueError, match="would be ignored"):
        FlagSet.from_flagd({"flags": {}, name: {}})


def test_a_flag_file_may_carry_members_of_its_own():
    own = {"$schema": "s", "$comment": "c", "description": "d", "tags": [], "status": "x", "version": 1, "name": "n"}
    own |= {"flagSetId": "f", "flagType": "integer", "source": "s", "key": "a", "defaultValue": 1, "owner": {}}
    own |= {"stage": "beta", "stale": False, "flagSet": "f"}
    assert FlagSet.from_flagd({"flags": {"a": flag(1, **own)}, **own})["a"].value == 1


def test_toml_that_nests_by_dotted_keys_is_refused_at_the_limit(tmp_path):
    path = write(tmp_path / "allow.toml", "[[allow]]\nrationale" + ".a" * 1200 + " = 1")
    assert "limit of 100 levels" in refusal(read_allow_list, path)
