"""The OFREP provider, on the embedded server. It has no lifecycle, events, hooks or tracking."""

from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption, Timeouts
from tck.backends import Embedded

ofrep = Adoption(
    name="ofrep",
    backend=Embedded(),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep"), timeout=2),
    timeouts=Timeouts(event=4),
    declaration="declarations/ofrep.toml",
)
