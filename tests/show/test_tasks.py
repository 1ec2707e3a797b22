"""What someone who chooses a provider does with the pages.

These also run in Firefox, with TEST_BROWSER=Firefox and Playwright 1.60.
Playwright 1.66 cannot open a page in Firefox 157.
"""

import re

import pytest
from playwright.sync_api import expect

from tck.show.render import backend_of, cell_phrases

from support.browser import PHONE, capability, listed, pick
from support.showing import DEVIATING, FAILED, showing

# Two reports of the full suite, and four of the core suite.
MIXED = ("in-memory", "worse", "clean", "flawed-too", "flawed", "lucky")
FAILURES = ("in-failed", "in-known-deviation")
LOOKS = """(cell) => {
    const sign = getComputedStyle(cell.querySelector(".mark"), "::before");
    return [getComputedStyle(cell).backgroundColor, sign.content, sign.backgroundImage];
}"""
IS_ON_TOP = """(element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const corners = [[left + 3, top + 3], [right - 3, bottom - 3]];
    return corners.every((corner) => element.contains(document.elementFromPoint(...corner)));
}"""


def cells(name):
    return next(group.cells for group in showing(*MIXED).matrix.groups if group.name == name)


def numbers(text):
    return [int(number) for number in re.findall(r"\d+", text)]


def test_a_cell_says_how_little_a_smaller_suite_asked_and_agrees_with_the_text(visit):
    page = visit(*MIXED)
    full, _, core, *_ = cells("@object")
    cell = capability(page, "@object").locator("td").nth(2)
    expect(cell).to_contain_text(f"{core.asked} of {full.counts.total()} asked")
    expect(cell.locator(".passed")).to_have_count(0)
    drawn = page.locator("tr.capability td").evaluate_all("(cells) => cells.map((cell) => cell.title)")
    assert [re.sub(r"^[\w-]+: |, (worst harm|it ran) .*", "", title) for title in drawn] == [
        ", ".join(cell_phrases(cell)) for group in showing(*MIXED).matrix.groups for cell in group.cells
    ]


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE])
def test_a_partial_pass_is_unlike_a_full_one(visit, viewport):
    page = visit(*MIXED, viewport=viewport)
    some, every = cells("@clean-shutdown")[0], cells("@special-keys")[0]
    assert (some.is_partial_pass, every.state, every.is_partial_pass) == (True, "passed", False)
    partial, full = (capability(page, name).locator("td").first for name in ("@clean-shutdown", "@special-keys"))
    assert all(a != b for a, b in zip(partial.evaluate(LOOKS), full.evaluate(LOOKS), strict=True))
    assert numbers(partial.inner_text()) == [some.asked, some.most if viewport is PHONE else some.counts["declined"]]


def test_picked_reports_are_the_only_columns_and_a_title_opens_one_of_them(visit):
    page = visit(*MIXED, at="#search=has%20a%20name%20core/")
    pick(page, "clean", "flawed")
    expect(page.locator(".sheet thead a")).to_have_text(["clean", "flawed"])
    page.get_by_role("link", name="The provider has a name").click()
    expect(page.get_by_role("dialog")).to_contain_text("the name is blank")
    expect(page.locator("dialog option")).to_have_text(["clean: passed", "flawed: failed"])
    expect(visit(*MIXED, at=f"#pick=flawed&scenario={FAILED}").get_by_role("dialog")).to_contain_text("name is blank")


@pytest.mark.parametrize("filter", ["search=structure", "harm=any&level=must", "differences=only&search=key"])
def test_the_matrix_counts_what_it_lists(visit, filter):
    page = visit(*MIXED, at=f"#pick=in-memory&pick=worse&{filter}")
    links = page.locator("tr.question .title").evaluate_all("(links) => links.map((link) => link.hash)")
    shown, total, *rows = numbers(page.get_by_role("status").inner_text())
    assert (shown, rows or [shown]) == (len(set(links)), [len(links)])
    assert 0 < shown < total
    groups = page.locator("tbody:has(.capability)").evaluate_all("""(bodies) => bodies.map((body) => [
        body.querySelector(".size").textContent, body.rows[0].cells[2].innerText,
        [...body.rows].slice(1).map((row) => row.cells[2].className.split(" ")[0])])""")
    for size, cell, states in groups:
        assert numbers(size)[0] == len(states)
        assert sum(map(int, re.findall(r"(\d+) passed", cell))) == states.count("in-passed")
        assert sum(map(int, re.findall(r"(\d+) failed", cell))) == sum(map(states.count, FAILURES))


def test_a_report_counts_what_it_lists(visit):
    page = visit(*MIXED, at="#report=in-memory&search=structure")
    rows = listed(page).evaluate_all("(links) => links.map((link) => link.hash)")
    shown, _, repeated = numbers(page.get_by_role("status").inner_text())
    assert (shown, repeated) == (len(set(rows)), len(rows))
    assert sum(map(int, page.locator(".tally b:visible").all_inner_texts())) == shown
    for group in page.locator(".group:visible").all():
        verdict = group.locator("summary .verdict").inner_text()
        assert sum(map(int, re.findall(r"(\d+) passed", verdict))) == group.locator("a .passed").count()


