"""@openfeature/ofrep-provider, on the embedded server. It has no lifecycle, emits no events and does not track."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded

js_ofrep = Adoption(
    name="js-ofrep",
    backend=Embedded(),
    provider=Driver.node("javascript/ofrep.mjs"),
    timeouts=Timeouts(event=2, call=3, quiet=0.05),
    capabilities=Capability.declarable_except("@lifecycle", "@events", "@tracking"),
    known_deviations=[
        KnownDeviation(
            "A reply without a value, as for a disabled flag, is taken for a malformed one",
            scenarios=[
                "core/*/disabled-*-flag,*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/calling/a-disabled-flag-gives-whichever-default-it-was-asked-with/*",
                "extended/faults/a-reply-without-a-value-means-the-code-default",
                "extended/repetition/the-reason-stays-true-or-becomes-cached/disabled-*",
                "extended/updates/a-flag-can-be-switched-off-and-on",
                "extended/values/a-structure-arrives-whole-as-plain-values/disabled-object",
            ],
        ),
        KnownDeviation(
            "An error page or a broken body is thrown as an error without a code",
            scenarios=[
                "extended/faults/an-error-page-is-the-backends-failure-and-passes/*",
                "extended/faults/a-reply-that-is-no-use-ends-in-an-error-code-and-passes/a_broken_body",
            ],
        ),
        KnownDeviation(
            "A request has no time limit",
            scenarios=["extended/faults/a-reply-that-is-no-use-ends-in-an-error-code-and-passes/nothing_at_all"],
        ),
        KnownDeviation(
            "Keys go into the URL unescaped, and can reach another flag",
            scenarios=[
                "extended/keys/a-key-reaches-its-own-flag/string-flag_*",
                "extended/keys/a-key-reaches-its-own-flag/string_2Dflag*",
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/*wrong-flag*",
            ],
        ),
    ],
)
