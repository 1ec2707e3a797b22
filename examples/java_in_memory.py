"""The Java SDK's own InMemoryProvider, which is given its flags when it is made."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import InProcess

java_in_memory = Adoption(
    name="java-in-memory",
    backend=InProcess(description="a map in memory"),
    provider=Driver.java("java", "examples.InMemory"),
    timeouts=Timeouts(event=2, quiet=0.05),
    # It has nothing to start or shut down, does not track, and keeps integers and floats apart by design.
    capabilities=Capability.declarable_except(
        "@lifecycle", "@self-signalling", "@clean-shutdown", "@tracking", "@numeric-coercion"
    ),
    known_deviations=[
        KnownDeviation(
            "A returned structure is the flag's own",
            scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag/with_details,*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "The variant is always the default one, whatever the context evaluator chose",
            scenarios=["extended/targeting-keys/the-variant-follows-the-rule"],
            harm="signal",
        ),
    ],
)
