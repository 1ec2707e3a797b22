"""Green needs evidence on both sides: errors and skips in the place of answers never make a pass."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tck.comparison.allowances import FieldAllowance, PinnedAllowance
from tck.comparison.judge import compare_reports
from tck.conformance.discovery import Revision, revise
from tck.conformance.judge import judge_run
from tck.core.answers import Answer, FlagQuestion
from tck.core.declaration import Declaration
from tck.core.failure import Failure
from tck.core.observations import Evaluation
from tck.core.symptoms import Symptom
from tck.equivalence.cases import Capture, CapturedCase, CapturedFixture, CaseReply, Fixture, FixtureCase, StackFacts
from tck.equivalence.judge import judge_equivalence
from tck.parity.judge import judge_parity
from tck.parity.sample import NO_VALUE, PopulationRun, Sample, pack
from tck.release_gate.baseline import freeze
from tck.release_gate.budget import Budget
from tck.release_gate.judge import judge_gate
from tck.report.protocol import Status
from tck.report.report import Outcome
from tck.suite import mutation
from tck.suite.loading import load_suite
from tck.verification.claims import check_gate
from tck.verification.files import read_envelope
from tck.verification.required import check_required
from tck.verification.verifying import open_report

from support.gates import rollout, score, served
from support.reports import real_report_path
from support.schemas import conforming

SIZE = 6
CODES = ["GENERAL", "PROVIDER_NOT_READY", "PROVIDER_FATAL"]


def sides(kinds):
    """Two lists that differ, but only a little, since a verdict is easiest to turn where little is wrong."""
    one = st.lists(st.sampled_from(kinds), min_size=SIZE, max_size=SIZE)
    places = st.sets(st.integers(0, SIZE - 1), min_size=1, max_size=3)
    return st.builds(lambda alike, at: [put(alike, dict.fromkeys(at, kinds[end])) for end in (0, -1)], one, places)


def gaps(kinds):
    return st.dictionaries(st.integers(0, SIZE - 1), st.sampled_from(kinds))


def put(kinds, changes):
    return [changes.get(position, kind) for position, kind in enumerate(kinds)]


def spoilings(start, left, right, kinds):
    """The drawn gaps, and the worst there are: the same gap on both sides wherever they differ."""
    yield put(start[0], left), put(start[1], right)
    for kind in kinds:
        hiding = {position: kind for position in range(SIZE) if start[0][position] != start[1][position]}
        yield put(start[0], hiding), put(start[1], hiding)
        yield put(start[0], hiding), start[1]
        yield start[0], put(start[1], hiding)


NO_REPLIES = {
    **{code: CaseReply(Answer(value="none", error_code=code, reason="ERROR")) for code in CODES},
    "no code": CaseReply(Answer(value="none", reason="ERROR")),
    "raised": CaseReply(Answer("raised")),
    "hung": CaseReply(Answer("no-answer")),
    "skipped": CaseReply(obstacle="cut-short"),
}
REPLIES = {
    "on": CaseReply(Answer(value="on", reason="STATIC"), True),
    "off": CaseReply(Answer(value="off", reason="STATIC"), True),
    "mismatch": CaseReply(Answer(value="none", error_code="TYPE_MISMATCH", reason="ERROR")),
}


def equivalence(*stacks, expected=(), allow=()):
    cases = [
        FixtureCase(str(n), FlagQuestion("f", "string", "none"), None, "d", n in expected)
        for n in range(len(stacks[0]))
    ]
    replies = REPLIES | NO_REPLIES
    held = ({str(n): CapturedCase("f", "d", replies[kind]) for n, kind in enumerate(kinds)} for kinds in stacks)
    captures = [Capture(StackFacts.unknown(f"s{n}"), {"x": CapturedFixture(one)}) for n, one in enumerate(held)]
    return judge_equivalence([Fixture("x", None, cases)], captures, allow)


@given(sides(list(REPLIES)), gaps(list(NO_REPLIES)), gaps(list(NO_REPLIES)))
def test_gaps_never_make_stacks_equivalent(start, left, right):
    assume(equivalence(*start).exit_code != 0)
    assert all(equivalence(*spoilt).exit_code != 0 for spoilt in spoilings(start, left, right, NO_REPLIES))


@pytest.mark.parametrize("gap", NO_REPLIES)
def test_one_case_without_an_answer_on_both_sides_is_unknown_and_counted(gap):
    result = conforming((equivalence(*[["on"] * 9 + [gap]] * 2)).to_json(), "equivalence")
    assert (result["exit"], result["verdicts"][0]["verdict"]) == (3, "unknown")
    assert "9 of 10 cases were really compared." in result["message"]
    assert equivalence(["on", gap], ["off", gap]).exit_code == 1


def test_a_specific_error_is_no_gap_and_counts_towards_the_half_where_it_is_expected():
    assert equivalence(*[["on", "mismatch"]] * 2).exit_code == 0
    assert equivalence(*[["on", "mismatch", "mismatch"]] * 2).exit_code == 3
    assert equivalence(*[["on", "mismatch", "mismatch"]] * 2, expected={1, 2}).exit_code == 0


def test_expects_default_excuses_general_while_half_of_the_cases_have_answers():
    assert equivalence(*[["on", "GENERAL"]] * 2, expected={1}).exit_code == 0
    assert equivalence(*[["on", "GENERAL", "GENERAL"]] * 2, expected={1, 2}).exit_code == 3
    assert equivalence(*[["on", "PROVIDER_NOT_READY"]] * 2, expected={1}).exit_code == 3


def test_an_allow_list_excuses_one_sides_errors_while_half_of_the_cases_have_answers():
    allow = [FieldAllowance(field, "*", "why") for field in ("value", "errorCode", "reason")]
    assert equivalence(["on"] * 3, ["on", "on", "GENERAL"], allow=allow).exit_code == 0
    assert equivalence(["on"] * 3, ["on", "GENERAL", "GENERAL"], allow=allow).exit_code == 3
    assert equivalence(["on"] * 3, ["off"] * 3, allow=allow[:1]).exit_code == 0


FAILURES = {
    "wrong": {"value": "wrong", "error_code": None, "reason": "STATIC"},
    **{code: {"error_code": code, "reason": "ERROR"} for code in CODES},
    "raised": {"raised": "OSError: down"},
}
ERRORS = [*CODES, "raised", "hung"]
GAPS = [*ERRORS, "skipped", "not tested"]
ANSWERS = ["passed", "passed", "wrong"]


@pytest.fixture(scope="module")
def report():
    """A function from what happened in each of some real mandatory scenarios to their report."""
    real = open_report(real_report_path()).report
    plain = [r for r in real.results if not r.scenario.tags and any(type(o) is Evaluation for o in r.observations)]

    def result(passed, kind):
        if kind == "passed":
            return passed
        if kind in ("skipped", "declined"):
            steps = tuple(replace(step, status=Status.SKIPPED, observations=()) for step in passed.steps)
            return replace(passed, status=Status.SKIPPED, outcome=Outcome(kind), steps=steps)
        changes = FAILURES.get(kind.removeprefix("known "))

        def seen(step):
            kept = (o for o in step.observations if changes or type(o) is not Evaluation)
            return tuple(replace(o, **changes) if type(o) is Evaluation else o for o in kept)

        steps = [replace(step, observations=seen(step)) for step in passed.steps]
        failure = Failure.of(Symptom.HANG if kind == "hung" else Symptom.VALUE_UNEXPECTED)
        steps[-2] = replace(steps[-2], status=Status.FAILED, message="wording")
        outcome = {"known": Outcome.KNOWN_DEVIATION, "not": Outcome.NOT_TESTED}.get(kind.split()[0], Outcome.FAILED)
        return replace(passed, status=Status.FAILED, outcome=outcome, steps=tuple(steps), failures=(failure,))

    def of(kinds):
        return replace(real, results=tuple(map(result, plain, kinds)))

    return of


@settings(max_examples=25)
@given(start=sides(ANSWERS), left=gaps(GAPS), right=gaps(GAPS), outcomes_only=st.booleans())
def test_gaps_never_make_reports_alike(report, start, left, right, outcomes_only):
    def status(pair):
        return compare_reports(*map(report, pair), outcomes_only=outcomes_only).exit_code

    assume(status(start) != 0)
    assert all(status(spoilt) != 0 for spoilt in spoilings(start, left, right, GAPS))


@pytest.mark.parametrize("outcomes_only", [False, True])
@pytest.mark.parametrize(
    ("kinds", "status", "count"),
    [
        (["passed", "wrong", "wrong"], 0, "3 of 3"),
        (["passed", "declined", "declined"], 0, "1 of 1"),
        (["passed", "passed", "known GENERAL"], 0, "2 of 3"),
        (["passed", "known GENERAL", "known raised"], 3, "1 of 3"),
        *((["passed", "passed", gap], 3, "2 of 3") for gap in GAPS),
    ],
)
def test_a_comparison_counts_the_scenarios_with_answers(report, kinds, status, count, outcomes_only):
    comparison = compare_reports(report(kinds), report(kinds), outcomes_only=outcomes_only)
    result = conforming((comparison).to_json(), "compare")
    assert result["exit"] == status
    assert f"{count} scenarios had answers on both sides" in result["message"]


@pytest.mark.parametrize("right", [["skipped"], ["GENERAL"], []])
def test_most_scenarios_cannot_be_allowed_away(report, right):
    def status(kept):
        pair = report(["passed"] * 4), report(["passed"] * kept + right * (4 - kept))
        allow = [PinnedAllowance(f.id, f.left, f.right, "why") for f in compare_reports(*pair).findings]
        return compare_reports(*pair, allow).exit_code

    assert (status(2), status(1)) == (0, 3)


def test_it_takes_one_fully_checked_report(report):
    alike = compare_reports(report(["passed"]), report(["passed"]))
    assert [alike.model_copy(update={"not_fully_checked": s}).exit_code for s in (("left",), ("left", "right"))] == [
        0,
        3,
    ]


def gate(report, before, after, most=0):
    budget = Budget.model_validate({"calibrated": True, "rule": [{"slice": "all", "max_regressions": most}]})
    return judge_gate(freeze(report(before)), report(after), budget)


@given(start=sides(ANSWERS), before=gaps(GAPS), after=gaps([*GAPS, "declined"]), most=st.integers(0, 1))
@example(start=(["passed"] * SIZE, ["wrong"] + ["passed"] * 5), before={}, after={0: "declined"}, most=0)
@example(start=(["wrong"] * SIZE, ["wrong"] * SIZE), before={}, after={}, most=0)
def test_gaps_never_open_the_gate_unless_the_baseline_excuses_a_few(report, start, before, after, most):
    assume(gate(report, *start, most).verdict != "PASS")
    assert gate(report, start[0], put(start[1], after), most).verdict != "PASS"
    errors = {position: gap for position, gap in before.items() if gap in ERRORS[:-1]}
    for spoilt in spoilings(start, errors, after, ERRORS[:-1]):
        assert gate(report, *spoilt, most).verdict != "PASS"
    # A baseline may have skips and known deviations, which are accepted while half of the slice is left.
    if 2 * len(before.keys() | after.keys()) > SIZE:
        assert gate(report, put(start[0], before), put(start[1], after), most).verdict != "PASS"


@pytest.mark.parametrize(
    ("before", "after", "verdict", "reason"),
    [
        (["passed", "wrong", "wrong"], None, "PASS", "3 of 3 scenarios had answers"),
        (["passed", "declined", "declined"], None, "PASS", "1 of 1 scenarios had answers"),
        (["passed", "passed", "known raised"], None, "PASS", "2 of 3 scenarios had answers"),
        (["passed", "passed", "raised"], ["passed"] * 3, "PASS", "2 of 3 scenarios had answers"),
        *((["passed", "passed", error], None, "UNTESTED", "The baseline has no answer in core/") for error in ERRORS),
        *((["passed", gap, gap], None, "UNTESTED", "1 of 3 scenarios had answers") for gap in GAPS),
        (["wrong"] * 3, None, "UNTESTED", "Nothing in this slice passed in the baseline"),
        (["passed", "declined", "declined"], ["passed", "wrong", "wrong"], "UNTESTED", "1 of 3 scenarios"),
        (["passed"] * 3, ["GENERAL"] * 3, "BLOCK", "3 of the baseline's 3 passes regressed"),
    ],
)
def test_a_rule_counts_the_pairs_with_answers(report, before, after, verdict, reason):
    [rule] = conforming((gate(report, before, after or before)).to_json(), "gate")["rules"]
    assert rule["verdict"] == verdict and reason in rule["reason"]


def test_a_budget_may_have_room_for_what_the_baseline_got_no_answer_to(report):
    assert gate(report, *[["passed", "passed", "GENERAL"]] * 2, most=1).verdict == "PASS"


def test_a_budget_does_not_pay_for_a_slice_that_was_not_compared(report):
    assert gate(report, ["passed"] * 3, ["passed", "declined", "declined"], most=9).verdict == "UNTESTED"


@given(kinds=st.lists(st.sampled_from(ANSWERS), min_size=SIZE, max_size=SIZE), changes=gaps(GAPS))
def test_gaps_never_meet_a_requirement(report, kinds, changes):
    assume("wrong" in kinds and len(changes) < SIZE)
    spoilt = report(["passed", *put(kinds, changes)])
    assert [*check_gate(spoilt), *check_required(spoilt, ["mandatory"], read_envelope(real_report_path()))]


def test_deviations_cannot_excuse_a_run_that_mostly_gave_no_answer(report):
    def status(*kinds):
        run = report(kinds)
        return judge_run(run, [result.id for result in run.results], expect_deviations=True).exit_code

    assert status("passed", "known wrong", "known wrong") == status("passed", "known GENERAL") == 0
    assert status("passed", "known GENERAL", "known raised") == 3


@pytest.mark.parametrize(("kind", "drafts"), [("wrong", True), ("GENERAL", False), ("not tested", False)])
def test_discovery_drafts_nothing_from_a_run_that_mostly_gave_no_answer(report, kind, drafts):
    assert isinstance(revise(Declaration(), report(["passed", kind, kind]), {}), Revision) is drafts


def test_defects_that_no_assertion_caught_prove_nothing():
    scenario = load_suite("core").scenarios[0]

    def status(*asserted):
        trials = [mutation.ScenarioTrial(scenario.id, "failed", one) for one in asserted]
        defects = {f"d{n}": [trial] for n, trial in enumerate(trials)}
        return mutation.judge_mutation([scenario], {}, defects, dict.fromkeys(defects, ""), {scenario.id}).exit_code

    assert (status(True, False), status(True, False, False), status()) == (0, 3, 3)


def sample(answers):
    """Each answer is a value's position, or NO_VALUE for a general error."""
    counts = Counter(answers)
    errors = {"GENERAL": counts[NO_VALUE]} if counts[NO_VALUE] else {}
    return Sample({'"off"': counts[0], '"on"': counts[1]}, errors, pack(bytes(answers)), asked_again=1)


