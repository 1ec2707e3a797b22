"""go-sdk-contrib's OFREP provider, on the embedded server. It has no lifecycle, emits no events and does not track."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded

go_ofrep = Adoption(
    name="go-ofrep",
    backend=Embedded(),
    provider=Driver.go("go/ofrep"),
    timeouts=Timeouts(event=2, call=5, quiet=0.05),
    # In a structure, Go's JSON decoder makes every number a float64.
    capabilities=Capability.declarable_except("@lifecycle", "@events", "@tracking", "@integers-in-structures")
    | {"@context-delivery"},
    known_deviations=[
        KnownDeviation(
            "A reply without a value gives TYPE_MISMATCH, unless its reason is DISABLED",
            scenarios=["extended/faults/a-reply-without-a-value-means-the-code-default"],
            harm="signal",
        ),
        KnownDeviation(
            "A key is joined to the URL as a path, and can reach another flag",
            scenarios=[
                "extended/keys/a-key-reaches-its-own-flag/string-flag_child*",
                "extended/keys/a-key-reaches-its-own-flag/string_2Dflag*",
                "extended/keys/a-key-reaches-its-own-flag/100*",
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/other_.._wrong-flag*",
            ],
            harm="wrong-value",
        ),
    ],
)
