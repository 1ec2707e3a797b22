import json
import random
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tck.files.documents import to_json
from tck.output.terminal import to_text
from tck.show.badge import to_badge
from tck.show.command import read_reports
from tck.show.html import to_html
from tck.show.junit import to_junit
from tck.show.labels import side_by_side
from tck.show.render import show_document, show_markdown
from tck.show.result import ShownReport

from support.adoptions import TWO_FLAGS, adoption, run_one, suite_folder
from support.reports import Forgery, real_report
from support.schemas import conforming
from support.showing import DEVIATING, FAILED, HOSTILE, HOSTILE_START, KINDS, flawed_report, sample, showing
from support.verifying import edit_attachment

SVG = "{http://www.w3.org/2000/svg}"
STATUSES = ("failed verification", "not fully checked", "unreadable")
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\u202e\ud800]")


def as_text(shown):
    return to_text(show_document(shown))


def as_json(shown):
    return to_json(shown.to_json())


def badge_words(shown):
    return [text.text for text in ElementTree.fromstring(to_badge(shown)).iter(f"{SVG}text")]


def junit_cases(*kinds):
    root = ElementTree.fromstring(to_junit(showing(*kinds)))
    return {case.get("name"): [(mark.tag, mark.get("type")) for mark in case] for case in root.iter("testcase")}


RENDERERS = [as_text, show_markdown, as_json, to_junit, to_badge, to_html]


@pytest.mark.parametrize("render", RENDERERS)
@pytest.mark.parametrize(
    ("kinds", "status"),
    [
        (["clean"], None),
        (["forged"], "failed verification"),
        (["unchecked"], "not fully checked"),
        (["remote"], "not fully checked"),
        (["clean", "forged"], "failed verification"),
        (["clean", "unchecked"], "not fully checked"),
        (["clean", "broken"], "unreadable"),
    ],
)
def test_every_format_marks_a_reports_status_and_no_other(render, kinds, status):
    output = re.sub(r"(?s)<(style|script)\b.*?</\1>", "", render(showing(*kinds))).lower()
    assert [word for word in STATUSES if word in output] == [status] * bool(status)


@pytest.mark.parametrize("render", [as_text, show_markdown, to_junit])
def test_every_format_tells_the_outcomes_apart_and_gives_no_score(render):
    output = render(showing("flawed", "java"))
    assert all(word in output for word in ("failed", "known deviation", "not tested", "declined", "inexpressible"))
    assert "%" not in output


@pytest.mark.parametrize("render", [as_text, show_markdown, to_junit, to_badge, to_html])
@pytest.mark.parametrize("kinds", [("hostile",), KINDS])
def test_no_character_that_a_terminal_or_layout_would_obey_gets_through(render, kinds):
    assert not OBEYED.search(render(showing(*kinds)))


def test_text_shows_who_was_tested_and_what_went_wrong():
    text = as_text(showing("flawed"))
    for expected in (
        "flawed: provider-tck reference",
        "Verified. It is consistent and complete. That does not prove that the run happened.",
        "2 failed (1 known deviation), 1 not tested",
        "Declared, not examined: @configuration-change, @large-integers, @stale.",
        "It rounds numbers (@numeric-coercion is withheld)",
        f"scenario: {FAILED}",
        "the name is blank",
    ):
        assert expected in text


def test_the_text_matrix_has_a_cell_for_every_report_however_many():
    rows = [line for line in as_text(showing(*KINDS[:-1])).splitlines() if line.startswith("@large-integers")]
    assert [cell.partition(",")[0] for row in rows for cell in re.split(" {2,}", row)[1:]] == [
        "1 passed",
        "1 not tested",
        "claims 1 passed",
        "1 passed",
        "inexpressible",
        "no results",
        "no results",
    ]


@pytest.mark.parametrize("kinds", [("full-forged",), ("full-forged", "remote")])
def test_nothing_that_an_unsound_report_claims_is_green_on_a_terminal(kinds):
    green = "\x1b[32m"
    assert green in to_text(show_document(showing("full")), colour=True)
    assert green not in to_text(show_document(showing(*kinds)), colour=True)


@pytest.mark.parametrize("kinds", [("hostile",), KINDS])
def test_a_strangers_text_is_only_text_in_markdown(kinds):
    parser = MarkdownIt("commonmark").enable("table")
    parser.validateLink = lambda address: True  # Or the parser itself would keep a javascript: link out.
    tokens = parser.parse(show_markdown(showing(*kinds)))
    parts = [part for token in tokens for part in (token, *(token.children or ()))]
    assert not {part.type for part in parts} & {"html_block", "html_inline", "image"}
    assert all(part.attrs["href"].startswith("https://") for part in parts if part.type == "link_open")
    assert HOSTILE_START in "".join(part.content for part in parts if part.type in ("text", "code_inline"))


def test_markdown_fits_a_job_summary_and_says_when_it_is_cut(tmp_path):
    report = real_report()
    for case in report.cases():
        report.fail(case.id, f"{case.id} " + "é" * 10_000)
    markdown = show_markdown(read_reports([report.save(tmp_path)]))
    assert len(markdown.encode()) < 1024 * 1024
    assert f"0 passed, {len(report.cases())} failed" in markdown
    assert "The rest is cut" in markdown.splitlines()[-1]


@pytest.mark.parametrize("kinds", [("clean",), KINDS])
def test_json_follows_its_schema(kinds):
    conforming(json.loads(as_json(showing(*kinds))), "show")


