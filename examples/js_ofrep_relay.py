"""@openfeature/ofrep-provider on GO Feature Flag's relay proxy. It has no lifecycle, events, hooks or tracking."""

from relay_testbed.backend import Relay

from tck import Adoption, Driver

js_ofrep_relay = Adoption(
    name="js-ofrep-relay",
    backend=Relay(),
    provider=Driver.node("javascript/ofrep.mjs"),
    parallel=True,
    declaration="declarations/js-ofrep-relay.toml",
)
