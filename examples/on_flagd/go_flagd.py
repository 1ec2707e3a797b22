"""go-sdk-contrib's flagd provider with each of its gRPC resolvers, on the flagd that $FLAGD names."""

import os

from tck import Adoption, Driver, Timeouts
from tck.backends import Flagd

FLAGD = os.environ.get("FLAGD", "flagd")
TIMEOUTS = Timeouts(event=3, ready=6, call=5)

go_flagd_rpc = Adoption(
    name="go-flagd-rpc",
    backend=Flagd(FLAGD),
    provider=Driver.go("../go/flagd", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    declaration="declarations/go-flagd-rpc.toml",
)

go_flagd_in_process = Adoption(
    name="go-flagd-in-process",
    backend=Flagd(FLAGD),
    provider=Driver.go("../go/flagd", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    declaration="declarations/go-flagd-in-process.toml",
)
