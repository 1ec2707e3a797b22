"""The web SDK's own InMemoryProvider, in a browser. Its module's `seed` export is the backend."""

from tck import Adoption, Driver, Timeouts
from tck.backends import InProcess

web_in_memory = Adoption(
    name="web-in-memory",
    backend=InProcess(description="an object in memory"),
    provider=Driver.browser("web/in-memory.mjs"),
    timeouts=Timeouts(event=2, quiet=0.05),
    declaration="declarations/web-in-memory.toml",
)
