"""@openfeature/flagd-provider's gRPC resolvers, on the flagd that the variable FLAGD names, or else on Embedded."""

import os

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")
TIMEOUTS = Timeouts(event=2, ready=3, call=3)

js_flagd_rpc = Adoption(
    name="js-flagd-rpc",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.node("javascript/flagd.mjs", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    extensions="explored/js_flagd_rpc",
    declaration="on_flagd/declarations/js-flagd-rpc.toml" if FLAGD else "declarations/js-flagd-rpc.toml",
)

js_flagd_in_process = Adoption(
    name="js-flagd-in-process",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.node("javascript/flagd.mjs", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    declaration="on_flagd/declarations/js-flagd-in-process.toml" if FLAGD else "declarations/js-flagd-in-process.toml",
)
