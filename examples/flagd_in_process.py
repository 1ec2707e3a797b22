"""flagd's in-process provider, on the flagd that the variable FLAGD names, or else on the embedded server."""

import os

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")


def provider(endpoint):
    return FlagdProvider(
        resolver_type=ResolverType.IN_PROCESS,
        host=endpoint.host,
        port=endpoint.port("flagd-sync"),
        # The default of 500 ms, which also bounds initialisation, is too little on a busy machine.
        deadline_ms=2000,
        retry_backoff_ms=100,
        retry_backoff_max_ms=200,
        # In seconds. An outage that outlasts it turns STALE into ERROR.
        retry_grace_period=30,
    )


flagd_in_process = Adoption(
    name="flagd-in-process",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=provider,
    timeouts=Timeouts(event=4),
    declaration="on_flagd/declarations/flagd-in-process.toml" if FLAGD else "declarations/flagd-in-process.toml",
)