@pytest.mark.parametrize(("at", "rows"), [("", "tr.question .title"), ("#report=worse", "a.scenario")])
def test_going_back_after_a_reload_gives_the_filtered_list_at_the_same_place(visit, at, rows):
    page = visit(*MIXED, at=at)
    search, level = page.get_by_role("searchbox"), page.get_by_role("combobox", name="Level")
    search.fill("key")
    level.select_option("must")
    row = page.locator(rows).nth(25)
    row.evaluate("(row) => row.scrollIntoView({ block: 'center' })")
    before = (page.url, page.locator(rows).count(), row.bounding_box()["y"])
    entries = page.evaluate("history.length")
    for _ in range(2):
        row.click()
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_hidden()
    row.click()
    assert page.evaluate("history.length") == entries + 1
    page.reload()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.evaluate("history.back()")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert page.evaluate("location.href") == before[0]
    assert (page.locator(rows).count(), row.bounding_box()["y"]) == pytest.approx(before[1:], abs=0.9)
    expect(row).to_be_focused()
    assert (search.input_value(), level.input_value()) == ("key", "must")


def test_the_way_back_from_a_report_keeps_the_matrix_as_it_was(visit):
    page = visit(*MIXED, at="#pick=worse&pick=clean&open=@variants")
    page.locator(".sheet thead a").first.click()
    page.reload()
    page.get_by_role("link", name="All reports").click()
    expect(page.locator(".sheet thead a")).to_have_text(["worse", "clean"])
    expect(page.get_by_role("button", name="@variants")).to_have_attribute("aria-expanded", "true")


@pytest.mark.parametrize(("at", "rows"), [("", "tr.question .title"), ("#report=flawed", "a.scenario")])
def test_search_finds_a_deviations_scenarios(visit, at, rows):
    page = visit(*MIXED, at=at)
    page.get_by_role("searchbox").fill("finds every flag")
    expect(page.locator(rows)).to_have_attribute("href", re.compile(DEVIATING))
    page.get_by_role("searchbox").fill("rounds numbers")
    page.locator(rows).first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Withheld for a known deviation: It rounds numbers")


def test_a_key_is_found_and_labelled_as_it_is_written(visit):
    page = visit(*MIXED)
    page.get_by_role("searchbox").fill("string-flag/child")
    expect(page.locator("tr.question .example")).to_have_text(["string-flag/child"])


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 600}, PHONE])
def test_the_focus_and_the_names_stay_in_sight(visit, viewport):
    page = visit(*MIXED, at="#open=mandatory", viewport=viewport)
    page.locator("tr.question").nth(20).locator("td a").last.focus()
    for key in ["ArrowUp"] * 14 + ["ArrowLeft"] * 5 + ["Shift+Tab"] * 3:
        page.keyboard.press(key)
        assert page.evaluate(f"({IS_ON_TOP})(document.activeElement)"), key
    page.evaluate("""() => {
        const sheet = document.querySelector(".sheet");
        sheet.scrollTo(0, 900);
        scrollBy(0, sheet.getBoundingClientRect().top + 250);
        return new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    }""")
    assert page.locator(".sheet thead th").nth(1).evaluate(IS_ON_TOP)


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE])
def test_names_are_whole_and_each_column_says_its_backend(visit, viewport):
    page = visit(*MIXED, viewport=viewport)
    names = page.locator(".sheet thead a, .overview a, .capability b")
    spoilt = names.evaluate_all("""(names) => names.filter((name) => {
        const range = new Range();
        range.selectNodeContents(name);
        const [text, cell] = [range, name.closest("th")].map((each) => each.getBoundingClientRect());
        return range.getClientRects().length > 1 || text.right > cell.right || text.top < cell.top;
    }).map((name) => name.textContent)""")
    assert spoilt == []
    backends = page.locator(".leads tr", has=page.get_by_role("rowheader", name="Backend")).locator("td")
    assert backends.all_inner_texts() == [backend_of(shown) for shown in showing(*MIXED).reports]


def test_a_scenario_explains_its_requirement_and_a_report_that_was_not_asked(visit):
    page = visit(*MIXED, at="#search=string-flag/child")
    suite = showing("clean").reports[0].verification.suite
    cell = page.locator("tr.question td").nth(2)
    expect(cell).to_have_text(f"not in that suiteit ran suite {suite}")
    cell.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"clean ran suite {suite}, and was not asked this.")
    page.locator("dialog select").select_option(index=0)
    expect(page.get_by_role("dialog")).to_contain_text("2.2.3 MUST: gives the flag's value")


def test_a_scenario_that_passed_is_not_labelled_a_deviation(visit):
    [result] = [each for each in showing("lucky").reports[0].verification.report.results if each.id == DEVIATING]
    assert result.deviations
    dialog = visit(*MIXED, at=f"#scenario={DEVIATING}&of=lucky").locator("dialog .opened")
    expect(dialog.locator(".outcome .mark")).to_have_text("passed")
    expect(dialog).not_to_contain_text("deviation")
