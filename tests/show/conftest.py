import contextlib
import functools
import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tck.show.html import to_html

from support import require
from support.browser import chromium_path, firefox_path, launch
from support.showing import showing

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    name = os.environ.get("TEST_BROWSER", "Chromium")
    require(chromium_path() if name == "Chromium" else firefox_path(), name)
    with sync_playwright() as playwright, launch(playwright, name) as browser:
        yield browser


@pytest.fixture(scope="session")
def file_of(tmp_path_factory):
    @functools.cache
    def file_of(kinds):
        path = tmp_path_factory.mktemp("page") / "page.html"
        path.write_text(to_html(showing(*kinds)), encoding="utf-8")
        return path.as_uri()

    return file_of


@pytest.fixture
def visit(browser, file_of):
    """Opens the page of these kinds of report from a file, and demands no error and no request."""
    warnings = []

    def visit(*kinds, at="", **options):
        page = pages.enter_context(browser.new_page(**options))
        page.on("pageerror", lambda error: warnings.append(error))
        page.on("console", lambda message: warnings.append(message.text))
        page.on("request", lambda request: request.url.startswith(file_of(kinds)) or warnings.append(request.url))
        page.goto(file_of(kinds) + at)
        return page

    visit.warnings = warnings
    with contextlib.ExitStack() as pages:
        yield visit
    assert warnings == []
