"""Makes docs/matrix.png from reports:

python docs/matrix_picture.py build/reports/{flagd-in-process,flagd-rpc,in-memory,launchdarkly,ofrep}.json
"""

import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests"))

from support.browser import chromium  # noqa: E402

with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    file = Path(scratch, "matrix.html")
    subprocess.run([sys.executable, "-m", "tck", "show", *sys.argv[1:], "-o", file], check=True)
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(file.as_uri())
    # Wide enough for every report, and cut where a row ends.
    margin = page.locator(".sheet").bounding_box()["x"]
    width = max(1280, round(page.locator(".sheet > table").bounding_box()["width"] + 2 * margin + 8))
    page.set_viewport_size({"width": width, "height": 900})
    row = page.locator("tr.capability").nth(9).bounding_box()
    clip = {"x": 0, "y": 0, "width": width, "height": row["y"] + row["height"]}
    page.screenshot(path=DOCS / "matrix.png", clip=clip, full_page=True)
