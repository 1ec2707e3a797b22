"""`tck show` on 1, 10 and 100 reports of the full suite, and the largest page in a browser."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import Locator

from benchmarks.harness import ROOT, TCK, Figure, process, timed

sys.path.append(str(ROOT / "tests"))

STREAMS = 10
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_ENTER = "(control, value) => { control.value = value; control.dispatchEvent(new Event('input', { bubbles: true })); }"
_TO_THE_END = "(sheet) => sheet.scrollTo(sheet.scrollWidth, 0)"
_CLOSE = """new Promise((done) => {
    addEventListener("popstate", () => done());
    document.querySelector("dialog button").click();
})"""


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        envelopes = _reports(Path(scratch), 100)
        page = Path(scratch, "matrix.html")
        one, *larger = (process(TCK, "show", *envelopes[:count], "-o", page) for count in (1, 10, 100))
        for count, usage in zip((10, 100), larger, strict=True):
            name = f"tck show as HTML, {count} reports against one"
            detail = f"{usage.seconds:.2f} s against {one.seconds:.2f} s"
            yield Figure(f"{name}, time", usage.seconds / one.seconds, count, detail)
            detail = f"{usage.megabytes:.0f} MB against {one.megabytes:.0f} MB"
            yield Figure(f"{name}, memory", usage.megabytes / one.megabytes, count, detail)
        yield Figure("the matrix of 100 reports, in MB", page.stat().st_size / 2**20, 5, "one file")
        yield from _in_browser(page)


def _reports(folder: Path, count: int) -> list[Path]:
    """Real runs that each fail in ways of their own. Several envelopes share a stream, to spare the disk."""
    from support.reports import Forgery

    process(TCK, "run", "tck.reference:in_process", "--report-dir", folder / "run")
    report = Forgery.of(folder / "run/reference.json")
    ids = [case.id for case in report.cases() if case.step_results[-1]["status"] == "PASSED"]
    streams = []
    for number in range(STREAMS):
        for id in ids[number::100]:
            report.fail(id, f"a fault of provider {number} in {id}")
        streams.append(report.save(folder, f"stream-{number}"))
    envelopes = [folder / f"provider-{number}.json" for number in range(count)]
    for number, path in enumerate(envelopes):
        envelope = json.loads(streams[number % STREAMS].read_text(encoding="utf-8"))
        path.write_text(json.dumps(envelope), encoding="utf-8")
    return envelopes


def _in_browser(file: Path) -> Iterator[Figure]:
    from support.browser import chromium

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        matrix, report = page.locator("#matrix"), page.locator("#report-0")
        search, differences = matrix.locator("[name=search]"), matrix.locator("[name=differences]")
        actions = {
            "load": lambda: page.goto(file.as_uri()),
            "scroll to the table": lambda: page.evaluate("capabilities.scrollIntoView()"),
            "open the mandatory scenarios": _click(matrix.locator("tr.capability button")),
            "open a scenario": _click(matrix.locator("tr.question td a")),
            "close it": lambda: page.evaluate(_CLOSE),
            "show more scenarios": _click(matrix.locator(".more")),
            "scroll to the last report": lambda: matrix.locator(".sheet").evaluate(_TO_THE_END),
            "show only the differences": _click(differences),
            "search": lambda: search.evaluate(_ENTER, "flag"),
            "keep the MUSTs": lambda: matrix.locator("[name=level]").evaluate(_ENTER, "must"),
            "show more than the differences": _click(differences),
            "pick a report": _click(matrix.locator("[name=pick]")),
            "show all reports again": _click(matrix.locator(".picker button")),
            "open a report": _click(matrix.locator("thead a")),
            "search in it": lambda: report.locator("[name=search]").evaluate(_ENTER, "flag"),
            "go back to the matrix": _click(report.locator(".eyebrow a")),
        }
        for name, action in actions.items():
            seconds = timed(action) + timed(lambda: page.evaluate(_PAINTED))
            limit = 2 if name == "load" else 0.5
            yield Figure(f"the matrix of 100 reports, seconds to {name}", seconds, limit, "Chromium")


def _click(locator: Locator) -> Callable[[], object]:
    """Playwright's own click first scrolls, and waits for frames in which nothing moves. That time is its own."""
    return lambda: locator.first.evaluate("(element) => element.click()")
