"""Choosing a provider from the matrix, in a real browser."""

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, capability, pick
from support.showing import showing

SOME = ("worse", "java", "full-forged", "clean", "in-memory", "full")


def labels(page):
    return [
        text.partition(",")[0]
        for text in page.locator(".overview tbody th:visible > small:first-of-type").all_inner_texts()
    ]


def test_the_safest_comes_first_and_neither_asking_little_nor_forging_pays(visit):
    page = visit(*SOME)
    assert labels(page)[:2] == ["full", "in-memory"]
    assert labels(page).index("clean") < labels(page).index("full-forged")
    row = page.locator(".overview tbody tr").nth(1)
    expect(row.locator("th a")).to_have_text("openfeature-sdk")
    expect(row.locator(".situation b")).to_have_text(["wrong-value", "not asked", "wrong-value"])
    expect(row.locator(".cause").first).to_contain_text("a disabled flag is served")


def test_the_table_sorts_both_ways_and_the_address_remembers(visit):
    page = visit(*SOME)
    page.get_by_role("button", name="Language").click()
    assert labels(page)[0] == "java"
    page.get_by_role("button", name="Language").click()
    page.reload()
    expect(page.locator("[aria-sort=descending]")).to_have_text("Language")
    assert labels(page)[-1] == "java"
    page.get_by_role("button", name="Outage", exact=True).click()
    assert labels(page)[0] == "full"


def test_a_language_narrows_both_tables(visit):
    page = visit(*SOME)
    page.get_by_label("Language", exact=True).select_option("java")
    assert labels(page) == ["java"]
    expect(page.locator(".sheet thead a")).to_have_text(["java"])


def test_the_first_capability_is_a_few_tabs_away_however_many_reports_there_are(visit):
    page = visit(*("clean",) * 30)
    for _ in range(12):
        page.keyboard.press("Tab")
        if page.locator(".capability button:focus").count():
            break
    expect(page.locator(".capability button").first).to_be_focused()
    page.get_by_role("button", name="Package").focus()
    for key in ("ArrowRight", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".overview tbody a").nth(1)).to_be_focused()


def test_two_picked_reports_fit_a_phone(visit):
    page = visit(*SOME, viewport=PHONE, at="#open=@object")
    pick(page, "in-memory", "full-forged")
    expect(page.locator(".sheet thead a")).to_have_count(2)
    assert page.locator(".sheet").evaluate("(sheet) => sheet.scrollWidth <= sheet.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_double_click_leaves_the_dialog_open(visit):
    page = visit("flawed", "clean", at="#open=mandatory", viewport={"width": 1800, "height": 900})
    page.locator("tr.question .title").first.dblclick(position={"x": 2, "y": 2}, delay=50)
    page.wait_for_timeout(300)
    expect(page.get_by_role("dialog")).to_be_visible()


@pytest.mark.parametrize("number", ["2.2.1", "2.2.10"])
def test_a_search_for_a_requirement_finds_no_other(visit, number):
    page = visit("full", at=f"#search={number}")
    citing = [result for result in showing("full").reports[0].report.results if number in result.scenario.requirements]
    expect(page.get_by_role("status")).to_contain_text(f"{len(citing)} of ")


@pytest.mark.parametrize("hiding", ["situation=everyday", "level=must"])
def test_a_filter_that_hides_a_failure_leaves_no_green(visit, hiding):
    cell = capability(visit("in-memory", "full", at=f"#{hiding}"), "always asked").locator("td").first
    expect(cell).to_contain_text("1 failure not shown")
    expect(cell.locator(".passed")).to_have_count(0)
