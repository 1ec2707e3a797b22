"""Generated scenarios: what they catch, whom they leave alone, and that their text says what was meant."""

import itertools
import json
from dataclasses import replace

import pytest

from tck import Capability
from tck.core.capabilities import DECLARABLE
from tck.core.failure import Failure
from tck.core.flags import Flag, FlagSet, Rule
from tck.core.observations import Context, Request
from tck.core.symptoms import Symptom
from tck.core.values import same
from tck.exploration import series
from tck.exploration.actions import Ask, Change, Do, Outage, Start
from tck.exploration.profile import Profile
from tck.exploration.shrinking import Case, shrink
from tck.exploration.steering import Steering, TracedAttempt, step_traits, traits_of_request
from tck.exploration.tables import read_flag, read_question
from tck.exploration.writing import write
from tck.files.documents import canonical_flags
from tck.report.attempt import Attempt
from tck.suite import traits
from tck.suite.compiling import parse_feature

from support import write as write_file
from support.adoptions import adoption, failures, run_one

EVERYTHING = Profile(frozenset(DECLARABLE), "model")


def steps_of(actions, profile=EVERYTHING):
    text = f"Feature: F\n{write(actions, profile, Steering()).gherkin('S')}"
    return parse_feature(text, "extensions/f.feature").scenarios[0].steps


def rows_of(step):
    return [dict(zip(step.table[0], row, strict=True)) for row in step.table[1:]]


def first(profile, seed, count=1):
    return list(itertools.islice(series.scenarios(profile, seed), count))


