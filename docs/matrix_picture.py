"""Makes docs/matrix.png from reports, or a folder of them:

python docs/matrix_picture.py build/reports

The page prefers the font Inter, which Debian has as fonts-inter.
"""

import sys
import tempfile
from pathlib import Path

from tck.show.command import read_reports
from tck.show.html import to_html

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests"))

from support.browser import chromium  # noqa: E402

ROWS, MARGIN = 12, 16

with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    file = Path(scratch, "matrix.html")
    file.write_text(to_html(read_reports(sys.argv[1:])), encoding="utf-8")
    page = browser.new_page(viewport={"width": 1400, "height": 900}, device_scale_factor=1.25)
    page.goto(file.as_uri())
    table = page.locator(".overview").bounding_box()
    row = page.locator(".overview tbody tr").all()[:ROWS][-1].bounding_box()
    top = table["y"] - MARGIN / 2
    size = {"width": table["width"] + 2 * MARGIN, "height": row["y"] + row["height"] + 1 - top}
    page.screenshot(path=DOCS / "matrix.png", clip={"x": table["x"] - MARGIN, "y": top, **size}, full_page=True)
