"""The Go SDK's own InMemoryProvider. Its package's `Seed` is the backend."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import InProcess

go_in_memory = Adoption(
    name="go-in-memory",
    backend=InProcess(description="a map in memory"),
    provider=Driver.go("go/inmemory"),
    timeouts=Timeouts(event=2, quiet=0.05),
    # It has nothing to start or shut down, and holds no flag metadata.
    capabilities=Capability.declarable_except("@lifecycle", "@self-signalling", "@clean-shutdown", "@flag-metadata"),
    known_deviations=[
        KnownDeviation(
            "An integer is served as a float, but 10.0 is refused as an integer",
            scenarios=["core/numbers/a-whole-number-converts/integral-float-flag,Integer"],
            harm="fallback",
        ),
        KnownDeviation(
            "A returned structure is the flag's own",
            scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag/with_details,*"],
            harm="wrong-value",
        ),
    ],
)
