"""Declaring more never makes a requirement harder to meet, whatever the provider gets wrong in the full suite."""

import functools
import random
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from tck.core.errors import Exit
from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.symptoms import Symptom
from tck.report.envelope import Declaration
from tck.report.protocol import Status
from tck.report.report import Outcome, ScenarioResult
from tck.suite.loading import load_suite
from tck.suite.requirements import Level
from tck.suite.slices import parse_slice
from tck.verification.acceptance import judge_policy
from tck.verification.files import read_envelope
from tck.verification.policy import Policy, PolicyRule, Waiver
from tck.verification.required import check_required
from tck.verification.verifying import verify

from support.reports import real_report_path

SUITE = load_suite("full")
TAGS = sorted(SUITE.tags)
BEST_FIRST = [Exit.HOLDS, Exit.INCONCLUSIVE, Exit.PROBLEM]

tags = st.sampled_from(TAGS) | st.just("@events")
harms = st.none() | st.sampled_from(list(Harm)[:-1])
slices = st.one_of(
    tags,
    st.builds("{} {} {}".format, tags, st.sampled_from(["or", "and", "and not", "or not"]), tags),
    st.sampled_from(["all", "mandatory", "type:object", "spec:2.2.3", "spec:2.5", "feature:isolation"]),
)
rules = st.builds(
    PolicyRule,
    slices.map(lambda text: parse_slice(text, (), "")),
    harms,
    st.none() | st.frozensets(st.sampled_from(list(Level)[:-1]), min_size=1),
)
waivers = st.builds(
    lambda pattern, harm, crashes: Waiver(1, (pattern,), "why", "", False, harm, crashes, None, None),
    st.sampled_from(["core/*", "extended/*", "*object*"]),
    harms,
    st.booleans(),
)


@functools.cache
def envelope_file():
    return read_envelope(real_report_path())


@functools.cache
def real():
    return verify(real_report_path()).report


@functools.cache
def provider(seed):
    """Its reports as it declares more and more. Its faults lean to the scenarios with several capabilities."""
    chance, results = random.Random(seed), []
    rate = chance.choice([0.005, 0.03, 0.2])
    for scenario in SUITE.scenarios:
        is_faulty = chance.random() < rate * len(scenario.tags) ** 2
        outcome = chance.choice([Outcome.FAILED] * 4 + [Outcome.NOT_TESTED]) if is_faulty else Outcome.PASSED
        harms = [chance.choice(list(Harm))] if outcome.is_failure else []
        failures = tuple(Failure(Symptom.UNCLASSIFIED, harm, said=str(harm)) for harm in harms)
        results.append(ScenarioResult(scenario, Status.PASSED, outcome, (), level=scenario.level, failures=failures))
    order = chance.sample(TAGS, len(TAGS))
    return [declaring(order[:size], results) for size in (len(TAGS) // 3, len(TAGS) * 2 // 3, len(TAGS) - 3, len(TAGS))]


def declaring(declared, results):
    def gated(result):
        missing = tuple(tag for tag in result.scenario.tags if tag not in declared)
        return replace(result, outcome=Outcome.DECLINED, missing=missing, failures=()) if missing else result

    envelope = real().envelope.model_copy(update={"declaration": Declaration(declared=declared)})
    return replace(real(), results=tuple(map(gated, results)), envelope=envelope)


def never_harder(judge, seed):
    ranks = [BEST_FIRST.index(judge(report)) for report in provider(seed)]
    assert ranks == sorted(ranks, reverse=True)


@settings(max_examples=120)
@given(st.lists(tags, min_size=1, max_size=3, unique=True), st.integers(0, 24))
def test_with_require(required, seed):
    never_harder(lambda report: requiring(report, required), seed)


def requiring(report, required):
    problems = list(check_required(report, required, envelope_file()))
    return Exit.worst([Exit.HOLDS, *(Exit.PROBLEM if p.is_proven else Exit.INCONCLUSIVE for p in problems)])


@settings(max_examples=40)
@given(st.lists(tags, min_size=1, max_size=2, unique=True), st.integers(0, 24))
def test_require_gives_the_verdict_of_the_same_policy(required, seed):
    policy = Policy(tuple(PolicyRule(parse_slice(s, (), ""), None, None) for s in ("mandatory", " or ".join(required))))
    for report in provider(seed):
        assert requiring(report, required) == judge_policy(policy, report, None).exit_code


def test_require_is_not_met_if_one_covered_scenario_was_skipped():
    passes = [ScenarioResult(s, Status.PASSED, Outcome.PASSED, ()) for s in SUITE.scenarios if not s.tags]
    assert requiring(declaring([], passes), ["mandatory"]) == Exit.HOLDS
    skipped = replace(passes.pop(), status=Status.SKIPPED, outcome=Outcome.SKIPPED)
    [problem] = check_required(declaring([], [*passes, skipped]), ["mandatory"], envelope_file())
    assert (problem.code, problem.message) == ("required-not-run", f"{skipped.id} did not run: skipped.")


@settings(max_examples=120)
@given(st.lists(rules, min_size=1, max_size=2), st.lists(waivers, max_size=1), st.integers(0, 24))
def test_with_a_policy(rules, waivers, seed):
    never_harder(lambda report: judge_policy(Policy(tuple(rules), tuple(waivers)), report, None).exit_code, seed)
