"""The OFREP provider on GO Feature Flag's relay proxy. It has no lifecycle, events, hooks or tracking."""

from openfeature.contrib.provider.ofrep import OFREPProvider
from relay_testbed.backend import Relay

from tck import Adoption

ofrep_relay = Adoption(
    name="ofrep-relay",
    backend=Relay(),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep")),
    parallel=True,
    declaration="declarations/ofrep-relay.toml",
)
