"""The web SDK's own InMemoryProvider, in a browser. Its module's `seed` export is the backend."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import InProcess

web_in_memory = Adoption(
    name="web-in-memory",
    backend=InProcess(description="an object in memory"),
    provider=Driver.browser("web/in-memory.mjs"),
    timeouts=Timeouts(event=2, quiet=0.05),
    # It has nothing to start or shut down, holds no flag metadata, has no hooks, and does not track.
    # Not @standard-reasons: an evaluator gives only a variant, so the provider cannot tell a miss from a match.
    capabilities=Capability.declarable_except(
        "@lifecycle",
        "@self-signalling",
        "@clean-shutdown",
        "@flag-metadata",
        "@hooks",
        "@tracking",
        "@standard-reasons",
    ),
    known_deviations=[
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
    ],
)
