"""The OFREP provider, on the embedded server. It has no lifecycle and emits no events."""

from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption, Capability, KnownDeviation
from tck.backends import Embedded

ofrep = Adoption(
    name="ofrep",
    backend=Embedded(),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep")),
    capabilities={
        Capability.DISABLED_FLAGS,
        Capability.FULLY_TYPED_VALUES,
        Capability.LARGE_INTEGERS,
        Capability.NUMERIC_COERCION,
        Capability.OBJECT,
        Capability.STANDARD_REASONS,
        Capability.STRING_TYPING,
        Capability.TARGETING,
        Capability.VARIANTS,
    },
    known_deviations=[
        KnownDeviation(
            "True is accepted as an integer",
            scenarios=["core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Integer,7"],
        ),
        KnownDeviation(
            "A reply without a variant, as for a disabled flag, gives GENERAL",
            scenarios=[
                "core/evaluation/a-disabled-flag-gives-the-code-default/*",
                "core/reasons/the-reason-says-how-the-value-came-about/disabled-*",
            ],
        ),
        KnownDeviation(
            "10.0 is refused as an integer, and 10 as a float",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/*"],
        ),
    ],
)
