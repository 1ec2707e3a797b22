"""`tck show -o FOLDER/` on 100 and 1,000 reports of the core suite, and the larger index in a browser."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, TCK, Figure, process, timed

sys.path.append(str(ROOT / "tests"))

RELEASES = 2  # For each provider. Few, so that the index has many rows.


def figures() -> Iterator[Figure]:
    from support.browser import chromium
    from support.reports import Forgery

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        process(TCK, "run", "tck.reference:in_process", "--suite", "core", "--report-dir", folder / "run")
        envelopes = []
        for number in range(1000):
            report = Forgery.of(folder / "run/reference.json")
            report.fail(report.cases()[number % 50].id, f"a fault of release {number}")
            report.envelope["provider"]["version"] = f"1.{number % RELEASES}"
            envelopes.append(report.save(folder / f"in/{number}", f"provider-{number // RELEASES}"))
        few, many = (process(TCK, "show", *envelopes[:count], "-o", f"{folder}/site-{count}/") for count in (100, 1000))
        detail = f"{many.seconds:.1f} s against {few.seconds:.1f} s"
        yield Figure("a site of 1,000 reports against 100, time", many.seconds / few.seconds, 12, detail)
        yield Figure("a site of 1,000 reports, memory in MB", many.megabytes, 1024, f"{few.megabytes:.0f} MB for 100")
        with chromium() as browser:
            page = browser.new_page()
            seconds = timed(lambda: (page.goto((folder / "site-1000/index.html").as_uri()), page.screenshot()))
            yield Figure(
                "its index, seconds to load", seconds, 2, f"{page.locator('tbody tr').count()} rows, in Chromium"
            )
