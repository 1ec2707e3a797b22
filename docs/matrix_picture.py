"""Makes docs/matrix.png from reports, or a folder of about 25:

python docs/matrix_picture.py build/reports

The page prefers the font Inter, which Debian has as fonts-inter.
"""

import sys
import tempfile
from pathlib import Path

from tck.show.command import read_reports
from tck.show.html import to_html
from tck.show.labels import side_by_side

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests"))

from support.browser import chromium  # noqa: E402

CAPABILITIES, MARGIN = 14, 16

ranked = read_reports(sys.argv[1:]).safest_first()
with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    file = Path(scratch, "matrix.html")
    file.write_text(to_html(side_by_side(ranked)), encoding="utf-8")
    page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5)
    page.goto(file.as_uri())
    # Wide enough for every report, and cut where a row ends.
    while page.locator(".sheet.scrolls").count() and page.viewport_size["width"] < 1840:
        page.set_viewport_size({"width": page.viewport_size["width"] + 40, "height": 900})
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    if page.locator(".sheet.scrolls").count():
        sys.exit(f"{len(ranked)} reports are too many for one picture. Name fewer.")
    key, sheet = (page.locator(selector).bounding_box() for selector in (".key", ".sheet"))
    row = page.locator("tr.capability").all()[:CAPABILITIES][-1].bounding_box()
    top = key["y"] - MARGIN / 2
    size = {"width": sheet["width"] + 2 * MARGIN, "height": row["y"] + row["height"] + 1 - top}
    page.screenshot(path=DOCS / "matrix.png", clip={"x": sheet["x"] - MARGIN, "y": top, **size}, full_page=True)
