"""@openfeature/ofrep-web-provider, in a browser, on the embedded server. It polls, and stores its answers."""

from tck import Adoption, Capability, Driver, Timeouts
from tck.backends import Embedded

web_ofrep = Adoption(
    name="web-ofrep",
    backend=Embedded(),
    provider=Driver.browser("web/ofrep.mjs"),
    timeouts=Timeouts(event=3, ready=5, call=5),
    # It leaves READY and ERROR at the start to the SDK, has no hooks, and does not track.
    capabilities=Capability.declarable_except("@self-signalling", "@hooks", "@tracking"),
    known_deviations=[],
)
