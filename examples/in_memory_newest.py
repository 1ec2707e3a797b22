"""The InMemoryProvider of SDK 0.11, which announces changes. Its factory's `seed` is the backend."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import InProcess

in_memory_newest = Adoption(
    name="in-memory-newest",
    backend=InProcess(description="a dict"),
    provider=Driver.python("../.venvs/sdk-0.11.0", "environments/in_memory_factory.py:provider"),
    timeouts=Timeouts(event=2, quiet=0.05),
    # It has nothing to start or shut down and no hooks, converts no numbers, and leaves READY and types to the SDK.
    capabilities=Capability.declarable_except(
        "@lifecycle", "@clean-shutdown", "@hooks", "@numeric-coercion", "@self-signalling", "@type-checks"
    ),
    known_deviations=[
        KnownDeviation(
            "A flag's DISABLED state is ignored",
            capability="@disabled-flags",
            scenarios=[
                "*/disabled-*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/updates/a-flag-can-be-switched-off-and-on",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
    ],
)
