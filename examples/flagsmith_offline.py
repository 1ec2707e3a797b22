"""Flagsmith's provider on an environment document. It pins SDK 0.9, so it runs in an environment of its own."""

from tck import Adoption, Capability, Driver, KnownDeviation
from tck.backends import InProcess

flagsmith_offline = Adoption(
    name="flagsmith-offline",
    backend=InProcess(description="an environment document"),
    provider=Driver.python("../.venvs/flagsmith", "environments/flagsmith_factory.py:provider"),
    # Flagsmith keeps a structure as text, and has neither variants nor metadata for a plain flag. Offline, every
    # reason is STALE, and nothing is tracked. A disabled flag is an error, as its manual says.
    capabilities={
        Capability.CLEAN_SHUTDOWN,
        Capability.CONCURRENCY,
        Capability.CONTEXT_ATTRIBUTES,
        Capability.ISOLATION,
        Capability.LARGE_INTEGERS,
        Capability.NESTED_VALUES,
        Capability.OBJECT,
        Capability.SPECIAL_KEYS,
        Capability.STRING_TYPING,
        Capability.TARGETING,
    },
    known_deviations=[
        KnownDeviation(
            "Without a targeting key there is no identity for traits, so attributes are ignored, with no error",
            scenarios=["extended/attributes/attributes-count-without-a-targeting-key"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Its type check takes True for an integer, and so does the client of SDK 0.9",
            scenarios=["core/errors/*/boolean-flag,Integer,7"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A resolver raises on None for the context, which the SDK's interface allows but its client never passes",
            scenarios=[
                "extended/calling/a-resolver-takes-its-arguments-by-name-and-by-position/*",
                "extended/calling/whatever-flag-metadata-there-is-is-flat/*",
                "extended/targeting-keys/each-caller-gets-their-own-answer/directly",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "An attribute that is a structure is passed on as a trait, which Flagsmith's SDK cannot read: GENERAL",
            scenarios=[
                "extended/attributes/an-attribute-that-no-rule-reads-does-no-harm/*structure*",
                "extended/attributes/every-attribute-counts-by-its-name",
            ],
            harm="fallback",
        ),
    ],
)
