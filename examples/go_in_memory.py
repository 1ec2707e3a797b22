"""The Go SDK's own InMemoryProvider. Its package's `Seed` is the backend."""

from tck import Adoption, Driver, Timeouts
from tck.backends import InProcess

go_in_memory = Adoption(
    name="go-in-memory",
    backend=InProcess(description="a map in memory"),
    provider=Driver.go("go/inmemory"),
    timeouts=Timeouts(event=2, quiet=0.05),
    declaration="declarations/go-in-memory.toml",
)
