"""The pages, opened from a file in a real browser. Every test also demands no error and no request."""

import itertools

import pytest
from playwright.sync_api import expect

from tck.show.html import to_html
from tck.suite.loading import load_suite

from support.browser import PHONE, capability, listed, pick
from support.showing import DEVIATING, FAILED, HOSTILE_START, ISSUE, OUTAGE, UNSTEADY, showing

MANY = ("clean", "flawed", "forged", "unchecked", "java", "remote", "broken")
CROWD = ("clean",) * 70
CORE = load_suite("core").release.label


def test_a_report_shows_its_identity_declaration_and_deviations(visit):
    page = visit("flawed")
    expect(page.get_by_role("heading", level=1)).to_have_text("flawed")
    about = page.get_by_label("About this report")
    for text in ("openfeature-sdk", "@stale declared, not examined", "It rounds numbers", "is withheld", CORE):
        expect(about).to_contain_text(text)
    expect(about.get_by_role("link")).to_have_attribute("href", ISSUE)


def test_a_scenario_that_was_reported_as_a_whole_lists_its_steps_and_marks_none(visit):
    page = visit("java", at=f"#scenario={FAILED.replace('core/', 'gherkin/')}")
    steps = page.locator(".steps:visible > li")
    expect(steps).to_contain_text(["a stable provider", "name should not be empty", "Scenario as a whole"])
    assert [step.get_attribute("class") for step in steps.all()] == ["step-unreported"] * 2 + ["step-passed"]


def test_causes_are_in_sight_without_a_click_and_their_scenarios_after_one(visit):
    page = visit("flawed")
    causes = page.locator(".causes summary")
    expect(causes).to_contain_text([cause.text for cause in showing("flawed").reports[0].assessment.causes])
    causes.filter(has_text="1 scenario, known").press("Enter")
    page.reload()
    expect(page.locator(".causes details[open]")).to_contain_text("Known deviation: It finds every flag")
    expect(listed(page)).to_have_attribute("href", f"#scenario={DEVIATING}")


def test_a_group_opens_by_keyboard_with_its_failures_first(visit):
    page = visit("flawed")
    page.locator(".group > summary").first.press("Enter")
    expect(page.locator(".group > summary").first).to_be_focused()
    expect(listed(page)).to_have_count(len(showing("flawed").matrix.groups[0].rows))
    assert listed(page).locator(".mark").all_inner_texts()[:3] == ["failed", "known deviation", "passed"]


def test_outcomes_filter_and_search_finds_failure_messages(visit):
    page = visit("flawed")
    page.get_by_role("button", name="not tested").click()
    page.get_by_role("button", name="failed as known").click()
    expect(listed(page).locator(".mark")).to_have_text(["known deviation", "not tested"])
    page.get_by_label("Search scenarios").fill("BLANK name")
    expect(page.get_by_role("status")).to_contain_text("0 of")
    page.get_by_role("button", name="1 unexpectedly failed").click()
    expect(listed(page)).to_contain_text(["The provider has a name"])


def test_results_can_be_grouped_by_requirement(visit):
    page = visit("flawed")
    page.get_by_label("Group by").select_option("requirement")
    expect(page.locator(".group > summary").first).to_contain_text("Requirement 2.1.1MUST: has a name1 failed")
    expect(page.locator(".group > summary").last).to_contain_text("Quality")


def test_a_link_opens_a_scenario_with_its_steps_observations_and_timeline(visit):
    page = visit("clean", at=f"#scenario={OUTAGE}")
    opened = page.get_by_role("dialog")
    expect(opened.locator(".steps")).to_contain_text("When the connection is lost")
    expect(opened.locator(".steps")).to_contain_text('status returned "stale"')
    kinds = [text.split()[0] for text in opened.locator(".timeline li > :last-child").all_inner_texts()]
    assert [kind for kind, _ in itertools.groupby(kinds)] == ["ready", "stale", "ready"]


def test_an_id_with_punctuation_works_as_a_link_encoded_or_not(visit):
    id = next(row.key for row in showing("clean").matrix.rows if "+" in row.key and "," in row.key)
    page = visit("clean", at=f"#scenario={id}")
    page.get_by_role("link", name=id).click()
    assert "%2B" in page.url
    page.reload()
    expect(page.locator("dialog .permalink")).to_have_text(id)


def test_a_link_to_nothing_says_so(visit):
    expect(visit("clean", at="#scenario=%E0gone").get_by_role("alert")).to_contain_text("not here")
    expect(visit(*MANY, at="#pick=gone").get_by_role("alert")).to_contain_text("not here")


