"""@openfeature/flagd-web-provider, in a browser, on the flagd that the variable FLAGD names, or else on Embedded."""

import os

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")

web_flagd = Adoption(
    name="web-flagd",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.browser("web/flagd.mjs"),
    timeouts=Timeouts(event=3, ready=3, call=3),
    declaration="on_flagd/declarations/web-flagd.toml" if FLAGD else "declarations/web-flagd.toml",
)
