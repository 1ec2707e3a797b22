"""`tck show` on 1, 10 and 100 reports of the full suite, and the largest page in a browser."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, TCK, Figure, process, timed

sys.path.append(str(ROOT / "tests"))

STREAMS = 10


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
        actions = {
            "load": lambda: page.goto(file.as_uri()),
            "open the mandatory scenarios": page.locator("tr.capability button").first.click,
            "open a scenario": page.locator("tr.question td a").first.click,
            "close it": lambda: page.keyboard.press("Escape"),
            "show only the differences": page.get_by_label("Only differences").check,
            "search": lambda: page.locator("#matrix [name=search]").fill("flag"),
            "open a report": page.locator("thead a").first.click,
        }
        painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        for name, action in actions.items():
            seconds = timed(action) + timed(lambda: page.evaluate(painted))
            yield Figure(
                f"the matrix of 100 reports, seconds to {name}", seconds, 2 if name == "load" else 1, "Chromium"
            )