def failing(answers, positions):
    return [NO_VALUE if position in positions else answer for position, answer in enumerate(answers)]


GOLD = [1] * 200 + [0] * 800
NOBODY_MOVES = [{"figure": "changed", "ceiling": 0}]
spans = st.builds(lambda start, length: range(start, start + length), st.integers(0, 999), st.integers(0, 1000))


@given(on=st.integers(0, 1000), in_gold=spans, in_run=spans, sentinel=st.sampled_from([[], NOBODY_MOVES]))
@example(on=201, in_gold=range(0), in_run=range(0), sentinel=NOBODY_MOVES)
def test_errors_never_make_parity_unless_gold_records_a_few(on, in_gold, in_run, sentinel):
    run = [1] * on + [0] * (1000 - on)
    assume(score(sample(run), sample(GOLD), sentinel=sentinel).verdict != "PASS")
    moved = range(min(on, 200), max(on, 200))
    for lost_in_gold, lost_in_run in ((in_gold, in_run), ((), in_run), ((), moved), (moved, moved), (moved, ())):
        gold, candidate = sample(failing(GOLD, lost_in_gold)), sample(failing(run, lost_in_run))
        # Shares allow for a tenth of errors where gold has some. A sentinel allows for none.
        is_tolerated = gold.errors and min(gold.resolved, candidate.resolved) >= 900 and not (sentinel and moved)
        assert is_tolerated or score(candidate, gold, sentinel=sentinel).verdict != "PASS"


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [
        ({"GENERAL": 1111}, "PASS"),
        ({"GENERAL": 1112}, "UNTESTED"),
        ({"TARGETING_KEY_MISSING": 10_000}, "PASS"),
        ({"TARGETING_KEY_MISSING": 10_001}, "UNTESTED"),
    ],
)
def test_the_same_errors_on_both_sides_pass_only_within_the_limits(errors, verdict):
    clean = served(off=9000, on=1000)
    both = replace(clean, errors=errors)
    assert score(both, both).verdict == score(clean, both).verdict == verdict


