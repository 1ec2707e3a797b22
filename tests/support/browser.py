"""The Chromium and the Firefox on PATH, with no network of their own."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

PHONE = {"width": 360, "height": 740}

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def firefox_path():
    return shutil.which("firefox")


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright, launch(playwright, "Chromium") as browser:
        yield browser


def launch(playwright, name):
    if name == "Chromium":
        return playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
    # This channel drives an ordinary Firefox, by WebDriver BiDi.
    options = {"executable_path": firefox_path(), "firefox_user_prefs": _QUIET_FIREFOX}
    return playwright.firefox.launch(channel="moz-firefox", **options)


def listed(page):
    return page.locator(".report:visible a.scenario")


def capability(page, name):
    return page.locator("tr.capability").filter(has=page.get_by_text(name, exact=True))


def pick(page, *names):
    if not page.get_by_role("button", name="Show all").is_visible():
        page.get_by_text("Pick reports").click()
    page.get_by_role("button", name="Show all").click()
    for name in names:
        page.get_by_role("checkbox", name=name, exact=True).check()
