"""The OFREP provider, on the embedded server. It has no lifecycle, events, hooks or tracking."""

from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import Embedded

ofrep = Adoption(
    name="ofrep",
    backend=Embedded(),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep"), timeout=2),
    capabilities=Capability.declarable_except("@events", "@lifecycle", "@hooks", "@tracking") | {"@context-delivery"},
    timeouts=Timeouts(event=4),
    known_deviations=[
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
            harm="wrong-value",
        ),
        KnownDeviation(
            "Its type check takes True for an integer, and so does the client of SDK 0.10",
            scenarios=[
                "core/errors/*/boolean-flag,Integer,7",
                "extended/failures/the-provider-itself-*/boolean-flag,Integer,7",
            ],
            harm="wrong-value",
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
            harm="fallback",
        ),
        KnownDeviation(
            "JSON has one type of number, but 10 is refused as a float, and 10.0 as an integer",
            capability="@numeric-coercion",
            scenarios=[
                "core/numbers/a-whole-number-converts",
                "extended/failures/zero-and-a-large-integer-convert-too",
                "extended/repetition/a-number-converts-*",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "A datetime attribute fails the evaluation",
            capability="@context-attributes",
            scenarios=["extended/attributes/*/a_datetime*", "extended/delivery/*/a_datetime*"],
            harm="fallback",
        ),
        KnownDeviation(
            "An error without errorDetails gives GENERAL",
            capability="@backend-faults",
            scenarios=["extended/faults/an-error-without-details-keeps-its-code"],
            harm="signal",
        ),
        KnownDeviation(
            "It has no shutdown, so its session's connection stays open",
            capability="@clean-shutdown",
            scenarios=["extended/shutdown/shutdown-is-prompt-*", "extended/shutdown/asynchronous-*"],
            harm="resource",
        ),
    ],
)
