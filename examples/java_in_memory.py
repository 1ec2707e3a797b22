"""The Java SDK's own InMemoryProvider, which is given its flags when it is made."""

from tck import Adoption, Driver, Timeouts
from tck.backends import InProcess

java_in_memory = Adoption(
    name="java-in-memory",
    backend=InProcess(description="a map in memory"),
    provider=Driver.java("java", "examples.InMemory"),
    timeouts=Timeouts(event=2, quiet=0.05),
    declaration="declarations/java-in-memory.toml",
)
