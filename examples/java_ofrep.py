"""java-sdk-contrib's OFREP provider, on the embedded server. It does not start, emit events or track."""

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded

java_ofrep = Adoption(
    name="java-ofrep",
    backend=Embedded(),
    provider=Driver.java("java", "examples.Ofrep"),
    timeouts=Timeouts(event=2, call=10, quiet=0.05),
    declaration="declarations/java-ofrep.toml",
)