def test_a_deviation_is_named_beside_its_failure(visit):
    opened = visit("flawed", at=f"#scenario={DEVIATING}").get_by_role("dialog")
    expect(opened).to_contain_text("Known deviation: It finds every flag")
    expect(opened).to_contain_text('"missing-flag"')


def test_an_unsteady_scenario_is_named_with_both_attempts_and_nothing_sums_it_up_in_green(visit):
    page = visit("unsteady")
    expect(page.locator(".headline .tone-doubt").first).to_contain_text("everyday: unsteady")
    page.locator(".causes .attempts summary", has_text="1 unsteady").click()
    expect(page.locator(".causes .attempts")).to_contain_text("attempt 2, alone: passed", use_inner_text=True)
    page = visit("clean", "unsteady")
    expect(page.locator(".overview tr", has_text="unsteady").locator(".musts b")).to_have_text("1 inconclusive")
    expect(capability(page, "always asked").locator("td .mark").last).to_have_text("1 unsteady")
    opened = visit("clean", "unsteady", at=f"#scenario={UNSTEADY}").get_by_role("dialog")
    expect(opened.locator(".outcome .mark")).to_have_text("unsteady")
    for text in ("attempt 1: failed", "only once", "attempt 2, alone: passed"):
        expect(opened.locator(".attempts")).to_contain_text(text)


def test_the_matrix_tells_every_state_and_status_in_words(visit):
    page = visit(*MANY)
    assert page.locator(".sheet thead .mark").all_inner_texts() == [s.status for s in showing(*MANY).reports[2:]]
    expect(page.locator(".leads tr").last.locator("td")).to_contain_text([CORE] * 4 + ["unknown"] * 3)
    expect(capability(page, "@large-integers").locator("td .mark")).to_have_text(
        ["1 passed", "1 not tested", "1 passed", "1 passed", "inexpressible", "no results", "no results"]
    )
    expect(capability(page, "@stale").locator("td").nth(1)).to_have_text("declared, not examined")


def test_no_two_states_differ_by_colour_alone(visit):
    signs = visit("clean").evaluate(
        "[...document.querySelectorAll('.legend .mark')].map((mark) => getComputedStyle(mark, '::before').content)"
    )
    assert len(set(signs)) == len(signs) == 12


def test_what_an_unsound_report_claims_is_not_green(visit):
    marks = capability(visit("full", "full-forged"), "@variants").locator(".passed")
    clean, forged = marks.evaluate_all("(marks) => marks.map((mark) => getComputedStyle(mark).color)")
    assert clean != forged


def test_the_matrix_can_show_only_the_differences_among_picked_reports(visit):
    page = visit(*MANY)
    page.get_by_label("Only differences").check()
    pick(page, "clean", "unchecked", "remote")
    expect(page.get_by_role("status")).to_contain_text("0 of")
    pick(page, "clean", "flawed")
    rows = page.locator("tr.question").evaluate_all("(rows) => rows.map((row) => row.querySelector('a').hash)")
    rows = [row.partition("&")[0] for row in rows]
    flawed = showing("flawed").reports[0].verification.report
    assert set(rows) == {f"#scenario={result.id}" for result in flawed.results if result.outcome != "passed"}


