"""The JavaScript SDK's own InMemoryProvider. Its module's `seed` export is the backend."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import InProcess

js_in_memory = Adoption(
    name="js-in-memory",
    backend=InProcess(description="an object in memory"),
    provider=Driver.node("javascript/in-memory.mjs"),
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
    extensions="explored/js_in_memory",
    known_deviations=[
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A change event does not name a deleted flag",
            scenarios=["extended/signals/any-kind-of-change-names-its-flag/the_flag_is_deleted"],
            harm="signal",
        ),
        KnownDeviation(
            'It looks for a flag with `in`, so a key such as "toString" gives GENERAL, not FLAG_NOT_FOUND',
            scenarios=["extensions/found/an-inherited-name-*"],
            harm="signal",
        ),
    ],
)
