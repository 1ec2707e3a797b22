"""java-sdk-contrib's flagd provider with each of its gRPC resolvers, on the flagd that $FLAGD names."""

import os

from tck import Adoption, Driver, Timeouts
from tck.backends import Flagd

FLAGD = os.environ.get("FLAGD", "flagd")
# After a failed start of 10 s, gRPC may wait 8 s before it tries again.
TIMEOUTS = Timeouts(event=12, ready=15, call=10)

java_flagd_rpc = Adoption(
    name="java-flagd-rpc",
    backend=Flagd(FLAGD),
    provider=Driver.java("../java", "examples.Flagd", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    declaration="declarations/java-flagd-rpc.toml",
)

java_flagd_in_process = Adoption(
    name="java-flagd-in-process",
    backend=Flagd(FLAGD),
    provider=Driver.java("../java", "examples.Flagd", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    declaration="declarations/java-flagd-in-process.toml",
)
