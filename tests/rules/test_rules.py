"""Our reading of a rule is held against flagd's Python core, and the generated contexts against what they promise."""

import json
import logging
import subprocess
import sys
from random import Random

import pytest

from tck.core.flags import FlagSet
from tck.rules.branches import rules_of
from tck.rules.contexts import contexts_for
from tck.rules.proof import Prover

from support.random_rules import flag_with, rule, served, users

AGE, PLAN, EMAIL, VERSION = ({"var": name} for name in ("age", "plan", "email", "version"))


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level(logging.CRITICAL, "openfeature.contrib")


def parsed(logic, **shared):
    return rules_of(FlagSet.from_flagd({"flags": {"f": flag_with(logic)}, **shared}))["f"]


def tried(condition, attribute):
    return [found.context.get(attribute) for found in contexts_for(parsed({"if": [condition, "b"]}))]


def test_a_context_ends_where_flagd_sends_it_and_never_in_a_branch_that_is_called_unreachable():
    random, unreachable = Random(2), 0
    population = list(users(random, 100, odd=0.25))
    for _ in range(100):
        ours = parsed(logic := rule(random))
        prover = Prover(ours)
        closed = {branch for branch in ours.branches if prover.is_unreachable(branch.way)}
        unreachable += len(closed)
        for context in population + [found.context for found in contexts_for(ours)[-50:]]:
            outcomes = ours.outcomes(context)
            assert closed.isdisjoint(outcome.branch for outcome in outcomes), (logic, context)
            assert not outcomes or served("f", logic, context) in [o.variant for o in outcomes], (logic, context)
    assert unreachable > 5


def test_every_branch_of_a_random_rule_is_reached_or_proven_unreachable():
    random = Random(3)
    for _ in range(200):
        ours = parsed(logic := rule(random, splits=0.02))
        reached = {outcome.branch for found in contexts_for(ours) for outcome in found.outcomes}
        assert [
            b.way.place for b in ours.branches if b not in reached and not Prover(ours).is_unreachable(b.way)
        ] == [], logic


@pytest.mark.parametrize(
    ("first", "second", "is_proven"),
    [
        ({">": [AGE, 10]}, {">": [AGE, 20]}, True),
        ({">=": [AGE, 11]}, {">": [AGE, 10]}, False),  # 10.5
        ({"!=": [AGE, 5]}, {"!==": [AGE, 5]}, False),  # "5"
        ({"or": [{">": [AGE, 5]}, {"<=": [AGE, 5]}]}, True, False),  # Text that is no number.
        ({"or": [{"<=": [AGE, 0]}, {">": [AGE, 0]}]}, {"<": [AGE, 1]}, False),  # No age, in Go.
        ({"!=": [PLAN, False]}, {"==": [PLAN, True]}, True),
        ({"in": [PLAN, ["pro", "max"]]}, {"===": [PLAN, "pro"]}, True),
        ({"!=": [PLAN, "1"]}, {"==": [PLAN, "1.0"]}, False),  # 1
        ({"ends_with": [EMAIL, ".com"]}, {"ends_with": [EMAIL, "@acme.com"]}, True),
        ({"ends_with": [EMAIL, "@acme.com"]}, {"ends_with": [EMAIL, ".com"]}, False),
        ({"sem_ver": [VERSION, "^", "2.0.0"]}, {"sem_ver": [VERSION, "~", "2.1.0"]}, True),
        ({"sem_ver": [VERSION, ">=", "2.0.0"]}, {"sem_ver": [VERSION, "^", "2.1.0"]}, False),  # 2.0.0-rc.1
        ({"regex": [PLAN, "a+"]}, {"regex": [PLAN, "a+"]}, True),
        (False, {"==": [{"%": [AGE, 1000]}, 977]}, False),
        (False, {"var": ""}, False),
        (True, PLAN, True),
    ],
)
def test_only_a_branch_that_no_value_reaches_is_called_unreachable(first, second, is_proven):
    ours = parsed({"if": [first, "b", second, "c"]})
    assert Prover(ours).is_unreachable(ours.branches[1].way) == is_proven


