"""Flagsmith's provider on an environment document. It pins SDK 0.9, so it runs in an environment of its own."""

from tck import Adoption, Capability, Driver, KnownDeviation
from tck.backends import InProcess

flagsmith_offline = Adoption(
    name="flagsmith-offline",
    backend=InProcess(description="an environment document"),
    provider=Driver.python("../.venvs/flagsmith", "environments/flagsmith_factory.py:provider"),
    # Flagsmith keeps a structure as text, and has neither variants nor metadata for a plain flag. Offline, every
    # reason is STALE, and nothing is tracked.
    capabilities={
        Capability.CLEAN_SHUTDOWN,
        Capability.CONCURRENCY,
        Capability.CONTEXT_ATTRIBUTES,
        Capability.DISABLED_FLAGS,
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
            "True is accepted as an integer",
            scenarios=[
                "core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Integer,7",
                "extended/failures/a-value-that-looks-like-none-still-has-its-type/boolean-zero-flag,Integer,7",
            ],
        ),
        KnownDeviation(
            "A disabled flag gives GENERAL",
            scenarios=[
                "core/evaluation/a-disabled-flag-gives-the-code-default/*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/values/a-structure-arrives-whole-as-plain-values/disabled-object",
            ],
        ),
        KnownDeviation(
            "A resolver that is given None for the context raises",
            scenarios=[
                "extended/calling/a-disabled-flag-gives-whichever-default-it-was-asked-with/*",
                "extended/calling/a-resolver-takes-its-arguments-by-name-and-by-position/*",
                "extended/calling/whatever-flag-metadata-there-is-is-flat/*",
                "extended/failures/a-missing-flag-is-not-found-as-any-type/*",
                "extended/failures/a-scalar-is-not-a-structure/*",
                "extended/failures/the-provider-itself-refuses-the-wrong-type/*",
                "extended/repetition/asking-as-one-type-has-no-effect-on-another/*",
                "extended/targeting-keys/each-caller-gets-their-own-answer/directly",
            ],
        ),
        KnownDeviation(
            "Attributes are dropped when there is no targeting key",
            scenarios=["extended/attributes/attributes-count-without-a-targeting-key"],
        ),
        KnownDeviation(
            "An attribute that is a structure gives GENERAL",
            scenarios=[
                "extended/attributes/an-attribute-that-no-rule-reads-does-no-harm/*structure*",
                "extended/attributes/every-attribute-counts-by-its-name",
            ],
        ),
    ],
)
