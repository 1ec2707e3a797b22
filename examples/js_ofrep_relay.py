"""@openfeature/ofrep-provider on GO Feature Flag's relay proxy. It has no lifecycle, events, hooks or tracking."""

from relay_testbed.backend import KEYS_NOT_TESTED, Relay

from tck import Adoption, Capability, Driver, KnownDeviation

js_ofrep_relay = Adoption(
    name="js-ofrep-relay",
    backend=Relay(),
    provider=Driver.node("javascript/ofrep.mjs"),
    parallel=True,
    # Not @disabled-flags: the relay gives such a flag the value null, which OFREP does not have.
    capabilities=Capability.declarable_except("@disabled-flags", "@events", "@lifecycle", "@hooks", "@tracking"),
    known_deviations=[
        KnownDeviation(
            "Keys are not escaped, so one can reach another flag",
            capability="@special-keys",
            scenarios=[
                "*/string-flag_query+*",
                "*/string-flag_fragment+*",
                "*/100+*",
                "*/wrong-flag_x+*",
                "*/other_.._wrong-flag+*",
            ],
            harm="wrong-value",
        ),
        KEYS_NOT_TESTED,
    ],
)