def test_json_has_a_cell_for_each_report():
    data = json.loads(as_json(showing("clean", "flawed", "java", "broken")))
    assert [cell for scenario in data["scenarios"] if scenario["id"] == FAILED for cell in scenario["cells"]] == [
        {"state": "passed", "message": None},
        {"state": "failed", "message": "the name is blank"},
        {"state": "not in that suite", "message": None},
        {"state": "no results", "message": None},
    ]
    assert [report["tally"] and report["tally"]["not tested"] for report in data["reports"]] == [0, 1, 0, None]


def test_junit_is_green_for_a_clean_report():
    cases = junit_cases("clean")
    assert cases == {result.id: [] for result in showing("clean").reports[0].verification.report.results}


def test_junit_is_red_for_failures_deviations_and_what_was_not_tested():
    cases = junit_cases("flawed")
    assert (cases[FAILED], cases[DEVIATING]) == ([("failure", "failed")], [("failure", "known deviation")])
    assert [("error", "not tested")] in cases.values()
    assert [("skipped", "declined")] in cases.values()


def test_no_case_of_an_unsound_report_passes_in_junit():
    cases = junit_cases("forged")
    assert cases["verification"] == [("failure", "failed verification")]
    assert len(cases) > 1 and all(cases.values())


@pytest.mark.parametrize(("kind", "status"), [("unchecked", "not fully checked"), ("broken", "unreadable")])
def test_what_could_not_be_checked_is_an_error_in_junit(kind, status):
    assert junit_cases("clean", kind)["verification"] == [("error", status)]


def test_junit_is_red_when_nothing_ran():
    [shown] = showing("flawed").reports
    report = shown.verification.report
    declined = replace(report, results=tuple(result for result in report.results if result.outcome == "declined"))
    verification = shown.verification.model_copy(update={"report": declined})
    idle = side_by_side([ShownReport(label="idle", verification=verification)])
    assert ElementTree.fromstring(to_junit(idle)).get("errors") == "1"


def test_junit_counts_agree_with_its_cases():
    root = ElementTree.fromstring(to_junit(showing(*KINDS)))
    assert len(root) == len(KINDS)
    counts = {"tests": "testcase", "failures": "failure", "errors": "error"}
    assert set(root.attrib) == {"name", "time", *counts}
    for parent in (root, *root):
        for count, tag in (counts if parent is root else counts | {"skipped": "skipped"}).items():
            assert int(parent.get(count)) == len(parent.findall(f".//{tag}"))


def test_a_strangers_text_is_only_text_in_xml():
    junit, badge = (ElementTree.fromstring(render(showing("hostile"))) for render in (to_junit, to_badge))
    assert HOSTILE_START in "".join(junit.itertext())
    assert {element.tag.removeprefix(SVG) for element in badge.iter()} == {
        "desc",
        "svg",
        "title",
        "clipPath",
        "g",
        "rect",
        "text",
    }
    assert badge_words(showing("hostile"))[0].startswith("</script><script>")


def test_the_badge_has_the_parts_of_the_headline():
    _, *parts = badge_words(showing("flawed"))
    assert " · ".join(parts) in " ".join(as_text(showing("flawed")).split())
    assert [part.partition(" (")[0] for part in parts[:3]] == [
        "everyday: failed, harm unknown",
        "outage: no failure",
        "edge cases: no failure",
    ]


def test_the_badge_of_an_unsound_report_repeats_none_of_its_claims():
    assert badge_words(showing("forged")) == ["forged", "failed verification"]


def test_only_a_verified_report_that_was_asked_everything_has_green_on_its_badge(tmp_path):
    suite = suite_folder(tmp_path, TWO_FLAGS.replace("    Given", "    Situation: everyday\n    Given"))
    whole = run_one(adoption(tmp_path), suite=suite, report_dir=tmp_path / "out").envelope_path
    unchecked = Forgery.of(whole).save(tmp_path / "unchecked", digest=False)
    badges = [
        to_badge(read_reports([path], [suite])) for path in (whole, unchecked, sample("clean"), sample("full-forged"))
    ]
    assert ["#1a7f45" in badge for badge in badges] == [True, False, False, False]


def leaves(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from leaves(value[key])


@pytest.mark.parametrize("seed", range(5))
def test_whatever_verify_can_read_every_format_can_show(tmp_path, seed):
    chance, report = random.Random(seed), flawed_report()
    for holder, key in chance.sample(list(leaves(report.messages)), 40):
        if holder is not report.messages:
            holder[key] = chance.choice([HOSTILE, "", None, -1, 10**18, 1e308, [], {}, "FAILED", "UNKNOWN"])
    shown = read_reports([report.save(tmp_path), sample("broken"), sample("clean")])
    for each in (shown, side_by_side(shown.reports[:1])):
        assert all(shown.reports[0].status in render(each).lower() for render in RENDERERS)
        ElementTree.fromstring(to_junit(each))


def test_the_matrix_leads_with_the_situations_and_gives_each_cause_a_line(tmp_path):
    red = real_report().fail("core/")
    text = as_text(read_reports([sample("clean"), red.save(tmp_path)]))
    assert re.search(r"(?s)report +everyday +outage +edge cases +MUSTs\n.*none broken.*\d+ broken", text)
    assert f"must, {len(red.cases())} scenarios" in text


def test_the_page_has_a_long_value_whole_with_its_metadata_and_what_the_call_altered(tmp_path):
    attachments = (report := real_report()).case(DEVIATING).all("attachment")
    evaluation = next(attachment for attachment in attachments if '"evaluation"' in attachment["body"])
    edit_attachment(evaluation, value="x" * 999, altered=["context"], metadata={"host": "h"})
    page = to_html(read_reports([report.save(tmp_path)]))
    assert "x" * 999 in page and '["altered","context"],["metadata",' in page
