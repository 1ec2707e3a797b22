"""@openfeature/ofrep-provider, on the embedded server. It has no lifecycle, events, hooks or tracking."""

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded

js_ofrep = Adoption(
    name="js-ofrep",
    backend=Embedded(),
    provider=Driver.node("javascript/ofrep.mjs"),
    timeouts=Timeouts(event=2, call=3, quiet=0.05),
    declaration="declarations/js-ofrep.toml",
)
