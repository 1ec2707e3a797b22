"""go-sdk-contrib's OFREP provider, on the embedded server. It has no lifecycle, emits no events and does not track."""

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded

go_ofrep = Adoption(
    name="go-ofrep",
    backend=Embedded(),
    provider=Driver.go("go/ofrep"),
    timeouts=Timeouts(event=2, call=5, quiet=0.05),
    declaration="declarations/go-ofrep.toml",
)