@pytest.mark.parametrize(("common", "verdict"), [(1, "UNTESTED"), (499, "UNTESTED"), (500, "PASS")])
def test_a_sentinel_on_changed_needs_half_of_the_subjects_on_both_sides(common, verdict):
    gold = replace(sample(GOLD), answers=pack(bytes(failing(GOLD, range(common, 1000)))))
    scored = score(sample(GOLD), gold, sentinel=NOBODY_MOVES)
    assert scored.verdict == verdict
    assert f"The other {1000 - common} were not compared." in scored.checks["changed"].reason


@pytest.mark.parametrize(("ceiling", "verdict"), [(0.22, "UNTESTED"), (0.25, "PASS")])
def test_a_sentinel_on_a_share_must_hold_whatever_the_errors_stand_for(ceiling, verdict):
    both = sample(failing(GOLD, range(950, 1000)))
    assert score(both, both, sentinel=[{"figure": "share", "value": "on", "ceiling": ceiling}]).verdict == verdict


@pytest.mark.parametrize(("on", "verdict"), [(1000, "UNTESTED"), (3000, "BLOCK")])
def test_weights_can_block_a_flag_that_gold_lacks_and_never_pass_it(on, verdict):
    plan = [rollout(flag=flag, weights={"off": 90, "on": 10}) for flag in "fg"]
    right = served(off=9000, on=1000)
    trial = PopulationRun("t", 10_000, 10_000, {"f": right, "g": served(off=10_000 - on, on=on)})
    assert [scored.verdict for scored in judge_parity(plan, trial, {"f": right}).rollouts] == ["PASS", verdict]
