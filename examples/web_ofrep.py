"""@openfeature/ofrep-web-provider, in a browser, on the embedded server. It streams, and stores its answers."""

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded

web_ofrep = Adoption(
    name="web-ofrep",
    backend=Embedded(),
    provider=Driver.browser("web/ofrep.mjs"),
    timeouts=Timeouts(event=3, ready=5, call=5),
    declaration="declarations/web-ofrep.toml",
)
