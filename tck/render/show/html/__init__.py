"""Reports as one HTML file that needs nothing else.

The templates lay out what each report says about itself. Scenarios travel as data, and the scripts draw them on demand.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tck.core.version import VERSION
from tck.judges.matrix import Gap, State
from tck.operations.show import Showing, Standing
from tck.output.document import counted, printable
from tck.render.show import standing
from tck.render.show.html.data import page_data, slug
from tck.report import summary
from tck.report.report import Outcome, tally

_STYLES = ("page.css", "states.css", "report.css", "scenario.css", "matrix.css")
_SCRIPTS = ("common.js", "scenario.js", "report.js", "matrix.js", "routes.js")
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)

_LEGEND: dict[State, str] = {
    Outcome.PASSED: "The provider did what the scenario asks.",
    Outcome.FAILED: "It did not, and no known deviation names the scenario.",
    Outcome.KNOWN_DEVIATION: "It did not, and its authors say so.",
    Outcome.NOT_TESTED: "The backend lacked a flag. Nobody is to blame, and nothing is known.",
    Outcome.DECLINED: "The scenario needs a capability that is not declared.",
    Outcome.INEXPRESSIBLE: "The language's SDK cannot put the question.",
    Outcome.SKIPPED: "It skipped itself, which only an extension may do.",
    Gap.NOT_EXAMINED: "Each of the capability's scenarios also needs one that is not declared.",
    Gap.NOT_IN_SUITE: "The report's suite does not ask this question.",
    Gap.NO_RESULTS: "The report's results could not be read.",
}


def to_html(showing: Showing) -> str:
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    data = json.dumps(page_data(showing), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    page = _environment().get_template("page.jinja")
    return page.render(
        showing=showing,
        style=Markup(style),
        script=Markup(script),
        data=Markup(data.replace("<", "\\u003c")),  # Without it, text could end the element that holds it.
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'",
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"slug": slug, "counted": counted, "tally": tally}
    environment.tests["web_address"] = lambda text: bool(_WEB_ADDRESS.fullmatch(text)) and text.isprintable()
    environment.globals.update(
        Outcome=Outcome, Standing=Standing, legend=_LEGEND, standing=standing, summary=summary, version=VERSION
    )
    return environment


def _joined(names: tuple[str, ...]) -> str:
    return "".join(files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
