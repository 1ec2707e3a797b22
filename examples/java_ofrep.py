"""java-sdk-contrib's OFREP provider, on the embedded server. It does not start, emit events or track."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded

java_ofrep = Adoption(
    name="java-ofrep",
    backend=Embedded(),
    provider=Driver.java("java", "examples.Ofrep"),
    timeouts=Timeouts(event=2, call=10, quiet=0.05),
    # It is older than the SDK's accessor for Long, and converts no number.
    capabilities=Capability.declarable_except(
        "@lifecycle", "@events", "@tracking", "@large-integers", "@numeric-coercion"
    )
    | {"@context-delivery"},
    known_deviations=[
        KnownDeviation(
            "A reply without a value, as for a disabled flag, gives FLAG_NOT_FOUND",
            scenarios=[
                "core/*/disabled-*-flag,*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/calling/a-disabled-flag-gives-whichever-default-it-was-asked-with/*",
                "extended/faults/a-reply-without-a-value-means-the-code-default",
                "extended/repetition/the-reason-stays-true-or-becomes-cached/disabled-*",
                "extended/updates/a-flag-can-be-switched-off-and-on",
                "extended/values/a-structure-arrives-whole-as-plain-values/disabled-object",
            ],
            harm="signal",
        ),
        KnownDeviation(
            "A null attribute raises a NullPointerException",
            scenarios=["extended/attributes/an-attribute-that-no-rule-reads-does-no-harm/a_null"],
            harm="fallback",
        ),
        KnownDeviation(
            "A datetime attribute cannot be written as JSON",
            scenarios=["extended/attributes/*/a_datetime*", "extended/delivery/*/a_datetime*"],
            harm="fallback",
        ),
        KnownDeviation(
            "Every 400 gives INVALID_CONTEXT, whatever its error code",
            scenarios=["extended/faults/an-error-without-details-keeps-its-code"],
            harm="signal",
        ),
        KnownDeviation(
            "The body is parsed before the status is read, so an error page gives PARSE_ERROR",
            scenarios=["extended/faults/an-error-page-is-the-backends-failure-and-passes/*"],
            harm="signal",
        ),
        KnownDeviation(
            "Keys go into the URL unescaped, and can reach another flag",
            scenarios=[
                "extended/keys/a-key-reaches-its-own-flag/string-flag_*",
                "extended/keys/a-key-reaches-its-own-flag/string_2Dflag*",
                "extended/keys/a-key-reaches-its-own-flag/100*",
                "extended/keys/a-key-reaches-its-own-flag/with_space",
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/wrong-flag_x*",
            ],
            harm="wrong-value",
        ),
    ],
)
