"""The JavaScript SDK's own InMemoryProvider. Its module's `seed` export is the backend."""

from tck import Adoption, Driver, Timeouts
from tck.backends import InProcess

js_in_memory = Adoption(
    name="js-in-memory",
    backend=InProcess(description="an object in memory"),
    provider=Driver.node("javascript/in-memory.mjs"),
    timeouts=Timeouts(event=2, quiet=0.05),
    extensions="explored/js_in_memory",
    declaration="declarations/js-in-memory.toml",
)