def test_a_seed_gives_the_same_scenarios_and_another_seed_others():
    profile = Profile(frozenset({"@live-updates", "@recovery"}), "canonical", canonical=canonical_flags())
    texts = [[write(one, profile, Steering()).lines for one in first(profile, seed, 3)] for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_odd_flags_and_questions_come_through_gherkin_unchanged():
    [[start, ask, *_]] = first(EVERYTHING, 3)
    seeding, _, asking, *_ = steps_of([start, ask])
    flags, meant = FlagSet(read_flag(row)[1] for row in rows_of(seeding)), FlagSet(start.flags)
    assert len(flags) > 70
    assert [key for key in flags if flags[key] != meant[key]] == []
    asked = [repr(read_question(row).request) for row in rows_of(asking)]
    assert len(asked) > 150
    assert set(asked) <= set(map(repr, ask.requests))


def test_a_backend_with_only_the_canonical_flags_is_asked_for_no_other_change():
    declared = frozenset({"@live-updates", "@recovery", "@targeting"})
    profile = Profile(declared, "canonical", canonical=canonical_flags())
    steps = [step for actions in first(profile, 0, 3) for step in steps_of(actions, profile)]
    assert not any("holds only" in step.text for step in steps)
    changed = {row["key"] for step in steps if "are changed" in step.text for row in rows_of(step)}
    assert changed == {'"changing-flag"'}


def test_flags_for_flagds_format_survive_it():
    [[start, *_]] = first(replace(EVERYTHING, backend="flagd"), 4)
    flags = FlagSet(read_flag(row)[1] for row in rows_of(steps_of([start], replace(EVERYTHING, backend="flagd"))[0]))
    again = FlagSet.from_flagd(json.loads(json.dumps(flags.to_flagd())))
    assert len(again) == len(flags) > 70
    assert all(again[key].rules == flag.rules and same(again[key].value, flag.value) for key, flag in flags.items())


def test_what_the_spec_or_a_vendor_leaves_open_is_not_asked():
    flagd, vendor = (Profile(frozenset(DECLARABLE), kind) for kind in ("flagd", "vendor"))
    assert not EVERYTHING.can_ask(Request("flag", "string", "", Context("one", {"targetingKey": "other"})))
    mixed = Flag("mixed", variants={"a": [], "b": {}}, default_variant="a")
    assert [profile.can_hold(mixed) for profile in (EVERYTHING, flagd, vendor)] == [True, False, False]
    flag = Flag("flag", variants={"a": 1, "b": 2}, default_variant="a", rules=[Rule("zip", "42", "b")])
    asked = [Request("flag", "integer", 7, Context(None, {"zip": text})) for text in ("42", "042", "forty")]
    assert [vendor.decides(flag, request) for request in asked] == [True, False, True]
    assert all(flagd.decides(flag, request) for request in asked)


def test_a_known_cause_is_recognised_with_another_wrong_type_but_not_with_another_symptom():
    def failure(detail, value, type):
        found = traits_of_request(Request("flag", type, None), FlagSet([Flag("flag", value=value)]))
        return TracedAttempt(Attempt((), (Failure.of(Symptom.DETAIL_WRONG, subject=detail),)), frozenset(found))

    steering = Steering()
    steering.learn(failure("reason", "text", "boolean"), "known")
    later = [("reason", 1.5, "object"), ("variant", 1.5, "object"), ("reason", [1], "object")]
    assert [steering.deviation_behind(failure(*one)) for one in later] == ["known", None, None]


@pytest.mark.parametrize(
    ("of_the_suite", "generated", "trait"),
    [
        ("the flag was modified", "these flags are changed together", traits.CHANGE),
        ("an unavailable provider", "the connection is lost", traits.OUTAGE),
        ("a change event was fired", "these flags should be announced as changed", traits.CHANGE_EVENT),
        ("a stale event was fired", "the client should be in stale state in the end", traits.EVENT_OR_STATUS["stale"]),
        ("no exception should have been thrown", "that call should not have raised", traits.EXCEPTIONS),
    ],
)
def test_a_step_of_the_suite_and_its_generated_counterpart_share_a_trait(of_the_suite, generated, trait):
    assert step_traits(of_the_suite) & step_traits(generated) == {trait}


def test_shrinking_keeps_only_what_the_failure_needs():
    [actions] = first(EVERYTHING, 5)
    culprit = Flag("culprit", value={"deep": [1, {"mark": "\0"}], "other": 2}, metadata={"owner": "x"})
    question = Request("culprit", "object", {"a": 1}, Context("someone", {"plan": "pro"}), "provider")
    start, ask = actions[:2]
    case = Case((Start((*start.flags, culprit)), Ask((*ask.requests, question))), EVERYTHING.declared)

    def attempt(case):
        lines = write(case.actions, replace(EVERYTHING, declared=case.declared), Steering()).lines
        about = [line for line in lines if '"culprit"' in line]
        return case if len(about) == 2 and "u0000" in about[0] else None

    start, ask = shrink(case, attempt).actions
    [flag] = start.flags
    assert (list(flag.value.values()), flag.metadata) == (["\0"], {})
    assert ask.requests == (Request("culprit", "object", {}),)


OLD = Flag("flag", None, None, {"a": 1, "b": 2, "c": 3}, "a", metadata={"n": 1}, rules=[Rule("plan", "pro", "c")])
MISS, HIT = Request("flag", "integer", 7), Request("flag", "integer", 7, Context("someone", {"plan": "pro"}))
STORY = [
    Start((OLD, Flag("other", value={"count": 1}, metadata={"m": 2}))),
    Ask((MISS, HIT, replace(MISS, flag="absent"), replace(MISS, type="boolean", default=False, via="provider"))),
    Ask((Request("other", "object", {}), replace(HIT, context=Context("visitor-{round}", {"plan": "pro"}))), 30),
    Change((OLD.with_next_variant(),)),
    Ask((MISS,)),
    Outage(),
    Ask((MISS, HIT)),
    Change(deleted=("other",)),
    Do("recover"),
    Ask((MISS, Request("other", "object", {}))),
    Do("shut down"),
    Do("initialize"),
    Do("add a provider"),
    Ask((MISS,)),
]
FLAWS = {
    "round 25": "if context and context.targeting_key == 'visitor-25': details.value = 0",
    'variant "c"': "details.variant = 'a'",
    "reason STATIC": "details.reason = 'DEFAULT' if key == 'other' else details.reason",
    "not this flag's": "details.flag_metadata['m'] = 2",
    "integers where": "details.value = {'count': 1.0} if key == 'other' else details.value",
    "unchanged arguments": "if type == 'object': default['seen'] = True",
    # What was announced as changed may not come back in an outage.
    "expected: 2, with no error": "if not store.is_up and details.value == 2: details.value = 1",
}
FLAWED = """
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        details = super().resolve(type, key, default, context)
        if "flaw" in store.flags:
            exec(FLAWS[store.flags["flaw"].value])
        return details
"""


def test_each_check_fails_the_flaw_that_it_is_for_and_passes_without_one(tmp_path):
    def gherkin(number):
        start = Start((*STORY[0].flags, Flag("flaw", value=number)))
        return write([start, *STORY[1:]], EVERYTHING, Steering()).gherkin(f"s{number}")

    names = [f"s{number}" for number in range(len(FLAWS) + 1)]
    write_file(tmp_path / "more/story.feature", "Feature: F\n" + "".join(map(gherkin, range(len(names)))))
    code = f"FLAWS = {[*FLAWS.values(), 'pass']!r}\n{FLAWED}"
    # The deviation saves a repeat of each failure in a new process.
    known = '[KnownDeviation("Flawed", scenarios=["extensions/story"], intermittent=True)]'
    target = adoption(tmp_path, code, extensions='"more"', timeouts="Timeouts(event=0.2)", known_deviations=known)
    run = run_one(target, partial=True, only=["extensions/*"], workers=1)
    found = failures(run)
    assert list(found) == [f"extensions/story/{name}" for name in names[:-1]]
    assert [words for words, message in zip(FLAWS, found.values(), strict=True) if words not in message] == []
    assert [str(result.outcome) for result in run.report.results][-1] == "passed"


@pytest.mark.parametrize(
    ("provider", "withheld"),
    [
        ("Caches", []),
        ("TakesOnlyScalarAttributes", []),
        ("HasNoLifecycle", ["@self-signalling", "@stale", "@configuration-change"]),
    ],
)
def test_a_provider_that_uses_a_freedom_passes_a_mixed_story(tmp_path, provider, withheld):
    profile = Profile(frozenset(map(str, Capability.declarable_except(withheld, "@backend-faults"))), "model")
    script = write(first(profile, len(provider), 3)[2], profile, Steering())
    assert script.counts["answers"] > 30
    write_file(tmp_path / "more/story.feature", f"Feature: F\n{script.gherkin('S')}")
    target = adoption(tmp_path, f"from tck.reference.freedoms import {provider} as Provider", extensions='"more"')
    run = run_one(target, partial=True, only=["extensions/*"], workers=1)
    assert [str(result.outcome) for result in run.report.results] == ["passed"], failures(run)


def test_a_survey_with_the_longest_values_is_within_the_limits_of_a_feature_file():
    flags = [Flag(f"flag-{number}", value=(text * 8193)[:8193]) for number, text in enumerate(["0123456789", "a b "])]
    asked = [Request(flag.key, "string", flag.value) for flag in flags]
    assert len(rows_of(steps_of([Start(tuple(flags)), Ask(tuple(asked * 10))])[2])) == 20
