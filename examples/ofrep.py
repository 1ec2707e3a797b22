"""The OFREP provider, on the embedded server. It has no lifecycle and emits no events."""

from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import Embedded

ofrep = Adoption(
    name="ofrep",
    backend=Embedded(),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep"), timeout=2),
    capabilities=Capability.declarable_except("@events", "@lifecycle", "@tracking"),
    timeouts=Timeouts(event=4),
    known_deviations=[
        KnownDeviation(
            "True is accepted as an integer",
            scenarios=["core/errors/*/boolean-flag,Integer,7", "extended/failures/*/boolean*-flag,Integer,7"],
        ),
        KnownDeviation(
            "10.0 is refused as an integer, and 10 as a float",
            capability="@numeric-coercion",
            scenarios=[
                "core/numbers/a-whole-number-converts",
                "extended/failures/zero-and-a-large-integer-convert-too",
                "extended/repetition/a-number-converts-*",
            ],
        ),
        KnownDeviation(
            "A reply without a variant, as for a disabled flag, gives GENERAL",
            scenarios=[
                "*/disabled-*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/updates/a-flag-can-be-switched-off-and-on",
                "extended/faults/*/no_variant",
                "extended/faults/*/no_optional_fields",
            ],
        ),
        KnownDeviation(
            "An error without errorDetails gives GENERAL",
            capability="@backend-faults",
            scenarios=["extended/faults/an-error-without-details-keeps-its-code"],
        ),
        KnownDeviation(
            "An unknown reason gives GENERAL",
            capability="@backend-faults",
            scenarios=["extended/faults/*/unknown_fields"],
        ),
        KnownDeviation(
            "Keys are not escaped, so one can reach another flag",
            capability="@special-keys",
            scenarios=[
                "*/string-flag_child+*",
                "*/string-flag_query+*",
                "*/string-flag_fragment+*",
                "*/string_2Dflag+*",
                "*/wrong-flag_x+*",
                "*/other_.._wrong-flag+*",
            ],
        ),
        KnownDeviation(
            "A datetime attribute fails the evaluation",
            capability="@context-attributes",
            scenarios=["extended/attributes/*/a_datetime*"],
        ),
    ],
)
