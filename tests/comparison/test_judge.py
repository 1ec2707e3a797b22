"""The pure judge, on edited copies of a real report."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tck.comparison.allow_list import read_allow_list
from tck.comparison.allowances import FieldAllowance, PinnedAllowance
from tck.comparison.judge import compare_reports
from tck.comparison.render import comparison_document
from tck.core.observations import Call, Context, Evaluation, Event
from tck.core.values import snapshot
from tck.output.document import Verbatim
from tck.output.markdown import to_markdown
from tck.report.envelope import Deviation
from tck.report.protocol import Status
from tck.report.report import Outcome
from tck.verification.verifying import open_report

from support.differences import kinds, pasted
from support.reports import real_report_path
from support.schemas import conforming

HIT = "core/targeting/the-matching-key-is-a-hit"
MISS = "core/targeting/another-key-is-a-miss"
NO_CONTEXT = "core/targeting/no-context-is-a-miss"
OUTAGE = "core/events/an-outage-makes-the-provider-stale-until-it-ends"


@pytest.fixture(scope="module")
def report():
    return open_report(real_report_path()).report


def edited(report, which, edit):
    """`edit` gives the results that take the place of one. The copy is another run, with other timings."""
    results = [new for old in report.results for new in (edit(old) if old.id.startswith(which) else [old])]
    return replace(report, results=tuple(steps(r, lambda s: replace(s, seconds=s.seconds + 1)) for r in results))


def steps(result, edit):
    return replace(result, steps=tuple(map(edit, result.steps)))


def observing(report, which, edit):
    return edited(report, which, lambda r: [steps(r, lambda s: replace(s, observations=tuple(edit(s.observations))))])


def changed(report, which, record=Evaluation, **changes):
    return observing(report, which, lambda seen: [replace(o, **changes) if type(o) is record else o for o in seen])


def rewritten(result, text=None, **changes):
    first, *rest = result.scenario.steps
    written = (replace(first, text=text or first.text), *rest)
    return replace(result, scenario=replace(result.scenario, **{"steps": written, **changes}))


def failed(result, at=-2, outcome=Outcome.FAILED):
    before, step, after = result.steps[:at], result.steps[at], result.steps[at:][1:]
    skipped = (replace(s, status=Status.SKIPPED, observations=()) for s in after)
    ended = (*before, replace(step, status=Status.FAILED, message="wording"), *skipped)
    return replace(result, status=Status.FAILED, outcome=outcome, steps=ended)


def withheld(report, tag):
    def skip(result):
        if tag not in result.scenario.tags:
            return [result]
        gated = steps(result, lambda s: replace(s, status=Status.SKIPPED, observations=()))
        return [replace(gated, status=Status.SKIPPED, outcome=Outcome.DECLINED, missing=(tag,))]

    declaration = report.envelope.declaration
    declared = tuple(other for other in declaration.declared if other != tag)
    return saying(edited(report, "", skip), declaration=declaration.model_copy(update={"declared": declared}))


def saying(report, **members):
    return replace(report, envelope=report.envelope.model_copy(update=members))


def deviating(report, *summaries):
    return saying(report, known_deviations=tuple(Deviation(summary=summary) for summary in summaries))


@pytest.mark.parametrize(
    ("changes", "field", "severity"),
    [
        ({"value": "other"}, "value", "medium"),
        ({"variant": None}, "variant", "medium"),
        ({"reason": "SPLIT"}, "reason", "medium"),
        ({"error_code": "GENERAL"}, "errorCode", "medium"),
        ({"error_message": "oh"}, "hasErrorMessage", "medium"),
        ({"raised": "ValueError: oh", "value": None}, "outcome", "medium"),
        ({"altered": ("context",)}, "altered", "medium"),
        ({"metadata": {"team": "a"}}, "metadata", "low"),
    ],
)
def test_each_field_that_must_be_equal_is_found(report, changes, field, severity):
    comparison = compare_reports(report, changed(report, HIT, **changes))
    [finding] = comparison.findings
    assert (finding.type, finding.fields, finding.severity) == ("different", (field,), severity)
    assert finding.left[field] != finding.right[field]
    assert comparison.exit_code == 1


@pytest.mark.parametrize(
    ("left", "right", "in_python", "against_javascript"),
    [
        (10, 10.0, 1, 0),
        ({"a": [10]}, {"a": [10.0]}, 1, 0),
        (True, 1, 1, 1),
        ([1, 2], [2, 1], 1, 1),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, 0, 0),
        ("https://a.test/?x=1", "https://a.test/?x=2", 1, 1),
        ("key [redacted]", "key [redacted]", 3, 3),
        (["[redacted]", 1], ["[redacted]", 1], 3, 3),
        (["[redacted]", 1], ["[redacted]", 2], 1, 1),
        (["[redacted]"], ["[redacted]", 1], 1, 1),
        (snapshot(b"a" * 2000), snapshot(b"b" * 2000), 3, 3),
    ],
)
def test_values_are_compared_with_their_types(report, left, right, in_python, against_javascript):
    one, other = changed(report, HIT, value=left), edited(changed(report, HIT, value=right), "", lambda r: [r])
    assert compare_reports(one, other).exit_code == in_python
    javascript = replace(other, inexpressible={"@numeric-coercion": "one number type"})
    assert compare_reports(one, javascript).exit_code == against_javascript


def test_two_runs_without_durations_or_observations_are_not_taken_for_one(report):
    one = replace(
        report, results=tuple(steps(r, lambda s: replace(s, seconds=0, observations=())) for r in report.results)
    )
    other = saying(one, results=one.envelope.results.model_copy(update={"digest": f"sha256:{'0' * 64}"}))
    assert (compare_reports(one, one).exit_code, compare_reports(one, other).exit_code) == (0, 3)


def test_wording_times_names_and_unawaited_events_may_differ(report):
    def noise(seen):
        for o in seen:
            if isinstance(o, Event):
                yield replace(o, at=9.0, sequence=o.sequence * 3 + 2, message=o.message and "other")
            elif isinstance(o, Call):
                name = "other" if o.name == "metadata" else o.result
                yield replace(o, seconds=9.0, raised=o.raised and "Other: text", result=name)
            else:
                yield replace(o, error_message=o.error_message and "other")

    other = observing(observing(report, "", noise), OUTAGE, lambda seen: [*seen, Event("error", incidental=True)])
    comparison = compare_reports(report, other)
    assert (comparison.findings, comparison.exit_code) == ((), 0)


def test_events_in_another_order_are_a_difference(report):
    def reverse(seen):
        return [replace(o, sequence=99 - o.sequence) if isinstance(o, Event) else o for o in seen]

    [finding] = compare_reports(report, observing(report, OUTAGE, reverse)).findings
    assert (finding.left, finding.right) == ({"events": ["stale", "ready"]}, {"events": ["ready", "stale"]})


def test_an_event_that_one_side_always_emits_unasked_is_found(report):
    chatty = observing(report, "", lambda seen: [*seen, Event("stale", incidental=True)])
    assert kinds(compare_reports(report, chatty).findings) == [("case", "missing")]


def test_a_wrong_answer_and_the_failure_that_it_causes_are_one_finding(report):
    broken = edited(changed(report, HIT, value="miss", variant="miss"), HIT, lambda r: [failed(r, -3)])
    comparison = compare_reports(report, broken)
    [finding] = comparison.findings
    assert finding.right == {"value": "miss", "variant": "miss", "scenario": "failed"}
    assert comparison.summary.entities["scenario"]["divergent"] == 1
    assert kinds(compare_reports(report, broken, outcomes_only=True).findings) == [("scenario", "different")]


def test_an_event_that_never_came_absorbs_all_that_follows(report):
    silent = edited(
        observing(report, OUTAGE, lambda s: [o for o in s if type(o) is Call]), OUTAGE, lambda r: [failed(r, 4)]
    )
    [finding] = compare_reports(report, silent).findings
    assert (finding.type, finding.left["kind"], finding.right) == ("missing", "stale", {"scenario": "failed"})


def test_failures_are_alike_if_they_come_at_the_same_step(report):
    known = edited(report, HIT, lambda r: [failed(r, outcome=Outcome.KNOWN_DEVIATION)])
    assert compare_reports(known, edited(report, HIT, lambda r: [failed(r)])).findings == ()
    assert compare_reports(known, edited(report, HIT, lambda r: [failed(r, -3)])).exit_code == 1


def test_a_capability_gap_absorbs_its_skips(report):
    comparison = compare_reports(report, withheld(report, "@variants"))
    assert kinds(comparison.findings) == [("capability", "capability-gap")]
    skips = sum("@variants" in result.scenario.tags for result in report.results)
    assert comparison.summary.entities["scenario"]["divergent"] == skips > 1


def test_a_limit_of_the_language_or_the_backend_is_not_the_providers_gap(report):
    java = replace(withheld(report, "@large-integers"), inexpressible={"@large-integers": "32 bits"})
    facts = report.facts.model_copy(update={"left_out": {"@stale": "the backend cannot stop and start"}})
    for limited in (java, replace(withheld(report, "@stale"), facts=facts)):
        assert kinds(compare_reports(report, limited).findings) == [("capability", "scope-gap")]


def test_a_scenario_that_was_not_tested_is_unknown_even_on_both_sides(report):
    untested = edited(report, HIT, lambda r: [failed(r, 0, Outcome.NOT_TESTED)])
    assert kinds(compare_reports(report, untested).findings) == [("scenario", "unknown")]
    assert compare_reports(untested, untested).untested == (HIT,)
    assert compare_reports(report, untested).exit_code == compare_reports(untested, untested).exit_code == 3


def test_without_observations_behaviour_is_unknown(report):
    bare = observing(report, "", lambda _: [])
    for other in (report, edited(bare, "", lambda r: [r])):
        assert kinds(compare_reports(other, bare).findings) == [("case", "unknown")]
        assert compare_reports(other, bare, outcomes_only=True).exit_code == 0
    assert compare_reports(bare, bare).findings == ()


def test_nothing_compared_is_no_pass(report):
    empty = replace(report, results=())
    assert compare_reports(empty, empty).exit_code == 3


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda r: [rewritten(r, id="core/other/title", uri="core/other.feature")], []),
        (lambda r: [rewritten(r, "a stable provider\n")], []),
        (lambda r: [rewritten(r, "a  stable provider")], ["unknown"]),
        (lambda r: [rewritten(r, "other words", id="core/other/title")], ["unknown"]),
        (lambda r: [rewritten(r, tags=("@object",))], ["scope-gap"]),
        (lambda r: [rewritten(r, id="core/other/title", tags=("@object",))], ["scope-gap"]),
        (lambda r: [rewritten(r, "other words", id="core/other/title", tags=())], ["missing", "missing"]),
        (lambda r: [], ["missing"]),
        (lambda r: [r, rewritten(r, id="core/a/copy")], ["missing"]),
        (lambda r: [r, r], ["unknown"]),
        (lambda r: [rewritten(r, id="core/a/copy"), rewritten(r, id="core/b/copy")], ["unknown"]),
        (lambda r: [rewritten(r, f"words {n}", id=f"core/new/{n}") for n in range(3)], ["missing"] * 2 + ["unknown"]),
    ],
)
def test_scenarios_pair_by_what_they_are(report, edit, expected):
    findings = compare_reports(report, edited(report, HIT, edit)).findings
    assert kinds(findings) == [("scenario", type) for type in expected]


def test_deviations_that_may_be_rewordings_or_unsaid_are_unknown(report):
    def types(left, right):
        return [finding.type for finding in compare_reports(left, right).findings]

    assert types(deviating(report, "a", "b"), deviating(report, "b", "a")) == []
    assert types(deviating(report, "a", "b"), deviating(report, "c")) == ["missing", "unknown"]
    assert types(deviating(report, "a"), deviating(report)) == ["missing"]
    assert types(deviating(report, "a"), report) == ["unknown"]


def test_set_up_is_information(report):
    other = saying(report, tck=report.envelope.tck.model_copy(update={"spec_revision": "another"}))
    result = (compare_reports(report, other)).to_json()
    assert [(f["category"], f["severity"]) for f in result["findings"]] == [("setup", "info")]
    assert result["exit"] == 0
    assert "--suite DIR" in result["notes"][0]


def test_an_id_survives_other_values_lines_and_unrelated_additions(report):
    [before] = compare_reports(report, changed(report, HIT, value="a")).findings
    later = edited(changed(report, "core/targeting", variant="b"), HIT, lambda r: [rewritten(r, line=999)])
    assert before.id in [finding.id for finding in compare_reports(report, later).findings]
    assert before.id.startswith(f"case:different:{HIT}")


def test_contexts_urls_and_exceptions_stay_out_of_findings(report):
    def own(result):
        id = "extensions/own/greeting/ann_example.com,hit+123456"
        return [rewritten(result, 'a context with "ann@example.com"', id=id, uri="extensions/own.feature")]

    def echo(seen):
        for o in seen:
            if isinstance(o, Evaluation):
                request = replace(o.request, context=Context("ann@example.com"))
                o = replace(o, request=request, value="hi ann@example.com", metadata={"from": "http://host.test/x"})
            yield o

    left = edited(report, HIT, own)
    right = deviating(
        changed(edited(observing(report, HIT, echo), HIT, own), MISS, raised="Oops: hunter2"), "see http://host.test"
    )
    comparison = compare_reports(left, right)
    text = json.dumps((comparison).to_json())
    assert len(comparison.findings) == 3
    assert not [secret for secret in ("example.com", "host.test", "hunter2") if secret in text]


def test_an_allowed_difference_does_not_settle_what_is_hidden_beside_it(report):
    left = changed(report, HIT, value="[redacted]", variant="a")
    right = changed(left, HIT, variant="b")
    assert compare_reports(left, right).exit_code == 1
    assert (
        compare_reports(left, right, [FieldAllowance(field="variant", flags="*", rationale="Renamed")]).exit_code == 3
    )


def test_an_offered_entry_allows_its_finding_until_a_value_changes(report, tmp_path):
    odd = "it's \"\\ \u2028 é\n"
    other = withheld(changed(report, HIT, value={odd: [None, 1.0]}), "@variants")
    offers = [b for b in comparison_document(compare_reports(report, other)) if isinstance(b, Verbatim)][-1]
    entries = read_allow_list(pasted(tmp_path / "allow.toml", offers.text))
    allowed = compare_reports(report, other, entries)
    assert (allowed.exit_code, allowed.verdict) == (0, "allowed")
    moved = compare_reports(report, changed(other, HIT, value={odd: [None, True]}), entries)
    assert (moved.exit_code, [unused.why for unused in moved.unused]) == (
        1,
        ["the values are no longer those that it pins"],
    )
    assert compare_reports(report, report, entries).exit_code == 1


def test_a_field_entry_allows_only_its_field_and_flags(report):
    def exit_code(glob, **changes):
        return compare_reports(
            report, changed(report, HIT, **changes), [FieldAllowance("variant", glob, "why")]
        ).exit_code

    assert exit_code("targeting-*", variant="v") == 0
    assert exit_code("targeting-*", variant="v", value="w") == 1
    assert exit_code("other-*", variant="v") == 1


def test_what_is_unknown_cannot_be_allowed(report):
    other = edited(report, HIT, lambda r: [rewritten(r, "other words")])
    [finding] = compare_reports(report, other).findings
    pinned = compare_reports(report, other, [PinnedAllowance(finding.id, finding.left, finding.right, "why")])
    assert (pinned.exit_code, [unused.why for unused in pinned.unused]) == (
        3,
        ["only a proven difference can be allowed"],
    )


def test_one_entry_is_offered_for_a_field_that_differs_again_and_again(report, tmp_path):
    comparison = compare_reports(report, other := changed(report, "core/targeting", variant="v"))
    offers = [block for block in comparison_document(comparison) if isinstance(block, Verbatim)][-1]
    entries = read_allow_list(pasted(tmp_path / "allow.toml", offers.text))
    assert entries[0] == FieldAllowance("variant", "targeting-key-flag", "looked at it")
    assert len(entries) < len(comparison.findings)
    assert compare_reports(report, other, entries).exit_code == 0


def test_findings_with_one_cause_are_told_once_and_a_change_of_value_first(report):
    other = changed(changed(report, "core/evaluation", reason="CACHED"), HIT, value="miss", variant="miss")
    output = conforming((comparison := compare_reports(report, other)).to_json(), "compare")
    value, reason = output["causes"]
    assert (value["cause"], value["flags"], len(value["findings"])) == ("the value changes", ["targeting-key-flag"], 1)
    assert (reason["cause"], len(reason["findings"])) == ("the reason differs", len(output["findings"]) - 1)
    assert len(reason["findings"]) > 10
    assert to_markdown(comparison_document(comparison)).count("The sides differ in") == 2


def test_long_lists_are_cut_short_for_people_and_say_so(report):
    comparison = compare_reports(deviating(report, *map(str, range(60))), deviating(report))
    text = to_markdown(comparison_document(comparison))
    assert (text.count("side lacks a deviation"), "60 times" in text) == (1, True)
    assert "The JSON has an allowEntry for every other finding" in text
    assert (len(comparison.findings), comparison.findings[0].left["count"]) == (60, 60)


EDITS = [
    lambda report, id: changed(report, id, value={"b": 1, "a": 2}),
    lambda report, id: changed(report, id, metadata={"a": 1}),
    lambda report, id: edited(report, id, lambda r: [failed(r)]),
    lambda report, id: edited(report, id, lambda r: []),
    lambda report, id: edited(report, id, lambda r: [r, r]),
    lambda report, id: edited(report, id, lambda r: [r, failed(r)]),
    lambda report, id: edited(report, id, lambda r: [r, rewritten(r, id=f"{id}-twin")]),
    lambda report, id: edited(report, id, lambda r: [rewritten(r, id=f"core/moved/{id}")]),
    lambda report, id: edited(report, id, lambda r: [rewritten(r, "reworded")]),
    lambda report, id: edited(report, id, lambda r: [rewritten(r, "reworded", id=f"core/new/{id}")]),
    lambda report, id: edited(report, id, lambda r: [rewritten(r, tags=("@variants",))]),
    lambda report, id: withheld(report, "@stale"),
    lambda report, id: deviating(report, id, "another"),
]
edits = st.lists(st.tuples(st.sampled_from(EDITS), st.sampled_from([HIT, MISS, NO_CONTEXT, OUTAGE])), max_size=4)


def variant(report, chosen):
    report = replace(report, results=tuple(r for r in report.results if r.id in (HIT, MISS, NO_CONTEXT, OUTAGE)))
    for edit, id in chosen:
        report = edit(report, id)
    return report


def shuffled(report, seed):
    deviations = report.envelope.known_deviations
    results = tuple(random.Random(seed).sample(report.results, len(report.results)))
    return saying(replace(report, results=results), known_deviations=deviations and deviations[::-1])


@given(chosen=edits, seed=st.integers())
def test_a_report_has_no_findings_against_itself_or_a_rerun(report, chosen, seed):
    one = variant(report, chosen)
    assert compare_reports(one, one).findings == ()
    assert compare_reports(one, shuffled(edited(one, "", lambda r: [r]), seed)).findings == ()


@settings(max_examples=200)
@given(ones=edits, others=edits, seed=st.integers())
def test_swapping_mirrors_shuffling_changes_nothing_and_inputs_stay(report, ones, others, seed):
    left, right = variant(report, ones), variant(report, others)
    before = repr((left, right))
    there, back = compare_reports(left, right), compare_reports(right, left)
    assert sorted(repr((f.category, f.type, f.severity, f.left, f.right)) for f in there.findings) == sorted(
        repr((f.category, f.type, f.severity, f.right, f.left)) for f in back.findings
    )
    assert there.summary == back.summary
    assert sum(there.summary.findings.values()) == len(there.findings)
    assert all(count >= 0 for counts in there.summary.entities.values() for count in counts.values())
    again = compare_reports(shuffled(left, seed), shuffled(right, seed + 1))
    assert json.dumps((again).to_json()) == json.dumps((there).to_json())
    assert repr((left, right)) == before


def test_findings_are_sorted_and_the_summary_has_its_zeros(report):
    other = deviating(withheld(changed(changed(report, MISS, metadata={"a": 1}), NO_CONTEXT, value="x"), "@stale"), "a")
    result = conforming((compare_reports(report, other)).to_json(), "compare")
    order = [(f["category"], f["severity"]) for f in result["findings"]]
    assert order == [("capability", "medium"), ("case", "medium"), ("case", "low"), ("deviation", "info")]
    assert result["summary"]["findings"] == {"medium": 2, "low": 1, "info": 1}
    assert result["summary"]["entities"]["setup"]["divergent"] == 0