@pytest.mark.parametrize(
    ("condition", "attribute", "values"),
    [
        ({">=": [AGE, 18]}, "age", [17, 17.999, 18, 18.001, 19, "18", None]),
        ({"<": [0.25, AGE, 0.5]}, "age", [0.24, 0.25, 0.26, 0.4999, 0.5, 0.5001]),
        ({"==": [PLAN, "pro"]}, "plan", ["pro", "pr", "pro~", "PRO", 1, None]),
        ({"!": {"in": [PLAN, list("abcdefgh")]}}, "plan", [*"abcdefgh", "other"]),
        ({"starts_with": [EMAIL, "qa"]}, "email", ["qa", "qa~", "~qa", "q~", 1]),
        (
            {"sem_ver": [VERSION, ">", "v1.9"]},
            "version",
            ["1.9.0", "1.9.1", "1.8.999", "1.10.0", "1.9.0-rc.1", "other"],
        ),
        ({"==": [{"var": "user.home.zip"}, "01234"]}, "user", [{"home": {"zip": "01234"}}, {"home": {"zip": 1234}}]),
        ({"in": ["beta", {"var": "groups"}]}, "groups", [["beta"], ["other"], []]),
        ({"missing": ["plan"]}, "plan", ["other", "", None]),
        ({"==": [{"var": "targetingKey"}, "u1"]}, "targetingKey", ["u1", "u", None]),
    ],
)
def test_a_test_is_met_and_just_missed(condition, attribute, values):
    assert set(map(repr, values)) <= set(map(repr, tried(condition, attribute)))


@pytest.mark.parametrize(
    "logic",
    [
        {"==": [PLAN, "pro"]},
        {"var": "tier"},
        {"if": [{"if": [PLAN, {">": [AGE, 3]}, {"<": [AGE, 2]}]}, "b", "c"]},
        {"if": [{"<": [AGE, {"var": "limit"}]}, "b", "c"]},
        {"if": [{"some": [{"var": "roles"}, {"==": [{"var": ""}, "admin"]}]}, "b", "c"]},
        {"if": [{"and": [{"starts_with": [EMAIL, "qa"]}, {"ends_with": [EMAIL, ".org"]}]}, "b", "c"]},
        {"fractional": [[{"if": [PLAN, "b", "c"]}, 1], ["d", 1]]},
        {"if": [part for n in range(120) for part in ({"==": [PLAN, f"plan-{n}"]}, "abcd"[n % 4])]},
        {"if": [part for n in range(40) for part in ({"and": [{"var": f"x{n}"}, {">": [AGE, n]}]}, "abcd"[n % 4])]},
    ],
    ids=range(9),
)
def test_other_forms_of_rule_have_every_branch_reached(logic):
    ours = parsed(logic)
    assert len(ours.branches) > 1
    assert {outcome.branch for found in contexts_for(ours) for outcome in found.outcomes} >= set(ours.branches)


def test_evaluators_may_refer_to_each_other():
    evaluators = {"adult": {">=": [AGE, 18]}, "buyer": {"and": [{"$ref": "adult"}, PLAN]}}
    contexts = contexts_for(parsed({"if": [{"$ref": "buyer"}, "b"]}, **{"$evaluators": evaluators}))
    assert {"age": 18, "plan": True, "targetingKey": "user-0"} in [found.context for found in contexts]


@pytest.mark.parametrize("by", [[], [EMAIL]], ids=["targeting key", "tested attribute"])
def test_subjects_reach_a_bucket_of_one_in_twenty_thousand(by):
    split = {"fractional": [*by, ["b", 9_999], ["c", 1], ["d", 10_000]]}
    logic = {"if": [{"ends_with": [EMAIL, "@acme.com"]}, split]}
    assert {served("f", logic, found.context) for found in contexts_for(parsed(logic))} == set("abcd")


def test_the_same_rule_gives_the_same_contexts_in_any_process():
    random = Random(4)
    document = {"flags": {f"f{n}": flag_with(rule(random)) for n in range(10)}}
    program = (
        "import json, sys; from tck.core.flags import FlagSet; from tck.rules import branches, contexts;"
        "rules = branches.rules_of(FlagSet.from_flagd(json.load(sys.stdin)));"
        "print([found[:2] for rule in rules.values() for found in contexts.contexts_for(rule)])"
    )
    one, another = (
        subprocess.check_output(
            [sys.executable, "-c", program], input=json.dumps(document).encode(), env={"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert one == another and len(one) > 10_000
