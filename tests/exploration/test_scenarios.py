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
from tck.exploration import stories
from tck.exploration.actions import REPLIES, Action, Case, Verb
from tck.exploration.profile import Profile
from tck.exploration.shrinking import shrink
from tck.exploration.steering import Check, Steering, TracedAttempt, traits_of_request, traits_of_step
from tck.exploration.tables import InnerRule, read_flag, read_question
from tck.exploration.writing import write
from tck.files.documents import canonical_flags
from tck.report.attempt import Attempt
from tck.suite import traits
from tck.suite.compiling import parse_feature

from support import write as write_file
from support.adoptions import adoption, failures, run_one

EVERYTHING = Profile(frozenset(DECLARABLE), "model")


def case_of(flags, *actions, profile=EVERYTHING):
    return Case(tuple(flags), actions, tuple(profile.declared))


def ask(*requests, times=1):
    return Action(Verb.ASK, requests, times)


def steps_of(case, profile=EVERYTHING, steering=None):
    text = f"Feature: F\n{write(case, profile, steering or Steering()).gherkin('S')}"
    return parse_feature(text, "extensions/f.feature").scenarios[0].steps


def rows_of(step):
    return [dict(zip(step.table[0], row, strict=True)) for row in step.table[1:]]


def first(profile, seed, count=1):
    return list(itertools.islice(stories.cases(profile, seed), count))


