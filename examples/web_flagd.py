"""@openfeature/flagd-web-provider, in a browser, on the flagd that the variable FLAGD names, or else on Embedded."""

import os

from tck import Adoption, Capability, Driver, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")

web_flagd = Adoption(
    name="web-flagd",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.browser("web/flagd.mjs"),
    timeouts=Timeouts(event=3, ready=3, call=3),
    # It leaves READY at the start to the SDK, never says STALE, has no hooks, and does not track.
    capabilities=Capability.declarable_except("@self-signalling", "@stale", "@hooks", "@tracking"),
    known_deviations=[],
)
