import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tck import Flag, FlagSet, Rule
from tck.core.values import decode, encode, same, snapshot
from tck.files.documents import canonical_flags
from tck.suite.loading import load_suite

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes()
names = st.sampled_from(["a", "b", "$float", "$object", "$"])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=2))


@given(values)
def test_a_value_survives_json_even_in_a_language_with_one_number_type(value):
    def as_a_double(text):
        return int(number) if (number := float(text)).is_integer() else number

    text = json.dumps(encode(snapshot(value)), allow_nan=False)
    assert same(decode(json.loads(text, parse_int=as_a_double, parse_float=as_a_double)), value, one_number_type=False)


def test_true_is_never_1_and_10_is_10_point_0_only_with_one_number_type():
    assert not same([True], [1])
    assert not same({"a": 0}, {"a": False})
    assert same({"a": 10}, {"a": 10.0})
    assert not same(10, 10.0, one_number_type=False)


def test_the_canonical_flags_keep_their_number_types():
    flags = canonical_flags()
    assert len(flags) == 18
    assert (
        repr([flags[key].value for key in ("integral-float-flag", "huge-integer-flag")]) == "[10.0, 9007199254740991]"
    )
    assert flags["targeting-key-flag"].rules == (Rule("targetingKey", "5c3d8535-f81a-4478-a6d3-afaa4d51199e", "hit"),)


def test_a_copy_of_a_flag_keeps_its_type_unless_its_variants_need_another():
    flag = Flag("ratio", "float", variants={"one": 1, "two": 2}, default_variant="one")
    copies = [flag.replace(enabled=False), flag.with_next_variant(), flag.replace(variants={"one": 3})]
    assert [copy.type for copy in copies] == ["float"] * 3
    assert flag.replace(variants={"one": "text"}).type == "string"


def test_what_comes_out_of_a_flag_is_a_fresh_copy():
    flags = load_suite("full").extra_flags
    before = json.dumps(flags.to_flagd())
    flags["nested-object"].value["theme"].clear()
    flags["nested-object"].variants["first"]["owners"].clear()
    flags["string-with-metadata"].metadata.clear()
    flags.to_flagd()["flags"]["rule-on-text"]["targeting"]["if"].clear()
    assert json.dumps(flags.to_flagd()) == before


def test_other_rules_pass_through_untouched_and_comments_do_not():
    flag = {
        "state": "ENABLED",
        "variants": {"a": 1, "b": 2},
        "defaultVariant": "a",
        "targeting": {"fractional": [["b", 1]]},
    }
    flags = FlagSet.from_flagd({"$comment": "x", "flags": {"f": flag | {"$comment": "y"}}})
    assert flags.to_flagd() == {"flags": {"f": flag}}
    assert flags["f"].has_complex_targeting


def test_a_rule_on_a_falsy_value_is_written_so_that_an_absent_attribute_cannot_match():
    flag = Flag("f", variants={"a": "a", "b": "b"}, default_variant="a", rules=[Rule("n", 0, "b")])
    assert flag.to_flagd()["targeting"] == {"if": [{"===": [{"var": "n"}, 0]}, "b", None]}
    assert [bool(flag.matching_rule(given)) for given in ({"n": 0}, {"n": False}, {})] == [True, False, False]


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ({"state": "ENABLED"}, '"variants"'),
        ({"state": "ON", "variants": {"a": 1}}, '"state"'),
        ({"state": "ENABLED", "variants": {"a": 1}, "defaultVariant": "b"}, "no variant 'b'"),
        ({"state": "ENABLED", "variants": {"a": 1, "b": "x"}}, "all booleans"),
    ],
)
def test_a_malformed_flag_is_named_with_its_fault(flag, said):
    with pytest.raises(ValueError, match="'mine'") as raised:
        FlagSet.from_flagd({"flags": {"mine": flag}})
    assert said in str(raised.value)


RULE = {"if": [{"==": [{"var": "plan"}, "pro"]}, "b", None]}
PLAIN = {"state": "ENABLED", "variants": {"a": 1, "b": 2}, "defaultVariant": "a"}


@pytest.mark.parametrize("name", ["targets", "rules", "when"])
@pytest.mark.parametrize(
    "rule",
    [RULE, [RULE], {"pro": RULE}, RULE | {"$comment": "c"}, {"fractional": [["b", 1]]}, {"in": ["x", {"var": "y"}]}],
)
def test_a_rule_under_another_name_is_refused(name, rule):
    with pytest.raises(ValueError, match=f"'{name}' of flag 'f' would be ignored: a rule belongs in"):
        FlagSet.from_flagd({"flags": {"f": PLAIN | {"targeting": {}, name: rule}}})


@pytest.mark.parametrize(
    "own",
    [
        {"owners": {"in": ["eu", "us"]}},
        {"schema": {"if": {"type": "string"}}},
        {"rules": ["ask Ann first"]},
        {"targeting": RULE, "lastYear": RULE},
    ],
)
def test_a_member_that_is_no_lost_rule_is_let_be(own):
    assert FlagSet.from_flagd({"flags": {"f": PLAIN | own}})["f"].value == 1


def test_flags_may_be_a_list_in_which_each_has_its_own_key():
    listed = [PLAIN | {"key": "a"}, PLAIN | {"key": "b"}]
    assert FlagSet.from_flagd({"flags": listed}) == FlagSet.from_flagd({"flags": {"a": PLAIN, "b": PLAIN}})
    for flags, message in ((listed * 2, "'a' is listed twice"), ([*listed, PLAIN], 'flag 3 of the list has no "key"')):
        with pytest.raises(ValueError, match=message):
            FlagSet.from_flagd({"flags": flags})