def test_a_seed_gives_the_same_scenarios_and_another_seed_others():
    profile = Profile(frozenset({"@live-updates", "@recovery"}), "canonical", canonical=canonical_flags())
    texts = [[write(one, profile, Steering()).lines for one in first(profile, seed, 3)] for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_odd_flags_and_questions_come_through_gherkin_unchanged():
    [case] = first(EVERYTHING, 3)
    seeding, _, asking, *_ = steps_of(replace(case, actions=case.actions[:1]))
    flags, meant = FlagSet(read_flag(row)[1] for row in rows_of(seeding)), FlagSet(case.flags)
    assert len(flags) > 70
    assert [
        k for k in flags if flags[k].replace(rules=flags[k].rules) != meant[k] or flags[k].rules != meant[k].rules
    ] == []
    asked = [repr(read_question(row).request) for row in rows_of(asking)]
    assert len(asked) > 150
    assert set(asked) <= set(map(repr, case.actions[0].requests))


def test_a_backend_with_only_the_canonical_flags_is_asked_for_no_other_change():
    declared = frozenset({"@live-updates", "@recovery", "@targeting"})
    profile = Profile(declared, "canonical", canonical=canonical_flags())
    steps = [step for actions in first(profile, 0, 3) for step in steps_of(actions, profile)]
    assert not any("holds only" in step.text for step in steps)
    changed = {row["key"] for step in steps if "are changed" in step.text for row in rows_of(step)}
    assert changed == {'"changing-flag"'}


def test_flags_for_flagds_format_survive_it():
    profile = Profile(EVERYTHING.declared - {"@json-logic"}, "flagd")
    flags = FlagSet(read_flag(row)[1] for row in rows_of(steps_of(first(profile, 4)[0], profile)[0]))
    again = FlagSet.from_flagd(json.loads(json.dumps(flags.to_flagd())))
    assert len(again) == len(flags) > 70
    assert all(again[key].rules == flag.rules and same(again[key].value, flag.value) for key, flag in flags.items())


def test_what_the_spec_or_a_vendor_leaves_open_is_not_asked():
    flagd, vendor = (Profile(frozenset(DECLARABLE), kind) for kind in ("flagd", "vendor"))
    assert not EVERYTHING.can_ask(Request("flag", "string", "", Context("one", {"targetingKey": "other"})))
    mixed = Flag("mixed", variants={"a": [], "b": {}}, default_variant="a")
    assert [profile.can_serve(mixed) for profile in (EVERYTHING, flagd, vendor)] == [True, False, False]
    flag = Flag("flag", variants={"a": 1, "b": 2}, default_variant="a", rules=[Rule("zip", "42", "b")])
    asked = [Request("flag", "integer", 7, Context(None, {"zip": text})) for text in ("42", "042", "forty")]
    assert [vendor.decides(flag, request) for request in asked] == [True, False, True]
    assert all(flagd.decides(flag, request) for request in asked)


def test_a_known_cause_is_recognised_with_another_wrong_type_but_not_with_another_symptom():
    def failure(detail, value, type):
        found = traits_of_request(Request("flag", type, None), FlagSet([Flag("flag", value=value)]))
        return TracedAttempt(
            Attempt((), (Failure.of(Symptom.DETAIL_WRONG, subject=detail, said=f"not {type}"),)), frozenset(found)
        )

    steering = Steering()
    steering.learn(failure("reason", "text", "boolean"), "known")
    later = [("reason", 1.5, "object"), ("variant", 1.5, "object"), ("reason", [1], "object")]
    assert [steering.deviation_behind(failure(*one)) for one in later] == ["known", None, None]


@pytest.mark.parametrize(
    ("of_the_suite", "generated", "trait"),
    [
        ("the flag was modified", "these flags are changed together", traits.CHANGE),
        ("an unavailable provider", "the connection is lost", traits.OUTAGE),
    ],
)
def test_a_step_of_the_suite_and_its_generated_counterpart_share_a_trait(of_the_suite, generated, trait):
    assert traits_of_step(of_the_suite) & traits_of_step(generated) == {trait}


def test_shrinking_keeps_only_what_the_failure_needs():
    [case] = first(EVERYTHING, 5)
    culprit = Flag("culprit", value={"deep": [1, {"mark": "\0"}], "other": 2}, metadata={"owner": "x"})
    question = Request("culprit", "object", {"a": 1}, Context("someone", {"plan": "pro"}), "provider")

    def attempt(case):
        about = [line for line in write(case, EVERYTHING, Steering()).lines if '"culprit"' in line]
        return case if len(about) == 2 and "u0000" in about[0] else None

    large = replace(case, flags=(*case.flags, culprit), actions=(ask(*case.actions[0].requests, question),))
    small = shrink(large, attempt, lambda: True)
    [flag] = small.flags
    assert (flag.value, flag.metadata) == ({"deep": [{"mark": "\0"}]}, {})
    assert small.actions == (ask(Request("culprit", "object", {})),)
    assert set(small.tags) == {"@object", "@nested-values"}


def test_every_kind_of_action_and_of_reply_is_written_within_one_cycle():
    profile = replace(EVERYTHING, backend="flagd")
    cases = first(profile, 0, 24)
    steps = [step for case in cases[1::3] + cases[2::3] for step in steps_of(case, profile)]
    texts = {step.text for step in steps}
    assert {action.verb for case in cases for action in case.actions} == set(Verb)
    assert texts >= {
        *(f"the backend answers with {reply.text}" for reply in REPLIES),
        "the malformed flag",
        "the flag was evaluated by an interrupted caller",
        "the provider is shut down by an interrupted caller",
        "a stable provider that was initialized with that context",
    }
    assert any("inner rules" in step.table[0] for step in steps if step.table)


@pytest.mark.parametrize(("held", "is_due"), [("free", False), ("pro", True)])
def test_a_client_side_provider_must_announce_only_a_change_that_touches_its_context(held, is_due):
    edited = OLD.replace(variants=OLD.variants | {"c": 4})
    request = replace(HIT, context=Context("someone", {"plan": held}))
    case = case_of([OLD], ask(request), Action(Verb.CHANGE, flags=(edited,)))
    for profile, expected in ((replace(EVERYTHING, is_client_side=True), is_due), (EVERYTHING, True)):
        assert any("announced as changed" in step.text for step in steps_of(case, profile)) == expected


def test_a_known_symptom_drops_its_check_and_keeps_the_request():
    steering = Steering()
    for symptom, subject in ((Symptom.METADATA_NOT_FLAT, ""), (Symptom.EVENT_MISSING, "change")):
        failure = Failure.of(symptom, subject=subject)
        steering.learn(TracedAttempt(Attempt((), (failure,)), frozenset([Check.that_finds(failure).trait])), "known")
    steps = steps_of(case_of([OLD], Action(Verb.CHANGE, flags=(OLD.with_next_variant(),)), ask(HIT)), steering=steering)
    assert not any("announced as changed" in step.text for step in steps)
    [row] = next(rows_of(step) for step in steps if "answers" in step.text)
    assert row["checks"] == "value only, reason, variant, metadata, arguments"


def test_a_key_that_is_known_to_be_mishandled_is_not_seeded_beside_others():
    steering = Steering()
    steering.avoid(frozenset(traits_of_request(Request("a_b", "integer", 7), FlagSet([Flag("a_b", value=1)]))), "known")
    seeding, *_ = steps_of(case_of(Flag(key, value=1) for key in ("x_y", "x-y", "x.y")), steering=steering)
    assert [row["key"] for row in rows_of(seeding)] == ['"x-y"', '"x.y"']


OLD = Flag("flag", None, None, {"a": 1, "b": 2, "c": 3}, "a", metadata={"n": 1}, rules=[Rule("plan", "pro", "c")])
MISS, HIT = Request("flag", "integer", 7), Request("flag", "integer", 7, Context("someone", {"plan": "pro"}))
INNER = Flag("inner", None, None, {"a": 1, "b": 2}, "a", rules=[InnerRule("teams.*.name", "core", "b")])
FLAGS = (OLD, Flag("other", value={"count": 1}, metadata={"m": 2}), INNER)
STORY = [
    ask(MISS, HIT, replace(MISS, flag="absent"), replace(MISS, type="boolean", default=False, via="provider")),
    ask(Request("other", "object", {}), replace(HIT, context=Context("visitor-{round}", {"plan": "pro"})), times=30),
    ask(Request("inner", "integer", 7, Context("someone", {"teams": [{"name": "web"}, {"name": "core"}]}))),
    Action(Verb.CHANGE, flags=(OLD.with_next_variant(),)),
    ask(MISS),
    Action(Verb.STOP_BACKEND),
    ask(MISS, HIT),
    Action(Verb.CHANGE, deleted=("other",)),
    Action(Verb.RECOVER),
    ask(MISS, Request("other", "object", {})),
    Action(Verb.SHUT_DOWN),
    Action(Verb.INITIALIZE),
    ask(HIT),
    Action(Verb.REPLACE, with_context=True),
    ask(MISS, replace(HIT, context=Context("another", {"plan": "free"}))),
]
FLAWS = {
    "round 25": "if context and context.targeting_key == 'visitor-25': details.value = 0",
    'variant "c"': "details.variant = 'a'",
    "reason STATIC": "details.reason = 'DEFAULT' if key == 'other' else details.reason",
    "not this flag's": "details.flag_metadata['m'] = 2",
    "integers where": "details.value = {'count': 1.0} if key == 'other' else details.value",
    "unchanged arguments": "if type == 'object': default['seen'] = True",
    '"inner"': "details.value = 1 if key == 'inner' else details.value",
    '"another"': "details.value = 3 if self.initial.attributes else details.value",
    # What was announced as changed may not come back in an outage.
    "expected: 2, with no error": "if not store.is_up and details.value == 2: details.value = 1",
}
FLAWED = """
class Provider(ReferenceProvider):
    def initialize(self, context):
        self.initial = context
        super().initialize(context)

    def resolve(self, type, key, default, context):
        details = super().resolve(type, key, default, context)
        if "flaw" in store.flags:
            exec(FLAWS[store.flags["flaw"].value])
        return details
"""


def test_each_check_fails_the_flaw_that_it_is_for_and_passes_without_one(tmp_path):
    def gherkin(number):
        profile = Profile(EVERYTHING.declared - {"@streaming"}, "model")
        return write(
            case_of([*FLAGS, Flag("flaw", value=number)], *STORY, profile=profile), profile, Steering()
        ).gherkin(f"s{number}")

    names = [f"s{number}" for number in range(len(FLAWS) + 1)]
    write_file(tmp_path / "more/story.feature", "Feature: F\n" + "".join(map(gherkin, range(len(names)))))
    code = f"FLAWS = {[*FLAWS.values(), 'pass']!r}\n{FLAWED}"
    # The deviation saves a repeat of each failure in a new process.
    known = '[KnownDeviation("Flawed", scenarios=["extensions/story"], intermittent=True)]'
    settings = {"capabilities": 'Capability.declarable() | {"@json-logic"}', "timeouts": "Timeouts(event=0.2)"}
    target = adoption(tmp_path, code, extensions='"more"', known_deviations=known, **settings)
    run = run_one(target, partial=True, only=["extensions/*"], workers=1)
    found = failures(run)
    assert list(found) == [f"extensions/story/{name}" for name in names[:-1]]
    assert [words for words, message in zip(FLAWS, found.values(), strict=True) if words not in message] == []
    assert [str(result.outcome) for result in run.report.results][-1] == "passed"


@pytest.mark.parametrize(
    ("provider", "withheld"),
    [
        ("Caches", []),
        ("ErrorsHaveNoValue", []),
        ("TakesOnlyScalarAttributes", []),
        ("HasNoLifecycle", ["@self-signalling", "@stale", "@configuration-change"]),
    ],
)
def test_a_provider_that_uses_a_freedom_passes_a_mixed_story(tmp_path, provider, withheld):
    profile = Profile(frozenset(map(str, Capability.declarable_except(withheld, "@backend-faults"))), "model")
    script = write(first(profile, len(provider), 2)[1], profile, Steering())
    assert script.counts["answers"] > 30
    write_file(tmp_path / "more/story.feature", f"Feature: F\n{script.gherkin('S')}")
    target = adoption(tmp_path, f"from tck.reference.freedoms import {provider} as Provider", extensions='"more"')
    run = run_one(target, partial=True, only=["extensions/*"], workers=1)
    assert [str(result.outcome) for result in run.report.results] == ["passed"], failures(run)


def test_a_survey_with_the_longest_values_is_within_the_limits_of_a_feature_file():
    flags = [Flag(f"flag-{number}", value=(text * 8193)[:8193]) for number, text in enumerate(["0123456789", "a b "])]
    asked = [Request(flag.key, "string", flag.value) for flag in flags]
    assert len(rows_of(steps_of(case_of(flags, ask(*asked * 10)))[2])) == 20