def test_the_keyboard_drills_down_to_a_reports_account_and_back(visit):
    page = visit(*MANY)
    page.get_by_role("searchbox", name="Search scenarios").fill("has a name core/")
    page.get_by_role("button", name="always asked").focus()
    for key in ("Enter", "Enter", "Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("the name is blank")
    assert page.url.endswith(f"&scenario={FAILED}&of=flawed")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(dialog.locator(".detail")).to_contain_text("This report: failed verification")
    page.keyboard.press("Escape")
    expect(page.locator("td.in-failed a")).to_be_focused()


def test_the_matrix_leads_to_each_whole_report_and_back(visit):
    page = visit(*MANY, at=f"#scenario={FAILED}")
    page.get_by_role("link", name="Open the whole report").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("flawed")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    page.get_by_role("link", name="All reports").click()
    page.get_by_role("link", name="broken").first.click()
    expect(page.locator(".status:visible")).to_contain_text("broken.json")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_contain_text("7 reports")


def test_scenarios_are_drawn_only_on_demand(visit):
    page = visit(*MANY)
    expect(page.locator("tr.question, .scenario, .steps")).to_have_count(0)
    capability(page, "@large-integers").locator("td").first.click()
    expect(page.locator("tr.question")).to_have_count(2)


def test_a_wide_matrix_keeps_its_words_for_screen_readers(visit):
    cells = capability(visit(*MANY, viewport=PHONE), "@large-integers").get_by_role("cell")
    expect(cells.nth(1)).to_have_text("")
    expect(cells.nth(1)).to_have_accessible_name("1 not tested, 1 of 4 asked")


def test_another_report_of_the_same_suite_adds_little_to_the_page():
    two, three = (len(to_html(showing(*kinds))) for kinds in (MANY[:2], MANY[:3]))
    assert three - two < showing("clean").reports[0].verification.path.with_suffix(".ndjson").stat().st_size / 50


@pytest.mark.parametrize(
    ("kinds", "at"),
    [
        (("flawed",), f"#scenario={FAILED}"),
        (("hostile",), f"#scenario={FAILED}"),
        (MANY, ""),
        (MANY, f"#scenario={FAILED}"),
    ],
)
def test_nothing_is_wider_than_a_phone(visit, kinds, at):
    page = visit(*kinds, at=at, viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(visit, scheme):
    page = visit(*MANY, at=f"#scenario={FAILED}", color_scheme=scheme)
    ratios = page.evaluate(r"""() => {
        const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
        const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        const light = (colour) =>
            [0.2126, 0.7152, 0.0722].reduce((sum, w, n) => sum + w * linear(channels(colour)[n] / 255), 0.05);
        const behind = (element) => {
            const colour = getComputedStyle(element).backgroundColor;
            return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
        };
        return [...document.querySelectorAll("main :is(a, small, pre, dt, .mark)")].map((element) => {
            const [a, b] = [light(getComputedStyle(element).color), light(behind(element))];
            return Math.max(a / b, b / a);
        });
    }""")
    assert min(ratios) >= 4.5


@pytest.mark.parametrize("kinds", [("hostile",), ("hostile", "clean")])
def test_a_strangers_text_stays_text_even_without_the_policy(visit, kinds):
    page = visit(*kinds, at=f"#scenario={FAILED}", bypass_csp=True)
    expect(page.locator("dialog .message")).to_contain_text(HOSTILE_START)
    if len(kinds) > 1:
        page.get_by_role("link", name="Open the whole report").click()
    expect(page.locator("h1:visible")).to_contain_text(HOSTILE_START)
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    links = page.locator("a").evaluate_all("(links) => links.map((link) => link.getAttribute('href'))")
    assert {link for link in links if not link.startswith("#")} == {ISSUE}


def test_the_policy_stops_markup_and_requests(visit):
    page = visit("clean")
    refused = page.evaluate("""async () => {
        const violation = new Promise((done) => document.addEventListener("securitypolicyviolation", done));
        fetch("data:,x").catch(() => {});
        const { effectiveDirective } = await violation;
        try { document.body.innerHTML = "<b>"; } catch (error) { return [effectiveDirective, error.name]; }
    }""")
    assert refused == ["connect-src", "TypeError"]
    page.close()
    visit.warnings.clear()


def test_without_scripts_the_status_and_totals_remain(visit):
    page = visit("forged", "known", java_script_enabled=False)
    expect(page.get_by_label("Verification").first).to_contain_text("Failed verification")
    expect(page.locator(".overview")).to_be_visible()
    assert "1 failed as known" in " ".join(page.locator(".tally").last.inner_text().split())


@pytest.mark.parametrize("at", ["", "#report=known", "#report=known&state=failed&group=requirement"])
def test_nothing_reads_as_no_failure_beside_a_known_deviation(visit, at):
    text = " ".join(visit("known", "lucky", at=at).locator("main").inner_text().split())
    assert "1 failed as known" in text
    assert " 0 failed" not in text


def test_a_long_list_comes_in_batches_that_the_address_remembers(visit):
    page = visit(*CROWD, at="#open=mandatory")
    first = page.locator("tr.question").count()
    page.get_by_role("button", name="more").click()
    expect(page.locator("tr.question .title").nth(first)).to_be_focused()
    page.reload()
    expect(page.locator("tr.question")).to_have_count(len(showing("clean").matrix.groups[0].rows))


def test_the_far_cells_of_a_very_wide_matrix_have_labels_and_fill_when_they_come_near(visit):
    page = visit(*CROWD, at="#open=@large-integers")
    last = page.locator("tr.question td").last
    expect(last).to_have_accessible_name("passed")
    expect(last.get_by_role("link")).to_have_count(0)
    page.locator(".sheet").evaluate("(sheet) => sheet.scrollTo(sheet.scrollWidth, 0)")
    last.get_by_role("link").click()
    expect(page.locator("dialog option:checked")).to_have_text("clean (70): passed")
