"""The JavaScript SDK's own InMemoryProvider. Its module's `seed` export is the backend."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import InProcess

js_in_memory = Adoption(
    name="js-in-memory",
    backend=InProcess(description="an object in memory"),
    provider=Driver.node("javascript/in-memory.mjs"),
    timeouts=Timeouts(event=2, quiet=0.05),
    # It has nothing to start or shut down, holds no flag metadata, and does not track.
    capabilities=Capability.declarable_except(
        "@lifecycle", "@self-signalling", "@clean-shutdown", "@flag-metadata", "@tracking"
    ),
    known_deviations=[
        KnownDeviation(
            "A flag with a context evaluator always gives the reason TARGETING_MATCH",
            scenarios=["core/reasons/the-reason-says-whether-a-rule-matched/DEFAULT,*"],
        ),
        KnownDeviation(
            "A returned structure is the flag's own",
            scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag/*"],
        ),
        KnownDeviation(
            "A name that every object inherits is taken for a flag",
            scenarios=[
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/constructor",
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/proto*",
            ],
        ),
        KnownDeviation(
            "A change event does not name a deleted flag",
            scenarios=["extended/signals/any-kind-of-change-names-its-flag/the_flag_is_deleted"],
        ),
    ],
)
